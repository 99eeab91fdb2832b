#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# cifs to ksmbd: small requests, whose cost is that of a message.
# runs-on: 6.12
# needs: adapters-6.12
source "$(dirname "$0")/../adapters.sh"

FIO_MSEC=${FIO_MSEC:-300} compare_pairs '' \
	'4 KiB random read, depth 16|randread|4k|16|>=1.25' \
	'4 KiB random write, depth 16|randwrite|4k|16|>=1.25' \
	'4 KiB random read, depth 1|randread|4k|1|>=1.15'
