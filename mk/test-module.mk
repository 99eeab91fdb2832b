# SPDX-License-Identifier: GPL-2.0
#
# build/<release>/test_smbrdma.ko, which exercises the kernel API.
# "test-module-6.12" builds it for a kernel that guests boot, "test-module" for KDIR.

.PHONY: test-module $(KERNELS:%=test-module-%)

# $(call build_test_module,KDIR[,MAKE_ARGUMENTS])
define build_test_module
$(Q)out=$(CURDIR)/$(BUILD)/$$(mk/kbuild.sh --release $1); \
	mkdir -p $$out/test_smbrdma; \
	ln -sf -t $$out/test_smbrdma $(abspath $(wildcard tests/selftests/kmod/*)); \
	mk/kmake.sh $1 -s M=$$out/test_smbrdma SMBRDMA_SOURCE=$(CURDIR) \
		KBUILD_EXTRA_SYMBOLS=$$out/kmod/Module.symvers CONFIG_DEBUG_INFO_BTF_MODULES= $2 modules; \
	cp -pu $$out/test_smbrdma/test_smbrdma.ko $$out/
endef

test-module: need-kdir module
	$(call build_test_module,$(KDIR))

$(KERNELS:%=test-module-%): test-module-%: module-%
	$(call build_test_module,$(CACHED)/kernel-$*/headers,W=1 KCFLAGS=-Werror)
