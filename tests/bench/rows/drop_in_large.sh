#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Linux 7's cifs to its ksmbd, on the drop-in and on Linux's own transport: large requests,
# whose data is placed directly unless they are signed.
# runs-on: latest
# needs: drop-in-latest
source "$(dirname "$0")/../adapters.sh"

compare_transports '' '1 MiB read, depth 8|read|1M|8|>=1' '1 MiB write, depth 8|write|1M|8|>=1'

modprobe -q aesni_intel || :
FIO_MSEC=${FIO_MSEC:-600} compare_transports sign \
	'signed 128 KiB read, depth 8|read|128k|8|>=1.25' 'signed 128 KiB write, depth 8|write|128k|8|'
