#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The released perf works with today's, as the client and as the server.
# runs-on: 6.12/rxe 6.12/siw
# needs: build/selftests/released_perf
source "$(dirname "$0")/lib/selftest.sh"

# perf_works_between CLIENT SERVER
perf_works_between()
{
	local mode

	PROGRAM=$2 perf_server
	for mode in echo send read write; do
		expect_exit 0 '"operations":3,' \
			"$1" perf "$SMBRDMA_ADDR4" --json --mode $mode --size 20001 --count 3 --verify
	done
	expect_exit 0 '"mode":"idle"' "$1" perf "$SMBRDMA_ADDR4" --json --mode idle --time 1ms
}

selftest_says_what_it_could_not_check()
{
	use_small_limits
	PROGRAM=released_perf perf_server
	selftest_gives incomplete "$SMBRDMA_ADDR4"
	expect_not_ok mtu server-read server-write descriptors invalidation deregistration
	expect_check invalidation skipped '^not checked: the server is too old.*// run this release'
	expect_check server-send ok 'up to 131072 bytes'
	expect_check client-write ok 'up to 65536 bytes'
	expect_report '.server == null'
}

require_device
require_commands jq released_perf
make_scratch
run_cases 'perf_works_between '{'released_perf smbdirectctl','smbdirectctl released_perf'} \
	selftest_says_what_it_could_not_check
