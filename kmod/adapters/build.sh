#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: build.sh KDIR LINUX [MAKE_ARGUMENT...]
# Builds build/<release>/cifs.ko and ksmbd.ko from the source tree LINUX, on the
# smbrdma.ko that was built for KDIR. LINUX is only read. Linux 6.12's get our adapters.
# Those of Linux 7 stay as they are, with SMB Direct turned on, and need the drop-in.
set -euo pipefail

kdir=$1
linux=$(realpath -m "$2")
shift 2
release=$(mk/kbuild.sh --release "$kdir")
adapters=$PWD/kmod/adapters
out=$PWD/${BUILD:-build}/$release
tree=$out/adapters
symbols=$out/kmod/Module.symvers

die()
{
	echo "$*" >&2
	exit 1
}

takes_the_drop_in()
{
	[[ -d $linux/fs/smb/smbdirect ]]
}

check_source()
{
	local series

	[[ -e $linux/fs/smb/client/smbdirect.c && -e $linux/fs/smb/server/transport_rdma.c ]] ||
		die "$linux is not a Linux source tree with cifs and ksmbd in fs/smb"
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
	local grammar

	(cd "$linux" && find fs/smb fs/nls -type f \( -name '*.[ch]' -o -name '*.asn1' -o \
		-name Makefile -o -name 'gen_*' \) ! -name '*.mod.c' \
		-exec cp --no-preserve=mode --parents -t "$1" {} +)
	if ! takes_the_drop_in; then
		"$adapters/edits.sh" "$1/fs/smb"
		rm "$1"/fs/smb/{client/smbdirect.{c,h},server/transport_rdma.c}
	fi

	# Header packages have no ASN.1 compiler for Kbuild to run.
	cc -O -idirafter "$linux/include" -o "$1/asn1_compiler" "$linux/scripts/asn1_compiler.c"
	for grammar in "$1"/fs/smb/*/*.asn1; do
		"$1/asn1_compiler" "$grammar" "$grammar.c" "$grammar.h"
		rm "$grammar"
	done

	cat >"$1/Kbuild" <<-EOF
		obj-m := fs/smb/client/ fs/smb/server/
		subdir-ccflags-y := -DCONFIG_CIFS_SMB_DIRECT=1 -DCONFIG_SMB_SERVER_SMBDIRECT=1
	EOF
	takes_the_drop_in ||
		echo "subdir-ccflags-y += -I$PWD/kmod/include -I$PWD/uapi -I$adapters" >>"$1/Kbuild"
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
	if ! takes_the_drop_in; then
		ln -sf -t "$tree/fs/smb/client" "$adapters"/cifs/*
		ln -sf -t "$tree/fs/smb/server" "$adapters"/ksmbd/*
	fi
	echo "$inputs" >"$tree/inputs"
}

check_source
check_config
if takes_the_drop_in; then
	"$adapters/drop-in/build.sh" "$kdir" "$@"
	symbols=$out/kmod/adapters/drop-in/Module.symvers
fi
mkdir -p "$tree"
exec 9>"$tree/.lock"
flock 9
refresh_tree

[[ -e $out/cifs.ko ]] || echo "  MAKE    cifs and ksmbd for $release (a minute or two)"
mk/kmake.sh "$kdir" -s M="$tree" CONFIG_CIFS_SMB_DIRECT=y \
	CONFIG_SMB_SERVER_SMBDIRECT=y KBUILD_EXTRA_SYMBOLS="$symbols" "$@" modules ||
	die "cifs and ksmbd from $linux do not build with the adapters for $release"
cp -pu "$tree/fs/smb/client/cifs.ko" "$tree/fs/smb/server/ksmbd.ko" "$out/"
