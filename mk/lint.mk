# Formatters, linters, and a release build in which warnings are errors.

C_FILES := $(shell find agent bench cli examples lib services tests -name '*.[ch]' 2>/dev/null)
SHELL_FILES = .ci/run $(shell git grep -lE '^.!/.*[/ ](ba)?sh$$' -- ':!*.*')
# Tests need no types, and the SDKs are checked where their dependencies are installed.
tracked = $(shell git ls-files $(1) ':!tests/*' ':!sdk/*' 2>/dev/null)

# Apart from `build`, whose objects may have been compiled with warnings.
LINT_BUILD ?= build/lint
# How many states the analyzer explores in a function. Its own is 225000; CI has time for 5000.
ANALYZER_NODES ?= 25000

.PHONY: lint lint-format lint-c lint-scripts lint-chart lint-layers format
lint: ## Check formatting, and run every linter
	@scripts/install-packages build test lint
	@$(MAKE) --no-print-directory -j$(JOBS) BUILD=$(LINT_BUILD) WERROR=1 lint-format lint-scripts lint-chart lint-layers lint-c

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-scripts: $(VENV)/installed
	shellcheck $(SHELL_FILES)
	$(VENV)/bin/ruff check --quiet .
	$(VENV)/bin/ruff format --quiet --check .
	$(if $(call tracked,'*.py'),$(VENV)/bin/mypy --strict $(call tracked,'*.py'))

lint-chart: $(HELM)
	$(HELM) lint --quiet --strict $(CHART)
	@$(render_manifests) | diff - deploy/kustomize/emberpod.yaml || \
		{ echo 'The plain manifests differ from the chart. Run `make manifests`.'; false; }

C_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(filter %.c,$(C_FILES)))

lint-c: $(C_OBJECTS:.o=.tidy)

# The object stands for the headers that the source includes.
$(BUILD)/obj/%.tidy: %.c $(BUILD)/obj/%.o .clang-tidy
	@echo "  TIDY  $<"
	@clang-tidy --quiet $< -- $(SOURCE_FLAGS) -Xclang -analyzer-config \
		-Xclang max-nodes=$(ANALYZER_NODES) >$@ 2>&1 || { cat $@; false; }

lint-layers: $(C_OBJECTS)
	scripts/check-layers $(BUILD)/obj

format: $(VENV)/installed ## Format the code
	@clang-format -i $(C_FILES)
	$(VENV)/bin/ruff format --quiet .
