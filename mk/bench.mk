# SPDX-License-Identifier: GPL-2.0
#
# "make bench". ROWS names files in tests/bench/rows/.

HOST_PACKAGES += bsdextrautils jq

bench_row = $(or $(wildcard tests/bench/rows/$1.sh),$(error There is no benchmark named "$1"))
BENCH_TOOLS := $(patsubst tests/bench/tools/%.c,$(BUILD)/bench/%,$(wildcard tests/bench/tools/*.c))

ifneq ($(filter bench,$(MAKECMDGOALS)),)
BENCH_ROWS := $(if $(ROWS),$(foreach name,$(ROWS),$(call bench_row,$(name))), \
	$(sort $(wildcard tests/bench/rows/*.sh)))
# A row with a "runs-on" line fits only that kernel.
OTHER_ROWS := $(foreach row,$(BENCH_ROWS), \
	$(if $(filter-out $(GUEST_KERNEL),$(call header,$(row),runs-on)),$(row)))
$(foreach row,$(if $(ROWS),$(OTHER_ROWS)),$(error $(row) needs KERNEL=$(call header,$(row),runs-on)))
BENCH_ROWS := $(filter-out $(OTHER_ROWS),$(BENCH_ROWS))
endif

$(BENCH_TOOLS): PART_LIBS = $(call pkg_libs,libibverbs librdmacm)
$(BENCH_TOOLS): $(BUILD)/bench/%: $(BUILD)/obj/tests/bench/tools/%.o
	$(link)

.PHONY: bench
BENCH_NEEDS := $(foreach row,$(BENCH_ROWS),$(call header,$(row),needs))
bench: guest-$(GUEST_KERNEL) $(BENCH_TOOLS) $(BENCH_NEEDS)
	$(Q)tests/bench/run.sh $(BENCH_ROWS)
