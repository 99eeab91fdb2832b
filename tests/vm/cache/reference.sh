#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: reference.sh LINK KERNEL SOURCE
# What Debian leaves out of its kernels: siw, and cifs and ksmbd with Linux's
# own SMB Direct. KERNEL and SOURCE are cache entries.
set -euo pipefail
source "$(dirname "$0")/lib.sh"
source "$(dirname "$0")/mend.sh"

kernel=$(realpath "$2")
linux=$(realpath "$3")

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
	mkdir -p work/fs
	cd work
	cp -r "$linux"/fs/{smb,nls} fs/
	cp -r "$linux/drivers/infiniband/sw/siw" .
	mend_siw_accept siw
	mend_cifs_unmount fs/smb/client
	mend_full_receive_queues fs/smb
	compile_asn1
	echo 'obj-m := siw/ fs/smb/client/ fs/smb/server/' >Kbuild
	MAKEFLAGS='' make -s -j"$(nproc)" -C "$kernel/headers" M="$PWD" modules \
		CONFIG_RDMA_SIW=m CONFIG_CIFS_SMB_DIRECT=y CONFIG_SMB_SERVER_SMBDIRECT=y \
		CONFIG_DEBUG_INFO_BTF_MODULES= \
		KCFLAGS='-g0 -DCONFIG_CIFS_SMB_DIRECT=1 -DCONFIG_SMB_SERVER_SMBDIRECT=1'
	mv siw/siw.ko fs/smb/client/cifs.ko fs/smb/server/ksmbd.ko ..
	cd ..
	rm -r work
}

cache_entry "$1" "Linux's siw, cifs and ksmbd (compiling, a minute or two)" "$kernel" "$MENDS"
