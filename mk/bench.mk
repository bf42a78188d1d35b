# Measures the release build against baselines. ROWS='exec tti' chooses some rows.

# It finds a stack as the emberpod command does.
BENCH_CLI_PARTS := $(filter-out %/cli/main.o $(addprefix $(BUILD)/obj/cli/,checks/% client/% commands/% transfer/%),\
	$(call objects_in,cli))

$(BUILD)/bin/emberpod-bench: $(call objects_in,bench) $(BENCH_CLI_PARTS) $(LIBRARY)
	$(call link,$(SYSTEM_LIBS))

$(BUILD)/obj/bench/jupyter.o: bench/jupyter_timer.py

# The peer that one row measures against.
BENCH_VENV := build/bench/venv

$(BENCH_VENV)/installed: bench/requirements.txt
	/usr/bin/python3 -m venv $(BENCH_VENV)
	$(BENCH_VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

# With exec, the program is make's own child, and make waits for its clean-up after Ctrl-C.
.PHONY: bench
bench: ## Install what is missing, build, and measure speed and memory (optional: ROWS=)
	@scripts/install-packages build run bench
	@$(MAKE) --no-print-directory -j$(JOBS) SANITIZE= BUILD=build programs build/bin/emberpod-bench \
		$(BENCH_VENV)/installed
	@$(install_toolkit) kernels
	@exec build/bin/emberpod-bench --json build/bench/results.json -- "$$ROWS"

.PHONY: bench-cluster
bench-cluster: ## As root: measure the chart on the test cluster, beside Kubernetes itself (optional: ROWS=)
	@scripts/install-packages build test
	@$(MAKE) --no-print-directory -j$(JOBS) SANITIZE= BUILD=build build/bin/emberpod-bench \
		$(VENV)/installed
	@exec bench/on-cluster --json build/bench/cluster.json -- "$$ROWS"

.PHONY: bench-scale
bench-scale: ## Time listings and usage with ten million events, beside one hundred thousand
	@scripts/install-packages build run
	@$(MAKE) --no-print-directory -j$(JOBS) SANITIZE= BUILD=build programs
	@exec python3 bench/scale.py build/bin/emberpod
