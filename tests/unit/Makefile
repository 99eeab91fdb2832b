# SPDX-License-Identifier: GPL-2.0
#
# cmocka programs that run on the build machine, under ASan and UBSan.
# The top Makefile includes this file.

UNIT_SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
UNIT_CFLAGS = -Itests/unit/include -Ikmod/include $(CTL_CFLAGS)
UNIT_SOURCES := $(wildcard tests/unit/*_test.c)

HOST_PACKAGES += libcmocka-dev

$(BUILD)/tidy/tests/%: PART_CFLAGS = $(UNIT_CFLAGS)
$(BUILD)/obj/sanitized/%.o: PART_CFLAGS = $(UNIT_CFLAGS) $(UNIT_SANITIZERS) -O1
$(BUILD)/obj/sanitized/%.o: %.c | prepared
	$(compile)

# The sources that a test names form an archive, so that a pattern may match
# more than it needs and the test may stand in for a whole file.
define unit_test
$(BUILD)/obj/sanitized/$(1:.c=.a): $(call objects,$(addprefix sanitized/, \
		$(wildcard $(call header,$1,sources))))
	$$(archive)
$(BUILD)/unit/$(notdir $(1:.c=)): PART_LIBS = $(UNIT_SANITIZERS) $$(CTL_LIBS) -lcmocka -lm \
		$$(call header,$1,ldflags)
$(BUILD)/unit/$(notdir $(1:.c=)): $(addprefix $(BUILD)/obj/sanitized/,$(1:.c=.o) $(1:.c=.a))
	$$(link)
endef
$(foreach source,$(UNIT_SOURCES),$(eval $(call unit_test,$(source))))
