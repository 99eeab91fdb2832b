#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The netlink family, spoken by Linux's own ynl client from smbrdma.yaml alone.
# runs-on: 6.12/rxe latest/rxe debug/rxe
# quick: whole
source "$(dirname "$0")/lib.sh"

require_device
require_commands python3 rdma
[[ -e $SELFTESTS/ynl/lib/ynl.py ]] || skip_all "needs Linux's tools/net/ynl"
PYTHONPATH=$SELFTESTS/lib exec python3 -B "$SELFTESTS/netlink_cases.py"
