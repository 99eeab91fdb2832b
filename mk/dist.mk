# SPDX-License-Identifier: GPL-2.0
#
# What an installation has besides the programs and the module: the service, the headers,
# the files for monitoring, CTDB's event script and, on request, the source for DKMS and
# the selftests.

UNITDIR ?= $(PREFIX)/lib/systemd/system
VERSION = $(shell sed -n 's/^\#define SMBRDMA_RELEASE "\(.*\)"/\1/p' uapi/linux/smbrdma.h)

INSTALL_TARGETS += install-service install-headers install-monitoring install-ctdb
UNINSTALL_TARGETS += uninstall-service uninstall-headers uninstall-monitoring uninstall-ctdb \
	uninstall-selftests

INSTALLED_UNIT = $(DESTDIR)$(UNITDIR)/smbdirect.service
INSTALLED_USERS = $(DESTDIR)$(PREFIX)/lib/sysusers.d/smbdirect.conf
INSTALLED_CONFIG = $(DESTDIR)/etc/smbdirect/smbdirect.conf
INSTALLED_MONITORING = $(DESTDIR)$(PREFIX)/share/smbrdma/monitoring
INSTALLED_EVENT_SCRIPT = $(DESTDIR)$(PREFIX)/share/ctdb/events/legacy/09.smbdirect.script
INSTALLED_INCLUDE = $(DESTDIR)$(PREFIX)/include
INSTALLED_SOCKET_MANUAL = $(DESTDIR)$(PREFIX)/share/man/man7/smbrdma.7
INSTALLED_SOURCE = $(DESTDIR)/usr/src/smbrdma-$(VERSION)
INSTALLED_DROP_IN_SOURCE = $(DESTDIR)/usr/src/smbrdma-drop-in-$(VERSION)
INSTALLED_SELFTESTS = $(DESTDIR)$(PREFIX)/libexec/smbrdma/selftests
MONITORING_FILES := alerts.yml dashboard.json
UAPI_HEADERS := $(wildcard uapi/linux/*.h)

# $(call install_template,TEMPLATE,DESTINATION)
install_template = sed 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' $1 | \
	install -D -m 644 /dev/stdin $2
# $(call if_systemd,COMMAND): runs it when the files went into a live system.
if_systemd = $(if $(DESTDIR),,$(if $(wildcard /run/systemd/system),$1))

.PHONY: $(foreach part,service headers monitoring ctdb dkms drop-in-dkms selftests, \
	install-$(part) uninstall-$(part))

install-service:
	$(call install_template,dist/smbdirect.service.in,$(INSTALLED_UNIT))
	install -D -m 644 dist/smbdirect.sysusers $(INSTALLED_USERS)
	[ -e $(INSTALLED_CONFIG) ] || install -D -m 644 dist/smbdirect.conf $(INSTALLED_CONFIG)
	[ -d $(INSTALLED_CONFIG).d ] || install -d $(INSTALLED_CONFIG).d
	$(call if_systemd,systemd-sysusers $(INSTALLED_USERS) && systemctl daemon-reload)

# An edited configuration stays, and so do the files in smbdirect.conf.d.
uninstall-service:
	$(call if_systemd,[ ! -e $(INSTALLED_UNIT) ] || systemctl disable --now smbdirect)
	rm -f $(INSTALLED_UNIT) $(INSTALLED_USERS)
	[ ! -d $(INSTALLED_CONFIG).d ] || find $(INSTALLED_CONFIG).d -maxdepth 0 -empty -delete
	if cmp -s dist/smbdirect.conf $(INSTALLED_CONFIG); then rm $(INSTALLED_CONFIG) && \
		rmdir --ignore-fail-on-non-empty $(dir $(INSTALLED_CONFIG)); fi
	$(call if_systemd,systemctl daemon-reload)

# A module must not search /usr/include, so include/smbrdma/ gets every header that it needs.
install-headers:
	install -D -m 644 -t $(INSTALLED_INCLUDE)/linux $(UAPI_HEADERS)
	install -D -m 644 -t $(INSTALLED_INCLUDE)/smbrdma/net kmod/include/net/smbrdma.h
	install -d $(INSTALLED_INCLUDE)/smbrdma/linux
	ln -sf -t $(INSTALLED_INCLUDE)/smbrdma/linux $(UAPI_HEADERS:uapi/%=../../%)
	install -D -m 644 uapi/smbrdma.7 $(INSTALLED_SOCKET_MANUAL)

uninstall-headers:
	rm -f $(UAPI_HEADERS:uapi/%=$(INSTALLED_INCLUDE)/%) $(INSTALLED_SOCKET_MANUAL)
	rm -rf $(INSTALLED_INCLUDE)/smbrdma

install-monitoring:
	install -D -m 644 -t $(INSTALLED_MONITORING) $(addprefix dist/monitoring/,$(MONITORING_FILES))

uninstall-monitoring:
	rm -f $(addprefix $(INSTALLED_MONITORING)/,$(MONITORING_FILES))
	[ ! -d $(INSTALLED_MONITORING) ] || find $(dir $(INSTALLED_MONITORING)) -type d -empty -delete

install-ctdb:
	$(call install_template,dist/ctdb/09.smbdirect.script,$(INSTALLED_EVENT_SCRIPT))
	chmod 755 $(INSTALLED_EVENT_SCRIPT)

uninstall-ctdb:
	rm -f $(INSTALLED_EVENT_SCRIPT)

install-dkms:
	find kmod uapi -path kmod/adapters -prune -o ! -name probed.h ! -name '*.mod.c' \
		\( -name '*.[ch]' -o -name Kbuild -o -name 'probe.*' \) \
		-exec install -D -m 644 {} $(INSTALLED_SOURCE)/{} \;
	install -t $(INSTALLED_SOURCE) dist/keep-symvers.sh
	$(call install_template,dist/dkms.conf.in,$(INSTALLED_SOURCE)/dkms.conf)

uninstall-dkms:
	rm -rf $(INSTALLED_SOURCE)

install-drop-in-dkms:
	for file in kmod/adapters/*.h kmod/adapters/drop-in/{*.[ch],Kbuild} kmod/include/net/*.h \
		$(UAPI_HEADERS); do install -D -m 644 $$file $(INSTALLED_DROP_IN_SOURCE)/$$file; done
	install -t $(INSTALLED_DROP_IN_SOURCE)/kmod/adapters/drop-in kmod/adapters/drop-in/fits.sh
	$(call install_template,dist/dkms-drop-in.conf.in,$(INSTALLED_DROP_IN_SOURCE)/dkms.conf)

uninstall-drop-in-dkms:
	rm -rf $(INSTALLED_DROP_IN_SOURCE)

# build/selftests/ links into the checkout and the cache; the copy must not.
install-selftests: selftests
	install -d $(INSTALLED_SELFTESTS)
	cp -RL $(SELFTEST_DIR)/. $(INSTALLED_SELFTESTS)

uninstall-selftests:
	rm -rf $(dir $(INSTALLED_SELFTESTS))
