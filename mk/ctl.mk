# SPDX-License-Identifier: GPL-2.0
#
# smbdirectctl, and the library that it preloads into a server.

CTL_SOURCES := $(call find,ctl,*.c)
# The relay runs the same SMB2 translator as the module.
CTL_SHARED_SOURCES := $(addprefix kmod/proto/,pending.c rdma_channel.c translate.c)
CTL_LIBRARIES := libnl-genl-3.0 libnl-route-3.0 json-c smartcols libsystemd libmicrohttpd libcap
CTL_CFLAGS = -Ictl -iquote kmod $(call pkg_cflags,$(CTL_LIBRARIES))
CTL_LIBS = $(call pkg_libs,$(CTL_LIBRARIES))
CTL := $(BUILD)/bin/smbdirectctl
# smbdirectctl finds it by this path from its own, in the build tree as in a prefix.
PRELOAD := lib/smbrdma/libsmbdirect-handoff.so

LIBRARY_PACKAGES += libcap-dev libjson-c-dev libmicrohttpd-dev \
	libnl-genl-3-dev libnl-route-3-dev libsmartcols-dev libsystemd-dev
# For the test of the netlink specification.
HOST_PACKAGES += python3-yaml
BUILD_TARGETS += $(CTL)
GUEST_TARGETS += $(CTL)
INSTALL_TARGETS += install-ctl
UNINSTALL_TARGETS += uninstall-ctl

$(BUILD)/obj/ctl/%.o $(BUILD)/tidy/ctl/%: PART_CFLAGS = $(CTL_CFLAGS)
$(BUILD)/bin/smbdirectctl: PART_LIBS = $(CTL_LIBS)
$(BUILD)/bin/smbdirectctl: $(call objects,$(filter-out ctl/lib/% ctl/preload/%,$(CTL_SOURCES))) \
		$(call objects,$(CTL_SHARED_SOURCES)) $(BUILD)/obj/ctl/lib.a | $(BUILD)/$(PRELOAD)
	$(link)

# It lives in another program, so it needs only the C library and exports only what it replaces.
$(BUILD)/obj/preload/%.o: PART_CFLAGS = -Ictl -fPIC -fvisibility=hidden
$(BUILD)/obj/preload/%.o: %.c | libraries
	$(compile)
$(BUILD)/$(PRELOAD): PART_LIBS = -shared -Wl,-z,defs
$(BUILD)/$(PRELOAD): $(call objects,$(addprefix preload/,$(filter ctl/preload/%,$(CTL_SOURCES)) \
		ctl/lib/runtime.c))
	$(link)

# The tracing tools link this archive too.
$(BUILD)/obj/ctl/lib.a: $(call objects,$(filter ctl/lib/%,$(CTL_SOURCES)))
	$(archive)

.PHONY: install-ctl uninstall-ctl
install-ctl: $(CTL)
	install -D -t $(DESTDIR)$(PREFIX)/sbin $<
	install -D -m 644 $(BUILD)/$(PRELOAD) $(DESTDIR)$(PREFIX)/$(PRELOAD)
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/man/man8 ctl/man/smbdirectctl.8
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/man/man5 ctl/man/smbdirect.conf.5
	install -D -m 644 ctl/completion/smbdirectctl.bash \
		$(DESTDIR)$(PREFIX)/share/bash-completion/completions/smbdirectctl

uninstall-ctl:
	rm -f $(addprefix $(DESTDIR)$(PREFIX)/,sbin/smbdirectctl share/man/man8/smbdirectctl.8 \
		share/man/man5/smbdirect.conf.5 share/bash-completion/completions/smbdirectctl $(PRELOAD))
	[ ! -d $(dir $(DESTDIR)$(PREFIX)/$(PRELOAD)) ] || rmdir $(dir $(DESTDIR)$(PREFIX)/$(PRELOAD))
