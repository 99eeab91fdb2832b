#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Our connecting side against ksmbd on Linux's own transport. The socket frames
# messages as SMB over TCP does, so socat is enough to put smbclient on it.
#
# runs-on: 6.12/rxe latest/rxe
# quick: whole
source "$(dirname "$0")/lib/smb.sh"

LOCAL_PORT=4455

start_relay()
{
	local address

	# shellcheck disable=SC2086 # split into octets
	printf -v address 'x%04x%02x%02x%02x%02x%016x' "$(smb_direct_port)" ${SMBRDMA_ADDR4//./ } 0
	spawn "$SCRATCH/socat.log" socat -b 65536 "TCP-LISTEN:$LOCAL_PORT,bind=127.0.0.1,reuseaddr" \
		"SOCKET-CONNECT:2:259:$address"
	wait_until 30 tcp_listens $LOCAL_PORT
}

# files_copy off|sign
files_copy()
{
	local size=$((3 << 20)) sent received

	sent=$(total bytes-sent)
	received=$(total bytes-received)
	random_file "$SCRATCH/original" $size
	start_relay
	smbclient -s /dev/null -p $LOCAL_PORT -U "$SMB_USER%$SMB_PASSWORD" --client-protection="$1" \
		//127.0.0.1/share -c "put $SCRATCH/original $1; get $1 $SCRATCH/$1"
	cmp "$SCRATCH/original" "$SHARE/$1"
	cmp "$SCRATCH/original" "$SCRATCH/$1"
	expect_growth bytes-sent "$sent" $size
	expect_growth bytes-received "$received" $size
}

require_device
require_commands ksmbd.mountd smbclient socat smbdirectctl jq
# Every message must fit the 170 KiB that ksmbd reassembles.
ksmbd_start 'smb2 max read = 128K' 'smb2 max write = 128K' 'server signing = auto'
run_cases 'files_copy off' 'files_copy sign'
