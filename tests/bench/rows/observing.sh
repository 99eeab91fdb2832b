#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What following SMB requests costs, always and with smbrdma-ops attached. It is measured
# between the adapters, whose requests are the cheapest, and both ends pay it.
#
# module: hooks
# runs-on: 6.12
# needs: adapters-6.12 hooks-module-6.12
source "$(dirname "$0")/../adapters.sh"

UNOBSERVED=/sys/module/smbrdma/parameters/unobserved
declare -A WORK
for depth in 16 128; do
	WORK[$depth]="4 KiB random read, depth $depth"
done

# measure SIDE: sets DONE to the requests made, and SEEN to those that the two ends counted.
measure()
{
	local depth before

	before=$(total smb-requests) DONE=0
	for depth in "${!WORK[@]}"; do
		fio_sample "${WORK[$depth]}" "$1" randread 4k "$depth"
		DONE=$((DONE + FIO_OPERATIONS))
	done
	SEEN=$(($(total smb-requests) - before))
	expect_ends smbrdma smbrdma
}

unobserved()
{
	echo Y >$UNOBSERVED
	measure unobserved
	echo N >$UNOBSERVED
	expect_eq "$SEEN" 0 'the count of requests'
}

always()
{
	measure always
	((SEEN >= 2 * DONE)) || fail "the module saw $SEEN of twice $DONE requests"
}

traced()
{
	local tracer

	: >"$SCRATCH/ops"
	spawn "$SCRATCH/ops" smbrdma-ops --json
	tracer=$!
	wait_until 60 grep -q '"start"' "$SCRATCH/ops"
	measure smbrdma-ops
	kill -INT $tracer
	wait $tracer
	jq -es --argjson least $((2 * DONE)) 'last | (.lost | add) == 0 and
		(.histograms | map(.count) | add) >= $least' "$SCRATCH/ops" >/dev/null ||
		fail 'smbrdma-ops did not see every request'
}

use_module cifs ours
use_module ksmbd ours
ksmbd_start
smb_mount rdma,cache=none
alternate unobserved always traced
for work in "${WORK[@]}"; do
	ratio "$work" ops/s always unobserved '>=0.985'
	ratio "$work" ops/s smbrdma-ops unobserved '>=0.97'
done
