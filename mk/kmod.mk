# SPDX-License-Identifier: GPL-2.0
#
# smbrdma.ko. "module" builds for the Debian kernel named by KERNEL; else for
# KDIR, by default the running kernel's; else for the 6.12 that guests boot.

KDIR ?= $(if $(FOREIGN),,$(wildcard /lib/modules/$(shell uname -r)/build))

# A vendor's RDMA stack, for kmod/Kbuild, which runs in another directory.
override export RDMA_INCLUDE := $(abspath $(RDMA_INCLUDE))
override export RDMA_SYMVERS := $(abspath $(RDMA_SYMVERS))

# What Debian's builds of Kbuild link with, and the compiler of its Linux 6.1.
HOST_PACKAGES += libelf-dev libssl-dev pahole gcc-12
BUILD_TARGETS += module
INSTALL_TARGETS += install-module
UNINSTALL_TARGETS += uninstall-module

.PHONY: module modules $(KERNELS:%=module-%) $(KERNELS:%=hooks-module-%) sparse-module
.PHONY: install-module uninstall-module need-kdir

ifneq ($(KERNEL),)
module: $(if $(HOOKS),hooks-)module-$(KERNEL)
else ifneq ($(KDIR),)
module: | prepared
	$(Q)mk/kbuild.sh $(KDIR) $(KBUILD_FLAGS)
else
module: module-6.12
endif
modules: $(DEBIAN_KERNELS:%=module-%)

$(KERNELS:%=module-%): module-%: $(CACHED)/kernel-%
	$(Q)mk/kbuild.sh --strict $</headers $(KBUILD_FLAGS)

$(KERNELS:%=hooks-module-%): hooks-module-%: $(CACHED)/kernel-%
	$(Q)mk/kbuild.sh --strict $</headers CONFIG_SMBRDMA_TEST_HOOKS=y $(KBUILD_FLAGS)

sparse-module: $(CACHED)/kernel-6.12
	$(Q)mk/kbuild.sh --strict $</headers CONFIG_SMBRDMA_TEST_HOOKS=y C=2 $(KBUILD_FLAGS)

KERNEL_RELEASE = $(shell mk/kbuild.sh --release $(KDIR))
INSTALLED_MODULE = $(DESTDIR)/lib/modules/$(KERNEL_RELEASE)/updates/smbrdma.ko

need-kdir:
	$(if $(KDIR),,$(error No headers for the running kernel: install them, or set KDIR))

install-module: need-kdir $(if $(KDIR),module)
	install -D -m 644 $(BUILD)/$(KERNEL_RELEASE)/smbrdma.ko $(INSTALLED_MODULE)
	$(if $(DESTDIR),,depmod $(KERNEL_RELEASE))

uninstall-module: need-kdir
	mk/uninstall-module.sh $(dir $(INSTALLED_MODULE)) smbrdma
	$(if $(DESTDIR),,depmod $(KERNEL_RELEASE))
