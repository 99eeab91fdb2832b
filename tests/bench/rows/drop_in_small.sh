#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Linux 7's cifs to its ksmbd, on the drop-in and on Linux's own transport: small requests.
# runs-on: latest
# needs: drop-in-latest
source "$(dirname "$0")/../adapters.sh"

: "${FIO_MSEC:=300}"
READS='4 KiB random read, depth 16' WRITES='4 KiB random write, depth 16'

compare_transports '' "$READS|randread|4k|16|>=1.75" "$WRITES|randwrite|4k|16|>=1.75" \
	'4 KiB random read, depth 1|randread|4k|1|>=1.2'

# With cifs's threshold at our placement-threshold, the data travels in messages. The target
# holds against Linux's transport with either threshold.
WORKS=("${WORKS[@]:0:2}")
alternate 'pair drop-in-32K ours ours 32768' 'pair Linux-32K linux linux 32768'
for work in "$READS" "$WRITES"; do
	ratio "$work" ops/s drop-in-32K Linux '>=2'
	ratio "$work" ops/s drop-in-32K Linux-32K '>=2'
done
