#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What only the network between two machines shows: lost disconnects, addresses that
# leave, a bond's failover, unequal MTUs and the traffic class. The server is the second machine.
#
# runs-on: 6.12/rxe latest/rxe debug/rxe
# debug/rxe: unanswered|lost|probes|address
# guests: 2
# timeout: 900
source "$(dirname "$0")/lib.sh"

HOLD_PORT=19446
IO_PORT=19445
MOVING=${SMBRDMA_ADDR4%.*}.100
# Management datagrams, which are UD Sends (opcode 100)
DATAGRAMS='udp dport 4791 @th,64,8 100'

start_servers()
{
	spawn /tmp/many.log many_connections serve 0.0.0.0 "$1"
	spawn /tmp/verified_io.log verified_io serve 0.0.0.0 "$2"
	wait_until 30 grep -qs listening /tmp/many.log
	wait_until 30 grep -qs listening /tmp/verified_io.log
}

# hold PROCESSES CONNECTIONS_EACH [ADDRESS]: sets HOLDERS.
hold()
{
	local i

	make_scratch
	HOLDERS=()
	for ((i = 0; i < $1; i++)); do
		spawn "$SCRATCH/holder$i" many_connections hold "${3:-$SMBRDMA_PEER_ADDR4}" \
			$HOLD_PORT "$2"
		HOLDERS+=($!)
	done
	for ((i = 0; i < $1; i++)); do
		wait_until 300 test -s "$SCRATCH/holder$i"
		expect_eq "$(<"$SCRATCH/holder$i")" holding
	done
}

let_go()
{
	kill "${HOLDERS[@]}"
	wait "${HOLDERS[@]}" || :
}

on_server()
{
	on_peer smbdirectctl status --json | jq "$1"
}

# The rdma_cm IDs of connections, which on this machine are all that the module has
ids()
{
	rdma resource show cm_id | grep -cF '[smbrdma]' || :
}

has_no_id()
{
	(($(ids) == 0))
}

# drop_arrivals MATCH...
drop_arrivals()
{
	nft -f - <<-EOF
		table ip smbrdma_test {
			chain arrivals {
				type filter hook prerouting priority 0;
				$* counter drop
			}
		}
	EOF
}

stop_dropping()
{
	nft delete table ip smbrdma_test 2>/dev/null || :
}

# lose_disconnects COUNT: ends that many connections, of which the server hears nothing.
lose_disconnects()
{
	hold 1 "$1"
	defer on_peer stop_dropping
	on_peer drop_arrivals "$DATAGRAMS"
	let_go
	wait_until 20 holds_nothing
	expect_eq "$(on_server .connections)" "$1" "the server's connections"
}

# Such a burst overflows the server's queue of datagrams only at times, so a tenth are dropped too.
# The keepalive would take two minutes to find what they leave behind.
thousand_closes_at_once()
{
	local start

	hold 4 250
	expect_eq "$(on_server .connections)" 1000 "the server's connections"
	defer on_peer stop_dropping
	on_peer drop_arrivals "$DATAGRAMS" numgen inc mod 10 == 0
	start=$SECONDS
	let_go
	wait_until 60 on_peer holds_nothing
	echo "The server had none left after $((SECONDS - start)) s"
	wait_until 60 has_no_id
}

lost_disconnects_are_repeated()
{
	lose_disconnects 50
	on_peer stop_dropping
	wait_until 20 on_peer holds_nothing
	wait_until 20 has_no_id
}

forget_connections()
{
	local id

	for id in $(smbdirectctl conn list --json | jq '.[].id'); do
		# A repeated disconnect may have ended it since.
		smbdirectctl conn kill "$id" &>/dev/null || :
	done
	wait_until 30 holds_nothing
}

# unanswered COMMAND SECONDS: within that time, the command gets rid of the ID.
unanswered()
{
	local start

	defer on_peer forget_connections
	lose_disconnects 1
	expect_eq "$(ids)" 1 'the IDs that wait for an answer'
	start=$SECONDS
	$1
	wait_until "$2" has_no_id
	((SECONDS - start <= $2)) || fail "it took $((SECONDS - start)) s"
}

# The ID still counts against the host's limit.
waiting()
{
	smbdirectctl config set max-connections 1 >/dev/null
	defer eval 'smbdirectctl config reset max-connections >/dev/null'
	expect_refusal 'No buffer space|connection-limit' \
		smbdirectctl ping "$SMBRDMA_PEER_ADDR4:$HOLD_PORT"
}

removing_the_device()
{
	soft_device_del
	defer soft_device_add
}

unloading()
{
	unload smbrdma
	modprobe smbrdma
}

# Too many unanswered disconnects would hold up the port's new connections.
silent_peer_keeps_few_ids()
{
	defer on_peer forget_connections
	smbdirectctl config set keepalive-interval 5s keepalive-timeout 2s >/dev/null
	defer eval 'smbdirectctl config reset keepalive-interval keepalive-timeout >/dev/null'
	hold 1 40
	defer on_peer stop_dropping
	on_peer drop_arrivals udp dport 4791
	wait_until 30 holds_nothing
	expect_eq "$(ids)" 32 'the IDs that wait for an answer'
	on_peer stop_dropping
	wait_until 20 has_no_id
}

# change_address replace|del ADDRESS
change_address()
{
	ip address "$1" "$2/24" dev "$SMBRDMA_NETDEV"
}

hold_on_a_moving_address()
{
	wait_until 40 has_no_id
	on_peer change_address replace "$MOVING"
	wait_until 30 smbdirectctl ping "$MOVING:$HOLD_PORT" &>/dev/null
	wait_until 30 on_peer holds_nothing
	hold 1 20 "$MOVING"
}

# ends REASON: of this machine's connections.
ends()
{
	smbdirectctl status --json | jq --arg reason "$1" '.ends[$reason] // 0'
}

# One datagram from an address that has gone would stop rxe from sending any more.
server_outlives_the_address()
{
	on_peer change_address del "$MOVING"
	wait_until 20 on_peer holds_nothing
	wait_until 20 on_peer awaits_no_answer
	sleep 6
	stop_dropping
	io_works
}

released_address_tells_its_clients()
{
	local before

	hold_on_a_moving_address
	before=$(ends peer-close)
	expect_eq "$(on_peer smbdirectctl listener release --json "$MOVING" | jq .connections)" 20
	expect_refusal address-released smbdirectctl ping "$MOVING:$HOLD_PORT"
	server_outlives_the_address
	expect_eq "$(ends peer-close)" $((before + 20)) 'the disconnects heard'
}

released_address_has_silent_clients()
{
	hold_on_a_moving_address
	defer forget_connections
	defer stop_dropping
	drop_arrivals "$DATAGRAMS"
	on_peer smbdirectctl listener release "$MOVING"
	server_outlives_the_address
}

removed_address_ends_its_connections()
{
	local before

	before=$(on_peer ends address-changed)
	hold_on_a_moving_address
	defer forget_connections
	server_outlives_the_address
	expect_eq "$(on_peer ends address-changed)" $((before + 20)) "the server's ends"
}

# Moves this machine's address and device to a bond of two links, which a bridge joins to the cable.
make_bond()
{
	soft_device_del
	ip -batch - <<-EOF
		address del $SMBRDMA_ADDR4/24 dev $SMBRDMA_NETDEV
		link add switch up type bridge
		link set $SMBRDMA_NETDEV master switch
		link add bond mtu 9000 type bond mode active-backup miimon 100
		link add link0 mtu 9000 master bond type veth peer name port0 mtu 9000
		link add link1 mtu 9000 master bond type veth peer name port1 mtu 9000
		link set port0 master switch up
		link set port1 master switch
		link set bond up
		address add $SMBRDMA_ADDR4/24 dev bond
	EOF
	# Otherwise the bridge would answer for the bond's address too.
	echo 1 >/proc/sys/net/ipv4/conf/switch/arp_ignore
	SMBRDMA_NETDEV=bond soft_device_add
}

remove_bond()
{
	soft_device_del
	ip -batch - <<-EOF
		link del bond
		link del link0
		link del link1
		link del switch
		address add $SMBRDMA_ADDR4/24 dev $SMBRDMA_NETDEV
	EOF
	soft_device_add
}

# The server pauses first, so that the client has nothing unacknowledged and only awaits a reply.
fail_over()
{
	local servers

	servers=$(pgrep -x verified_io)
	# shellcheck disable=SC2086 # a list of IDs
	kill -STOP $servers
	sleep 0.3
	ip link set port0 down
	# shellcheck disable=SC2086
	kill -CONT $servers
	sleep 1
	ip link set port1 up
}

io_works()
{
	[[ $(timeout 20 verified_io run "$SMBRDMA_PEER_ADDR4" $IO_PORT 1 5 2>&1) == *finished ]]
}

use_bond()
{
	defer ip neighbour flush dev "$SMBRDMA_NETDEV"
	defer on_peer remove_bond
	on_peer make_bond
	ip neighbour flush dev "$SMBRDMA_NETDEV"
	wait_until 60 io_works
}

# As a bond does until it notices a failed link. The kernel times it, so that load cannot.
refuse_packets_briefly()
{
	nft -f - <<-EOF
		table ip smbrdma_test {
			set briefly {
				type inet_service
				flags timeout
				elements = { 4791 timeout 900ms }
			}
			chain departures {
				type filter hook output priority 0;
				udp dport @briefly drop
			}
		}
	EOF
}

# A disconnect sent at once would be refused too, and rxe would send no datagram ever again.
link_refuses_packets()
{
	# The server must have no earlier disconnect to answer while its packets are refused.
	wait_until 40 has_no_id
	make_scratch
	spawn "$SCRATCH/client" verified_io run "$SMBRDMA_PEER_ADDR4" $IO_PORT 1 1000000000
	wait_until 60 grep -q running "$SCRATCH/client"
	defer on_peer stop_dropping
	on_peer refuse_packets_briefly
	wait_until 20 grep -q ended "$SCRATCH/client"
	expect_match "$(on_peer tail -n 1 /tmp/verified_io.log)" 'ended queue-error' "the server's end"
	wait_until 20 io_works
}

# The failover replaces the server's GID, which fails its QP and lets it send no disconnect.
bond_fails_over()
{
	local start client

	use_bond
	make_scratch
	spawn "$SCRATCH/client" verified_io run "$SMBRDMA_PEER_ADDR4" $IO_PORT 1 1000000000
	client=$!
	wait_until 60 grep -q running "$SCRATCH/client"
	start=$SECONDS
	on_peer fail_over
	wait_until 20 grep -q ended "$SCRATCH/client"
	wait "$client" || fail "$(<"$SCRATCH/client")"
	expect_match "$(<"$SCRATCH/client")" 'ended (peer-close|peer-lost)$'
	wait_until 20 io_works
	echo "I/O resumed after $((SECONDS - start)) s"
}

pause_then_kill_serving_child()
{
	local child

	child=$(pgrep -nx verified_io)
	kill -STOP "$child"
	sleep 0.3
	kill -KILL "$child"
}

# No disconnect arrives, and the client has nothing to send: it awaits a reply.
waiting_client_probes()
{
	local client

	# A client whose window has grown would find out by recalling its credits.
	smbdirectctl config set receive-credits 3 >/dev/null
	defer eval 'smbdirectctl config reset receive-credits >/dev/null'
	make_scratch
	spawn "$SCRATCH/client" verified_io run "$SMBRDMA_PEER_ADDR4" $IO_PORT 1 1000000000
	client=$!
	wait_until 60 grep -q running "$SCRATCH/client"
	defer stop_dropping
	drop_arrivals "$DATAGRAMS"
	on_peer pause_then_kill_serving_child
	wait_until 20 grep -q ended "$SCRATCH/client"
	wait "$client" || fail "$(<"$SCRATCH/client")"
	expect_match "$(<"$SCRATCH/client")" 'ended peer-lost$'
}

set_mtu()
{
	ip link set "$SMBRDMA_NETDEV" mtu "$1"
}

larger_mtu_is_refused_by_name()
{
	defer on_peer set_mtu 9000
	on_peer set_mtu 1500
	expect_refusal mtu-mismatch smbdirectctl ping "$SMBRDMA_PEER_ADDR4:$HOLD_PORT"
	expect_match "$(on_peer smbdirectctl doctor || :)" 'mtu-mismatch.*the same MTU' 'the findings'
}

smaller_mtu_works()
{
	defer set_mtu 9000
	set_mtu 1500
	expect_match "$(verified_io run "$SMBRDMA_PEER_ADDR4" $IO_PORT 1 30)" finished
}

# traffic_class HOST_DEFAULT SETTING ON_THE_WIRE: of a connection's packets, in both directions.
traffic_class()
{
	local device=/sys/kernel/config/rdma_cm/$SMBRDMA_DEVICE tcpdump

	mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
	mkdir "$device"
	defer rmdir "$device"
	echo "$1" >"$device/ports/1/default_roce_tos"
	defer eval "echo 0 >$device/ports/1/default_roce_tos"
	smbdirectctl config set tos "$2" >/dev/null
	defer eval 'smbdirectctl config reset tos >/dev/null'

	make_scratch
	# Opcodes below 32 are those of reliable connections.
	spawn "$SCRATCH/capture" timeout 60 tcpdump -i "$SMBRDMA_NETDEV" -Z root -nvl -c 20 \
		--immediate-mode 'udp dst port 4791 and udp[8] < 32'
	tcpdump=$!
	wait_until 60 grep -q listening "$SCRATCH/capture"
	expect_match "$(verified_io run "$SMBRDMA_PEER_ADDR4" $IO_PORT 1 20)" finished
	wait $tcpdump
	expect_eq "$(grep -o 'tos 0x[0-9a-f]*' "$SCRATCH/capture" | sort -u)" \
		"$(printf 'tos %#x' "$3")" 'the class on the wire'
	grep -q "^ *$SMBRDMA_ADDR4\." "$SCRATCH/capture"
	grep -q "^ *$SMBRDMA_PEER_ADDR4\." "$SCRATCH/capture"
}

# By default the adapter gives up after 4 s, with peer-lost.
ack_timeout_outlasts_the_keepalive()
{
	local client

	smbdirectctl config set ack-timeout 30s keepalive-interval 500ms keepalive-timeout 8s >/dev/null
	defer eval 'smbdirectctl config reset ack-timeout keepalive-interval keepalive-timeout >/dev/null'
	make_scratch
	spawn "$SCRATCH/client" verified_io run "$SMBRDMA_PEER_ADDR4" $IO_PORT 1 1000000000
	client=$!
	wait_until 60 grep -q running "$SCRATCH/client"
	defer stop_dropping
	drop_arrivals udp dport 4791
	wait "$client" || fail "$(<"$SCRATCH/client")"
	expect_match "$(<"$SCRATCH/client")" 'ended keepalive-timeout$'
}

require_peer
require_commands nft bridge tcpdump jq
start_on_peer start_servers $HOLD_PORT $IO_PORT
run_cases lost_disconnects_are_repeated 'unanswered waiting 45' \
	'unanswered removing_the_device 10' 'unanswered unloading 15' silent_peer_keeps_few_ids \
	thousand_closes_at_once larger_mtu_is_refused_by_name smaller_mtu_works \
	'traffic_class 104 0 104' 'traffic_class 104 32 32' ack_timeout_outlasts_the_keepalive \
	waiting_client_probes released_address_tells_its_clients released_address_has_silent_clients \
	removed_address_ends_its_connections bond_fails_over link_refuses_packets
