# What tests/frameworks/typescript needs. See docs/typescript-agents.md.

TS_FRAMEWORKS := build/frameworks/typescript

$(TS_FRAMEWORKS)/installed: $(addprefix tests/frameworks/typescript/,package.json package-lock.json)
	@mkdir -p $(@D)
	@cp $^ $(@D)
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier
	@touch $@

.PHONY: framework-tools framework-tools-typescript
framework-tools: framework-tools-typescript

# AgentRunner runs Claude Code in a sandbox.
framework-tools-typescript: $(TS_FRAMEWORKS)/installed sdk-tools-typescript
	@$(install_toolkit) claude-code
