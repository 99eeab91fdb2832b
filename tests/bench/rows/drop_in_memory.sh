#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Kernel memory for both ends of a connection from Linux 7's cifs to its ksmbd: what an RDMA
# mount takes above a TCP one.
# runs-on: latest
# needs: drop-in-latest
source "$(dirname "$0")/../adapters.sh"
source "$(dirname "$0")/../memory.sh"

COUNT=40
QUIET='memory of a mount that was never busy'
BURST='memory of a mount 15 s after a burst'

# The first size travels in messages, and the second is placed.
burst()
{
	local size

	for size in 1020K 1M; do
		dd if=/dev/zero of="$1/burst" bs=$size count=1 oflag=direct status=none
		dd if="$1/burst" of=/dev/null bs=$size count=1 iflag=direct status=none
	done
	rm "$1/burst"
}

drop_in()
{
	local over_tcp mount

	use_module cifs ours
	echo $((1 << 20)) >/proc/fs/cifs/rdma_readwrite_threshold
	ksmbd_start
	over_tcp=$(mount_cost '')
	mount_many rdma
	sample "$QUIET" drop-in $(($(cost_of_each) - over_tcp))
	for mount in "${MOUNTS[@]}"; do
		burst "$mount"
	done
	expect_growth bytes-sent 0 $((COUNT * 2040 << 10))
	expect_growth registered-bytes 0 $((COUNT << 21))
	sleep 14
	sample "$BURST" drop-in $(($(cost_of_each) - over_tcp))
	expect_eq "$(smbdirectctl conn list --json | jq length)" $((2 * COUNT + 2)) 'our connections'
}

linux()
{
	use_module cifs linux
	sample_linux "$QUIET" "$BURST"
}

ROUNDS=${ROUNDS:-1} alternate drop_in linux
ratio "$QUIET" KiB drop-in Linux '<=0.25'
ratio "$BURST" KiB drop-in Linux '<=0.333'
