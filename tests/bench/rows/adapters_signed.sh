#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# cifs to ksmbd: signed requests, whose data travels in fragments.
# runs-on: 6.12
# needs: adapters-6.12
source "$(dirname "$0")/../adapters.sh"

modprobe aesni_intel
FIO_MSEC=${FIO_MSEC:-600} compare_pairs sign \
	'signed 128 KiB read, depth 8|read|128k|8|>=1.5' \
	'signed 128 KiB write, depth 8|write|128k|8|>=1.5'
