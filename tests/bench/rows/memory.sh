#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Kernel memory for both ends of a connection. Linux's transport cannot be had
# without a mount, so its figure is what an RDMA mount takes above a TCP one.
source "$(dirname "$0")/../lib.sh"

COUNT=100
QUIET='memory after one exchange'
BURST='memory after a burst'

# MemFree in KiB, with the free pages on per-CPU lists, which it leaves out.
free_memory()
{
	sleep 1
	echo 3 >/proc/sys/vm/drop_caches
	echo 1 >/proc/sys/vm/stat_refresh
	awk '$1 == "MemFree:" { kib += $2 } $1 == "count:" { kib += $2 * 4 } END { print kib }' \
		/proc/meminfo /proc/zoneinfo
}

socket_pairs()
{
	local before

	before=$(free_memory)
	coproc hold_pairs "$SMBRDMA_ADDR4" $COUNT
	defer stop $!
	read -r <&"${COPROC[0]}"
	sample "$QUIET" smbrdma $(((before - $(free_memory)) / COUNT))
	echo burst >&"${COPROC[1]}"
	read -r <&"${COPROC[0]}"
	sample "$BURST" smbrdma $(((before - $(free_memory)) / COUNT))
	expect_eq "$(smbdirectctl conn list --json | jq length)" $((2 * COUNT)) 'our connections'
}

# mount_cost OPTIONS: prints the KiB for each mount.
mount_cost()
{
	local before i

	smb_mount "$1"
	before=$(free_memory)
	for ((i = 0; i < COUNT; i++)); do
		smb_mount "$1"
	done
	echo $(((before - $(free_memory)) / COUNT))
	[[ $1 != rdma ]] || expect_linux_transport
}

linux_pairs()
{
	local over_tcp over_rdma

	ksmbd_start
	over_tcp=$(mount_cost '')
	over_rdma=$(mount_cost rdma)
	# Linux's transport allocates its receive buffers as it connects, so a burst adds none.
	sample "$QUIET" Linux $((over_rdma - over_tcp))
	sample "$BURST" Linux $((over_rdma - over_tcp))
}

ROUNDS=${ROUNDS:-1} alternate socket_pairs linux_pairs
ratio "$QUIET" KiB smbrdma Linux '<=0.25'
ratio "$BURST" KiB smbrdma Linux
