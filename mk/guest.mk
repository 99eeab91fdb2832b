# SPDX-License-Identifier: GPL-2.0
#
# Running things in QEMU guests.

HOST_PACKAGES += cpio kmod qemu-system-x86

# The base system, the libraries of our own programs, and what tests run.
GUEST_PACKAGES += base-files base-passwd bash coreutils dash debianutils diffutils findutils \
	grep gzip hostname kmod libc-bin mawk mount ncurses-base netbase procps sed tar util-linux
GUEST_PACKAGES += ibverbs-providers libbpf1 libcap2 libinih1 libjson-c5 libmicrohttpd12 \
	libnl-genl-3-200 libnl-route-3-200 librdmacm1 libsmartcols1 libsystemd0
GUEST_PACKAGES += attr bpftool cifs-utils curl ethtool fio ibverbs-utils iproute2 iputils-ping \
	jq libcap2-bin linux-perf nftables perftest python3 python3-jsonschema python3-yaml \
	rdmacm-utils samba samba-testsuite samba-vfs-modules smbclient socat strace tcpdump tshark
# The first conflicts with Samba; of the second only promtool is wanted.
GUEST_BARE_PACKAGES += ksmbd-tools prometheus

.PHONY: $(KERNELS:%=guest-%) vm demo test test-debug soak

$(KERNELS:%=guest-%): guest-%: guest-targets module-% $(CACHED)/root
	$(Q)tests/vm/cache/boot.sh $(CACHED)/boot-$* $*
guest-6.12: $(CACHED)/reference

# Make must not expand the "$" in a command meant for the guest's shell.
unexport CMD
vm: export GUEST_COMMAND := $(value CMD)
VM_KERNEL := $(or $(KERNEL),6.12)
vm: guest-$(VM_KERNEL) $(if $(HOOKS),hooks-module-$(VM_KERNEL)) $(NEEDS)
	$(Q)tests/vm/run.sh vm "$$GUEST_COMMAND"

demo: guest-6.12
	$(Q)KERNEL=6.12 TIMEOUT=$(or $(TIMEOUT),600) tests/vm/run.sh demo tests/vm/guest/demo.sh

# TESTS names programs, with or without "_test" and the extension.
ALL_TESTS := $(sort $(wildcard tests/unit/*_test.c tests/unit/*_test.sh)) \
	$(sort $(wildcard tests/selftests/*_test.c tests/selftests/*_test.sh))
tests_named = $(or $(filter $(foreach end,_test.c _test.sh .c .sh,%/$1$(end)) %/$1 $1,$(ALL_TESTS)), \
	$(filter tests/$1/%,$(ALL_TESTS)),$(error There is no test named "$1"))
CHOSEN_TESTS := $(if $(TESTS),$(foreach name,$(TESTS),$(call tests_named,$(name))),$(ALL_TESTS))
TEST_TARGETS := $(if $(filter test,$(MAKECMDGOALS)),$(sort $(shell KERNEL=$(KERNEL) \
	DRIVER=$(DRIVER) HOOKS=$(HOOKS) WHOLE=$(WHOLE) tests/vm/test.sh --targets $(CHOSEN_TESTS))))

test: $(patsubst tests/%.c,$(BUILD)/%,$(filter %.c,$(CHOSEN_TESTS))) $(TEST_TARGETS) \
	$(if $(filter tests/unit/%.sh,$(CHOSEN_TESTS)),$(CTL) selftest-links)
	$(Q)tests/vm/test.sh $(CHOSEN_TESTS)

test-debug:
	$(Q)$(MAKE) test KERNEL=debug TESTS='$(or $(TESTS),selftests)'

soak: DURATION ?= 600
soak: SEED ?= 1
soak:
	$(Q)$(MAKE) test TESTS='faults gateway_faults' ARGS='$(DURATION) $(SEED)' TIMEOUT=$$(($(DURATION) + 300))
