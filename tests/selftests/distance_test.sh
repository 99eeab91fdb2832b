#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The credit window over a link with delay, with a reader that keeps up.
#
# guests: 2
source "$(dirname "$0")/lib/smb.sh"

serve()
{
	spawn "$SCRATCH/log" smbdirectctl perf --server "$SMBRDMA_ADDR4"
	wait_until 60 eval 'smbdirectctl listener list | grep -q 15445'
}

window()
{
	smbdirectctl conn list --json | jq 'last["receive-window"] // 0'
}

window_reaches()
{
	(($(window) >= $1))
}

has_received()
{
	(($(smbdirectctl conn list --json | jq 'last.counters["messages-received"] // 0') >= $1))
}

# On the client. The rate limit keeps its messages apart, so that none waits for the reader.
send()
{
	tc qdisc add dev "$SMBRDMA_NETDEV" root netem delay 100ms rate 400kbit
	defer tc qdisc del dev "$SMBRDMA_NETDEV" root
	spawn "$SCRATCH/log" smbdirectctl perf --mode "$1" --size 128 --time 300 \
		"$SMBRDMA_PEER_ADDR4"
}

window_grows_with_the_round_trip()
{
	start_on_peer send send
	wait_until 60 window_reaches 64 || fail "the window is $(window)"
}

window_stays_small_for_one_message_at_a_time()
{
	start_on_peer send echo
	wait_until 60 has_received 24
	expect_eq "$(window)" 8 'the window'
}

require_peer
require_commands jq tc smbdirectctl
make_scratch
serve
run_cases window_stays_small_for_one_message_at_a_time window_grows_with_the_round_trip
