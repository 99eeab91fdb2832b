#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: gateway_faults_test.sh [SECONDS [SEED]]
# A mount outlasts the death of each process that serves it.
#
# runs-on: 6.12/rxe debug/rxe
# needs: adapters-KERNEL
source "$(dirname "$0")/lib/reconnect.sh"
source "$SELFTESTS/lib/faults.sh"

kill_workers()
{
	pkill -KILL -P "$DAEMON_PID" -x smbdirect-relay
}

# smbdirect-sweep holds the daemon's lock until it has removed the routing rules.
kill_daemon()
{
	kill -KILL "$DAEMON_PID"
	wait_until 60 daemon_is_gone
	gateway_start
}

daemon_is_gone()
{
	! pgrep '^smbdirect-' >/dev/null
}

# mount_survives COMMAND
mount_survives()
{
	samba_start
	gateway_start
	io_survives "after_the_moment $1"
	smb_unmount
	wait_until 60 holds_nothing
}

workers_killed()
{
	mount_survives kill_workers
}

daemon_killed()
{
	mount_survives kill_daemon
}

smbd_restarted()
{
	mount_survives restart_smbd
}

# Dirties the page cache with the sample, freezes smbd, and only then writes back.
write_back_to_frozen_smbd()
{
	python3 -IS - "$1" "$MOUNT/frozen" "$SAMBA_PID" <<-EOF
		import os, signal, sys
		file = os.open(sys.argv[2], os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
		os.write(file, open(sys.argv[1], 'rb').read())
		os.killpg(int(sys.argv[3]), signal.SIGSTOP)
		os.fsync(file)
	EOF
}

# With few SMB2 credits cifs writes 128 KiB as two WRITEs, and with many as one. Left
# to itself, netfs would merge the two on retry; see smbd_limit_write_retry() in the adapter.
smbd_restarted_with_more_credits()
{
	local sample=$SCRATCH/two-writes size=$((128 << 10)) before writer

	samba_start 'smb2 max credits = 8'
	gateway_start
	smb_mount rdma,hard
	random_file "$sample" $size
	before=$(total rdma-read-bytes)
	write_back_to_frozen_smbd "$sample" &
	writer=$!
	wait_until 60 has_fetched $((before + size))
	restart_smbd
	wait $writer
	cmp "$sample" "$SHARE/frozen"
	expect_eq "$(total rdma-read-bytes)" $((before + 2 * size)) 'the bytes fetched'
	smb_unmount
	wait_until 60 holds_nothing
}

FAULTS=(workers_killed daemon_killed smbd_restarted smbd_restarted_with_more_credits)

require_adapters
require_commands python3
make_share
use_module cifs ours
run_faults "$@"
