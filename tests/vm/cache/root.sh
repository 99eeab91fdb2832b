#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: [BACKPORTS=1] root.sh LINK KERNEL 'PACKAGE...' 'BARE_PACKAGE...'
# The root file system of that kernel's guests, as root.img, and a static busybox to boot it.
# Bare packages come without their dependencies.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

suite=$(guest_suite "$2")
read -ra packages <<<"$3"
read -ra bare_packages <<<"$4"
# Debian 12 has promtool only as a part of the whole server.
[[ $suite != bookworm ]] || bare_packages=("${bare_packages[@]/#promtool/prometheus}")
[[ -z ${BACKPORTS:-} || $suite != trixie ]] || suite+=+backports

# Without byte code, Python takes seconds to start. The guest's own interpreter
# must make it, on the guest's libraries.
compile_python()
{
	local loader=(root/usr/lib/*-linux-gnu/ld-linux*)

	[[ $DEBIAN_ARCH == "$(dpkg --print-architecture)" ]] || return 0
	PYTHONHOME=root/usr "${loader[0]}" \
		--library-path "${loader[0]%/*}" root/usr/bin/python3 -m compileall -qq \
		-s root -p / root/usr/lib/python3.* root/usr/lib/python3/dist-packages/yaml
}

# The little that is needed of what the packages' scripts would have done.
configure()
{
	cp root/usr/share/base-passwd/passwd.master root/etc/passwd
	cp root/usr/share/base-passwd/group.master root/etc/group
	cp root/usr/share/libc-bin/nsswitch.conf root/etc/
	echo 'tcpdump:x:100:65534::/nonexistent:/usr/sbin/nologin' >>root/etc/passwd
	printf '%s\n' '127.0.0.1 localhost guest peer third' '::1 localhost' >root/etc/hosts
	ln -s mawk root/usr/bin/awk
	ln -s iptables-nft root/usr/sbin/iptables
	ln -s ip6tables-nft root/usr/sbin/ip6tables
	ln -s which.debianutils root/usr/bin/which
	ln -s ../proc/self/mounts root/etc/mtab
	ln -sfn ../run root/var/run
	chmod 755 root/root
}

fill()
{
	unpack_with_dependencies root "${packages[@]}"
	unpack root "${bare_packages[@]}" busybox-static
	configure
	compile_python
	cp root/bin/busybox .
	truncate -s $(($(du -sm root | cut -f 1) * 5 / 4 + 64))M root.img
	mke2fs -q -t ext4 -O ^has_journal,^metadata_csum -d root root.img
	rm -rf root
}

# Kernels whose guests run the same suite share the entry.
cache_entry "$1" "a root file system of Debian $suite" "$suite" "$DEBIAN_ARCH" "$3" "$4"
