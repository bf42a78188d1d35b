# The Python SDK's integrations, tested through the real frameworks. See docs/integrations.md.

FRAMEWORK_SETS := main crewai
INTEGRATIONS := sdk/python/src/emberpod/integrations

build/frameworks/%/installed: tests/frameworks/%.txt sdk/python/pyproject.toml $(VENV)/installed
	$(VENV)/bin/uv venv --quiet --clear --no-project --python /usr/bin/python3 $(@D)
	$(VENV)/bin/uv pip install --quiet --python $(@D) --no-deps -r $< \
		--build-constraints tests/sdks/python/constraints.txt
	@touch $@

# The last release that LangChain's suite for back ends agrees with. It overlays `main`.
build/frameworks/deepagents-0.6/installed: $(VENV)/installed
	$(VENV)/bin/uv pip install --quiet --python $(VENV) --no-deps --target $(@D) deepagents==0.6.12
	@touch $@

.PHONY: framework-tools framework-pins test-frameworks framework-tests framework-types
framework-tools: $(patsubst %,build/frameworks/%/installed,$(FRAMEWORK_SETS) deepagents-0.6)

# UPGRADE=--upgrade moves every pin.
framework-pins: $(VENV)/installed
	$(foreach set,$(FRAMEWORK_SETS),$(VENV)/bin/uv pip compile --quiet $(UPGRADE) --no-header \
		--no-annotate --python /usr/bin/python3 tests/frameworks/$(set).in \
		--output-file tests/frameworks/$(set).txt &&) true

test-frameworks: test-needs ## Test the integrations with agent frameworks, and the examples
	@$(MAKE) --no-print-directory framework-tools toolkit all
	@$(MAKE) --no-print-directory -j2 framework-types framework-tests

framework-tests:
	EMBERPOD_BIN=$(abspath build/bin) $(VENV)/bin/pytest --numprocesses 2 --dist loadgroup \
		tests/frameworks $(PYTEST_ARGS)

framework_mypy = $(VENV)/bin/mypy --strict \
	--python-executable build/frameworks/$(1)/bin/python --cache-dir build/frameworks/$(1)/mypy

framework-types:
	$(call framework_mypy,main) $(filter-out %/crewai.py,$(wildcard $(INTEGRATIONS)/*.py)) \
		$(wildcard examples/python/*.py)
	$(call framework_mypy,crewai) $(INTEGRATIONS)/crewai.py
