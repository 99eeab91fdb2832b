#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What smbrdma-latency and smbrdma-stalls cost together. With no file server
# behind the transport there is no other work to hide it.
source "$(dirname "$0")/../lib.sh"

declare -A WORK=([read]='4 KiB RDMA read, depth 8' [echo]='4 KiB message round trip')

# measure SIDE: adds the operations that it made to DONE.
measure()
{
	local mode figures rate count

	for mode in "${!WORK[@]}"; do
		figures=$(smbdirectctl perf --mode "$mode" --size 4K --time 1s --json "$SMBRDMA_ADDR4" |
			jq -r '"\(."operations-per-second") \(.operations)"')
		read -r rate count <<<"$figures"
		sample "${WORK[$mode]}" "$1" "$rate"
		DONE=$((${DONE:-0} + count))
	done
}

traced()
{
	local tool tracers=()

	for tool in latency stalls; do
		: >"$SCRATCH/$tool"
		spawn "$SCRATCH/$tool" "smbrdma-$tool" --json
		tracers+=($!)
		wait_until 60 grep -q '"start"' "$SCRATCH/$tool"
	done
	measure traced
	kill -INT "${tracers[@]}"
	wait "${tracers[@]}"
	jq -es --argjson least "$DONE" 'last | (.lost | add) == 0 and
		(.histograms | map(.count) | add) >= $least' "$SCRATCH/latency" >/dev/null ||
		fail 'smbrdma-latency did not see every operation'
}

make_scratch
spawn "$SCRATCH/server" smbdirectctl perf --server "$SMBRDMA_ADDR4"
wait_until 60 eval 'smbdirectctl listener list | grep 15445 >/dev/null'
alternate traced 'measure untraced'
for work in "${WORK[@]}"; do
	ratio "$work" ops/s traced untraced '>=0.97'
done
