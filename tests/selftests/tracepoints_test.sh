#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs-on: 6.12/siw 6.1/rxe latest/rxe debug/siw
# quick: whole
#
# Every tracepoint fires, and prints what happened, through plain ftrace.
# shellcheck source=tests/selftests/lib/tracing.sh
source "$(dirname "$0")/lib/tracing.sh"

INSTANCE=/sys/kernel/tracing/instances/smbrdma_test

provoke_everything()
{
	local client server scripted broken told token port=':[0-9]+' address=$SMBRDMA_ADDR4

	traffic pair 4 100
	client=${ANSWER[0]} server=${ANSWER[1]}
	traffic send 1 10000
	traffic read 1 5000
	traffic invalidate
	token=${ANSWER[0]}
	traffic smb2
	traffic keepalive
	traffic flood
	traffic drain
	traffic close
	traffic scripted
	scripted=${ANSWER[0]}
	traffic short-message
	traffic pair 4
	broken=${ANSWER[1]} told=${ANSWER[1]}
	# siw reports a bad rkey only to the end that owns the memory.
	[[ $SMBRDMA_DRIVER != siw ]] || told=${ANSWER[0]}
	traffic send 1 1
	traffic read-stale
	FAILURE=$(smbdirectctl conn show "$told" --json |
		jq -r '"\(.reason): \(."adapter-error") \(."completion-status")"')
	stop "$TRAFFIC_PID"
	soft_device_del
	soft_device_add

	cat >"$SCRATCH/expected" <<-EOF
		conn_start: conn=$client role=connector peer=$address$port
		conn_state: conn=$server from=negotiating to=established reason=none
		negotiated: conn=$scripted send_size=1024 receive_size=1024 max_send_message=131072 max_read_write_size=1048576 send_credits=[0-9]+ receive_credits=[0-9]+
		conn_end: conn=$server peer=$address$port nsec=[1-9][0-9]+ bytes_out=212 bytes_in=[1-9][0-9]+ reason=peer-close
		send: conn=$client length=8112 remaining=1888 granted=[0-9]+ send_credits=[0-9]+ receive_credits=[0-9]+
		receive: conn=$server length=1888 remaining=0 granted=[0-9]+ send_credits=[0-9]+ receive_credits=[0-9]+
		window: conn=$server window=[1-9][0-9]*
		stall_begin: conn=$client cause=peer-credits pid=[1-9][0-9]* nsec=0
		stall_end: conn=$server cause=slow-reader pid=[0-9]+ nsec=[1-9][0-9]+
		post: conn=$client op=register serial=[0-9]+ bytes=5000
		complete: conn=$server op=read serial=[0-9]+ bytes=5000 error=0 nsec=[1-9][0-9]+
		request: conn=$client command=read flags=0x0 message_id=7 status=0x00000000 bytes=512 nsec=[1-9][0-9]+ server_nsec=0
		request: conn=$server command=read flags=0x1 message_id=7 status=0x00000000 bytes=512 nsec=[1-9][0-9]+ server_nsec=[1-9][0-9]+
		opaque: conn=$server flags=0x1 to_server=1
		remote_invalidate: conn=$client token=$token
		keepalive: conn=$client event=probe-sent
		keepalive: conn=$server event=probe-received
		keepalive: conn=$client event=answer-received
		reject: conn=$scripted reason=short-message length=4 header=de ad be ef
		cm_event: conn=$client code=9 detail=0
		work_error: conn=$broken code=[1-9][0-9]* detail=-?[0-9]+
		qp_event: conn=[1-9][0-9]* code=[0-9]+ detail=0
		device: index=[0-9]+ name=$SMBRDMA_DEVICE event=removed
		device: index=[0-9]+ name=$SMBRDMA_DEVICE event=added
		endpoint: listener=[0-9]+ address=$address$port added=1 error=0
		endpoint: listener=[0-9]+ address=$address$port added=0 error=0
	EOF
}

every_tracepoint_fires()
{
	local line event missing=

	make_scratch
	mkdir $INSTANCE
	defer rmdir $INSTANCE
	echo 4096 >$INSTANCE/buffer_size_kb
	echo 0 >$INSTANCE/options/context-info
	echo 1 >$INSTANCE/events/smbrdma/enable
	provoke_everything
	cp $INSTANCE/trace "$SCRATCH/trace"

	for event in "$INSTANCE"/events/smbrdma/smbrdma_*; do
		grep -q "^${event##*/smbrdma_}: " "$SCRATCH/expected" ||
			fail "this test does not know ${event##*/}"
	done
	while read -r line; do
		# A bad rkey gives a failed completion on rxe, and a QP event on siw.
		[[ $SMBRDMA_DRIVER:$line != @(rxe:qp_event|siw:work_error)* ]] || continue
		grep -m 1 -xE "smbrdma_$line" "$SCRATCH/trace" || missing+=$'\n'$line
	done <"$SCRATCH/expected"
	[[ -z $missing ]] || fail "nothing matched:$missing"
	[[ $SMBRDMA_DRIVER != rxe ]] || expect_match "$FAILURE" '^remote-error: remote access error 10$'
	[[ $SMBRDMA_DRIVER != siw ]] || expect_match "$FAILURE" '^(queue-error|peer-close): .*[a-z] error'
	expect_fail grep -E '(role|from|to|reason|cause|op|command|event)=(\?|0x)' "$SCRATCH/trace"
}

# perf reads the format files, in which an enum's name would mean nothing.
formats_hold_only_numbers()
{
	expect_fail grep -l 'SMBRDMA_' /sys/kernel/tracing/events/smbrdma/*/format
	grep -q '{ 0, "peer-credits" }' /sys/kernel/tracing/events/smbrdma/smbrdma_stall_end/format
}

require_device
[[ -d /sys/kernel/tracing/instances ]] || skip_all 'needs tracefs'
run_cases every_tracepoint_fires formats_hold_only_numbers
