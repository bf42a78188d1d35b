# The SDKs under sdk/. Each has a file in mk/sdks/ that installs its tools and lints it.

include $(wildcard mk/sdks/*.mk)

SDKS ?= $(basename $(notdir $(wildcard mk/sdks/*.mk)))

.PHONY: sdk-tools lint-sdks test-sdks
sdk-tools: $(VENV)/installed $(SDKS:%=sdk-tools-%)

lint-sdks: sdk-tools
	@$(MAKE) --no-print-directory $(SDKS:%=sdk-lint-%)

test-sdks: test-needs ## Lint each SDK, install its package, and run the shared scenario (optional: SDKS=, SKIP_LINT=1)
	@$(MAKE) --no-print-directory $(if $(SKIP_LINT),sdk-tools,lint-sdks) toolkit all
	EMBERPOD_BIN=$(abspath build/bin) $(VENV)/bin/pytest tests/sdks --sdks '$(SDKS)' $(PYTEST_ARGS)
