# The Python tools of the tests and the linters.

VENV := build/venv

$(VENV)/installed: tests/requirements.txt
	/usr/bin/python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@
