# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A client that finds and binds its channels as Windows does. Source this after interop.sh.

# multichannel_start [LINE...]: Samba, which advertises RDMA, and a daemon with a connector too.
multichannel_start()
{
	samba_start 'server multi channel support = yes' \
		"interfaces = \"$SMBRDMA_ADDR4;capability=RDMA,speed=25000000000\" lo" "$@"
	connector_start "${SAMBA_LISTENER[@]}"
	wait_until 60 rdma_listens
}

# arrive_like_windows TCP_ADDRESS SCENARIO
arrive_like_windows()
{
	multichannel "$1" 445 "$SMB_USER" "$SMB_NT_HASH" "$2"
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
