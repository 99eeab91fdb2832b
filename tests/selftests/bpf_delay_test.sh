#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs-on: 6.12/rxe 6.1/rxe latest/rxe
# guests: 2
#
# smbrdma-latency against a known delay between two machines.
# shellcheck disable=SC2016 # jq has variables too
# shellcheck source=tests/selftests/lib/tracing.sh
source "$(dirname "$0")/lib/tracing.sh"

READS=(smbdirectctl perf --mode read --size 1K)

serve()
{
	spawn "$SCRATCH/log" smbdirectctl perf --server "$SMBRDMA_ADDR4"
	wait_until 60 eval 'smbdirectctl listener list | grep -q 15445'
}

# delay MSEC: for what this machine sends, until the case ends.
delay()
{
	tc qdisc add dev "$SMBRDMA_NETDEV" root netem delay "$1ms"
	defer tc qdisc del dev "$SMBRDMA_NETDEV" root
}

# time_reads NAME
time_reads()
{
	trace_start "$1" latency --json --operation read
	"${READS[@]}" --depth 1 --count 60 "$SMBRDMA_PEER_ADDR4" >/dev/null
	trace_stop "$1"
}

# No read can be faster than the delay, but a loaded machine can raise either median.
delay_moves_read_latency()
{
	make_scratch
	time_reads near
	delay 20
	time_reads far
	cat "$SCRATCH"/{near,far} >"$SCRATCH/both"
	grep -o '"p50-nsec":[0-9]*' "$SCRATCH/both"
	expect_json both 'lines("summary") | map(.histograms | only) |
		(.[].count | same(60)), (.[1]."p50-nsec" | within(20e6; 1e9)),
		(.[1]."p50-nsec" - .[0]."p50-nsec" | within(10e6; 35e6))'
}

is_reading()
{
	smbdirectctl conn list --json | grep -q '"rdma-reads": *[1-9]'
}

# Reads are in flight whenever a tool starts, and the second run meets the start times that the
# first left. A stale or missing start time would give a latency that is too long or too short.
starting_in_mid_traffic_invents_nothing()
{
	local name

	make_scratch
	delay 20
	spawn "$SCRATCH/log" "${READS[@]}" --depth 8 --time 300 "$SMBRDMA_PEER_ADDR4"
	wait_until 60 is_reading
	for name in first second; do
		trace_start $name latency --json --operation read --by connection 200ms
		await_line $name '"interval".*"count":[1-9]'
		trace_stop $name
		grep '"summary"' "$SCRATCH/$name" | grep -oE '"(untimed|count|max-nsec)":[0-9]*' | xargs
		expect_json $name 'summary | ."elapsed-nsec" as $all | .histograms | only |
			(.peer.address | same("'"$SMBRDMA_PEER_ADDR4"'")), (.untimed | within(0; 8)),
			(.buckets[0]."from-nsec" | within(16384e3; 1e9)),
			(."max-nsec" | within(20e6; $all + 500e6))'
	done
}

require_peer
require_commands jq tc smbdirectctl smbrdma-latency
start_on_peer serve || exit
run_cases delay_moves_read_latency starting_in_mid_traffic_invents_nothing
