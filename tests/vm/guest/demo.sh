#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "make demo": Linux's SMB client mounts an unmodified Samba over SMB Direct.
set -e -o pipefail
HAND_OFF=yes
# shellcheck source=tests/selftests/lib/smb.sh
source "$(dirname "$(type -p lib.sh)")/lib/smb.sh"

MEBIBYTES=32

step()
{
	printf '\n== %s\n' "$*"
}

show()
{
	echo "\$ $*"
	"$@"
}

# copy FROM TO
copy()
{
	local started=${EPOCHREALTIME/./}

	dd if="$1" of="$2" bs=4M conv=fsync status=none
	echo "$MEBIBYTES MiB at $((MEBIBYTES * 1000000 / (${EPOCHREALTIME/./} - started))) MiB/s"
}

# compare ORIGINAL COPY
compare()
{
	local original copy

	original=$(sha256sum <"$1")
	copy=$(sha256sum <"$2")
	printf 'SHA-256 of the %s %s\n' 'original:' "${original% *}" 'copy:    ' "${copy% *}"
	expect_eq "$copy" "$original" "the copy's checksum"
}

step "A guest on Linux $(uname -r), with a soft RDMA device"
show rdma link show

step 'Start Samba as "smbdirectctl run -- smbd", and the daemon that hands it connections'
samba_start
gateway_start
show cat "$DAEMON_CONF"

step "mount -t cifs -o rdma //$SMBRDMA_ADDR4/share"
smb_mount rdma
show smbdirectctl conn list

step 'Copy a file to the share'
random_file "$SCRATCH/upload" $((MEBIBYTES << 20))
copy "$SCRATCH/upload" "$MOUNT/upload"
compare "$SCRATCH/upload" "$SHARE/upload"

step 'Kill the daemon: smbd holds the connection, and does not need it'
kill -KILL "$DAEMON_PID"
wait "$DAEMON_PID" 2>/dev/null || :

step 'Copy another file from the share'
random_file "$SHARE/download" $((MEBIBYTES << 20))
copy "$MOUNT/download" "$SCRATCH/download"
compare "$SHARE/download" "$SCRATCH/download"

step 'Start the daemon again. This is the connection that carried both files'
gateway_start
expect_eq "$(smbdirectctl status --json | jq .established)" 1 'the number of connections made'
show smbdirectctl conn show "$(smbdirectctl conn list --json | jq '.[0].id')"

# shellcheck source=tests/vm/guest/demo_tracing.sh
source "$(dirname "$0")/demo_tracing.sh"

step 'Both copies are intact. The speeds are those of a soft device in a guest.'
