#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Soft devices are roomy, so the other tests run again with the limits of
# cramped adapters, which the module's test hooks impose.
#
# runs-on: 6.12/rxe 6.12/siw debug/siw
# module: hooks
# needs: build/selftests/socket_test build/selftests/protocol_test
# needs: build/selftests/allocation_test test-module-KERNEL
# timeout: 600
source "$(dirname "$0")/lib.sh"

PARAMETERS=/sys/module/smbrdma/parameters

sends()
{
	socket_test -t sizes_around_each_boundary -t full_credits -t close_sends_what_was_accepted
	CASES='_pieces$|senders$' kernel_api_test.sh
}

placement()
{
	socket_test -T largest -T process_killed_with_transfers_in_flight -f transfers \
		-t single_descriptor_up_to_the_stated_size -t write_then_invalidate_in_one_call \
		-t keys_that_the_peer_left_valid_are_invalidated_locally
	CASES='(transfers|memory|descriptor)$' kernel_api_test.sh
}

huge_grants()
{
	protocol_test -t grants_above_the_request_add_up_past_16_bits \
		-t every_grant_has_a_receive_behind_it -t grant_without_a_receive_ends_only_when_used
}

negotiation()
{
	protocol_test -t basic_and_again -t disconnect_right_after_the_request \
		-t zero_length_read_before_the_request -t acceptor_disconnects_instead_of_answering
	socket_test -t acceptor_may_speak_first -t at_any_moment_of_connecting
}

# These cases could free a CQ while its handler runs, which only KASAN would see.
closing()
{
	socket_test -t both_ends_at_once -t peer_wakes_a_blocked_writer -t killed_by_an_administrator
}

# Prints what failed, and the number that passed. It fails if a program ran no case.
failures_only()
{
	awk '/^# Totals/ { passed += substr($3, 6); none += $3 == "pass:0" }
		!/^(ok|#  |TAP|1\.\.|# (Start|PASSED|Totals))/
		END { print passed + 0, "passed"; exit none || !passed }'
}

set_parameter()
{
	echo "$2" >"$PARAMETERS/$1"
}

# with PARAMETER=VALUE[,...] TESTS...
with()
{
	local setting tests

	for setting in ${1//,/ }; do
		set_parameter "${setting%=*}" "${setting#*=}"
		defer set_parameter "${setting%=*}" 0
	done
	for tests in "${@:2}"; do
		"$tests"
	done | failures_only
}

# reload MODULE [PARAMETER]
reload()
{
	soft_device_del
	unload "$1"
	modprobe "$@"
	modprobe -a smbrdma rdma_ucm
	soft_device_add
}

no_mappings()
{
	[[ $(<$PARAMETERS/dma_mappings) == 0 ]]
}

# Unlike placement(), this leaves registered memory alone, so it works with bounce buffers.
verified_placement()
(
	make_scratch
	spawn "$SCRATCH/server" verified_io serve "$SMBRDMA_ADDR4" 19445
	wait_until 30 grep -qs listening "$SCRATCH/server"
	expect_match "$(verified_io run "$SMBRDMA_ADDR4" 19445 1 100)" finished
)

# The device sees only bounce buffers, so a missing dma_sync_*() shows as a wrong byte.
bounced_dma()
{
	reload smbrdma bounce=1
	defer reload smbrdma
	with max_sge=0 sends
	verified_placement
	set_parameter max_region_pages 4
	verified_placement
	set_parameter max_region_pages 0
	allocation_test | failures_only
	wait_until 30 no_mappings
}

# Each of our own queues, when it is full, is named as the cause of the stall.
stalls_name_the_full_queue()
{
	local instance=/sys/kernel/tracing/instances/smbrdma_test cause

	mkdir $instance
	defer rmdir $instance
	echo 'cause != 0' >$instance/events/smbrdma/smbrdma_stall_end/filter
	echo 1 >$instance/events/smbrdma/smbrdma_stall_end/enable
	echo 0 >$instance/options/overwrite
	echo 8192 >$instance/buffer_size_kb
	with max_sge=3,max_qp_wr=16,max_region_pages=4 sends placement huge_grants
	for cause in send-queue memory-regions rdma-contexts; do
		grep -q "cause=$cause " $instance/trace || fail "no stall was put down to $cause"
	done
}

# As on adapters where rdma_rw registers the local side of each transfer.
forced_regions()
{
	reload ib_core force_mr=1
	defer reload ib_core
	with max_qp_wr=16 placement
}

require_device
[[ -e $PARAMETERS/max_sge ]] || skip_all 'needs the module with test hooks'
run_cases 'with max_sge=1 sends placement' 'with max_sge=2 sends' \
	stalls_name_the_full_queue \
	'with refuse_qp_above=40 sends' 'with established_delay_ms=50 negotiation' \
	'with poll_delay_ms=30 closing' bounced_dma forced_regions
