#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: root.sh LINK 'PACKAGE...' 'BARE_PACKAGE...'
# The guests' root file system, as root.img, and a static busybox to boot it.
# Bare packages come without their dependencies.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

read -ra packages <<<"$2"
read -ra bare_packages <<<"$3"

# The little that is needed of what the packages' scripts would have done.
configure()
{
	cp root/usr/share/base-passwd/passwd.master root/etc/passwd
	cp root/usr/share/base-passwd/group.master root/etc/group
	cp root/usr/share/libc-bin/nsswitch.conf root/etc/
	echo 'tcpdump:x:100:65534::/nonexistent:/usr/sbin/nologin' >>root/etc/passwd
	printf '%s\n' '127.0.0.1 localhost guest peer' '::1 localhost' >root/etc/hosts
	ln -s mawk root/usr/bin/awk
	ln -s which.debianutils root/usr/bin/which
	ln -s ../proc/self/mounts root/etc/mtab
	ln -sfn ../run root/var/run
	chmod 755 root/root
	root/usr/bin/python3 -m compileall -qq -j 0 -s root -p / \
		root/usr/lib/python3.* root/usr/lib/python3/dist-packages/yaml
}

fill()
{
	local all directory

	for directory in bin sbin lib lib64; do
		mkdir -p root/usr/$directory
		ln -s usr/$directory root/$directory
	done
	all=$(with_dependencies "${packages[@]}")
	# shellcheck disable=SC2086 # a list of packages
	unpack root $all "${bare_packages[@]}" busybox-static
	configure
	cp root/bin/busybox .
	truncate -s $(($(du -sm root | cut -f 1) * 5 / 4 + 64))M root.img
	mke2fs -q -t ext4 -O ^has_journal,^metadata_csum -d root root.img
	rm -rf root
}

cache_entry "$1" "the guests' root file system" "$2" "$3"
