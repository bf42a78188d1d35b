# Installs missing packages and runs a local stack.

.PHONY: run build-packages

# `all` compiles in a sub-make, which therefore asks pkg-config after the installation.
all: build-packages
build-packages:
	@scripts/install-packages build

# The shell reads DIR and PORT from the environment, so any character is safe in them. With exec,
# the supervisor is make's own child, and make waits for its clean-up after Ctrl-C.
run: ## Install what is missing, build, and run a local stack (optional: DIR=, PORT=)
	@scripts/install-packages build run
	@$(MAKE) --no-print-directory all
	@exec $(BUILD)/bin/emberpod up $${DIR:+--dir "$$DIR"} $${PORT:+--port "$$PORT"}
