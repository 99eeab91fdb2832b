# SPDX-License-Identifier: GPL-2.0
#
# smbdirectctl.

CTL_SOURCES := $(call find,ctl,*.c)
CTL_LIBRARIES := libnl-genl-3.0 libnl-route-3.0 libibverbs inih json-c smartcols libsystemd \
	libmicrohttpd libcap
CTL_CFLAGS = -Ictl $(call pkg_cflags,$(CTL_LIBRARIES))
CTL_LIBS = $(call pkg_libs,$(CTL_LIBRARIES))
CTL := $(if $(wildcard ctl/main.c),$(BUILD)/bin/smbdirectctl)

HOST_PACKAGES += libcap-dev libibverbs-dev libinih-dev libjson-c-dev libmicrohttpd-dev \
	libnl-genl-3-dev libnl-route-3-dev libsmartcols-dev libsystemd-dev
BUILD_TARGETS += $(CTL)
GUEST_TARGETS += $(CTL)
INSTALL_TARGETS += install-ctl
UNINSTALL_TARGETS += uninstall-ctl

$(BUILD)/obj/ctl/%.o $(BUILD)/tidy/ctl/%: PART_CFLAGS = $(CTL_CFLAGS)
$(BUILD)/bin/smbdirectctl: PART_LIBS = $(CTL_LIBS)
$(BUILD)/bin/smbdirectctl: $(call objects,$(CTL_SOURCES))
	$(link)

.PHONY: install-ctl uninstall-ctl
install-ctl: $(CTL)
	install -D -t $(DESTDIR)$(PREFIX)/sbin $<

uninstall-ctl:
	rm -f $(DESTDIR)$(PREFIX)/sbin/smbdirectctl
