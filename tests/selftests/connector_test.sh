#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# TCP clients reach Samba through a connector, SMB Direct and a listener.
#
# runs-on: 6.12/siw latest/rxe
# quick: _copies|^workers|alone Invalid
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

connector_number()
{
	daemon_status ".connectors[0] | $1"
}

narrow_transport()
{
	smbdirectctl config set max-read-write-size 64K max-fragmented-size 128K >/dev/null
	defer eval 'smbdirectctl config reset max-read-write-size max-fragmented-size >/dev/null'
	defer rm -f "$SHARE"/{large,small}
	# A reload also ends the back-off.
	defer eval 'smbdirectctl reload >/dev/null'
	smbdirectctl reload >/dev/null
}

# oversized_write_fails_alone ERROR [OPTIONS]
oversized_write_fails_alone()
{
	local accepted

	narrow_transport
	smb_mount "port=4455,cache=none${2:+,$2}" 127.0.0.1
	accepted=$(connector_number .counters.accepted)
	expect_refusal "$1" timeout 60 dd if=/dev/zero of="$MOUNT/large" bs=1M count=1
	expect_eq "$(stat -c %s "$SHARE/large")" 0 'the size'
	cp "$SCRATCH/file.32768" "$MOUNT/small"
	cmp "$SCRATCH/file.32768" "$SHARE/small"
	expect_eq "$(connector_number .counters.accepted)" "$accepted" 'the number of connections'
	wait_until 30 logged 'request failed: request-too-large; .*wsize'
}

oversized_read_fails_alone()
{
	local accepted

	narrow_transport
	cp "$SCRATCH/file.9437185" "$SHARE/large"
	head -c 100K "$SCRATCH/file.9437185" >"$SHARE/small"
	smb_mount port=4455,cache=none 127.0.0.1
	accepted=$(connector_number .counters.accepted)
	expect_refusal 'Invalid argument' timeout 60 dd if="$MOUNT/large" of=/dev/null bs=1M
	dd if="$MOUNT/small" bs=1M status=none | cmp - "$SHARE/small"
	expect_eq "$(connector_number .counters.accepted)" "$accepted" 'the number of connections'
	wait_until 30 logged 'request failed: reply-too-large; .*rsize'
}

# An encrypted request cannot be made to fail, so the connector makes cifs give it up.
# cifs may take 10 s over each 64 KiB of a write that it gives up, so this one is barely too large.
# With few credits after a reconnect, cifs may also send it again in pieces that fit.
oversized_sealed_write_ends()
{
	local before said error='Host is down|Input.output error' least=3

	narrow_transport
	before=$(connector_number '.ends."request-too-large"')
	smb_mount port=4455,cache=none,seal 127.0.0.1
	# Linux 7's cifs gives up by itself, before the connector has to make it.
	[[ ! -d /sys/module/smbdirect ]] || error='temporarily unavailable' least=1
	if said=$(timeout 120 dd if="$SCRATCH/file.9437185" of="$MOUNT/large" bs=132K count=1 2>&1); then
		echo 'cifs sent the write in pieces'
		cmp "$SHARE/large" <(head -c 132K "$SCRATCH/file.9437185")
		error='' least=1
	fi
	expect_match "$said" "${error:-copied}" "dd's message"
	before=$(($(connector_number '.ends."request-too-large"') - before))
	((before >= least && before <= 8)) || fail "the request was sent $before times"
	[[ $error != Host* ]] || logged 'not answering 127.0.0.1'
	wait_until 90 cp "$SCRATCH/file.32768" "$MOUNT/small" 2>/dev/null
	cmp "$SCRATCH/file.32768" "$SHARE/small"
}

stopped_server_is_tried_slowly()
{
	local connector=('[connector loop]' 'accept = 127.0.0.1:4455' "server = $SMBRDMA_ADDR4") tries

	smb_mount port=4455,cache=none 127.0.0.1
	daemon_reload "${connector[@]}"
	spawn /dev/null sh -c "while :; do touch $MOUNT/small; sleep 0.1; done"
	defer rm -f "$SHARE/small"
	wait_until 60 logged 'server-unreachable: rejected.*start SMB Direct on the server'
	sleep 10
	tries=$(connector_number '.ends."server-unreachable"')
	((tries >= 3 && tries <= 12)) || fail "$tries attempts in 10 s"
	daemon_reload "${SAMBA_LISTENER[@]}" "${connector[@]}"
	wait_until 60 test -e "$SHARE/small"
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
	'cifs_copies yes vers=3.0' 'cifs_copies no sign' workers_are_io_flushers \
	'oversized_write_fails_alone Invalid' 'oversized_write_fails_alone denied sign' \
	oversized_read_fails_alone oversized_sealed_write_ends stopped_server_is_tried_slowly
