#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Real clients' and servers' requests are followed on both ends, whoever holds the connection.
#
# runs-on: 6.12/rxe
# needs: adapters-KERNEL
# timeout: 600
source "$(dirname "$0")/lib/interop.sh"

# counts COMMAND: those that the client and the server have timed.
counts()
{
	smbdirectctl metrics | awk -v command="$1" '
		$1 ~ "^smbdirect_operation_duration_seconds_count.*\"" command "\"" {
			count[$1 ~ /"server"/] = $2
		}
		END { print count[0] + 0, count[1] + 0 }'
}

none_pending()
{
	smbdirectctl conn list --json | jq -e 'all(."pending-requests" == 0)' >/dev/null
}

# expect_counted COUNT COMMAND DD_ARGUMENT...
expect_counted()
{
	local client server

	read -r client server < <(counts "$2")
	dd "${@:3}" count="$1" status=none
	wait_until 30 none_pending
	expect_eq "$(counts "$2")" "$((client + $1)) $((server + $1))" "the counts of $2"
}

# Inline and placed, and with "sign" in many fragments.
expect_io_counted()
{
	local size

	for size in 4k 128k; do
		expect_counted 5 write if=/dev/zero of="$MOUNT/file" bs=$size oflag=direct
		expect_counted 3 read if="$MOUNT/file" of=/dev/null bs=$size iflag=direct
	done
	expect_eq "$(total untracked-requests)" 0 'the count of untracked requests'
}

cifs_to()
{
	local options

	for options in rdma rdma,sign; do
		smb_mount $options
		expect_io_counted
	done
}

handed_over()
{
	HAND_OFF=yes samba_start 'use sendfile = yes' 'aio read size = 0'
	gateway_start 'hand-off = yes'
	cifs_to
}

through_a_connector_and_the_relay()
{
	samba_start
	connector_start "${SAMBA_LISTENER[@]}"
	wait_until 60 rdma_listens
	smb_mount port=$CONNECTOR_PORT 127.0.0.1
	expect_io_counted
}

our_ksmbd()
{
	use_module ksmbd ours
	ksmbd_start
	cifs_to
}

encrypted_requests_are_opaque()
{
	local before reads

	samba_start
	gateway_start
	smb_mount rdma,seal
	head -c 20k /dev/zero >"$SHARE/file"
	before=$(total opaque-messages) reads=$(counts read)
	dd if="$MOUNT/file" of=/dev/null bs=4k count=5 iflag=direct status=none
	expect_growth opaque-messages "$before" 20
	expect_eq "$(counts read)" "$reads" 'the counts of read'
	none_pending
}

require_adapters
make_share
use_module cifs ours
run_cases handed_over through_a_connector_and_the_relay encrypted_requests_are_opaque our_ksmbd
