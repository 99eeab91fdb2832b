#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ksmbd behind the relay. Unlike smbd, it refuses a request that brings an RDMA channel over TCP.
#
# runs-on: 6.12/rxe
source "$(dirname "$0")/lib/interop.sh"
source "$SELFTESTS/lib/ctl.sh"

PORT=4460

# smbclient_copies DIALECT
smbclient_copies()
{
	local output

	daemon_start '[listener files]' 'allow = any' "port = $PORT" 'hand-off = no' \
		'[connector loop]' "accept = 127.0.0.1:$CONNECTOR_PORT" "server = $SMBRDMA_ADDR4:$PORT"
	wait_until 60 rdma_listens $PORT
	wait_until 60 tcp_listens $CONNECTOR_PORT
	defer rm -f "$SHARE/copy" "$SCRATCH/back"
	output=$(connector_client plain -m "$1" -c "put $SAMPLE copy; get copy $SCRATCH/back" 2>&1) ||
		fail "$output"
	cmp "$SAMPLE" "$SHARE/copy"
	cmp "$SAMPLE" "$SCRATCH/back"
	expect_json ".daemon.listeners[0].counters | .\"placed-read-bytes\" == $SAMPLE_SIZE and
		.\"placed-write-bytes\" == $SAMPLE_SIZE" status
}

require_device
require_commands ksmbd.mountd smbclient jq
make_sample
ksmbd_start
run_cases 'smbclient_copies '{SMB3_00,SMB3_11}
