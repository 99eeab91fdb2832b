#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: reference.sh LINK KERNEL SOURCE
# What Debian leaves out of its kernels: siw, and cifs and ksmbd with Linux's
# own SMB Direct. KERNEL and SOURCE are cache entries.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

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

# siw answers a connection request before it watches the socket, and never reads
# a first message that comes in between: one connection in fifty, in one guest.
close_siw_accept_race()
{
	local watch='if (!wait_for_peer_rts) siw_qp_socket_assoc(cep, qp);'

	sed -i "/^int siw_accept(/,/^}/s/^.*= siw_send_mpareqrep(/$watch\\n&/" siw/siw_cm.c
	grep -qF "$watch" siw/siw_cm.c
}

# cifs can free a connection's rdma_cm ID ahead of a work item that uses it, and
# then oopses at an unmount.
close_cifs_unmount_race()
{
	local file=fs/smb/client/smbdirect.c

	sed -i '/^void smbd_destroy(/,/^}/s/^.*ib_drain_qp(/disable_work_sync(\&info->disconnect_work);\n&/' $file
	grep -qF 'disable_work_sync(&info->disconnect_work);' $file
}

fill()
{
	mkdir -p work/fs
	cd work
	cp -r "$linux"/fs/{smb,nls} fs/
	cp -r "$linux/drivers/infiniband/sw/siw" .
	close_siw_accept_race
	close_cifs_unmount_race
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

cache_entry "$1" "Linux's siw, cifs and ksmbd (compiling, a minute or two)" "$kernel"
