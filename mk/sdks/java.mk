# The Java SDK. Its compiler's warnings are errors, in sdk/java/pom.xml.

SDK_MAVEN := tests/sdks/java/maven
SDK_JAVA := java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC

build/sdks/%-linter.classpath: tests/sdks/%/linter.xml
	@scripts/install-packages sdks
	$(SDK_MAVEN) --file $< dependency:build-classpath -Dmdep.outputFile=$(abspath $@)
	@touch $@

.PHONY: sdk-tools-java sdk-lint-java
sdk-tools-java: build/sdks/java-linter.classpath

sdk-lint-java: sdk-tools-java
	$(SDK_JAVA) -cp "$$(cat build/sdks/java-linter.classpath)" -Dorg.checkstyle.google.severity=error \
		com.puppycrawl.tools.checkstyle.Main -c google_checks.xml sdk/java/src tests/sdks/java/project/src
