# SPDX-License-Identifier: GPL-2.0
#
# Downloads and reference builds. The scripts know whether the cache has an
# entry, so these targets are phony: name them as order-only prerequisites.

HOST_PACKAGES += e2fsprogs libexpat1 xz-utils zstd

LINUX_SOURCE_PATHS += fs/smb fs/nls drivers/infiniband/sw/siw \
	scripts/asn1_compiler.c include/linux/asn1*.h \
	scripts/checkpatch.pl scripts/spelling.txt scripts/const_structs.checkpatch \
	tools/testing/selftests/kselftest* tools/net/ynl Documentation/netlink

CACHED_KERNELS := $(DEBIAN_KERNELS:%=$(CACHED)/kernel-%)

.PHONY: $(LINUX_SOURCE) $(CACHED_KERNELS) $(CACHED)/reference $(CACHED)/root clean-cache

$(LINUX_SOURCE): | prepared
	$(Q)set -f; tests/vm/cache/source.sh $@ $(sort $(LINUX_SOURCE_PATHS))

$(CACHED_KERNELS): $(CACHED)/kernel-%: | prepared
	$(Q)tests/vm/cache/kernel.sh $@ $*

ifeq ($(KERNEL),debug)
HOST_PACKAGES += bc bison flex libelf-dev
endif

.PHONY: $(CACHED)/kernel-debug
$(CACHED)/kernel-debug: | prepared
	$(Q)tests/vm/cache/debug-kernel.sh $@

$(CACHED)/reference: $(CACHED)/kernel-6.12 $(LINUX_SOURCE)
	$(Q)tests/vm/cache/reference.sh $@ $^

$(CACHED)/root: | prepared
	$(Q)tests/vm/cache/root.sh $@ '$(sort $(GUEST_PACKAGES))' '$(sort $(GUEST_BARE_PACKAGES))'

clean-cache:
	rm -rf $(CACHE)
