# SPDX-License-Identifier: GPL-2.0
#
# The test targets. They differ in their tier, which tests/vm/plan.sh explains.

ifneq ($(FOREIGN),)
TESTS ?= socket protocol mount
endif

ifneq ($(filter test-all,$(MAKECMDGOALS)),)
TIER := all
else
TIER := $(if $(TESTS),named,quick)
endif

# TESTS names programs, with or without "_test" and the extension.
ALL_TESTS := $(sort $(wildcard tests/selftests/*_test.c tests/selftests/*_test.sh)) \
	$(sort $(wildcard tests/unit/*_test.c tests/unit/*_test.sh))
tests_named = $(or $(filter $(foreach end,_test.c _test.sh .c .sh,%/$1$(end)) %/$1 $1,$(ALL_TESTS)), \
	$(filter tests/$1/%,$(ALL_TESTS)),$(error There is no test named "$1"))
CHOSEN_TESTS := $(if $(TESTS),$(foreach name,$(TESTS),$(call tests_named,$(name))),$(ALL_TESTS))

TEST_PLAN := TIER=$(TIER) KERNEL=$(or $(KERNEL),$(if $(FOREIGN),6.12)) DRIVER=$(DRIVER) \
	HOOKS=$(HOOKS) WHOLE=$(WHOLE) BUILD=$(BUILD) tests/vm/plan.sh
TEST_TARGETS := $(if $(filter test test-all test-build,$(MAKECMDGOALS)), \
	$(sort $(shell $(TEST_PLAN) --targets $(CHOSEN_TESTS))))

.PHONY: test test-all test-build test-debug soak

# All that "make test" would build, with the same variables.
test-build: $(TEST_TARGETS)

test test-all: test-build
	$(Q)$(TEST_PLAN) $(CHOSEN_TESTS) | tests/vm/test.sh

test-debug:
	$(Q)$(MAKE) test KERNEL=debug TESTS='$(or $(TESTS),selftests)'

soak: DURATION ?= 600
soak: SEED ?= 1
# Seconds for setting up, and for the fault that is running when the time is up.
soak: SOAK_SLACK := $(if $(filter debug,$(KERNEL)),900,300)
soak:
	$(Q)$(MAKE) test TESTS='$(or $(TESTS),faults gateway_faults hand_off_faults)' \
		ARGS='$(DURATION) $(SEED)' TIMEOUT=$$(($(DURATION) + $(SOAK_SLACK)))
