# E2B's own SDKs against a stack, at each version under tests/e2b/sdks. See docs/e2b.md.

E2B_VERSIONS ?= $(notdir $(wildcard tests/e2b/sdks/*))
E2B_NODE := build/e2b/node/bin/node

# The current JavaScript SDK needs a later Node.js than Debian has.
$(E2B_NODE):
	micromamba create --yes --quiet --prefix $(abspath build/e2b/node) --override-channels \
		--channel conda-forge nodejs=22.22.3

build/e2b/%/python/installed: tests/e2b/sdks/%/requirements.txt | $(VENV)/installed
	@rm -rf $(@D)
	$(VENV)/bin/uv pip install --quiet --compile-bytecode --python $(VENV)/bin/python --target $(@D) -r $<
	@touch $@

build/e2b/%/node_modules/installed: tests/e2b/sdks/%/package.json tests/e2b/sdks/%/package-lock.json
	@mkdir -p build/e2b/$*
	@cp $^ build/e2b/$*
	cd build/e2b/$* && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel error
	@touch $@

.PHONY: e2b-tools test-e2b
e2b-tools: $(E2B_NODE) $(foreach part,python node_modules,$(E2B_VERSIONS:%=build/e2b/%/$(part)/installed))

test-e2b: ## Run E2B's SDKs against a stack (optional: E2B_VERSIONS=current, RELEASE_BUILD=1)
	@scripts/install-packages build run test
	@$(MAKE) --no-print-directory $(VENV)/installed e2b-tools toolkit
	@$(MAKE) --no-print-directory SANITIZE=$(if $(RELEASE_BUILD),,1) all
	@$(MAKE) --no-print-directory -j2 --keep-going --output-sync $(E2B_VERSIONS:%=run-e2b-tests-%)

run-e2b-tests-%:
	EMBERPOD_BIN=$(abspath build/$(if $(RELEASE_BUILD),,asan/)bin) PYTHONPATH=$(abspath build/e2b/$*/python) \
		E2B_SDKS=$* tests/e2b/confined $(VENV)/bin/pytest tests/e2b $(PYTEST_ARGS)
