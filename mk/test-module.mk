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

# smbrdma.ko as it was in release 1.0.0, from the repository's history, for a benchmark.
.PHONY: released-module
released-module: $(CACHED)/kernel-6.12
	$(Q)out=$(CURDIR)/$(BUILD)/$$(<$</release)/released; \
		[ ! -e $$out/smbrdma.ko ] || exit 0; \
		mkdir -p $$out; \
		git archive $(RELEASE_COMMIT) kmod uapi | tar -x -C $$out; \
		mk/kmake.sh $</headers -s M=$$out/kmod CONFIG_SMBRDMA=m CONFIG_DEBUG_INFO_BTF_MODULES= modules; \
		mv $$out/kmod/smbrdma.ko $$out/
