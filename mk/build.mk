# Compiles the libraries and programs. SANITIZE=1 builds with ASan and UBSan, in its own folder.

ifdef SANITIZE
BUILD ?= build/asan
CFLAGS ?= -O1 -g
MODE_FLAGS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
else
BUILD ?= build
CFLAGS ?= -O2 -g
MODE_FLAGS := -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong
endif

JOBS ?= $(shell nproc)
package = $(shell pkg-config $(1) 2>/dev/null)

# Debian 12 has llhttp only as generated C, with strict parsing off by default.
ifeq ($(call package,--modversion libllhttp),)
LLHTTP_FLAGS := -isystem /usr/share/include/llhttp -DLLHTTP_STRICT_MODE=1
LLHTTP_OBJECTS := $(addprefix $(BUILD)/obj/llhttp/,llhttp.o api.o http.o)
else
LLHTTP_FLAGS := $(call package,--cflags libllhttp)
LLHTTP_LIBS := $(call package,--libs libllhttp)
endif

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wno-unused-parameter -Wno-missing-field-initializers $(if $(WERROR),-Werror)
SOURCE_FLAGS := -std=gnu11 -D_GNU_SOURCE -Ilib $(LLHTTP_FLAGS) \
	$(patsubst -I%,-isystem %,$(call package,--cflags libpq))
CODE_FLAGS := $(CFLAGS) $(MODE_FLAGS) -fstack-clash-protection -ffunction-sections -fdata-sections
LINK_FLAGS := $(CODE_FLAGS) -pthread -Wl,--as-needed,--gc-sections,-z,relro,-z,now $(LDFLAGS)

# Boost 1.87 hides the context switch in its shared library, so it is always linked statically.
CONTEXT_LIB := -l:libboost_context.a
SYSTEM_LIBS := -luv -lnghttp2 -lhiredis -lpq -lcjson -lmbedcrypto -lcrypto -lseccomp -lwslay -lm \
	-lmbedtls -lmbedx509 -lcurl -lyaml -lpcre2-8 -lzstd -lz -lcares $(LLHTTP_LIBS) $(CONTEXT_LIB)

sources_in = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects_in = $(patsubst %.c,$(BUILD)/obj/%.o,$(call sources_in,$(1)))

LIBRARY := $(BUILD)/libemberpod.a
SERVICES := $(notdir $(wildcard services/*))
PROGRAMS := $(addprefix $(BUILD)/bin/emberpod,$(addprefix -,agent $(SERVICES))) $(BUILD)/bin/emberpod

.PHONY: all programs clean
all: ## Build the programs into build/bin
	@$(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS)) programs

programs: $(PROGRAMS)
	@:

clean: ## Remove everything that was built
	rm -rf build

$(BUILD)/obj/%.o: %.c mk/build.mk
	@mkdir -p $(@D)
	@echo "  CC    $<"
	@$(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CODE_FLAGS) $(CPPFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/llhttp/%.o: /usr/share/llhttp/%.c mk/build.mk
	@mkdir -p $(@D)
	@$(CC) $(LLHTTP_FLAGS) $(CODE_FLAGS) -c $< -o $@

# The agent's folders include its top-level headers.
$(BUILD)/obj/agent/%: SOURCE_FLAGS += -iquote agent

# Files that programs embed.
$(BUILD)/obj/lib/store/migrate.o: $(wildcard lib/store/migrations/*.sql)
$(BUILD)/obj/lib/ops/mcp/preset.o: lib/ops/mcp/presets.json
$(BUILD)/obj/lib/ops/repl/launch.o: $(wildcard lib/ops/repl/kernel_bridge/*.py)
$(BUILD)/obj/lib/ops/template/builtin_list.o: deploy/sandbox/start-desktop
$(BUILD)/obj/services/api-gateway/mcp/catalogue.o: services/api-gateway/mcp/tools.json
$(BUILD)/obj/services/api-gateway/openapi.o: api/openapi.json

$(LIBRARY): $(call objects_in,lib) $(LLHTTP_OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

define link
@mkdir -p $(@D)
@echo "  LINK  $@"
@$(CC) $(LINK_FLAGS) $(filter %.o,$^) $(filter %.a,$^) $(1) -o $@
endef

.SECONDEXPANSION:
$(SERVICES:%=$(BUILD)/bin/emberpod-%): $(BUILD)/bin/emberpod-%: $$(call objects_in,services/$$*) $(LIBRARY)
	$(call link,$(SYSTEM_LIBS))

$(BUILD)/bin/emberpod: $(call objects_in,cli) $(LIBRARY)
	$(call link,$(SYSTEM_LIBS))

# The agent runs in any image, so it is static, except under ASan, which cannot be. It reads JSON
# with Jansson because distributions ship no static cJSON, and takes only these library parts.
AGENT_PARTS := $(addprefix common/,address base arena buffer clock crypto duplex error log map metrics race socket stream tar_read tar_write task text) \
	$(addprefix protocol/,chunk errors frame link manifest wire)
# libuv's user look-ups, which the agent never calls, would need glibc's shared libraries.
AGENT_UNUSED := $(foreach name,getpwuid_r getgrgid_r,-Xlinker --defsym=$(name)=abort)
AGENT_LIBS := -ljansson -lmbedcrypto -l:libcrypto.a -l:libzstd.a $(CONTEXT_LIB) \
	$(if $(SANITIZE),-luv,-static $(AGENT_UNUSED) $(call package,--static --libs libuv-static))

$(BUILD)/bin/emberpod-agent: $(call objects_in,agent) $(AGENT_PARTS:%=$(BUILD)/obj/lib/%.o)
	$(call link,$(AGENT_LIBS))

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
