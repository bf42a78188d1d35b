# The Python SDK. `make test-frameworks` checks the types of its integrations, which need the frameworks.

PYTHON_SDK_CORE = $(wildcard $(addprefix sdk/python/src/emberpod/,*.py _api))

# The pins are those for Python 3.10. This also fills uv's cache, from which the tests install.
build/sdks/python/installed: tests/sdks/python/constraints.txt $(VENV)/installed
	$(VENV)/bin/uv venv --quiet --clear --no-project --python /usr/bin/python3 $(@D)
	$(VENV)/bin/uv pip install --quiet --python $(@D) -r $<
	@touch $@

.PHONY: sdk-tools-python sdk-lint-python
sdk-tools-python: build/sdks/python/installed

# typed_use.py holds both clients to the types that their users see.
sdk-lint-python: sdk-tools-python
	$(VENV)/bin/ruff check --quiet sdk/python tests/sdks/python
	$(VENV)/bin/ruff format --quiet --check sdk/python tests/sdks/python
	$(VENV)/bin/mypy --strict --python-version 3.10 --cache-dir build/sdks/mypy \
		--python-executable build/sdks/python/bin/python $(PYTHON_SDK_CORE) tests/sdks/python/typed_use.py
