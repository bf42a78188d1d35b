# Installs Emberpod, or packs it for Debian. docs/install.md describes both.

PREFIX ?= /usr/local

# The programs look for the chart and the toolkit's sources beside their own bin/.
programs: | $(BUILD)/deploy

$(BUILD)/deploy:
	@mkdir -p $(@D)
	@ln -sfnr deploy $@

# The shell reads both from the environment, so any character is safe in them.
install uninstall: export PREFIX := $(PREFIX)
install uninstall: export DESTDIR := $(DESTDIR)

.PHONY: install uninstall deb
install: all ## Install the programs, the chart and a systemd unit (optional: PREFIX=, DESTDIR=)
	@deploy/package/install $(BUILD)/bin

uninstall: ## Remove what `make install` put there, and its toolkit. Data stays
	@deploy/package/install --remove

deb: all ## Pack build/emberpod_VERSION_ARCH.deb, for the release that this machine runs
	@scripts/install-packages package
	@deploy/package/make-deb $(BUILD)/bin $(BUILD)

# The slow tests of `emberpod deploy` run the real one.
test-downloads: $(HELM)
