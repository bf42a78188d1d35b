# The C# SDK. Its linters are the analyzers and the formatting rule, which run in each build with warnings as errors.

SDK_DOTNET := build/sdks/dotnet/lib/dotnet/dotnet

$(SDK_DOTNET):
	micromamba create --yes --quiet --prefix $(abspath build/sdks/dotnet) --override-channels \
		--channel conda-forge dotnet-sdk=10.0.401

build/sdks/csharp.packaged: $(addprefix sdk/csharp/,.editorconfig Emberpod.csproj README.md nuget.config) \
		$(shell find sdk/csharp/src) | $(SDK_DOTNET)
	tests/sdks/csharp/dotnet pack sdk/csharp --verbosity quiet --output build/sdks/nuget
	@touch $@

build/sdks/csharp-project/driver: build/sdks/csharp.packaged $(shell find tests/sdks/csharp)
	shellcheck $(addprefix tests/sdks/csharp/,build-project dotnet prepare)
	tests/sdks/csharp/build-project $(abspath build/sdks/nuget $(@D))

.PHONY: sdk-tools-csharp sdk-lint-csharp
sdk-tools-csharp: $(SDK_DOTNET)

sdk-lint-csharp: build/sdks/csharp-project/driver
