# The Kotlin SDK. Maven and the rule that fetches a linter are in java.mk.

build/sdks/kotlin.packaged: build/sdks/java.packaged sdk/kotlin/pom.xml $(shell find sdk/kotlin/src)
	rm -rf sdk/kotlin/target
	$(SDK_MAVEN) --file sdk/kotlin install
	@touch $@

build/sdks/kotlin-project/driver: build/sdks/kotlin.packaged sdk/kotlin/README.md tests/sdks/java/build-project \
		$(shell find tests/sdks/kotlin)
	tests/sdks/java/build-project kotlin $(abspath $(@D)) driver.DriverKt Example.kt ExampleKt

build/sdks/kotlin.linted: build/sdks/kotlin-linter.classpath sdk/kotlin/.editorconfig \
		$(shell find sdk/kotlin/src tests/sdks/kotlin)
	$(SDK_JAVA) -jar "$$(cat $<)" --relative $(KTLINT_ARGS) sdk/kotlin/src tests/sdks/kotlin/project/src
	shellcheck tests/sdks/kotlin/prepare
	@touch $@

.PHONY: sdk-tools-kotlin sdk-lint-kotlin
sdk-tools-kotlin: build/sdks/kotlin-linter.classpath

sdk-lint-kotlin: build/sdks/kotlin.linted build/sdks/kotlin-project/driver
