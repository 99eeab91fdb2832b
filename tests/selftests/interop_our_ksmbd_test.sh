#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every client with ksmbd on our adapter.
# runs-on: 6.12/rxe
# needs: adapters-6.12
source "$(dirname "$0")/interop.sh"

SERVER_MODULE=smbrdma

require_adapters
make_sample
use_module ksmbd ours
ksmbd_start
connector_start
run_clients
