# SPDX-License-Identifier: GPL-2.0
#
# cifs and ksmbd on smbrdma.ko. "drop-in" builds the smbdirect.ko that carries those of
# Linux 7. "adapters" builds cifs.ko and ksmbd.ko themselves, from the tree LINUX or else
# Debian's. Both build for KDIR, or else for a kernel that guests boot.

HOST_PACKAGES += perl

FOR_KDIR := $(if $(KERNEL),,$(KDIR))
INSTALLED_UPDATES = $(dir $(INSTALLED_MODULE))
# Compiled with the same flags as Linux's own cifs and ksmbd, so that benchmarks are fair.
GUEST_ADAPTER_FLAGS := CONFIG_DEBUG_INFO_BTF_MODULES= KCFLAGS='-g0 -Werror'
# $(call debian_source,RELEASE): the cache's source for that kernel
debian_source = $(if $(filter 6.%,$1),$(LINUX_SOURCE),$(CACHED)/source-latest)

.PHONY: $(foreach part,adapters drop-in,$(part) $(KERNELS:%=$(part)-%) install-$(part) uninstall-$(part))

ifneq ($(FOR_KDIR),)
ifneq ($(filter adapters install-adapters,$(MAKECMDGOALS)),)
KDIR_SOURCE := $(if $(LINUX),,$(call debian_source,$(shell mk/kbuild.sh --release $(KDIR))))
endif
adapters: module $(KDIR_SOURCE)
	$(Q)kmod/adapters/build.sh $(KDIR) $(or $(LINUX),$(KDIR_SOURCE)) $(KBUILD_FLAGS)
drop-in: module
	$(Q)kmod/adapters/drop-in/build.sh $(KDIR) $(KBUILD_FLAGS)
else
adapters: adapters-$(GUEST_KERNEL)
drop-in: drop-in-$(or $(KERNEL),latest)
endif

$(KERNELS:%=drop-in-%): drop-in-%: module-%
	$(Q)kmod/adapters/drop-in/build.sh $(CACHED)/kernel-$*/headers W=1 $(GUEST_ADAPTER_FLAGS) \
		$(KBUILD_FLAGS)

adapters-6.1:
	$(error The adapters fit Linux 6.12, and 7.1 or later)

adapters-6.12 adapters-debug: $(if $(LINUX),,$(LINUX_SOURCE))
adapters-latest: $(if $(LINUX),,$(CACHED)/source-latest)
adapters-6.12 adapters-debug adapters-latest: adapters-%: module-%
	$(Q)kmod/adapters/build.sh $(CACHED)/kernel-$*/headers \
		$(or $(LINUX),$(call debian_source,$(*:debug=6.12))) $(GUEST_ADAPTER_FLAGS) $(KBUILD_FLAGS)

# For tests that run on every kernel: whatever puts its guests' cifs and ksmbd on smbrdma.
.PHONY: $(KERNELS:%=cifs-%)
cifs-6.12 cifs-debug: cifs-%: adapters-%
cifs-latest: drop-in-latest
cifs-6.1: ;

# Neither is a part of "install", since they take the place of the distribution's.
install-drop-in: install-module $(if $(KDIR),drop-in)
	install -D -m 644 -t $(INSTALLED_UPDATES) $(BUILD)/$(KERNEL_RELEASE)/smbdirect.ko
	$(if $(DESTDIR),,depmod $(KERNEL_RELEASE))

# Those of Linux 7 would not load without the drop-in, which building them has made too.
install-adapters: install-module $(if $(KDIR),adapters)
	install -D -m 644 -t $(INSTALLED_UPDATES) $(addprefix $(BUILD)/$(KERNEL_RELEASE)/, \
		cifs.ko ksmbd.ko $(if $(filter 6.%,$(KERNEL_RELEASE)),,smbdirect.ko))
	$(if $(DESTDIR),,depmod $(KERNEL_RELEASE))

uninstall-drop-in: need-kdir
	mk/uninstall-module.sh $(INSTALLED_UPDATES) smbdirect
	$(if $(DESTDIR),,depmod $(KERNEL_RELEASE))

uninstall-adapters: need-kdir
	rm -f $(addprefix $(INSTALLED_UPDATES),cifs.ko ksmbd.ko)
	$(if $(DESTDIR),,depmod $(KERNEL_RELEASE))
