#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A client with the sizes, credits and timers of Windows, and each kind of server.
#
# runs-on: 6.12/rxe 6.12/siw
# 6.12/siw: ^copies
# needs: adapters-KERNEL
# quick: ^copies.handed
# timeout: 900
source "$(dirname "$0")/lib/interop.sh"

# Each server sets STOP and RESUME to the commands that stall it.

# serve_samba no|yes: whether to hand over.
serve_samba()
{
	HAND_OFF=${1#no} samba_start 'server multi channel support = yes'
	daemon_start '[listener files]' 'allow = any' "hand-off = $1"
	wait_until 60 rdma_listens
	STOP="kill -STOP -$SAMBA_PID" RESUME="kill -CONT -$SAMBA_PID"
}

relayed()
{
	serve_samba no
}

handed_over()
{
	serve_samba yes
}

# Only the freezer of cgroup v1 can stop the kernel threads that read ksmbd's connections.
ksmbd()
{
	local freezer=$SCRATCH/freezer

	use_module ksmbd ours
	ksmbd_start
	mkdir -p "$freezer"
	mount -t cgroup -o freezer freezer "$freezer"
	defer umount "$freezer"
	mkdir -p "$freezer/ksmbd"
	STOP="pgrep ^ksmbd:r | while read -r pid; do echo \$pid >$freezer/ksmbd/tasks; done &&
		echo FROZEN >$freezer/ksmbd/freezer.state"
	RESUME="echo THAWED >$freezer/ksmbd/freezer.state"
}

# windows SCENARIO [ARGUMENT...]
windows()
{
	rm -f "$SHARE/windows"
	expect_traffic inline $((7 << 20)) \
		windows_client "$SMBRDMA_ADDR4" 445 $SMB_USER "$SMB_NT_HASH" "$SHARE" "$@"
}

# copies SERVER
copies()
{
	$1
	windows copy
}

# outlasts_a_stall SERVER
outlasts_a_stall()
{
	$1
	defer sh -c "$RESUME"
	windows stall "$STOP" "$RESUME"
}

falls_silent()
{
	handed_over
	windows idle
}

require_adapters
require_commands smbd
make_share
run_cases {copies,outlasts_a_stall}\ {relayed,handed_over,ksmbd} falls_silent
