# SPDX-License-Identifier: GPL-2.0
#
# The rules are in mk/*.mk. A fragment there joins in by appending to the lists
# below.

BUILD := build
PREFIX ?= /usr/local
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/smbrdma
export BUILD CACHE

# What "make", "make install", "make uninstall" and "make lint" make.
BUILD_TARGETS :=
INSTALL_TARGETS :=
UNINSTALL_TARGETS :=
LINT_TARGETS :=
# What is made before any guest boots.
GUEST_TARGETS :=
# Debian packages to install on this machine, and to unpack for guests with and
# without their dependencies.
HOST_PACKAGES :=
GUEST_PACKAGES :=
GUEST_BARE_PACKAGES :=
# The development packages of the libraries that our programs link with.
LIBRARY_PACKAGES :=
# The parts of Linux's source to unpack into $(LINUX_SOURCE).
LINUX_SOURCE_PATHS :=

.DEFAULT_GOAL := all
include mk/arch.mk mk/rules.mk
include $(filter-out mk/arch.mk mk/rules.mk,$(sort $(wildcard mk/*.mk)))
include tests/unit/Makefile tests/selftests/Makefile

.PHONY: all install uninstall lint guest-targets clean
all: $(BUILD_TARGETS)
install: $(INSTALL_TARGETS)
uninstall: $(UNINSTALL_TARGETS)
lint: $(LINT_TARGETS)
guest-targets: $(GUEST_TARGETS)

clean:
	rm -rf $(BUILD)

-include $(call find,$(BUILD)/obj,*.d)
