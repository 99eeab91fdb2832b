#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every client with ksmbd on Linux's own transport.
# needs: adapters-KERNEL
source "$(dirname "$0")/lib/interop.sh"

SERVER_MODULE=ksmbd

# Inline, a reply of 4 KiB from this ksmbd would take four fragments, so cifs must place it.
our_cifs_places_4_kib()
{
	local SAMPLE=$SCRATCH/pages

	random_file "$SAMPLE" 65536
	[[ $(transport_of cifs) == ours ]] || use_module cifs ours
	smb_mount rdma
	expect_traffic placed $((2 * 65536)) copy_through_mount 4096
}

# The server offers WRITEs of 4 MiB, but its fragmented size is under 1 MiB. A larger WRITE
# needs an RDMA channel, and the connector cannot sign the rewritten request.
signed_write_is_refused_until_it_fits()
{
	ksmbd_stop
	# Reload ksmbd.ko, which would keep the lower "smb2 max write".
	use_module ksmbd linux
	ksmbd_start
	expect_fail connector_client signed -c "put $SAMPLE refused" >/dev/null
	wait_until 30 grep -q 'request-too-large.*smb2 max write' "$DAEMON_LOG"
	expect_traffic placed $((2 * SAMPLE_SIZE)) copy_with_smbclient plain ksmbd
}

require_adapters
make_sample
use_module ksmbd linux
ksmbd_start 'smb2 max write = 131072'
connector_start
run_clients our_cifs_places_4_kib signed_write_is_refused_until_it_fits
