#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The Python program of docs/socket.md, as it stands there.
#
# runs-on: 6.12/rxe latest/rxe
source "$(dirname "$0")/lib/smb.sh"

asyncio_serves_and_connects()
{
	local before output

	before=$(total bytes-received)
	output=$(manual_block Python 1 "$tree/docs/socket.md" |
		sed "s/192\.0\.2\.1/$SMBRDMA_ADDR4/" | timeout 120 python3 -IS - 2>&1) || fail "$output"
	expect_eq "$output" "b'HELLO'"
	expect_eq $(($(total bytes-received) - before)) 10 'the bytes that came by SMB Direct'
}

require_device
require_commands python3 jq
tree=$(dirname "$(realpath "$0")")/../..
[[ -e $tree/docs/socket.md ]] || skip_all 'needs the source tree'
# shellcheck source=tests/package/manual.sh
source "$tree/tests/package/manual.sh"
run_cases asyncio_serves_and_connects
