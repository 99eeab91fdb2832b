#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "conn list" takes time in proportion to the number of connections.
source "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/selftests/lib/ctl.sh
source "$SELFTESTS/lib/ctl.sh"

WORK='conn list, for each connection'

listing_usec()
{
	local start=${EPOCHREALTIME/./}

	smbdirectctl conn list >"$SCRATCH/list"
	echo $((${EPOCHREALTIME/./} - start))
}

# list COUNT: the cost of an empty listing is left out.
list()
{
	local round

	hold_connections $(($1 / 2))
	for ((round = 0; round < ${ROUNDS:-3}; round++)); do
		sample "$WORK" "$1-connections" $((($(listing_usec) - EMPTY_USEC) / $1))
		expect_eq "$(wc -l <"$SCRATCH/list")" $(($1 + 1)) 'the number of lines'
	done
}

make_scratch
perf_server
listing_usec >/dev/null
EMPTY_USEC=$(listing_usec)
(list 100)
(list 1000)
ratio "$WORK" us 1000-connections 100-connections '<=1.25'
