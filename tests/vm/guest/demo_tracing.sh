# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The tracing tools' part of "make demo". demo.sh sources this with its share still mounted.

# start_tool OUTPUT COMMAND...: returns once it traces; TOOL is its process.
start_tool()
{
	echo "\$ ${*:2}"
	spawn "$@"
	TOOL=$!
	wait_until 60 grep -qs '^Tracing' "$1"
}

# finish_tool OUTPUT
finish_tool()
{
	kill -INT "$TOOL"
	wait "$TOOL"
	tail -n +2 "$1"
}

has_listener()
{
	[[ $(smbdirectctl listener list) == *:$1* ]]
}

is_sending()
{
	smbdirectctl conn list --json |
		jq -e --argjson port "$1" 'any(.peer.port == $port and .counters."messages-sent" > 100)' >/dev/null
}

show_requests()
{
	step "Where a READ's time goes: to the server, or to the transport"
	start_tool "$SCRATCH/ops" smbrdma-ops --command read --threshold 5s
	dd if="$MOUNT/download" of=/dev/null bs=1M iflag=direct status=none
	finish_tool "$SCRATCH/ops"
	grep -q '^On average .* in the server and .* in the transport' "$SCRATCH/ops" ||
		fail 'no READ was seen'
}

show_latency()
{
	step 'The fabric alone: the RDMA reads that carry a copy to the share'
	start_tool "$SCRATCH/latency" smbrdma-latency --operation read
	copy "$SCRATCH/upload" "$MOUNT/traced"
	finish_tool "$SCRATCH/latency"
	grep -q '^read: count [1-9]' "$SCRATCH/latency" || fail 'no RDMA read was seen'
}

# A subshell, so that what it starts ends with it.
show_stall()
(
	local port=15445 receiver

	step 'A stall and its cause: freeze a receiver, and its sender runs out of credits'
	spawn "$SCRATCH/receiver" smbdirectctl perf --server "$SMBRDMA_ADDR4:$port"
	receiver=$!
	wait_until 60 has_listener $port
	spawn "$SCRATCH/sender" smbdirectctl perf --mode send --size 8000 --time 120 \
		"$SMBRDMA_ADDR4:$port"
	wait_until 60 is_sending $port

	start_tool "$SCRATCH/stalls" smbrdma-stalls --threshold 500ms
	defer kill -CONT $receiver
	kill -STOP $receiver
	wait_until 60 grep -q 'peer-credits .* ongoing' "$SCRATCH/stalls"
	sleep 1
	kill -CONT $receiver
	wait_until 60 grep -q 'peer-credits .* ended' "$SCRATCH/stalls"
	finish_tool "$SCRATCH/stalls"
)

show_requests
show_latency
show_stall
