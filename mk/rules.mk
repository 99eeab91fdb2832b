# SPDX-License-Identifier: GPL-2.0
#
# What every other fragment builds on.

SHELL := bash
.SHELLFLAGS := -eo pipefail -c
MAKEFLAGS += --no-builtin-rules --no-print-directory
# A make that another one started shares that one's jobs.
MAKEFLAGS += $(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc))
export PATH := $(PATH):/usr/sbin:/sbin
.DELETE_ON_ERROR:
.SECONDARY:

Q := $(if $(V),,@)
# $(call say,VERB[,NOUN]): a progress line, as a recipe's first.
say = @printf '  %-7s %s\n' '$1' '$(or $2,$@)'
# $(call find,DIRECTORY,PATTERN): matching files at any depth.
find = $(sort $(if $(wildcard $1),$(shell find $1 -name '$2')))
# $(call header,SOURCE,KEY): what a test declares in its opening comment.
header = $(shell tests/vm/header.sh $1 $2)
# $(call objects,SOURCES)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$1)
# $(call pkg_cflags,LIBRARIES), $(call pkg_libs,LIBRARIES). Use them only in
# recipes and "=" variables: the libraries may be installed later in this run.
pkg_cflags = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $1))
pkg_libs = $(shell $(PKG_CONFIG) --libs $1)

CFLAGS ?= -O2 -g
WERROR ?= -Werror
PKG_CONFIG ?= pkg-config
BASE_CFLAGS = -std=gnu11 -Wall -Wextra $(WERROR) -D_GNU_SOURCE -pthread -Iuapi

# A part of the tree sets PART_CFLAGS and PART_LIBS for its own targets.
define compile
$(call say,CC,$<)
@mkdir -p $(@D)
$(Q)$(CC) $(BASE_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(PART_CFLAGS) -MMD -MP -c -o $@ $<
endef

define link
$(call say,LD)
@mkdir -p $(@D)
$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed -o $@ $^ $(PART_LIBS)
endef

define archive
$(call say,AR)
@mkdir -p $(@D)
$(Q)rm -f $@ && $(AR) rcs $@ $^
endef

$(BUILD)/obj/%.o: %.c | libraries
	$(compile)

# The goals that promise to work on a fresh machine install what is missing
# before anything else runs. A plain build never asks for root.
.PHONY: prepared packages libraries
prepared: $(if $(filter demo test test-all test-build test-package vm bench lint format,$(MAKECMDGOALS)),packages)
packages:
	$(Q)mk/packages.sh $(sort $(HOST_PACKAGES) $(LIBRARY_PACKAGES))
# What user-space code needs before it is compiled.
libraries: prepared

HOST_PACKAGES += gcc pkgconf
LIBRARY_PACKAGES += libc6-dev

# Links into the cache; see tests/vm/cache/lib.sh.
CACHED := $(BUILD)/cache
LINUX_SOURCE := $(CACHED)/source
DEBIAN_KERNELS := 6.12 6.1 latest
KERNELS := $(DEBIAN_KERNELS) debug
ifneq ($(filter-out $(KERNELS),$(KERNEL)),)
$(error KERNEL is one of $(KERNELS), not "$(KERNEL)")
endif
GUEST_KERNEL := $(or $(KERNEL),6.12)
