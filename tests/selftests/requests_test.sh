#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What the module and smbrdma-ops make of SMB2 requests, between a scripted client and server.
# runs-on: 6.12/rxe 6.12/siw 6.1/rxe latest/rxe debug/rxe
# debug/rxe: ^(?!tool_)
# quick: ^(?!tool_|more_than)
source "$(dirname "$0")/lib.sh"

require_device
require_commands python3 smbdirectctl
[[ -e $SELFTESTS/ynl/lib/ynl.py ]] || skip_all "needs Linux's tools/net/ynl"
PYTHONPATH=$SELFTESTS/lib exec python3 -B "$SELFTESTS/requests_cases.py"
