#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# TCP clients reach Samba through a connector, SMB Direct and a listener.
#
# runs-on: 6.12/siw latest/rxe
# quick: whole
source "$(dirname "$0")/lib/gateway.sh"

SIZES=(0 1 32767 32768 132097 9437185)

placed()
{
	daemon_status '.connectors[0].counters | ."placed-read-bytes" + ."placed-write-bytes"'
}

# expect_placement yes|no BEFORE
expect_placement()
{
	local growth=$(($(placed) - $2))

	if [[ $1 == yes ]]; then
		((growth >= 2 * 9437184)) || fail "only $growth bytes were placed"
	else
		expect_eq $growth 0 'the bytes placed'
	fi
	daemon_is '.recent == []' || fail "$(<"$DAEMON_LOG")"
}

# smbclient_copies yes|no [OPTION...]
smbclient_copies()
{
	local size commands='' before

	before=$(placed)
	defer rm -f "${SIZES[@]/#/$SHARE/}" "${SIZES[@]/#/$SCRATCH/back.}"
	for size in "${SIZES[@]}"; do
		commands+="put $SCRATCH/file.$size $size; get $size $SCRATCH/back.$size; "
	done
	smbclient -s /dev/null -p 4455 -U "$SMB_USER%$SMB_PASSWORD" //127.0.0.1/share "${@:2}" \
		-c "$commands" &>"$SCRATCH/smbclient.log" || fail "$(<"$SCRATCH/smbclient.log")"
	for size in "${SIZES[@]}"; do
		cmp "$SCRATCH/file.$size" "$SHARE/$size"
		cmp "$SCRATCH/file.$size" "$SCRATCH/back.$size"
	done
	expect_placement "$1" "$before"
}

# cifs_copies yes|no [OPTIONS]
cifs_copies()
{
	local size before

	before=$(placed)
	defer rm -f "${SIZES[@]/#/$SHARE/}"
	smb_mount "port=4455,cache=none${2:+,$2}" 127.0.0.1
	for size in "${SIZES[@]}"; do
		dd if="$SCRATCH/file.$size" of="$MOUNT/$size" bs=4M status=none
		cmp "$SCRATCH/file.$size" "$SHARE/$size"
		dd if="$MOUNT/$size" bs=4M status=none | cmp - "$SCRATCH/file.$size"
	done
	expect_placement "$1" "$before"
}

# The flags PF_MEMALLOC_NOIO and PF_LOCAL_THROTTLE, in the ninth field.
workers_are_io_flushers()
{
	local workers pid fields

	workers=$(pgrep -P "$DAEMON_PID" -x smbdirect-relay)
	for pid in $workers; do
		read -ra fields <"/proc/$pid/stat"
		expect_eq $((fields[8] & 0x180000)) $((0x180000)) "the flags of worker $pid"
	done
}

require_device
require_commands smbd smbclient mount.cifs jq
samba_start
gateway_start '[connector loop]' 'accept = 127.0.0.1:4455' "server = $SMBRDMA_ADDR4"
wait_until 60 tcp_listens 4455
for size in "${SIZES[@]}"; do
	random_file "$SCRATCH/file.$size" "$size"
done
run_cases 'smbclient_copies yes' 'smbclient_copies no --client-protection=sign' \
	'smbclient_copies no --client-protection=encrypt' 'cifs_copies yes' \
	'cifs_copies yes vers=3.0' 'cifs_copies no sign' workers_are_io_flushers
