# The C# SDK. The analyzers run in every build, the driver's too, and their warnings are errors.

SDK_DOTNET := tests/sdks/csharp/dotnet

build/sdks/dotnet/lib/dotnet/dotnet:
	micromamba create --yes --quiet --prefix $(abspath build/sdks/dotnet) --override-channels \
		--channel conda-forge dotnet-sdk=10.0.401

.PHONY: sdk-tools-csharp sdk-lint-csharp
sdk-tools-csharp: build/sdks/dotnet/lib/dotnet/dotnet

sdk-lint-csharp: sdk-tools-csharp
	$(SDK_DOTNET) format sdk/csharp --verify-no-changes
	$(SDK_DOTNET) format whitespace tests/sdks/csharp/project --folder --verify-no-changes
