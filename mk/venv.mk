# The Python tools of the tests and the linters, and the Node packages of the tests.

VENV := build/venv
# uv compiles nothing ahead, so Python must keep what it compiles.
unexport PYTHONDONTWRITEBYTECODE

$(VENV)/installed: tests/requirements.txt
	/usr/bin/python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --constraint $< uv
	$(VENV)/bin/uv pip install --quiet --python $(VENV) -r $<
	@touch $@

# Sandboxes have no network, so the tests carry these in.
NODE_TOOLS := build/node

$(NODE_TOOLS)/installed: tests/package.json tests/package-lock.json
	@mkdir -p $(@D)
	@cp $^ $(@D)
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier
	@touch $@

# Stand-ins for the three clouds' object stores, which only the slow tests use.
OBJECT_STORES := $(addprefix build/stores/,minio/bin/minio node/installed python/installed)

build/stores/minio/bin/minio:
	micromamba create --yes --quiet --prefix $(abspath build/stores/minio) --override-channels \
		--channel conda-forge minio-server=2025.01.20.14.49.07

build/stores/node/installed: tests/stores/package.json tests/stores/package-lock.json
	@mkdir -p $(@D)
	@cp $^ $(@D)
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier
	@touch $@

build/stores/python/installed: tests/stores/requirements.txt | $(VENV)/installed
	$(VENV)/bin/uv venv --quiet --clear --no-project --python /usr/bin/python3 $(@D)
	$(VENV)/bin/uv pip install --quiet --python $(@D) -r $<
	@touch $@
