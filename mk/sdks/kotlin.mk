# The Kotlin SDK. Maven and the rule that fetches a linter are in java.mk.

.PHONY: sdk-tools-kotlin sdk-lint-kotlin
sdk-tools-kotlin: build/sdks/kotlin-linter.classpath

sdk-lint-kotlin: sdk-tools-kotlin
	$(SDK_JAVA) -jar "$$(cat build/sdks/kotlin-linter.classpath)" --relative $(KTLINT_ARGS) \
		sdk/kotlin/src tests/sdks/kotlin/project/src
