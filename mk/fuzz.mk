# SPDX-License-Identifier: GPL-2.0
#
# "fuzzers" builds each libFuzzer target in tests/fuzz/, with the sources that
# it names, as build/fuzz/<name>.

HOST_PACKAGES += clang libclang-rt-dev

FUZZ_SOURCES := $(wildcard tests/fuzz/*.c)

.PHONY: fuzzers
fuzzers: $(FUZZ_SOURCES:tests/%.c=$(BUILD)/%)

$(BUILD)/obj/fuzzed/%.o $(BUILD)/fuzz/%: private override CC = clang
$(BUILD)/obj/fuzzed/%.o: PART_CFLAGS = $(UNIT_CFLAGS) $(UNIT_SANITIZERS) -fsanitize=fuzzer-no-link
$(BUILD)/obj/fuzzed/%.o: %.c | prepared
	$(compile)

define fuzzer
$(1:tests/%.c=$(BUILD)/%): PART_LIBS = $$(UNIT_SANITIZERS) -fsanitize=fuzzer $$(CTL_LIBS)
$(1:tests/%.c=$(BUILD)/%): $(call objects,$(addprefix fuzzed/,$1 \
		$(wildcard $(call header,$1,sources))))
	$$(link)
endef
$(foreach source,$(FUZZ_SOURCES),$(eval $(call fuzzer,$(source))))
