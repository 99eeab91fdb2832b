#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What the defaults of placement-threshold and max-send-size rest on: cifs to
# ksmbd, both on our adapters, with one setting changed.
# runs-on: 6.12
# needs: adapters-6.12
source "$(dirname "$0")/../adapters.sh"

SIZES=(8 16 32 128)
AT_LEAST=$((8 << 20))
: "${FIO_MSEC:=200}"

# by_way placed|inline THRESHOLD
by_way()
{
	local size pattern

	configure set placement-threshold "$2"
	defer configure reset
	smb_mount rdma,cache=none
	for size in "${SIZES[@]}"; do
		for pattern in read write; do
			expect_traffic "$1" $AT_LEAST \
				fio_sample "$size KiB $pattern, depth 8" "$1" $pattern "${size}k" 8
		done
	done
}

# by_fragment_size BYTES
by_fragment_size()
{
	configure set max-send-size "$1" placement-threshold 16M
	defer configure reset
	smb_mount rdma,cache=none
	expect_traffic inline $AT_LEAST \
		fio_sample '128 KiB read in messages, depth 8' "$1-byte-fragments" read 128k 8
}

use_module cifs ours
use_module ksmbd ours
ksmbd_start
ROUNDS=${ROUNDS:-1} alternate 'by_way placed 1' 'by_way inline 16M' 'by_fragment_size '{8136,1364}
for size in "${SIZES[@]}"; do
	ratio "$size KiB read, depth 8" ops/s placed inline
	ratio "$size KiB write, depth 8" ops/s placed inline
done
ratio '128 KiB read in messages, depth 8' ops/s {8136,1364}-byte-fragments
