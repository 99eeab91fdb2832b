# SPDX-License-Identifier: GPL-2.0
#
# "make help". tests/unit/make_help_test.sh reads the targets from the first
# column, which ends at two spaces.

define HELP
Usage: make [TARGET...] [VARIABLE=VALUE...]

Building (docs/building.md):
  all                 the module and the tools; the default (KDIR, ARCH, V)
  module              only smbrdma.ko (KDIR, or KERNEL and HOOKS)
  modules             smbrdma.ko for each Debian kernel that the tests boot
  drop-in             smbdirect.ko, which puts Linux 7's cifs and ksmbd on this transport (KDIR)
  adapters            cifs.ko and ksmbd.ko, rebuilt for this transport (KDIR, LINUX)
  examples            the programs of examples/, in $(BUILD)/examples/
  selftests           the selftests, gathered in $(BUILD)/selftests/
  deb                 Debian packages, in $(BUILD)/deb/
  packages            install the Debian packages that building needs
  clean               remove $(BUILD)/
  clean-cache         remove $(CACHE)

Installing (docs/install.md; DESTDIR, PREFIX, KDIR, UNITDIR):
  install, uninstall                      the module, tools, service and headers
  install-module, uninstall-module        only smbrdma.ko
  install-ctl, uninstall-ctl              only smbdirectctl
  install-bpf, uninstall-bpf              only the tracing tools
  install-service, uninstall-service      only the unit, its user and its configuration
  install-monitoring, uninstall-monitoring  only the alert rules and the dashboard
  install-ctdb, uninstall-ctdb  only the event script for CTDB
  install-headers, uninstall-headers      only the headers and smbrdma(7)
  install-drop-in, uninstall-drop-in      smbdirect.ko, over the distribution's
  install-adapters, uninstall-adapters    cifs.ko and ksmbd.ko, over the distribution's
  install-dkms, uninstall-dkms            the module's source, for DKMS
  install-drop-in-dkms, uninstall-drop-in-dkms  the drop-in's source, for DKMS
  install-selftests, uninstall-selftests  the selftests

Trying and testing, in QEMU guests (docs/testing.md):
  demo                mount a Samba share over SMB Direct (KERNEL)
  vm                  a shell, or CMD, in a guest (KERNEL, DRIVER, GUESTS, TIMEOUT)
  test                one pass over each part, or the TESTS named (KERNEL, DRIVER, ARCH)
  test-all            every test program, on every kernel and driver that it lists
  test-debug          selftests under KASAN, UBSAN, lockdep and kmemleak (TESTS, WHOLE)
  test-build          only build what "make test" needs
  test-package        install, boot and purge the Debian packages; needs root
  soak                mix faults under verified I/O (DURATION, SEED, DRIVER)
  bench               measure speed and memory (ROWS, KERNEL; docs/performance.md)

Working on the source:
  lint                run every checker (FILES)
  $(subst $() ,$(comma) ,$(strip $(LINT_TARGETS)))
                      run one checker
  format              apply clang-format (FILES)
  help                print this list
endef

comma := ,

.PHONY: help
help:
	@: $(info $(HELP))
