# `make help` lists the targets. Each part of the build has a file under mk/.
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:

include mk/build.mk mk/venv.mk
include $(filter-out $(MAKEFILE_LIST),$(sort $(wildcard mk/*.mk)))

.PHONY: help
help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | sort | expand -t 12
