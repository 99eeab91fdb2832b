#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# RDMA reads and writes through the socket, against perftest on raw verbs.
source "$(dirname "$0")/../lib.sh"

SIZE=$((1 << 20))
DEPTH=8
COUNT=200
PERFTEST_PORT=18515
PERF_PORT=15445

# through_socket read|write
through_socket()
{
	local result

	spawn "$SCRATCH/server.log" smbdirectctl perf --server
	wait_until 30 rdma_listens $PERF_PORT
	result=$(profiled "$1 socket" smbdirectctl perf "$SMBRDMA_ADDR4" --mode "$1" --size $SIZE \
		--depth $DEPTH --count $COUNT --json)
	expect_eq "$(jq ".counters[\"rdma-$1-bytes\"]" <<<"$result")" $((COUNT * SIZE)) "rdma-$1-bytes"
	sample "1 MiB RDMA $1" socket "$(jq '.["bytes-per-second"] / 1048576' <<<"$result")"
}

# on_verbs read|write
# perftest polls without rest, which on one CPU would take half the time from
# the soft device and flatter us. At idle priority it polls only when the device
# has nothing to do.
on_verbs()
{
	local perftest=(chrt --idle 0 "ib_$1_bw" -F -d "$SMBRDMA_DEVICE" -s "$SIZE" -t "$DEPTH" -n "$COUNT")
	local listens=tcp_listens

	if [[ $SMBRDMA_DRIVER == siw ]]; then
		perftest+=(--rdma_cm)
		listens=rdma_listens
	fi
	spawn "$SCRATCH/server.log" "${perftest[@]}"
	wait_until 30 $listens $PERFTEST_PORT
	sample "1 MiB RDMA $1" perftest "$(profiled "$1 perftest" "${perftest[@]}" "$SMBRDMA_ADDR4" |
		awk -v size=$SIZE '$1 == size { print $4 }')"
}

make_scratch
for operation in read write; do
	alternate "on_verbs $operation" "through_socket $operation"
	ratio "1 MiB RDMA $operation" MiB/s socket perftest '>=0.95'
done
