# SPDX-License-Identifier: GPL-2.0
#
# "examples" builds the programs as build/examples/<name>, and "example-module-6.12"
# builds build/<release>/smbrdma_hello.ko for a kernel that guests boot.

EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))

.PHONY: examples $(KERNELS:%=example-module-%)

examples: $(EXAMPLES)
$(EXAMPLES): $(BUILD)/%: $(BUILD)/obj/%.o
	$(link)

$(KERNELS:%=example-module-%): example-module-%: module-%
	$(Q)out=$(CURDIR)/$(BUILD)/$$(<$(CACHED)/kernel-$*/release); \
	mkdir -p $$out/example; \
	ln -sf -t $$out/example $(abspath $(wildcard examples/kernel/*)); \
	mk/kmake.sh $(CACHED)/kernel-$*/headers -s M=$$out/example W=1 KCFLAGS=-Werror \
		SMBRDMA_INCLUDE='$(abspath kmod/include uapi)' CONFIG_DEBUG_INFO_BTF_MODULES= \
		KBUILD_EXTRA_SYMBOLS=$$out/kmod/Module.symvers modules; \
	cp -pu $$out/example/smbrdma_hello.ko $$out/
