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

.PHONY: all install uninstall lint guest-targets clean help
all: $(BUILD_TARGETS)
install: $(INSTALL_TARGETS)
uninstall: $(UNINSTALL_TARGETS)
lint: $(LINT_TARGETS)
guest-targets: $(GUEST_TARGETS)

clean:
	rm -rf $(BUILD)

help:
	@echo 'make [KDIR=dir]     build the module and the tools'
	@echo 'make install        install them (DESTDIR, PREFIX, KDIR); also: uninstall'
	@echo 'make deb            build Debian packages in $(BUILD)/deb/; test-package tries them'
	@echo 'make demo           mount a Samba share over SMB Direct, in a guest (KERNEL)'
	@echo 'make test           one pass over each part, or the programs named (TESTS, KERNEL, DRIVER, ARCH)'
	@echo 'make test-all       every test program, on every kernel and driver that it lists'
	@echo 'make test-debug     run selftests under KASAN, UBSAN, lockdep and kmemleak'
	@echo 'make soak           mix faults under verified I/O (DURATION, SEED, DRIVER)'
	@echo 'make vm             a shell in a guest (CMD, KERNEL, DRIVER, GUESTS, TIMEOUT)'
	@echo 'make bench          measure speed and memory (ROWS, KERNEL)'
	@echo 'make lint           run the checkers (FILES); also: format'
	@echo 'make packages       install the Debian packages that building needs'
	@echo 'make clean          remove $(BUILD)/; clean-cache removes $(CACHE)'

-include $(call find,$(BUILD)/obj,*.d)
