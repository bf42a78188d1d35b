# Builds the dependencies, under empty sources. That takes longer than a test may.
build/cargo/dependencies/built: sdk/rust/Cargo.toml $(addprefix tests/sdks/rust/,Cargo.toml versions.lock compile)
	@scripts/install-packages sdks
	mkdir -p $(@D)/src $(@D)/emberpod/src
	cp sdk/rust/Cargo.toml $(@D)/emberpod
	echo '//! Empty.' >$(@D)/emberpod/src/lib.rs
	echo 'fn main() {}' >$(@D)/src/main.rs
	cd $(@D) && $(abspath tests/sdks/rust/compile)
	@touch $@

.PHONY: sdk-tools-rust sdk-lint-rust
sdk-tools-rust: build/cargo/dependencies/built

# Clippy runs in tests/sdks/rust/compile, as part of the one build.
sdk-lint-rust:
	rustfmt --check --edition 2024 sdk/rust/src/lib.rs tests/sdks/rust/src/main.rs
