#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every client with Samba behind the gateway.
# needs: adapters-KERNEL
source "$(dirname "$0")/interop.sh"

SERVER_MODULE=smbrdma

# arrive_like_windows io|lease
arrive_like_windows()
{
	multichannel "$SMBRDMA_ADDR4" 445 $SMB_USER "$SMB_NT_HASH" "$1"
}

channel_cut_during_io()
{
	expect_traffic placed $((2 * 4 * 1024 * 1024)) arrive_like_windows io >"$SCRATCH/expected"
	cmp "$SCRATCH/expected" "$SHARE/multichannel"
}

lease_break_takes_the_other_channel()
{
	arrive_like_windows lease
}

require_adapters
make_sample
samba_start 'server multi channel support = yes' \
	"interfaces = \"$SMBRDMA_ADDR4;capability=RDMA,speed=25000000000\" lo"
connector_start '[listener files]' 'address = any' 'allow = any'
wait_until 60 rdma_listens
run_clients channel_cut_during_io lease_break_takes_the_other_channel
