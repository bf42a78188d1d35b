# libFuzzer targets for the parsers; docs/robustness.md describes them.

FUZZ_TARGETS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))

# Only these are compiled. A target takes what it needs from their archive.
FUZZ_PARTS := $(addprefix lib/common/,address arena base base64 budget buffer client_hello clock config \
		crypto duplex error fields http http1 http1_read http2 http_client http_server json json_grammar jwks jwt log \
		map mask metrics race socket stream tar_read tar_write task text websocket websocket_handshake) \
	$(addprefix lib/protocol/,chunk envelope errors frame image_name link manifest pod_extras pod_spec wire) \
	$(addprefix lib/ops/,account/origin egress/rule encoding git/names range time_bound tunnel/settings) \
	$(addprefix services/api-gateway/,e2b/connect e2b/multipart e2b/source input tunnel/cookie tunnel/headers tunnel/token) \
	$(addprefix services/egress-proxy/,forward passage refusal tunnel) \
	lib/blob/format agent/files/pattern agent/words tests/fuzz/fuzz

# Unlike gcc, clang 14 does not define the macro.
FUZZ_FLAGS := -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all \
	-fno-omit-frame-pointer -D__SANITIZE_ADDRESS__ -fsanitize-address-globals-dead-stripping

$(BUILD)/libfuzzed.a: $(FUZZ_PARTS:%=$(BUILD)/obj/%.o) $(LLHTTP_OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(FUZZ_TARGETS:%=$(BUILD)/fuzzers/%): $(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(BUILD)/libfuzzed.a
	$(call link,-fsanitize=fuzzer -fuse-ld=lld $(SYSTEM_LIBS) -ljansson)

.PHONY: fuzz $(FUZZ_TARGETS:%=fuzz-%)
$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: $(BUILD)/fuzzers/%
	@tests/fuzz/run $< $(if $(filter command line,$(origin SECONDS)),$(SECONDS))

fuzz: ## Fuzz the parsers, briefly (optional: TARGETS='json tar', SECONDS=600 of CPU time for each)
	@scripts/install-packages build fuzz
	@$(MAKE) --no-print-directory -j$(JOBS) BUILD=build/fuzz CC=clang CFLAGS='-O1 -gline-tables-only' \
		MODE_FLAGS='$(FUZZ_FLAGS)' $(addprefix fuzz-,$(or $(TARGETS),$(FUZZ_TARGETS)))
