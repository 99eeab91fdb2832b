#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# smbdirectctl selftest passes a sound adapter, and finds what is wrong with a faulty one.
# runs-on: 6.12/siw 6.12/rxe
# needs: build/selftests/faulty.so
# quick: sound_adapter_passes_in_words
# timeout: 900
source "$(dirname "$0")/lib/selftest.sh"

ALL_BUT_FIRST=(mtu {client,server}-send {client,server}-{read,write} descriptors invalidation
	deregistration reconnection)

sound_adapter_passes_in_words()
{
	local host

	host="Kernel +[0-9].*Module +[0-9].*Interface's MTU +9000.*Largest RDMA transfer +64KiB"
	host+=".*DRIVER +FIRMWARE.*$SMBRDMA_DEVICE .* active "
	use_small_limits
	perf_server
	expect_exit 0 "Client.*$host.*Server.*$host.*ok +reconnection .*Result: passed\$" \
		smbdirectctl selftest "$SMBRDMA_ADDR4" --timeout 60 --time 600
}

# The module's counters show that the report is of traffic that took place.
sound_adapter_passes_at_the_limits()
{
	local counter
	local -A before=() least=([bytes-received]=$((32 << 20)) [rdma-read-bytes]=$((32 << 20))
		[rdma-write-bytes]=$((32 << 20)) [invalidations-received]=2 [local-invalidations]=100)

	for counter in "${!least[@]}"; do
		before[$counter]=$(total "$counter")
	done
	perf_server
	selftest_gives passed "$SMBRDMA_ADDR6"
	expect_report "[.checks[].check] | join(\" \") == \"negotiation ${ALL_BUT_FIRST[*]}\""
	expect_check server-send ok 'up to 8389120 bytes'
	expect_check server-write ok 'up to 8388608 bytes'
	expect_report "[.client, .server] | all(.kernel == \"$(uname -r)\" and .module == .version and
		.interface == \"$SMBRDMA_NETDEV\" and .connection[\"send-size\"] == 8136 and
		(.devices[0] | .name == \"$SMBRDMA_DEVICE\" and .driver != null and has(\"firmware\")))"
	for counter in "${!least[@]}"; do
		expect_growth "$counter" "${before[$counter]}" "${least[$counter]}"
	done
	wait_until 60 holds_nothing
}

# faulty_server FAULT [SIZE]: see preload/faulty.c.
faulty_server()
{
	use_small_limits
	LD_PRELOAD=$SELFTESTS/faulty.so FAULT=$1 FAULT_SIZE=${2:-0} perf_server
}

# wrong_data_fails_one_check FAULT SIZE CHECK BYTE
wrong_data_fails_one_check()
{
	faulty_server "$1" "$2"
	selftest_gives failed "$SMBRDMA_ADDR4"
	expect_not_ok "$3"
	expect_check "$3" problem "of $2 bytes failed: .*1 wrong byte; byte $4 is .*// .*firmware"
}

a_key_that_stays_valid_is_found()
{
	faulty_server deregister
	selftest_gives failed "$SMBRDMA_ADDR4"
	expect_not_ok deregistration
	expect_check deregistration problem "server's key still works"
}

a_missing_invalidation_is_found()
{
	faulty_server invalidate
	selftest_gives failed "$SMBRDMA_ADDR4"
	expect_not_ok invalidation
	expect_check invalidation problem "client's key failed: the message invalidated no key"
}

# The size is on the ladder of the MTU check.
one_lost_connection_is_no_mtu_mismatch()
{
	faulty_server disconnect 1475
	selftest_gives failed "$SMBRDMA_ADDR4"
	expect_not_ok mtu
	expect_check mtu problem "^the server's message of 1475 bytes failed: .*on the server: closed by"
	expect_report '.checks[1]["server-reason"] == "local-close" and .checks[1].reason != null'
}

a_silent_server_times_out()
{
	faulty_server stall 65537
	STEP=5 selftest_gives failed "$SMBRDMA_ADDR4"
	expect_not_ok server-send
	expect_check server-send problem '65537 bytes failed: the peer does not answer // .*--timeout'
}

the_run_has_a_deadline()
{
	faulty_server stall 231
	WHOLE_RUN=4 selftest_gives incomplete "$SMBRDMA_ADDR4"
	expect_not_ok "${ALL_BUT_FIRST[@]}"
	expect_check mtu skipped '--time ran out'
}

a_server_that_dies_is_reported()
{
	faulty_server die 65537
	selftest_gives failed "$SMBRDMA_ADDR4"
	expect_check server-send problem '65537 bytes failed'
	expect_check invalidation skipped 'no connection'
	expect_check reconnection problem 'perf --server'
}

no_server_still_gives_a_report()
{
	selftest_gives failed "$SMBRDMA_ADDR4"
	expect_check negotiation problem '// run .smbdirectctl perf --server'
	expect_report ".checks[0].reason == \"rejected\" and (.checks[1:] | all(.status == \"skipped\"))
		and .server == null and .client.devices[0].name == \"$SMBRDMA_DEVICE\""
	expect_exit 1 'Server: unknown.*Result: failed; 11 skipped' smbdirectctl selftest "$SMBRDMA_ADDR4"
}

too_little_pinned_memory_is_no_pass()
{
	use_small_limits
	change_settings allowed-group nogroup
	perf_server
	expect_exit 1 'skipped +client-read .*cannot pin.*ulimit -l.*0 problems.*Result: incomplete' \
		prlimit --memlock=65536 "${AS_NOBODY[@]}" \
		smbdirectctl selftest "$SMBRDMA_ADDR4" --timeout 60 --time 600
}

the_server_bounds_its_clients()
{
	perf_server
	python3 "$SELFTESTS/selftest_peers.py" client "$SMBRDMA_ADDR4"
	wait_until 60 holds_nothing
	expect_json '.operations == 1' perf "$SMBRDMA_ADDR4" --count 1
}

# a_strange_server_is_text DESCRIPTION REGEX: see selftest_peers.py.
a_strange_server_is_text()
{
	spawn "$SCRATCH/$1.log" python3 "$SELFTESTS/selftest_peers.py" server "$SMBRDMA_ADDR4" "$1"
	wait_until 60 grep -q listening "$SCRATCH/$1.log"
	selftest_gives failed "$SMBRDMA_ADDR4"
	grep -qE "$2" "$SCRATCH/report" || fail "$(<"$SCRATCH/report")"
}

it_needs_the_module_and_permission()
{
	expect_exit 1 'need CAP_NET_ADMIN' "${AS_NOBODY[@]}" smbdirectctl selftest "$SMBRDMA_ADDR4"
	unload_module
	expect_exit 1 '"error":.*modprobe smbrdma' smbdirectctl selftest "$SMBRDMA_ADDR4" --json
}

require_device
require_commands jq setpriv python3
make_scratch
run_cases sound_adapter_passes_in_words sound_adapter_passes_at_the_limits \
	'wrong_data_fails_one_check '{'send 8113 server-send 8112','receive 65 client-send 0'} \
	'wrong_data_fails_one_check '{'write 8193 server-write 8192','read 65 server-read 64'} \
	'wrong_data_fails_one_check overrun 7 server-read 7' \
	a_key_that_stays_valid_is_found a_missing_invalidation_is_found \
	one_lost_connection_is_no_mtu_mismatch a_silent_server_times_out the_run_has_a_deadline \
	a_server_that_dies_is_reported no_server_still_gives_a_report \
	too_little_pinned_memory_is_no_pass the_server_bounds_its_clients \
	'a_strange_server_is_text '{'escapes "a..x1b.2J..xff"',{key,endless}' itself.is.malformed'} \
	it_needs_the_module_and_permission
