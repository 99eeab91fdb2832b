# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Measures the kernel memory of COUNT connections. Source this after lib.sh.

# MemFree in KiB after a second, with the free pages on per-CPU lists, which it leaves out.
free_memory()
{
	sleep 1
	echo 3 >/proc/sys/vm/drop_caches
	echo 1 >/proc/sys/vm/stat_refresh
	awk '$1 == "MemFree:" { kib += $2 } $1 == "count:" { kib += $2 * 4 } END { print kib }' \
		/proc/meminfo /proc/zoneinfo
}

# Prints the KiB that each connection has taken since FREE_BEFORE was set.
cost_of_each()
{
	echo $(((FREE_BEFORE - $(free_memory)) / COUNT))
}

# mount_many OPTIONS: sets MOUNTS. One more mount first pays for what they all share.
mount_many()
{
	local i

	smb_mount "$1"
	FREE_BEFORE=$(free_memory) MOUNTS=()
	for ((i = 0; i < COUNT; i++)); do
		smb_mount "$1"
		MOUNTS+=("$MOUNT")
	done
}

# mount_cost OPTIONS: prints the KiB for each mount on Linux's own transports.
mount_cost()
{
	mount_many "$1"
	cost_of_each
	[[ $1 != rdma ]] || expect_linux_transport
}

# sample_linux WORK...: Linux's transport cannot be had without a mount, so its figure is what
# an RDMA mount takes above a TCP one. It allocates as it connects, so a burst adds nothing.
sample_linux()
{
	local over_tcp over_rdma work

	ksmbd_start
	over_tcp=$(mount_cost '')
	over_rdma=$(mount_cost rdma)
	for work; do
		sample "$work" Linux $((over_rdma - over_tcp))
	done
}
