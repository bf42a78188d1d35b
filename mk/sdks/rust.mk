.PHONY: sdk-tools-rust sdk-lint-rust
sdk-tools-rust:
	@scripts/install-packages sdks

# Clippy runs in tests/sdks/rust/prepare, as part of the one build.
sdk-lint-rust:
	rustfmt --check --edition 2024 sdk/rust/src/lib.rs tests/sdks/rust/src/main.rs
	shellcheck tests/sdks/rust/prepare
