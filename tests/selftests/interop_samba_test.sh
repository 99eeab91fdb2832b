#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every client with Samba behind the gateway.
# quick: whole
# needs: adapters-KERNEL
source "$(dirname "$0")/lib/interop.sh"

SERVER_MODULE=smbrdma

# arrive_like_windows TCP_ADDRESS io|lease
arrive_like_windows()
{
	multichannel "$1" 445 $SMB_USER "$SMB_NT_HASH" "$2"
}

# channel_cut_during_io TCP_ADDRESS: the RDMA interface's own, or another.
channel_cut_during_io()
{
	expect_traffic placed $((8 << 20)) arrive_like_windows "$1" io >"$SCRATCH/expected"
	cmp "$SCRATCH/expected" "$SHARE/multichannel"
}

lease_break_takes_the_other_channel()
{
	arrive_like_windows "$SMBRDMA_ADDR4" lease
}

require_adapters
make_sample
samba_start 'server multi channel support = yes' \
	"interfaces = \"$SMBRDMA_ADDR4;capability=RDMA,speed=25000000000\" lo"
connector_start '[listener files]' 'address = any' 'allow = any'
wait_until 60 rdma_listens
run_clients 'channel_cut_during_io '{"$SMBRDMA_ADDR4",127.0.0.1} \
	lease_break_takes_the_other_channel
