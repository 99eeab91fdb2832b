#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: hand_off_faults_test.sh [SECONDS [SEED]]
# A mount whose socket Samba holds outlasts the daemon, and recovers from the loss of the rest.
#
# runs-on: 6.12/rxe 6.12/siw 6.1/rxe latest/rxe debug/rxe
# needs: cifs-KERNEL
# timeout: 900
HAND_OFF=yes
source "$(dirname "$0")/lib/reconnect.sh"
source "$SELFTESTS/lib/faults.sh"
source "$SELFTESTS/lib/ctl.sh"

serve()
{
	samba_start
	gateway_start
}

# lock_first_byte FILE SECONDS: prints whether it got the lock, and keeps it that long.
lock_first_byte()
{
	exec python3 -IS - "$@" <<-EOF
		import fcntl, sys, time
		with open(sys.argv[1], 'r+') as file:
		    try:
		        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1)
		        print('locked', flush=True)
		        time.sleep(int(sys.argv[2]))
		    except (BlockingIOError, PermissionError):
		        print('taken')
	EOF
}

daemon_killed()
{
	local rival before holder

	serve
	echo data >"$SHARE/locked"
	smb_mount nolease
	rival=$MOUNT/locked
	smb_mount rdma,hard,nolease
	: >"$SCRATCH/holder"
	spawn "$SCRATCH/holder" lock_first_byte "$MOUNT/locked" 900
	holder=$!
	wait_until 60 grep -q locked "$SCRATCH/holder"
	start_copying
	before=$(cifs_connection)
	echo 0 >/proc/fs/cifs/Stats

	await_the_moment
	kill -KILL "$DAEMON_PID"
	another_round_ends
	expect_eq "$(lock_first_byte "$rival" 0)" taken 'the lock without a daemon'
	gateway_start
	finish_copying
	expect_eq "$(cifs_connection)" "$before" 'the connection'
	expect_no_reconnects
	expect_json '.daemon.listeners[0] | .["handed-over"] == 1 and
		.counters["placed-write-bytes"] > 0' status
	expect_eq "$(lock_first_byte "$rival" 0)" taken 'the lock'
	stop "$holder"
	expect_eq "$(lock_first_byte "$rival" 0)" locked 'the released lock'
}

# mount_survives COMMAND
mount_survives()
{
	serve
	io_survives "after_the_moment $1"
	smb_unmount
	wait_until 60 holds_nothing
}

kill_connection()
{
	smbdirectctl conn kill "$(cifs_connection)" >/dev/null
}

# A stopped smbd holds the socket, and the requests that it has not read.
replace_device()
{
	kill -STOP -- -"$SAMBA_PID"
	defer kill -CONT -- -"$SAMBA_PID"
	sleep 1
	timeout 60 rdma link del "$SMBRDMA_DEVICE"
	kill -CONT -- -"$SAMBA_PID"
	soft_device_add
}

smbd_restarted()
{
	mount_survives restart_smbd
}

connection_killed()
{
	mount_survives kill_connection
}

device_replaced()
{
	mount_survives replace_device
}

handed_memory()
{
	smbdirectctl conn show "$1" --json | jq .memory
}

# memory_is OPERATOR BYTES ID
memory_is()
{
	test "$(handed_memory "$3")" "$1" "$2"
}

smbd_stopped()
{
	local id writer large=$SCRATCH/large

	serve
	random_file "$large" $((24 << 20))
	smb_mount rdma,hard,cache=none,wsize=1048576
	id=$(cifs_connection)
	exec 5>"$MOUNT/large"
	dd if="$large" bs=24M count=1 status=none >&5
	wait_until 60 memory_is -lt $((3 << 20)) "$id"

	kill -STOP -- -"$SAMBA_PID"
	defer kill -CONT -- -"$SAMBA_PID"
	dd if="$large" bs=24M count=1 status=none >&5 &
	writer=$!
	sleep 3
	memory_is -lt $((9 << 20)) "$id" || fail "it holds $(handed_memory "$id") bytes"
	kill -CONT -- -"$SAMBA_PID"
	wait $writer
	exec 5>&-
	cat "$large" "$large" | cmp - "$SHARE/large"
	wait_until 60 memory_is -lt $((3 << 20)) "$id"
	expect_eq "$(cifs_connection)" "$id" 'the connection'
}

# connection_outlasts OPTIONS COMMAND: verified I/O in large requests goes on, on the same one.
connection_outlasts()
{
	local SAMPLE_SIZE=$((7 * 1024 * 1024 + 54321)) id

	serve
	smb_mount "$1"
	start_copying
	id=$(cifs_connection)
	after_the_moment "$2"
	finish_copying
	expect_eq "$(cifs_connection)" "$id" 'the connection'
	smb_unmount
	wait_until 60 holds_nothing
}

# One WRITE is about as large as the limit. The first round may have begun before it was set.
squeeze_memory()
{
	change_settings max-memory $((2 + SEED % 4))M
	another_round_ends
	another_round_ends
	reset_settings
}

pause_smbd()
{
	kill -STOP -- -"$SAMBA_PID"
	defer kill -CONT -- -"$SAMBA_PID"
	sleep $((3 + SEED % 6))
	kill -CONT -- -"$SAMBA_PID"
}

memory_lowered()
{
	connection_outlasts rdma,hard squeeze_memory
}

# Encrypted data travels inline, and so takes credits. Linux's own transport needs that rsize.
smbd_paused()
{
	connection_outlasts rdma,hard,seal,rsize=131072 pause_smbd
}

FAULTS=(daemon_killed smbd_restarted connection_killed device_replaced smbd_stopped smbd_paused
	memory_lowered)

require_device
require_commands smbd mount.cifs jq python3
make_share
rdma_client_start ours
run_faults "$@"
