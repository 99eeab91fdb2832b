# SPDX-License-Identifier: GPL-2.0
#
# Downloads and reference builds. The scripts know whether the cache has an
# entry, so these targets are phony: name them as order-only prerequisites.

HOST_PACKAGES += bc bison e2fsprogs flex patch xz-utils zstd

# What reference.sh and the adapters build.
REFERENCE_PATHS := Makefile fs/smb fs/nls drivers/infiniband/sw/siw scripts/asn1_compiler.c \
	include/linux/asn1*.h
LINUX_SOURCE_PATHS += $(REFERENCE_PATHS) \
	scripts/checkpatch.pl scripts/spelling.txt scripts/const_structs.checkpatch \
	tools/testing/selftests/kselftest* tools/net/ynl Documentation/netlink

CACHED_KERNELS := $(DEBIAN_KERNELS:%=$(CACHED)/kernel-%)
CACHED_ROOTS := $(KERNELS:%=$(CACHED)/root-%)

.PHONY: $(LINUX_SOURCE) $(CACHED_KERNELS) $(CACHED_ROOTS) clean-cache $(addprefix $(CACHED)/, \
	kernel-debug source-latest reference-6.12 reference-latest toolchain sysroot prometheus)

$(LINUX_SOURCE): | prepared
	$(Q)set -f; tests/vm/cache/source.sh $@ 6.12 $(sort $(LINUX_SOURCE_PATHS))

$(CACHED)/source-latest: | prepared
	$(Q)set -f; tests/vm/cache/source.sh $@ latest $(REFERENCE_PATHS)

$(CACHED_KERNELS): $(CACHED)/kernel-%: | prepared
	$(Q)tests/vm/cache/kernel.sh $@ $* $^

# Debian 12's compiler and C library are too old for the newest kernel.
ifneq ($(shell grep -sx VERSION_CODENAME=bookworm /etc/os-release),)
HOST_PACKAGES += bubblewrap
$(CACHED)/kernel-latest: $(CACHED)/toolchain
endif

$(CACHED)/toolchain: | prepared
	$(Q)tests/vm/cache/toolchain.sh $@ latest

$(CACHED)/sysroot: | prepared
	$(Q)tests/vm/cache/sysroot.sh $@ $(sort $(LIBRARY_PACKAGES))

$(CACHED)/prometheus: | prepared
	$(Q)tests/vm/cache/prometheus.sh $@

$(CACHED)/kernel-debug: | prepared
	$(Q)tests/vm/cache/debug-kernel.sh $@

$(CACHED)/reference-6.12: $(CACHED)/kernel-6.12 $(LINUX_SOURCE)
	$(Q)tests/vm/cache/reference.sh $@ $^ \
		$(addprefix tests/vm/patches/,siw-accept.patch siw-listener.patch smb-*.patch)

$(CACHED)/reference-latest: $(CACHED)/kernel-latest $(CACHED)/source-latest
	$(Q)tests/vm/cache/reference.sh $@ $^ tests/vm/patches/siw-accept.patch

$(CACHED_ROOTS): $(CACHED)/root-%: | prepared
	$(Q)tests/vm/cache/root.sh $@ $* '$(sort $(GUEST_PACKAGES))' '$(sort $(GUEST_BARE_PACKAGES))'

clean-cache:
	rm -rf $(CACHE)
