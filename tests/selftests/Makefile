# SPDX-License-Identifier: GPL-2.0
#
# "make selftests" gathers the tests, their tools and their data side by side
# in build/selftests/. The top Makefile includes this file.

SELFTEST_DIR := $(BUILD)/selftests
KSELFTEST := $(LINUX_SOURCE)/tools/testing/selftests
SELFTEST_LIBRARIES := libibverbs librdmacm libnl-genl-3.0 libnl-route-3.0 json-c
SELFTEST_CFLAGS = -Itests/selftests -Itests/selftests/lib -isystem $(KSELFTEST) \
	-Wno-unused-parameter $(call pkg_cflags,$(SELFTEST_LIBRARIES))
SELFTEST_ARCHIVE := $(BUILD)/obj/tests/selftests/lib.a

selftest_paths = $(addprefix $(SELFTEST_DIR)/,$(notdir $(1:.c=)))
SELFTEST_PROGRAMS := $(call selftest_paths,$(wildcard tests/selftests/*_test.c))
SELFTEST_TOOLS := $(call selftest_paths,$(wildcard tests/selftests/tools/*.c))
# Scripts and data, which are used as they are.
SELFTEST_FILES := $(filter-out %.c %.h %/Makefile %/lib %/tools, \
	$(wildcard tests/selftests/* tests/selftests/tools/*))
SELFTEST_LIB_SCRIPTS := $(wildcard tests/selftests/lib/*.sh tests/selftests/lib/*.py)
SELFTEST_LINKS := $(call selftest_paths,$(SELFTEST_FILES))

LIBRARY_PACKAGES += libibverbs-dev librdmacm-dev
GUEST_TARGETS += $(SELFTEST_TOOLS) selftest-links

.PHONY: selftests selftest-links
selftests: $(SELFTEST_PROGRAMS) $(SELFTEST_TOOLS) selftest-links

$(SELFTEST_LINKS): selftest-links ;
# lib/ is a real directory, so that "../lib.sh" from there is the gathered one.
selftest-links: | $(LINUX_SOURCE)
	@mkdir -p $(SELFTEST_DIR)/lib
	$(Q)find $(SELFTEST_DIR) -ignore_readdir_race -xtype l -delete
	$(Q)ln -sf -t $(SELFTEST_DIR)/lib $(abspath $(SELFTEST_LIB_SCRIPTS))
	$(Q)ln -sf -t $(SELFTEST_DIR) $(abspath $(SELFTEST_FILES) \
		$(KSELFTEST)/kselftest/ktap_helpers.sh $(LINUX_SOURCE)/tools/net/ynl)

$(BUILD)/obj/tests/selftests/%.o $(BUILD)/tidy/tests/selftests/%: PART_CFLAGS = $(SELFTEST_CFLAGS)
$(filter $(BUILD)/tidy/tests/selftests/%,$(LINT_TIDY)): | $(LINUX_SOURCE)
$(BUILD)/obj/tests/selftests/%.o: tests/selftests/%.c | libraries $(LINUX_SOURCE)
	$(compile)

$(SELFTEST_ARCHIVE): $(call objects,$(wildcard tests/selftests/lib/*.c))
	$(archive)

$(SELFTEST_PROGRAMS) $(SELFTEST_TOOLS): PART_LIBS = $(call pkg_libs,$(SELFTEST_LIBRARIES))
$(SELFTEST_PROGRAMS): $(SELFTEST_DIR)/%: $(BUILD)/obj/tests/selftests/%.o $(SELFTEST_ARCHIVE)
	$(link)
$(SELFTEST_TOOLS): $(SELFTEST_DIR)/%: $(BUILD)/obj/tests/selftests/tools/%.o $(SELFTEST_ARCHIVE)
	$(link)
