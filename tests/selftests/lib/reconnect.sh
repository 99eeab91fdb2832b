# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Verified I/O by cifs, through the loss of its connection.
# Source this in place of interop.sh.

source "$(dirname "${BASH_SOURCE[0]}")/interop.sh"

# Prints the ID of the mount's connection: the client's end, or the one that was handed over.
cifs_connection()
{
	local ours='.owner.name == "cifs"'

	[[ -z ${HAND_OFF:-} ]] || ours='.served == "hand-off"'
	smbdirectctl conn list --json | jq -e ".[] | select($ours and .state == \"established\") | .id"
}

# has_connection_after ID
has_connection_after()
{
	local id

	id=$(cifs_connection 2>/dev/null) && ((id > $1))
}

# Writes and reads the file until told to stop, and leaves a line for each round.
# cifs fails some calls that meet a reconnection, but none may give wrong data,
# and a write that succeeded must be in the share.
keep_copying()
{
	local SAMPLE=$SCRATCH/changing

	while [[ ! -e $SCRATCH/enough ]]; do
		random_file "$SAMPLE" $SAMPLE_SIZE
		dd if="$SAMPLE" of="$MOUNT/busy" bs=4M conv=fsync 2>/dev/null || continue
		cmp "$SAMPLE" "$SHARE/busy"
		dd if="$MOUNT/busy" of="$SCRATCH/back" bs=4M iflag=direct 2>/dev/null || continue
		cmp "$SAMPLE" "$SCRATCH/back"
		echo >>"$SCRATCH/rounds"
	done
}

another_round_ends()
{
	: >"$SCRATCH/rounds"
	wait_until 180 test -s "$SCRATCH/rounds"
}

start_copying()
{
	rm -f "$SCRATCH/enough"
	keep_copying &
	COPIER_PID=$!
	defer stop $COPIER_PID
	another_round_ends
}

finish_copying()
{
	another_round_ends
	touch "$SCRATCH/enough"
	wait "$COPIER_PID"
}

# io_survives COMMAND: I/O goes on over a new connection.
io_survives()
{
	local before

	smb_mount rdma,hard
	start_copying
	before=$(cifs_connection)
	$1
	wait_until 60 has_connection_after "$before"
	finish_copying
}

# after_the_moment COMMAND: needs faults.sh.
after_the_moment()
{
	await_the_moment
	"$1"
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
