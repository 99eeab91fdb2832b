#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Samba on CTDB, with the hand-off. The second and third machines are nodes 0 and 1, and share
# SMBRDMA_COMMON. This one is the client.
#
# runs-on: 6.12/rxe 6.12/siw latest/rxe
# guests: 3
# needs: cifs-KERNEL
# timeout: 1500
source "$(dirname "$0")/lib/interop.sh"

PUBLIC=${SMBRDMA_ADDR4%.*}.100
FIXED=("$SMBRDMA_PEER_ADDR4" "${SMBRDMA_THIRD_ADDR4:-}")
WRITEBACK=/proc/sys/vm/dirty_writeback_centisecs
SHELLS=("${SMBRDMA_PEER_SHELL:-}" "${SMBRDMA_THIRD_SHELL:-}")

# on NODE COMMAND...
on()
{
	SMBRDMA_PEER_SHELL=${SHELLS[$1]} on_peer "${@:2}"
}

# node NODE FUNCTION [ARGUMENT...]: of cluster_node.sh.
node()
{
	on "$1" cluster_node.sh "${@:2}"
}

has_address()
{
	[[ $(ip address show to "$1") ]]
}

# Whether both nodes are healthy, and exactly one has the public address. That one is HOLDER.
is_settled()
{
	local holders=() n

	on 0 ctdb nodestatus all &>/dev/null && on 1 ctdb nodestatus all &>/dev/null || return
	for n in 0 1; do
		! on $n has_address "$PUBLIC" || holders+=("$n")
	done
	HOLDER=${holders[*]}
	((${#holders[@]} == 1))
}

settle()
{
	wait_until 240 eval 'is_settled || { sleep 2; false; }' || fail "$(on 0 ctdb status)"
	# A node that was cut off has answered for the address too, until it rejoined.
	ip neighbour flush to "$PUBLIC"
}

# served NODE ADDRESS: prints how many connections of ours smbd holds there.
served()
{
	on "$1" smbdirectctl conn list --json | jq --arg local "$2" --arg peer "$SMBRDMA_ADDR4" \
		'map(select(.state == "established" and .served == "hand-off" and
		.local.address == $local and .peer.address == $peer)) | length'
}

# serves NODE ADDRESS COUNT
serves()
{
	(($(served "$1" "$2") == $3))
}

# ends NODE REASON: prints how many of its connections have ended so.
ends()
{
	on "$1" smbdirectctl status --json | jq --arg reason "$2" '.ends[$reason] // 0'
}

# placed NODE: prints the bytes that it has moved by RDMA.
placed()
{
	on "$1" smbdirectctl status --json | jq '.counters | .["rdma-read-bytes"] + .["rdma-write-bytes"]'
}

# Sets THROUGH to a mount of each node's fixed address.
mount_both()
{
	local n

	THROUGH=()
	for n in 0 1; do
		smb_mount rdma "${FIXED[n]}"
		THROUGH+=("$MOUNT")
		wait_until 30 serves $n "${FIXED[n]}" 1
	done
}

a_file_is_whole_through_the_other_node()
{
	local before=("$(placed 0)" "$(placed 1)") n

	make_sample
	mount_both
	dd if="$SAMPLE" of="${THROUGH[0]}/file" bs=4M oflag=direct status=none
	cmp "$SAMPLE" "${THROUGH[1]}/file"
	for n in 0 1; do
		(($(placed $n) - before[n] >= SAMPLE_SIZE * 9 / 10)) || fail "node $n placed too little"
	done
}

# lock FILE START LENGTH SECONDS: holds it for that long.
LOCK='import fcntl, sys, time
file = open(sys.argv[1], "r+b")
fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, int(sys.argv[3]), int(sys.argv[2]))
print("locked", flush=True)
time.sleep(int(sys.argv[4]))'

a_byte_range_lock_holds_against_the_other_node()
{
	local holder

	make_scratch
	mount_both
	random_file "${THROUGH[0]}/locked" 4096
	spawn "$SCRATCH/holder" python3 -c "$LOCK" "${THROUGH[0]}/locked" 100 100 600
	holder=$!
	wait_until 60 grep -qs locked "$SCRATCH/holder"
	expect_refusal 'PermissionError|BlockingIOError' python3 -c "$LOCK" "${THROUGH[1]}/locked" 150 10 0
	python3 -c "$LOCK" "${THROUGH[1]}/locked" 200 10 0 >/dev/null
	stop $holder
	python3 -c "$LOCK" "${THROUGH[1]}/locked" 150 10 0 >/dev/null
}

a_lease_is_broken_from_the_other_node()
{
	make_scratch
	mount_both
	# Only the break may flush it. Closing any copy of the descriptor would too.
	defer write_file $WRITEBACK "$(<$WRITEBACK)"
	write_file $WRITEBACK 0
	spawn "$SCRATCH/holder" python3 -c 'import sys, time
file = open(sys.argv[1], "wb", 0)
file.write(b"cached")
print("written", flush=True)
time.sleep(600)' "${THROUGH[0]}/leased"
	wait_until 60 grep -qs written "$SCRATCH/holder"
	expect_eq "$(<"$SMBRDMA_COMMON/leased")" '' 'what the lease has not kept back'
	# cifs acknowledges the break without waiting for its writes, so the first read may miss them.
	wait_until 60 grep -qx cached "${THROUGH[1]}/leased"
}

# shows_client NODE PORT
shows_client()
{
	[[ $(on "$1" smbstatus --processes) == *"(ipv4:$SMBRDMA_ADDR4:$2)"* ]]
}

smbstatus_shows_the_client_on_either_node()
{
	local port n

	settle
	smb_mount rdma "$PUBLIC"
	port=$(on "$HOLDER" smbdirectctl conn list --json |
		jq -e --arg local "$PUBLIC" '.[] | select(.local.address == $local) | .peer.port')
	for n in 0 1; do
		shows_client $n "$port" || fail "$(on $n smbstatus --processes)"
	done
}

# doctor_says NODE CHECK STATUS REGEX: of the finding, its cure and its line, which is left in LINE.
doctor_says()
{
	local report said

	report=$(on "$1" smbdirectctl doctor --json --skip verdict,requests) || :
	said=$(jq -r --arg check "$2" --arg status "$3" '.[] | select(.check == $check and
		.status == $status) | "\(.finding) | \(.cure) | \(.line)"' <<<"$report")
	LINE=${said##* | }
	[[ $said =~ $4 ]] || fail "no $3 in $2 matches '$4': $(jq -c '.[]' <<<"$report")"
}

doctor_checks_the_node()
{
	settle
	doctor_says 0 clustering ok 'handed its connections.*node, 0, is healthy'
	defer on 1 ctdb enable
	on 1 ctdb disable
	doctor_says 1 clustering problem "node, 1, is disabled.*'ctdb enable'"
}

doctor_asks_for_the_event_script()
{
	doctor_says 1 clustering ok 'clients are told'
	defer node 1 enable_script
	node 1 disable_script
	doctor_says 1 clustering warning '09.smbdirect is not enabled'
}

doctor_wants_a_fixed_address()
{
	settle
	defer node "$HOLDER" serve_only any
	node "$HOLDER" serve_only "$PUBLIC"
	doctor_says "$HOLDER" interfaces warning 'only public addresses.*a fixed address'
}

# Windows arrives on the public address, and must be led to the fixed one of the same node.
doctors_line_leads_windows_to_rdma()
{
	local before n

	make_scratch
	settle
	doctor_says "$HOLDER" interfaces warning "interfaces = \"${FIXED[HOLDER]};capability=RDMA"
	[[ $LINE != *"$PUBLIC"* ]] || fail "the line has the public address: $LINE"
	n=$((!HOLDER))
	doctor_says $n interfaces warning "interfaces = \"${FIXED[n]};capability=RDMA"
	node $n stop_services
	# One smb.conf can serve all nodes, since each ignores the addresses of the others.
	node $n configure_samba "${LINE/=/= \"${FIXED[HOLDER]};capability=RDMA,speed=1000\"}"
	node $n start_services
	settle
	((HOLDER == n)) || moveip
	doctor_says $n interfaces ok 'each fixed address'
	before=$(placed $n)
	multichannel "$PUBLIC" 445 "$SMB_USER" "$SMB_NT_HASH" io >"$SCRATCH/expected"
	cmp "$SCRATCH/expected" "$SMBRDMA_COMMON/multichannel"
	(($(placed $n) - before >= 8 << 20)) || fail 'too little was placed'
}

# start_writing NAME MOUNT_OPTIONS
start_writing()
{
	smb_mount "$2" "$PUBLIC"
	steady_writes run "$MOUNT/$RUN.$1" >"$SCRATCH/$1" &
	WRITERS[$1]=$!
	defer kill_writer $!
}

kill_writer()
{
	kill -KILL "$1" 2>/dev/null
}

size_of()
{
	stat -c %s "$SMBRDMA_COMMON/$RUN.$1" 2>/dev/null || echo 0
}

# has_grown NAME SIZE
has_grown()
{
	sleep 0.5
	(($(size_of "$1") >= $2 + (512 << 10)))
}

both_write()
{
	wait_until 240 has_grown tcp "$(size_of tcp)"
	wait_until 240 has_grown rdma "$(size_of rdma)"
}

# finish_writing NAME: every write that succeeded must be on the disk. Sets PAUSE.
finish_writing()
{
	local blocks failures

	kill "${WRITERS[$1]}"
	wait "${WRITERS[$1]}"
	read -r blocks failures PAUSE <"$SCRATCH/$1"
	steady_writes check "$SMBRDMA_COMMON/$RUN.$1" "$blocks"
	echo "$1: $blocks writes, $failures calls failed, the longest took $PAUSE ms"
}

moveip()
{
	on "$HOLDER" ctdb moveip "$PUBLIC" $((!HOLDER))
}

stop_services()
{
	defer node "$HOLDER" start_services
	node "$HOLDER" stop_services
}

cut_off()
{
	defer node "$HOLDER" reconnect
	node "$HOLDER" cut_off
}

other_node_takes_over()
{
	wait_until 120 eval "sleep 1; on $((!HOLDER)) has_address $PUBLIC"
}

# fails_over linux|ours EVENT: a TCP mount goes through the same event, for comparison.
fails_over()
{
	local -A WRITERS
	local tcp_pause RUN=$BASHPID

	make_scratch
	settle
	use_cifs "$1"
	start_writing tcp hard
	start_writing rdma rdma,hard
	both_write
	serves "$HOLDER" "$PUBLIC" 1
	expect_eq "$(connection_ends)" "$(module_of cifs "$1") to" "the client's end"

	$2
	other_node_takes_over
	both_write
	serves $((!HOLDER)) "$PUBLIC" 1
	finish_writing tcp
	tcp_pause=$PAUSE
	finish_writing rdma
	echo "The pause is $((PAUSE * 100 / tcp_pause))% of that over TCP"
}

# rdma_cm on the client notices that the address has another MAC.
fails_over_without_the_script()
{
	local before

	settle
	defer node "$HOLDER" enable_script
	node "$HOLDER" disable_script
	before=$(ends "$HOLDER" address-changed)
	fails_over ours moveip
	expect_eq "$(ends "$HOLDER" address-changed)" $((before + 1)) 'the connections that it ended'
}

# an_idle_client_moves linux|ours EVENT: with nothing to send, it might otherwise wait for minutes.
an_idle_client_moves()
{
	local before

	settle
	use_cifs "$1"
	smb_mount rdma,echo_interval=600 "$PUBLIC"
	before=$(ends "$HOLDER" address-released)
	$2
	wait_until 120 eval "sleep 1; serves $((!HOLDER)) $PUBLIC 1"
	serves "$HOLDER" "$PUBLIC" 0
	# On siw, CTDB resets the connection itself, as it does any over TCP.
	[[ $SMBRDMA_DRIVER == siw ]] || (($(ends "$HOLDER" address-released) > before))
}

require_peer
[[ ${SMBRDMA_THIRD_SHELL:-} && ${SMBRDMA_COMMON:-} ]] ||
	skip_all 'needs a third machine: set SMBRDMA_THIRD_SHELL, SMBRDMA_THIRD_ADDR4 and SMBRDMA_COMMON'
require_adapters
for n in 0 1; do
	node $n install "$PUBLIC" "${FIXED[@]}" || exit
	defer node $n uninstall
	node $n start_services || exit
done
settle
use_cifs linux
cases=(a_file_is_whole_through_the_other_node a_byte_range_lock_holds_against_the_other_node
	a_lease_is_broken_from_the_other_node smbstatus_shows_the_client_on_either_node
	doctor_checks_the_node doctor_wants_a_fixed_address doctors_line_leads_windows_to_rdma
	'an_idle_client_moves linux moveip' 'an_idle_client_moves ours stop_services')
[[ $SMBRDMA_DRIVER == siw ]] || cases+=(doctor_asks_for_the_event_script fails_over_without_the_script)
cases+=(fails_over\ ours\ {moveip,stop_services,cut_off})
# Linux 6.12's transport can hang for good when it loses a connection under I/O.
! has_shared_transport || cases+=(fails_over\ linux\ {moveip,stop_services,cut_off})
run_cases "${cases[@]}"
