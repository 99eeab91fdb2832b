#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# cifs on our adapter or the drop-in: registration, reconnecting and unmounting.
# runs-on: 6.12/siw 6.12/rxe latest/rxe latest/siw debug/siw
# latest/rxe: ^(cached|memory|io_survives|refused|unmounts)
# latest/siw: ^(cached|memory|io_survives|refused|unmounts)
# quick: ^(placement|cached|memory|io_survives|refused|unmounts)|shrank rdma$
# needs: cifs-KERNEL
source "$(dirname "$0")/lib/reconnect.sh"

# copy_blocks SIZE: four of them, each way.
copy_blocks()
{
	local SAMPLE=$SCRATCH/blocks

	random_file "$SAMPLE" $((4 * $1))
	copy_through_mount "$1"
}

placement_starts_at_the_threshold()
{
	configure set placement-threshold 20000
	defer configure reset placement-threshold
	smb_mount rdma
	expect_traffic inline $((8 * 19999)) copy_blocks 19999
	expect_traffic placed $((8 * 20000)) copy_blocks 20000
}

copy_through_cache()
{
	cp "$SAMPLE" "$MOUNT/cached"
	sync "$MOUNT/cached"
	cmp "$SAMPLE" "$SHARE/cached"
	echo 1 >/proc/sys/vm/drop_caches
	cmp "$SAMPLE" "$MOUNT/cached"
}

# With this dialect the server invalidates no key.
cached_io_over_smb_3_0_and_ipv6()
{
	local before

	smb_mount rdma,vers=3.0 "$SMBRDMA_ADDR6"
	before=$(total local-invalidations)
	expect_traffic placed $((2 * SAMPLE_SIZE)) copy_through_cache
	expect_growth local-invalidations "$before" 2
}

copy_scattered()
{
	python3 -IS - "$SAMPLE" "$MOUNT/scattered" <<-EOF
		import os, sys
		sample = open(sys.argv[1], 'rb').read(5 * 50001)
		file = os.open(sys.argv[2], os.O_RDWR | os.O_CREAT | os.O_DIRECT)
		pieces = [bytearray(sample[i:i + 50001]) for i in range(0, len(sample), 50001)]
		assert os.pwritev(file, pieces, 0) == len(sample)
		pieces = [bytearray(50001) for piece in pieces]
		assert os.preadv(file, pieces, 0) == len(sample)
		assert b''.join(pieces) == sample
		assert os.preadv(file, pieces, len(sample) - 1000) == 1000
		assert b''.join(pieces[1:]) == sample[50001:], 'a short read changed later pieces'
	EOF
	cmp -n $((5 * 50001)) "$SAMPLE" "$SHARE/scattered"
}

memory_with_gaps_is_placed()
{
	smb_mount rdma
	expect_traffic placed $((2 * 5 * 50001)) copy_scattered
}

kill_connection()
{
	smbdirectctl conn kill "$(cifs_connection)" >/dev/null
}

# io_follows_limits_that_shrank OPTIONS: the mount's rsize and wsize no longer fit.
io_follows_limits_that_shrank()
{
	local id

	smb_mount "$1,cache=none"
	id=$(cifs_connection)
	configure set max-read-write-size 64K max-fragmented-size 128K
	defer configure reset max-read-write-size max-fragmented-size
	kill_connection
	wait_until 60 has_connection_after "$id"
	wait_until 60 touch "$MOUNT/shrunk" 2>/dev/null
	id=$(cifs_connection)
	timeout 30 dd if="$SAMPLE" of="$MOUNT/shrunk" bs=1M count=1 status=none
	cmp -n $((1 << 20)) "$SAMPLE" "$SHARE/shrunk"
	timeout 30 dd if="$MOUNT/shrunk" bs=1M count=1 status=none | cmp - "$SHARE/shrunk"
	expect_eq "$(cifs_connection)" "$id" 'the connection'
}

replug_device()
{
	soft_device_del
	soft_device_add
}

refused_mount_says_why()
{
	configure set port 446 iwarp-port 5446
	defer configure reset port iwarp-port
	expect_fail smb_mount rdma 2>/dev/null
	expect_match "$(dmesg)" "no SMB Direct connection to $SMBRDMA_ADDR4: rejected" 'the log'
}

unmounts_while_reconnecting()
{
	smb_mount rdma
	copy_through_mount
	ksmbd_stop
	wait_until 30 ends_are to
	umount -l "$MOUNT"
	wait_until 120 rmmod cifs 2>/dev/null
	wait_until 30 holds_nothing
}

require_adapters
require_commands python3
make_sample
use_module cifs ours
use_module ksmbd ours
ksmbd_start
run_cases placement_starts_at_the_threshold cached_io_over_smb_3_0_and_ipv6 \
	memory_with_gaps_is_placed 'io_survives kill_connection' 'io_survives replug_device' \
	'io_follows_limits_that_shrank rdma'{,\,sign,\,seal} refused_mount_says_why unmounts_while_reconnecting
