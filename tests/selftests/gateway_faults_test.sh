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

# smbd is in a process group of its own, with the processes that serve clients.
restart_smbd()
{
	kill -KILL -- -"$SAMBA_PID"
	wait_until 60 smbd_is_gone
	samba_start
}

smbd_is_gone()
{
	! tcp_listens 445
}

# after_the_moment COMMAND
after_the_moment()
{
	await_the_moment
	"$1"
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

FAULTS=(workers_killed daemon_killed smbd_restarted)

require_adapters
make_share
use_module cifs ours
run_faults "$@"
