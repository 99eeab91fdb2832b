#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# cifs to ksmbd: large requests, whose data is placed directly.
# runs-on: 6.12
# needs: adapters-6.12
source "$(dirname "$0")/../adapters.sh"

compare_pairs '' \
	'1 MiB read, depth 8|read|1M|8|>=0.98' \
	'1 MiB write, depth 8|write|1M|8|>=0.98'
