#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: build.sh KDIR LINUX [MAKE_ARGUMENT...]
# Builds build/<release>/cifs.ko and ksmbd.ko from the source tree LINUX, on the
# smbrdma.ko that was built for KDIR. LINUX is only read.
set -euo pipefail

kdir=$1
linux=$(realpath -m "$2")
shift 2
release=$(mk/kbuild.sh --release "$kdir")
adapters=$PWD/kmod/adapters
out=$PWD/${BUILD:-build}/$release
tree=$out/adapters

die()
{
	echo "$*" >&2
	exit 1
}

check_source()
{
	# The cache holds only parts of Debian's source, and not its Makefile.
	local series=6.12

	[[ -e $linux/fs/smb/client/smbdirect.c && -e $linux/fs/smb/server/transport_rdma.c ]] ||
		die "$linux is not a Linux source tree with cifs and ksmbd in fs/smb"
	[[ ! -e $linux/Makefile ]] ||
		series=$(awk '$1 == "VERSION" { v = $3 } $1 == "PATCHLEVEL" { print v "." $3; exit }' \
			"$linux/Makefile")
	[[ $release == "$series"[.+-]* ]] ||
		die "The source is Linux $series and the kernel is $release: name its own with LINUX="
}

# A module cannot take the place of what is built in.
check_config()
{
	local option

	for option in CONFIG_CIFS CONFIG_SMB_SERVER; do
		grep -qx "$option=m" "$kdir/include/config/auto.conf" ||
			die "The adapters need a kernel with $option=m, which $release is not"
	done
}

# stage DIRECTORY: the sources as they are to be compiled.
stage()
{
	local file grammar

	(cd "$linux" && find fs/smb fs/nls -type f \( -name '*.[ch]' -o -name '*.asn1' -o \
		-name Makefile \) ! -name '*.mod.c' -exec cp --no-preserve=mode --parents -t "$1" {} +)
	"$adapters/edits.sh" "$1/fs/smb"
	for file in client/smbdirect.{c,h} server/transport_rdma.c; do
		rm "$1/fs/smb/$file"
	done

	# Header packages have no ASN.1 compiler for Kbuild to run.
	cc -O -idirafter "$linux/include" -o "$1/asn1_compiler" "$linux/scripts/asn1_compiler.c"
	for grammar in "$1"/fs/smb/*/*.asn1; do
		"$1/asn1_compiler" "$grammar" "$grammar.c" "$grammar.h"
		rm "$grammar"
	done

	cat >"$1/Kbuild" <<-EOF
		obj-m := fs/smb/client/ fs/smb/server/
		subdir-ccflags-y := -I$PWD/kmod/include -I$PWD/uapi
		subdir-ccflags-y += -DCONFIG_CIFS_SMB_DIRECT=1 -DCONFIG_SMB_SERVER_SMBDIRECT=1
	EOF
}

# Replaces only the files that differ, so that Kbuild compiles no others.
refresh_tree()
{
	local staged=$tree/staged inputs file

	inputs=$(cat "$0" "$adapters/edits.sh" &&
		find "$linux"/fs/smb/ -name '*.[ch]' -printf '%p %T@\n')
	inputs=$(sha256sum <<<"$PWD $inputs")
	[[ ! -e $tree/inputs || $(<"$tree/inputs") != "$inputs" ]] || return 0

	rm -rf "$staged" "$tree/inputs"
	mkdir "$staged"
	stage "$staged"
	while read -r file; do
		cmp -s "$staged/$file" "$tree/$file" || install -D -m 644 "$staged/$file" "$tree/$file"
	done < <(find "$staged" -type f -printf '%P\n')
	rm -r "$staged"
	ln -sf -t "$tree/fs/smb/client" "$adapters"/cifs/*
	ln -sf -t "$tree/fs/smb/server" "$adapters"/ksmbd/*
	echo "$inputs" >"$tree/inputs"
}

check_source
check_config
mkdir -p "$tree"
exec 9>"$tree/.lock"
flock 9
refresh_tree

[[ -e $out/cifs.ko ]] || echo "  MAKE    cifs and ksmbd for $release (a minute or two)"
mk/kmake.sh "$kdir" -s M="$tree" CONFIG_CIFS_SMB_DIRECT=y \
	CONFIG_SMB_SERVER_SMBDIRECT=y KBUILD_EXTRA_SYMBOLS="$out/kmod/Module.symvers" "$@" modules ||
	die "cifs and ksmbd from $linux do not build with the adapters for $release"
cp -pu "$tree/fs/smb/client/cifs.ko" "$tree/fs/smb/server/ksmbd.ko" "$out/"
