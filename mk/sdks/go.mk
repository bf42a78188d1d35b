.PHONY: sdk-tools-go sdk-lint-go
sdk-tools-go:
	@scripts/install-packages sdks

sdk-lint-go:
	@! gofmt -d sdk/go tests/sdks/go | grep .
	go -C tests/sdks/go vet . emberpod.dev/emberpod
