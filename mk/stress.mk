# Generated requests, floods and the soak; docs/robustness.md describes them.

# On the release build, since a sanitizer's own memory would hide the product's.
STRESS_PYTEST = EMBERPOD_BIN=$(abspath build/bin) tests/stress/isolated $(VENV)/bin/pytest

.PHONY: stress-needs test-stress test-soak
stress-needs:
	@scripts/install-packages build run test stress
	@$(MAKE) --no-print-directory $(VENV)/installed toolkit all

test-stress: stress-needs ## Run generated requests, floods and a short soak (optional: EXAMPLES=50 SEED=2)
	$(STRESS_PYTEST) tests/stress --numprocesses $(JOBS) \
		$(addprefix --examples=,$(EXAMPLES)) $(addprefix --seed=,$(SEED)) $(PYTEST_ARGS)

test-soak: stress-needs ## Check that memory and descriptors stay flat for 30 minutes (optional: MINUTES=)
	$(STRESS_PYTEST) tests/stress/test_soak.py::test_the_soak --capture=no --minutes=$(or $(MINUTES),30)
