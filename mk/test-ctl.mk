# SPDX-License-Identifier: GPL-2.0
#
# The faulty, slow and old peers that the tests of smbdirectctl run against.

TEST_PRELOADS := $(patsubst tests/selftests/preload/%.c,$(BUILD)/selftests/%.so, \
	$(wildcard tests/selftests/preload/*.c))

$(BUILD)/obj/tests/selftests/preload/%.o: CFLAGS += -fPIC -U_FORTIFY_SOURCE
$(TEST_PRELOADS): PART_LIBS = -shared
$(TEST_PRELOADS): $(BUILD)/selftests/%.so: $(BUILD)/obj/tests/selftests/preload/%.o
	$(link)
selftests: $(TEST_PRELOADS)

# "perf" as it was in release 1.0.0, from the repository's history.
RELEASE_COMMIT := 98b75d1
RELEASED := $(BUILD)/released
RELEASED_SOURCES := $(addprefix $(RELEASED)/ctl/,common/*.c \
	$(addprefix commands/,command.c describe.c dial.c perf/*.c print/*.c))

$(BUILD)/selftests/released_perf: tests/release/perf_main.c | libraries
	$(call say,CC)
	$(Q)rm -rf $(RELEASED) && mkdir -p $(RELEASED) $(@D)
	$(Q)git archive $(RELEASE_COMMIT) ctl uapi | tar -x -C $(RELEASED)
	$(Q)$(CC) -std=gnu11 -D_GNU_SOURCE -pthread -O1 -I$(RELEASED)/uapi -I$(RELEASED)/ctl \
		$(call pkg_cflags,$(CTL_LIBRARIES)) -Wl,--as-needed -o $@ $< $(RELEASED_SOURCES) $(CTL_LIBS)
