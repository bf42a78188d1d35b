# The Java SDK. Its compiler's warnings are errors, in sdk/java/pom.xml, so linting builds it and its driver.

SDK_MAVEN := tests/sdks/java/maven
SDK_JAVA := java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC

build/sdks/%-linter.classpath: tests/sdks/%/linter.xml
	@scripts/install-packages sdks
	$(SDK_MAVEN) --file $< dependency:build-classpath -Dmdep.outputFile=$(abspath $@)
	@touch $@

build/sdks/java.packaged: sdk/java/pom.xml $(shell find sdk/java/src) | build/sdks/java-linter.classpath
	$(SDK_MAVEN) --file sdk/java install
	@touch $@

build/sdks/java-project/driver: build/sdks/java.packaged sdk/java/README.md $(shell find tests/sdks/java)
	tests/sdks/java/build-project java $(abspath $(@D)) driver.Driver Example.java Example

build/sdks/java.linted: build/sdks/java-linter.classpath $(shell find sdk/java/src tests/sdks/java)
	$(SDK_JAVA) -cp "$$(cat $<)" -Dorg.checkstyle.google.severity=error \
		com.puppycrawl.tools.checkstyle.Main -c google_checks.xml sdk/java/src tests/sdks/java/project/src
	shellcheck $(addprefix tests/sdks/java/,build-project maven prepare)
	@touch $@

.PHONY: sdk-tools-java sdk-lint-java
sdk-tools-java: build/sdks/java-linter.classpath

sdk-lint-java: build/sdks/java.linted build/sdks/java-project/driver
