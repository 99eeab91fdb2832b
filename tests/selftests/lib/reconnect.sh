# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Verified I/O by cifs on our adapter, through the loss of its connection.
# Source this in place of interop.sh.

source "$(dirname "${BASH_SOURCE[0]}")/interop.sh"

cifs_connection()
{
	smbdirectctl conn list --json |
		jq -e '.[] | select(.owner.name == "cifs" and .state == "established") | .id'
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
	wait_until 60 test -s "$SCRATCH/rounds"
}

# io_survives COMMAND: I/O goes on over a new connection.
io_survives()
{
	local copier before

	smb_mount rdma,hard
	rm -f "$SCRATCH/enough"
	keep_copying &
	copier=$!
	defer stop $copier
	another_round_ends
	before=$(cifs_connection)
	$1
	wait_until 60 has_connection_after "$before"
	another_round_ends
	touch "$SCRATCH/enough"
	wait $copier
}
