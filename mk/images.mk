# Container images. docs/images.md describes them and these settings.

IMAGES ?= services usage-export sandbox desktop
IMAGE_PREFIX ?= localhost/emberpod
IMAGE_TAG ?= $(shell sed -n 's/^\#define EMBERPOD_VERSION "\(.*\)"/\1/p' lib/common/base.h)

# Without a registry, buildah builds on the base images that `make image-bases` makes.
ifdef NO_REGISTRY
BUILDER := buildah
BASE_IMAGE := localhost/emberpod/debian:trixie
NODE_IMAGE := localhost/emberpod/node:22
BUILDER_FLAGS ?= --pull-never --isolation chroot
endif

# Docker's client is often installed without an engine.
BUILDER ?= $(shell for tool in docker podman buildah; do \
	$$tool info >/dev/null 2>&1 && echo $$tool && break; done)
build_image = $(or $(BUILDER),$(error Images need docker, podman or buildah, and none of them works)) \
	build $(if $(filter buildah,$(BUILDER)),--layers --format docker) $(BUILDER_FLAGS) \
	$(foreach name,BASE_IMAGE NODE_IMAGE BUILD_VERSION BUILD_CFLAGS,$(if $($(name)),--build-arg '$(name)=$($(name))'))

.PHONY: images push-images image-bases
images: $(if $(NO_REGISTRY),image-bases) ## Build the container images (optional: IMAGES=, IMAGE_PREFIX=)
	set -e; for image in $(IMAGES); do \
		$(build_image) --file deploy/Dockerfile --target $$image \
			--tag $(IMAGE_PREFIX)/$$image:$(IMAGE_TAG) .; \
	done

push-images: images ## Build the images, and push them to the registry in IMAGE_PREFIX
	set -e; for image in $(IMAGES); do $(BUILDER) push $(IMAGE_PREFIX)/$$image:$(IMAGE_TAG); done

image-bases: ## Make base images without a registry, for `make images NO_REGISTRY=1`
	@scripts/install-packages images
	deploy/make-base-images localhost/emberpod/debian:trixie localhost/emberpod/node:22
