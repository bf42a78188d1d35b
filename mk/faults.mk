# Failure tests. docs/failures.md describes them.

SEED ?= 1
ROUNDS ?= 1
FAULT_SCHEDULE = FAULT_SEED=$(SEED) FAULT_ROUNDS=$(ROUNDS)

.PHONY: test-faults test-cluster-faults
test-faults: test-needs ## Kill, freeze and cut off every part under load (optional: SEED= ROUNDS= RELEASE_BUILD=1)
	@$(MAKE) --no-print-directory $(VENV)/installed
	@$(MAKE) --no-print-directory SANITIZE=$(if $(RELEASE_BUILD),,1) all
	$(FAULT_SCHEDULE) EMBERPOD_BIN=$(abspath build/$(if $(RELEASE_BUILD),,asan/)bin) \
		$(VENV)/bin/pytest tests/faults $(PYTEST_ARGS)

# The services run beside the cluster, so this builds no image.
test-cluster-faults: export CLUSTER_NAME = faults
test-cluster-faults: test-needs ## The same with real pods and an API server (optional: SEED= ROUNDS=)
	@$(MAKE) --no-print-directory $(VENV)/installed
	@$(MAKE) --no-print-directory SANITIZE= all
	@tests/cluster/cluster install
	trap 'tests/cluster/cluster down' EXIT && trap 'exit 130' INT TERM && tests/cluster/cluster up && \
		$(FAULT_SCHEDULE) EMBERPOD_BIN=$(abspath build/bin) \
		tests/cluster/cluster run $(VENV)/bin/pytest tests/cluster/test_faults.py $(PYTEST_ARGS)
