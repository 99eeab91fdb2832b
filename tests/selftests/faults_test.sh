#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: faults_test.sh [SECONDS [SEED]]
# Faults between two machines under verified I/O: no hang, leak or wrong byte,
# and the next connection works. With SECONDS, a seeded mix runs for that long.
#
# runs-on: 6.12/siw 6.12/rxe latest/rxe debug/rxe
# quick: whole
# guests: 2
source "$(dirname "$0")/lib.sh"
source "$SELFTESTS/lib/faults.sh"

PORT=19445
SERVER_LOG=/tmp/verified_io.log

# start_server LOG PORT
start_server()
{
	spawn "$1" verified_io serve 0.0.0.0 "$2"
	wait_until 30 grep -qs listening "$1"
}

# timers INTERVAL TIMEOUT: for later connections, at both ends.
timers()
{
	local command=(smbdirectctl config set keepalive-interval "$1" keepalive-timeout "$2")

	"${command[@]}" >/dev/null
	on_peer "${command[@]}" >/dev/null
}

server_is_sound()
{
	wait_until 60 on_peer holds_nothing
	expect_eq "$(on_peer cat $SERVER_LOG | sed -E '/^(listening|ended )/d')" '' "the server's complaint"
}

# clean_run ROUNDS
clean_run()
{
	expect_match "$(verified_io run "$SMBRDMA_PEER_ADDR4" $PORT "$SEED" "$1")" finished
	server_is_sound
	wait_until 60 holds_nothing
}

# Starts a client that runs until something ends it.
start_client()
{
	make_scratch
	spawn "$SCRATCH/client" verified_io run "$SMBRDMA_PEER_ADDR4" $PORT "$SEED" 1000000000
	CLIENT=$!
	wait_until 60 grep -q running "$SCRATCH/client"
	await_the_moment
}

# client_ends REGEX: for such a reason, while the server lets go too.
client_ends()
{
	wait "$CLIENT" || fail "$(<"$SCRATCH/client")"
	expect_match "$(<"$SCRATCH/client")" "ended ($1)\$"
	server_is_sound
}

# drop_arrivals [MATCH...]: of the packets that the RDMA interface receives.
drop_arrivals()
{
	nft -f - <<-EOF
		table ip smbrdma_test {
			chain arrivals {
				type filter hook prerouting priority 0;
				iifname $SMBRDMA_NETDEV $* counter drop
			}
		}
	EOF
}

stop_dropping()
{
	nft delete table ip smbrdma_test 2>/dev/null || :
}

# When rxe retransmits, it repeats the registrations queued behind the packet, which
# fail the QP. The client registers, so its acknowledgements (opcode 17) are spared.
declare -A SAFE_TO_LOSE=([rxe]='udp dport 4791 @th,64,8 != 17' [siw]='ip protocol tcp')

loss()
{
	defer stop_dropping
	drop_arrivals "${SAFE_TO_LOSE[$SMBRDMA_DRIVER]}" numgen inc mod 40 == 39
	clean_run 60
	expect_match "$(nft list table ip smbrdma_test)" 'packets [1-9]'
}

# delay_and_reordering [ROUNDS]
delay_and_reordering()
{
	tc qdisc add dev "$SMBRDMA_NETDEV" root netem delay 2ms reorder 100% gap 40
	defer tc qdisc del dev "$SMBRDMA_NETDEV" root
	clean_run "${1:-60}"
}

# Every message waits for a slow completion.
delay_with_one_credit()
{
	smbdirectctl config set send-credits 1 receive-credits 1 >/dev/null
	defer eval 'smbdirectctl config reset send-credits receive-credits >/dev/null'
	delay_and_reordering 10
}

peer_vanishes()
{
	defer timers 120s 5s
	timers 500ms 2s
	start_client
	defer stop_dropping
	# The client comes to wait for an answer, and so has no registration queued.
	drop_arrivals "${SAFE_TO_LOSE[$SMBRDMA_DRIVER]}"
	sleep 0.3
	drop_arrivals
	client_ends 'keepalive-timeout|peer-lost'
	stop_dropping
	timers 120s 5s
	clean_run 5
}

restore_link()
{
	ip link set "$SMBRDMA_NETDEV" up
	ip address replace "$SMBRDMA_ADDR4/24" dev "$SMBRDMA_NETDEV"
	# Once rxe has failed to send a management datagram, it sends no more of them.
	if [[ $SMBRDMA_DRIVER == rxe ]]; then
		soft_device_del
		soft_device_add
		# The new device reuses QP numbers, which the server's ib_cm rejects as stale
		# until its repeated disconnect has been answered.
		wait_until 40 on_peer awaits_no_answer
	fi
}

# cut_off COMMAND...: rxe then fails its next send, where siw's TCP keeps trying.
cut_off()
{
	local -A reason=([rxe]=queue-error [siw]=keepalive-timeout)

	defer timers 120s 5s
	timers 500ms 2s
	start_client
	defer restore_link
	"$@"
	client_ends "${reason[$SMBRDMA_DRIVER]}"
	restore_link
	timers 120s 5s
	clean_run 5
}

link_down()
{
	cut_off ip link set "$SMBRDMA_NETDEV" down
}

address_removed()
{
	cut_off ip address del "$SMBRDMA_ADDR4/24" dev "$SMBRDMA_NETDEV"
}

server_listens()
{
	verified_io run "$SMBRDMA_PEER_ADDR4" $PORT 1 1 >/dev/null 2>&1
}

servers_device_removed()
{
	start_client
	on_peer soft_device_del
	on_peer soft_device_add
	client_ends peer-close
	expect_match "$(on_peer tail -n 1 $SERVER_LOG)" '^ended device-removed$' "the server's end"
	wait_until 60 server_listens
	clean_run 5
}

connection_killed()
{
	start_client
	smbdirectctl conn kill "$(sed -n 's/running //p' "$SCRATCH/client")" >/dev/null
	client_ends killed
	clean_run 5
}

client_killed()
{
	start_client
	kill -KILL "$CLIENT"
	wait "$CLIENT" 2>/dev/null || :
	clean_run 5
}

module_reloaded()
{
	start_client
	kill -KILL "$CLIENT"
	wait_until 60 rmmod smbrdma 2>/dev/null
	modprobe smbrdma
	clean_run 5
}

FAULTS=(loss delay_and_reordering delay_with_one_credit peer_vanishes link_down address_removed
	servers_device_removed connection_killed client_killed module_reloaded)

require_peer
require_commands nft tc
start_on_peer start_server $SERVER_LOG $PORT
run_faults "$@"
