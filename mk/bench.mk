# SPDX-License-Identifier: GPL-2.0
#
# "make bench". ROWS names files in tests/bench/rows/.

HOST_PACKAGES += bsdextrautils jq

bench_row = $(or $(wildcard tests/bench/rows/$1.sh),$(error There is no benchmark named "$1"))
BENCH_TOOLS := $(patsubst tests/bench/tools/%.c,$(BUILD)/bench/%,$(wildcard tests/bench/tools/*.c))

ifneq ($(filter bench,$(MAKECMDGOALS)),)
BENCH_ROWS := $(if $(ROWS),$(foreach name,$(ROWS),$(call bench_row,$(name))), \
	$(sort $(wildcard tests/bench/rows/*.sh)))
# The adapters fit only Linux 6.12.
ifeq ($(KERNEL),latest)
ADAPTER_ROWS := $(foreach row,$(BENCH_ROWS),$(if $(filter adapters-%,$(call header,$(row),needs)),$(row)))
$(if $(and $(ROWS),$(strip $(ADAPTER_ROWS))),$(error $(firstword $(ADAPTER_ROWS)) needs KERNEL=6.12))
BENCH_ROWS := $(filter-out $(ADAPTER_ROWS),$(BENCH_ROWS))
endif
endif

$(BENCH_TOOLS): PART_LIBS = $(call pkg_libs,libibverbs librdmacm)
$(BENCH_TOOLS): $(BUILD)/bench/%: $(BUILD)/obj/tests/bench/tools/%.o
	$(link)

.PHONY: bench
BENCH_NEEDS := $(foreach row,$(BENCH_ROWS),$(call header,$(row),needs))
bench: guest-$(GUEST_KERNEL) $(BENCH_TOOLS) $(BENCH_NEEDS)
	$(Q)tests/bench/run.sh $(BENCH_ROWS)
