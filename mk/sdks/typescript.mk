TS_SDK := sdk/typescript
TS_TOOLS := $(TS_SDK)/node_modules/.bin
BIOME := cd $(TS_SDK) && node_modules/.bin/biome check --error-on-warnings

$(TS_SDK)/node_modules/.package-lock.json: $(TS_SDK)/package.json $(TS_SDK)/package-lock.json
	cd $(TS_SDK) && npm ci --prefer-offline --ignore-scripts --no-audit --no-fund --no-update-notifier

.PHONY: sdk-tools-typescript sdk-lint-typescript
sdk-tools-typescript: $(TS_SDK)/node_modules/.package-lock.json

# The tests' types are checked against the installed package, by tests/sdks/typescript/prepare.
sdk-lint-typescript: sdk-tools-typescript
	node $(TS_SDK)/scripts/generate.js
	$(TS_TOOLS)/tsc --project $(TS_SDK)
	$(BIOME) . ../../tests/sdks/typescript ../../tests/frameworks/typescript
