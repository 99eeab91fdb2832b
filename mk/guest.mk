# SPDX-License-Identifier: GPL-2.0
#
# Running things in QEMU guests.

HOST_PACKAGES += cpio kmod qemu-system-$(if $(filter arm64,$(DEBIAN_ARCH)),arm,x86)

# The base system, the libraries of our own programs, and what tests run.
GUEST_PACKAGES += base-files base-passwd bash coreutils dash debianutils diffutils findutils \
	grep gzip hostname kmod libc-bin mawk mount ncurses-base netbase procps sed tar util-linux
GUEST_PACKAGES += ibverbs-providers libbpf1 libcap2 libjson-c5 libmicrohttpd12 \
	libnl-genl-3-200 libnl-route-3-200 librdmacm1 libsmartcols1 libsystemd0
GUEST_PACKAGES += attr bpftool cifs-utils curl ethtool fio ibverbs-utils iproute2 iptables \
	iputils-ping jq libcap2-bin linux-perf nftables perftest python3 python3-jsonschema \
	python3-yaml rdmacm-utils samba samba-testsuite samba-vfs-modules smbclient socat strace \
	tcpdump tshark
# ksmbd-tools conflicts with Samba. The others need little that Samba has not brought.
GUEST_BARE_PACKAGES += ctdb ksmbd-tools promtool psmisc tdb-tools

.PHONY: $(KERNELS:%=guest-%) vm demo

$(KERNELS:%=guest-%): guest-%: guest-targets module-% $(CACHED)/root-%
	$(Q)tests/vm/cache/boot.sh $(CACHED)/boot-$* $*
guest-6.12 guest-latest: guest-%: $(CACHED)/reference-%

# Make must not expand the "$" in a command meant for the guest's shell.
unexport CMD
vm: export GUEST_COMMAND := $(value CMD)
vm: guest-$(GUEST_KERNEL) $(if $(HOOKS),hooks-module-$(GUEST_KERNEL)) $(NEEDS)
	$(Q)tests/vm/run.sh vm "$$GUEST_COMMAND"

ifneq ($(and $(filter demo bench,$(MAKECMDGOALS)),$(filter-out 6.12 latest,$(KERNEL))),)
$(error Only KERNEL=6.12 and KERNEL=latest have a cifs with SMB Direct)
endif

ifneq ($(and $(filter vm demo bench test test-%,$(MAKECMDGOALS)),$(filter-out x86 x86_64 arm64,$(ARCH))),)
$(error Guests have ARCH=x86_64 or ARCH=arm64, not "$(ARCH)")
endif

demo: guest-$(GUEST_KERNEL)
	$(Q)TIMEOUT=$(or $(TIMEOUT),600) tests/vm/run.sh demo tests/vm/guest/demo.sh
