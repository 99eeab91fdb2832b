# SPDX-License-Identifier: GPL-2.0
#
# ARCH=arm64, on another machine, cross-compiles into build/arm64/. The programs
# are built against SYSROOT, by default Debian's libraries from the cache.

MACHINE := $(subst aarch64,arm64,$(shell uname -m))
# Any other ARCH only passes through to Kbuild.
FOREIGN := $(filter-out $(MACHINE),$(filter arm64,$(ARCH)))
export DEBIAN_ARCH := $(subst x86_64,amd64,$(or $(FOREIGN),$(MACHINE)))

ifneq ($(FOREIGN),)
BUILD := $(BUILD)/$(ARCH)
CROSS_COMPILE ?= aarch64-linux-gnu-
export ARCH CROSS_COMPILE
HOST_PACKAGES += gcc-aarch64-linux-gnu libc6-dev-arm64-cross

ifndef SYSROOT
SYSROOT := $(CURDIR)/$(BUILD)/cache/sysroot
libraries: $(BUILD)/cache/sysroot
endif

CC := $(CROSS_COMPILE)gcc --sysroot=$(SYSROOT)
AR := $(CROSS_COMPILE)ar
PKG_CONFIG_DIRS := lib/aarch64-linux-gnu lib64 lib share
PKG_CONFIG ?= PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(subst $() ,:,$(PKG_CONFIG_DIRS:%=$(SYSROOT)/usr/%/pkgconfig)) pkg-config
endif
