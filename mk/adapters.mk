# SPDX-License-Identifier: GPL-2.0
#
# cifs.ko and ksmbd.ko on smbrdma.ko. "adapters" builds for KDIR, or else for
# the Debian 6.12 that guests boot; from the tree LINUX, or else Debian's.

HOST_PACKAGES += perl

ADAPTER_SOURCE := $(or $(LINUX),$(LINUX_SOURCE))
ADAPTER_CACHED_SOURCE := $(if $(LINUX),,$(LINUX_SOURCE))
INSTALLED_ADAPTERS = $(addprefix $(dir $(INSTALLED_MODULE)),cifs.ko ksmbd.ko)

.PHONY: adapters $(KERNELS:%=adapters-%) install-adapters uninstall-adapters

ifneq ($(if $(KERNEL),,$(KDIR)),)
adapters: module $(ADAPTER_CACHED_SOURCE)
	$(Q)kmod/adapters/build.sh $(KDIR) $(ADAPTER_SOURCE) $(KBUILD_FLAGS)
else
adapters: adapters-$(GUEST_KERNEL)
endif

adapters-6.1 adapters-latest:
	$(error The adapters fit only Linux 6.12)

# Compiled with the same flags as Linux's own cifs and ksmbd, so that benchmarks are fair.
adapters-6.12 adapters-debug: adapters-%: module-% $(ADAPTER_CACHED_SOURCE)
	$(Q)kmod/adapters/build.sh $(CACHED)/kernel-$*/headers $(ADAPTER_SOURCE) \
		CONFIG_DEBUG_INFO_BTF_MODULES= KCFLAGS='-g0 -Werror' $(KBUILD_FLAGS)

# For tests that mount on every kernel: the adapter, wherever it fits.
.PHONY: $(KERNELS:%=cifs-%)
cifs-6.12 cifs-debug: cifs-%: adapters-%
cifs-6.1 cifs-latest: ;

# Not a part of "install", since these take the place of the distribution's.
install-adapters: need-kdir $(if $(KDIR),adapters)
	install -D -m 644 -t $(dir $(INSTALLED_MODULE)) \
		$(addprefix $(BUILD)/$(KERNEL_RELEASE)/,cifs.ko ksmbd.ko)
	$(if $(DESTDIR),,depmod $(KERNEL_RELEASE))

uninstall-adapters: need-kdir
	rm -f $(INSTALLED_ADAPTERS)
	$(if $(DESTDIR),,depmod $(KERNEL_RELEASE))
