#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A mount outlasts the death of each process that serves it.
# runs-on: 6.12/rxe
# needs: adapters-KERNEL
source "$(dirname "$0")/reconnect.sh"

kill_workers()
{
	pkill -KILL -P "$DAEMON_PID" -x smbdirect-relay
}

# Its helper lets go of the lock once the routing rules are gone.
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

# mount_survives COMMAND
mount_survives()
{
	gateway_start
	io_survives "$1"
	smb_unmount
}

require_adapters
use_module cifs ours
samba_start
run_cases 'mount_survives '{kill_workers,kill_daemon,restart_smbd}
