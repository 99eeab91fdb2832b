#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# smbdirectctl perf moves what it says that it moves.
# runs-on: 6.12/siw 6.12/rxe
# quick: whole
source "$(dirname "$0")/lib/ctl.sh"

# messages_are_verified MODE SIZE
messages_are_verified()
{
	expect_json ".operations == 40 and .bytes == 40 * $2 and .verified and
		.counters[\"bytes-sent\"] > .bytes and .[\"bytes-per-second\"] > 0" \
		perf "$SMBRDMA_ADDR4" --mode "$1" --size "$2" --count 20 --connections 2 --verify
}

# transfers_are_counted MODE SIZE [OPTION]
transfers_are_counted()
{
	expect_json ".operations == 6 and .counters[\"rdma-$1-bytes\"] == 6 * $2 and .bytes == 6 * $2" \
		perf "$SMBRDMA_ADDR6" --mode "$1" --size "$2" --depth 4 --count 6 "${@:3}"
}

a_timed_run_has_percentiles()
{
	expect_json '.["elapsed-nsec"] >= 5e8 and
		(.["latency-nsec"] | [1, .min, .p50, .p90, .p99, .["p99.9"], .max] | . == sort)' \
		perf "$SMBRDMA_ADDR4" --time 0.5
	expect_exit 0 'Bandwidth +[0-9.]+[KMG]?i?B/s.*median' smbdirectctl perf "$SMBRDMA_ADDR4" -n 5
}

is_transferring()
{
	json_is 'any(.counters["rdma-writes"] > 1 and .state == "established")' conn list
}

start_long_run()
{
	wait_until 60 has_connections 0
	spawn "$SCRATCH/$1" smbdirectctl perf "$SMBRDMA_ADDR4" --mode write --size 64K --time 1h --json
	wait_until 60 is_transferring
}

a_signal_ends_it_with_results()
{
	start_long_run signalled
	kill $!
	wait $!
	jq -e '.operations > 0' "$SCRATCH/signalled" >/dev/null
}

a_lost_connection_is_a_failure()
{
	start_long_run killed
	smbdirectctl conn kill "$(jq '.[] | select(.["placed-bytes"] > 0).id' "$SCRATCH/json")" >/dev/null
	expect_fail wait $!
	grep -q 'closed by an administrator' "$SCRATCH/killed"
}

limits_are_explained()
{
	expect_exit 1 'max-read-write-size' smbdirectctl perf "$SMBRDMA_ADDR4" --mode read --size 9M
	expect_exit 1 'max-fragmented-size' smbdirectctl perf "$SMBRDMA_ADDR4" --size 9M
	expect_exit 1 'perf --server' smbdirectctl perf "$SMBRDMA_ADDR4:7"
	expect_exit 1 'in use' smbdirectctl perf --server "$SMBRDMA_ADDR4"
	change_settings allowed-group nogroup
	expect_exit 1 'cannot pin 1MiB.*ulimit -l' prlimit --memlock=65536 "${AS_NOBODY[@]}" \
		smbdirectctl perf "$SMBRDMA_ADDR4" --mode read
}

require_device
require_commands jq setpriv
make_scratch
perf_server
run_cases 'messages_are_verified '{echo,send}' '{1,128,100001} \
	'transfers_are_counted '{read,write}' '{'1 --verify','1048577 --verify',1048576} \
	a_timed_run_has_percentiles a_signal_ends_it_with_results a_lost_connection_is_a_failure \
	limits_are_explained
