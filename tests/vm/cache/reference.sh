#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: reference.sh LINK KERNEL SOURCE [PATCH...]
# What Debian leaves out of its kernels: siw, and cifs and ksmbd with Linux's
# own SMB Direct. KERNEL and SOURCE are cache entries.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

kernel=$(realpath "$2")
linux=$(realpath "$3")
patches=("${@:4}")

# The headers package has no ASN.1 compiler for Kbuild to run.
compile_asn1()
{
	local grammar

	cc -O -idirafter "$linux/include" -o asn1_compiler "$linux/scripts/asn1_compiler.c"
	for grammar in fs/smb/*/*.asn1; do
		./asn1_compiler "$grammar" "$grammar.c" "$grammar.h"
	done
}

fill()
{
	local parts=(drivers/infiniband/sw/siw/ fs/smb/{client,server}/)

	# From Linux 7.1 on, their transport is a module of its own.
	[[ ! -d $linux/fs/smb/smbdirect ]] || parts+=(fs/smb/smbdirect/)
	mkdir work
	cd work
	cp -r "$linux"/{fs,drivers} .
	apply_patches . "${patches[@]}"
	compile_asn1
	echo "obj-m := ${parts[*]}" >Kbuild
	"$CHECKOUT/mk/kmake.sh" "$kernel/headers" -s M="$PWD" modules CONFIG_RDMA_SIW=m \
		CONFIG_SMBDIRECT=m CONFIG_CIFS_SMB_DIRECT=y CONFIG_SMB_SERVER_SMBDIRECT=y \
		CONFIG_DEBUG_INFO_BTF_MODULES= \
		KCFLAGS='-g0 -DCONFIG_CIFS_SMB_DIRECT=1 -DCONFIG_SMB_SERVER_SMBDIRECT=1'
	find . -name '*.ko' -exec mv -t .. {} +
	cd ..
	rm -r work
}

cache_entry "$1" "siw, cifs and ksmbd of Linux $(<"$kernel/release") (compiling, a minute or two)" \
	"$kernel" "$(cat /dev/null "${patches[@]}")"
