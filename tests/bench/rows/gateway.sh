#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Linux's cifs to Samba through the gateway, against the same client to ksmbd
# on Linux's own transport.
source "$(dirname "$0")/../lib.sh"

# measure SIDE
measure()
{
	local work pattern size depth counter before

	smb_mount rdma,cache=none
	while IFS='|' read -r -u 3 work pattern size depth counter; do
		before=$(total "$counter")
		fio_sample "$work" "$1" "$pattern" "$size" "$depth"
		[[ $1 != gateway ]] || expect_growth "$counter" "$before" "$FIO_BYTES"
	done 3<<-EOF
		1 MiB read, depth 8|read|1M|8|rdma-write-bytes
		1 MiB write, depth 8|write|1M|8|rdma-read-bytes
		4 KiB random read, depth 16|randread|4k|16|rdma-write-bytes
	EOF
}

through_gateway()
{
	samba_start
	gateway_start
	measure gateway
}

to_ksmbd()
{
	ksmbd_start
	measure ksmbd
	expect_linux_transport
}

alternate through_gateway to_ksmbd
ratio '1 MiB read, depth 8' ops/s gateway ksmbd '>=0.9'
ratio '1 MiB write, depth 8' ops/s gateway ksmbd '>=0.9'
ratio '4 KiB random read, depth 16' ops/s gateway ksmbd '>=0.8'
