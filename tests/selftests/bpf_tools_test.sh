#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs-on: 6.12/rxe 6.1/rxe latest/rxe
# quick: whole
#
# The tracing tools against known traffic. Durations are held to bounds that
# known_traffic measures around them, so a slow machine cannot fail them.
# shellcheck disable=SC2016 # jq has variables too
# shellcheck source=tests/selftests/lib/tracing.sh
source "$(dirname "$0")/lib/tracing.sh"

withheld_credits_are_one_stall()
{
	local unhindered starved least most

	make_scratch
	trace_start stalls stalls --json --threshold 0
	trace_start text stalls --threshold 200ms
	traffic scripted
	unhindered=${ANSWER[0]}
	traffic unhindered
	traffic scripted
	starved=${ANSWER[0]}
	# The tool must still print a task's name after the task has exited.
	trace_signal STOP stalls
	traffic withhold 200
	least=${ANSWER[0]} most=${ANSWER[1]}
	stop "$TRAFFIC_PID"
	trace_signal CONT stalls
	trace_stop stalls text

	echo "connection $unhindered was unhindered; $starved waited $least to $most ns"
	expect_json stalls '
		(lines("stall") | map(select(.cause == "peer-credits" and (.ongoing | not))) | only |
			(.connection | same('"$starved"')), (.task | same("known_traffic")),
			(.nsec | within(200e6; 1e12), within('"$least; $most"'))),
		(summary | (.ongoing | same([])), (.lost | add | same(0)),
			(.histograms | map(select(.cause == "peer-credits")) | only |
				(.connection | same('"$starved"')), (.count | same(1)),
				(."p50-nsec", ."max-nsec" | within('"$least; $most"'))))'
	await_line text " $starved $SMBRDMA_ADDR4:[0-9]+ +peer-credits +[0-9.]+m?s ended .* known_traffic"
	await_line text "^peer-credits on connection $starved .*: count 1, .*p50 .*p99 .*max "
}

a_hang_is_shown()
{
	local early late least most

	make_scratch
	traffic scripted
	early=${ANSWER[0]}
	traffic starve
	trace_start stalls stalls --json --peer "$SMBRDMA_ADDR4"
	trace_start top top --json --connection "$early" 200ms
	await_line stalls "\"connection\":$early,.*\"peer-credits\".*\"ongoing\":true"
	await_line top '"interval"'
	trace_stop top
	traffic grant 0
	least=${ANSWER[0]} most=${ANSWER[1]}

	traffic scripted
	late=${ANSWER[0]}
	traffic starve
	await_line stalls "\"connection\":$late,.*\"peer-credits\".*\"ongoing\":true"
	trace_stop stalls

	expect_json stalls '
		(lines("stall") | map([.connection, .ongoing]) |
			same([['"$early"', true], ['"$early"', false], ['"$late"', true]])),
		(summary | (.histograms | only | ."max-nsec" | within('"$least; $most"')),
			(.ongoing | only | [.connection, .task] | same(['"$late"', "known_traffic"])))'
	expect_json top 'summary | ."elapsed-nsec" as $all | .connections | only |
		(."stalled-nsec"."peer-credits" | within($all * 0.5; $all)),
		(."send-credits" | within(0; 1))'
}

a_slow_reader_is_told_from_its_victim()
{
	local client server

	make_scratch
	traffic pair 4
	client=${ANSWER[0]} server=${ANSWER[1]}
	traffic flood
	smbrdma-stalls --json --threshold 0 100ms 1 >"$SCRATCH/stuck"
	expect_json stuck 'summary.ongoing | map([.connection, .cause]) |
		same([['"$client"', "peer-credits"], ['"$server"', "slow-reader"]])'
	smbrdma-top --sort stalled 100ms 1 >"$SCRATCH/top"
	await_line top "^ *$server .* known_traffic .*% slow-reader"
}

counts_equal_the_counters()
{
	local client server

	make_scratch
	traffic pair 4
	client=${ANSWER[0]} server=${ANSWER[1]}
	trace_start latency latency --json --by connection,size 100ms
	trace_start top top --json 100ms
	trace_start life life --json
	traffic send 200 100
	traffic send 10 100000
	traffic read 30 65536
	traffic write 20 5000
	smbdirectctl conn list --json >"$SCRATCH/netlink"
	traffic close
	await_line life "\"connection\":$client,"
	await_line life "\"connection\":$server,"
	await_line top '"interval".*"connections":\[\]'
	trace_stop latency top life

	cat "$SCRATCH/netlink" >>"$SCRATCH/top"
	expect_json top '
		def counts($id): map(select((.connection // .id) == $id) | .counters // . |
			[."messages-sent", ."bytes-sent", ."messages-received", ."bytes-received",
			 ."rdma-reads", ."rdma-read-bytes", ."rdma-writes", ."rdma-write-bytes",
			 .registrations, ."registered-bytes"]) | transpose | map(add);
		last, (.[:-1] | summary.connections, [lines("interval")[].connections[]]) |
		(counts('"$client"') | same([210, 1020000, 0, 0, 0, 0, 0, 0, 50, 2066080])),
		(counts('"$server"') | same([0, 0, 210, 1020000, 30, 1966080, 20, 100000, 0, 0]))'
	cat "$SCRATCH/netlink" >>"$SCRATCH/latency"
	expect_json latency '
		def of($op): map(select(.operation == $op));
		def brief: map([.connection, ."max-size", .count, .bytes]);
		(last[] | select(.id == '"$client"') | .counters."fragments-sent") as $fragments |
		.[:-1] | summary | (.lost | add | same(0)), (.histograms |
			(of("read") | brief | same([['"$server"', 65536, 30, 1966080]])),
			(of("write") | brief | same([['"$server"', 8192, 20, 100000]])),
			(of("register") | brief |
				same([['"$client"', 8192, 20, 100000], ['"$client"', 65536, 30, 1966080]])),
			(of("invalidate") | map(.count) | add | same(50)),
			(of("send") | [(map(.count), map(.bytes)) | add] | same([$fragments, 1020000])),
			(.[] | .count as $count | (.buckets | map(.count) | add | same($count)),
				0 < ."p50-nsec" and ."p50-nsec" <= ."p99-nsec" and ."p99-nsec" <= ."max-nsec"))'
	expect_json life 'lines("end") | sort_by(.connection) |
		map([.connection, .role, ."bytes-out", ."bytes-in", .reason]) |
		same([['"$client"', "connector", 1020000, 0, "local-close"],
			['"$server"', "acceptor", 100000, 2986080, "peer-close"]])'
}

filters_select()
{
	local old new

	make_scratch
	traffic pair 6
	old=${ANSWER[1]}
	trace_start peer latency --json --operation read --by connection --peer "$SMBRDMA_ADDR6/64"
	trace_start one latency --operation read --connection "$old"
	traffic read 3 1000
	traffic pair 4
	traffic read 5 1000
	traffic pair 6
	new=${ANSWER[1]}
	traffic read 7 1000
	trace_stop peer one
	expect_json peer 'summary.histograms | map([.connection, .count]) |
		same([['"$old"', 3], ['"$new"', 7]])'
	await_line one '^read: count 3, .*, p50 .*, p99 .*, max '
	await_line one '^ +[0-9]+ -> [0-9]+ +: [1-3] +\|\*{40}\|$'
}

# is_remembered ID REASON: the connection has ended, and so its last tracepoint has fired.
is_remembered()
{
	smbdirectctl status --json | jq -e "any(.recent[]; .id == $1 and .reason == \"$2\")" >/dev/null
}

failures_have_their_reasons()
{
	local port

	make_scratch
	trace_start life life --failed
	traffic pair 4
	traffic close
	traffic pair 4
	smbdirectctl conn kill "${ANSWER[0]}"
	wait_until 10 is_remembered "${ANSWER[0]}" killed
	traffic refused 1
	port=${ANSWER[0]}
	traffic scripted
	traffic short-message
	await_line life " connector $SMBRDMA_ADDR4:$port .* rejected\$"
	await_line life " $SMBRDMA_DEVICE .* short-message\$"
	trace_stop life
	await_line life '^ +1 short-message +a message was shorter'
	expect_fail grep -e -close -e killed "$SCRATCH/life"
}

# Linux 7 can preempt a BPF program, and skips it on that CPU until it resumes.
a_busy_machine_loses_nothing()
{
	local clients=() client

	make_scratch
	trace_start life life --json --ring-size 4M
	trace_start stalls stalls --json --ring-size 4M
	for _ in {1..8}; do
		known_traffic <<<'refused 40' >/dev/null &
		clients+=($!)
		for _ in {1..40}; do (:); done &
		clients+=($!)
	done
	for client in "${clients[@]}"; do
		wait "$client"
	done
	wait_until 60 holds_nothing
	trace_stop life stalls
	tail -qn 1 "$SCRATCH/life" "$SCRATCH/stalls" >"$SCRATCH/summaries"
	expect_json summaries '(.[0].reasons.rejected | same(320)), (map(.lost | add) | same([0, 0]))'
}

losses_are_reported()
{
	make_scratch
	traffic pair 4
	trace_start map latency --json --operation read,write --map-size 1
	trace_start ring life --ring-size 4K
	trace_signal STOP map
	trace_signal STOP ring
	traffic read 10 1000
	traffic write 10 1000
	traffic refused 10
	trace_signal CONT map
	trace_signal CONT ring
	trace_stop map ring
	expect_json map 'summary | (.lost."map-full" | within(10; 19)),
		(.lost."map-full" + (.histograms | map(.count) | add) | same(20))'
	await_line ring '^WARNING: [0-9]+ events were lost: the event ring was full'
}

the_timeline_has_a_track_for_each_connection()
{
	local client server starved least most

	make_scratch
	trace_start timeline timeline 300
	trace_start short timeline --max-events 5 300
	traffic pair 4
	client=${ANSWER[0]} server=${ANSWER[1]}
	traffic send 3 100
	traffic read 4 8192
	traffic scripted
	starved=${ANSWER[0]}
	traffic withhold 50
	least=${ANSWER[0]} most=${ANSWER[1]}
	trace_stop timeline
	trace_signal INT short 2>/dev/null || :
	await_line short '"truncated":true'

	expect_json timeline 'only | (.otherData | .truncated == false, (.lost | add | same(0))),
		(.traceEvents |
			(map(select(.ph == "M") | [.pid, (.args.name | split(" ")[1] | tonumber)]) |
				same(['"$client, $server, $starved"' | [., .]])),
			any(.ph == "C" and .pid == '"$starved"' and .args.send <= 1),
			(map(select(.id2)) | group_by(.id2.local) |
				all(map(.ph) == ["b", "e"] and .[0].ts <= .[1].ts),
				(map(select(.[0].name == "read") | .[0] | [.pid, .args.bytes]) |
					same([range(4) | ['"$server"', 8192]])),
				(map(select(.[0] | .name == "stall: peer-credits" and .pid == '"$starved"')) |
					only | (.[1].ts - .[0].ts) * 1000 | within('"$least; $most"'))))'
}

two_capabilities_are_enough()
{
	local nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups) caps=+bpf,+perfmon output

	make_scratch
	cp "$(type -p smbrdma-stalls)" "$SCRATCH"
	output=$(expect_fail "${nobody[@]}" "$SCRATCH/smbrdma-stalls" 100ms 1 2>&1)
	expect_match "$output" '^[^[:cntrl:]]*run as root, or with CAP_BPF and CAP_PERFMON$'
	output=$("${nobody[@]}" --inh-caps $caps --ambient-caps $caps "$SCRATCH/smbrdma-stalls" 100ms 1)
	expect_match "$output" 'No stall ended'
}

a_missing_module_is_named()
{
	wait_until 60 rmmod smbrdma 2>/dev/null
	defer modprobe smbrdma
	expect_match "$(expect_fail smbrdma-top 100ms 1 2>&1)" '^[^[:cntrl:]]*modprobe smbrdma[^[:cntrl:]]*$'
}

require_device
require_commands jq setpriv smbdirectctl smbrdma-{latency,life,stalls,timeline,top}
run_cases withheld_credits_are_one_stall a_hang_is_shown a_slow_reader_is_told_from_its_victim \
	counts_equal_the_counters filters_select failures_have_their_reasons \
	a_busy_machine_loses_nothing losses_are_reported the_timeline_has_a_track_for_each_connection \
	two_capabilities_are_enough a_missing_module_is_named
