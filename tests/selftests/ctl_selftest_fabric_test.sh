#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# smbdirectctl selftest names an MTU mismatch, and other faults of the network. The server is on
# the second machine.
# runs-on: 6.12/rxe 6.12/siw
# guests: 2
# timeout: 600
source "$(dirname "$0")/lib/selftest.sh"

SIZE_CHECKS=({client,server}-send {client,server}-{read,write} descriptors)

# prepare_host MTU [COMMAND...]: also runs on the second machine.
prepare_host()
{
	source "$SELFTESTS/lib/selftest.sh"
	ip link set "$SMBRDMA_NETDEV" mtu "$1"
	defer ip link set "$SMBRDMA_NETDEV" mtu 9000
	use_small_limits
	"${@:2}"
}

# hosts_have CLIENT_MTU SERVER_MTU
hosts_have()
{
	prepare_host "$1"
	start_on_peer prepare_host "$2" perf_server
}

equal_mtus_pass()
{
	hosts_have 1500 1500
	selftest_gives passed "$SMBRDMA_PEER_ADDR4"
	expect_check mtu ok '^every size'
}

# TCP agrees on a segment size, so on iWARP both ways work.
the_server_has_less()
{
	hosts_have 9000 1500
	if [[ $SMBRDMA_DRIVER == siw ]]; then
		selftest_gives passed "$SMBRDMA_PEER_ADDR4"
		expect_check mtu ok '^MTU mismatch: the client has 9000 and the server 1500[.].*no harm'
		return
	fi
	selftest_gives failed "$SMBRDMA_PEER_ADDR4"
	expect_check negotiation problem 'mtu-mismatch.* // .*the same MTU'
	expect_check mtu problem '^MTU mismatch: the client has 9000, and the server .* has less'
}

the_client_has_less()
{
	local mismatch='^MTU mismatch: the client has 1500 and the server 9000[.]'

	hosts_have 1500 9000
	if [[ $SMBRDMA_DRIVER == siw ]]; then
		selftest_gives passed "$SMBRDMA_PEER_ADDR4"
		expect_check mtu ok "$mismatch.*no harm"
		return
	fi
	selftest_gives warning "$SMBRDMA_PEER_ADDR4"
	expect_check mtu warning "$mismatch.*from the server.*// .*mtu 1500. on the server"
	expect_not_ok mtu
}

# drop_packets HOOK MATCH...: until the case ends.
drop_packets()
{
	defer nft delete table ip smbrdma_test
	nft -f - <<-EOF
		table ip smbrdma_test {
			chain packets {
				type filter hook $1 priority 0;
				${*:2} drop
			}
		}
	EOF
}

# The filter stands for a switch that silently drops what exceeds its MTU.
a_switch_has_less()
{
	hosts_have 9000 9000
	drop_packets prerouting iifname "$SMBRDMA_NETDEV" meta length '>' 1500
	STEP=8 selftest_gives failed "$SMBRDMA_PEER_ADDR4"
	expect_check mtu problem '^MTU mismatch: .*something between them.*1025 bytes pass.*// .*switch'
	expect_not_ok mtu "${SIZE_CHECKS[@]}"
	expect_check server-write skipped 'because of the MTU'
}

# On the server.
ask_for_large_segments()
{
	ip route add "$SMBRDMA_PEER_ADDR4" dev "$SMBRDMA_NETDEV" advmss 8960
	defer ip route del "$SMBRDMA_PEER_ADDR4"
}

# As a RoCE server does whose module lets any MTU connect.
the_server_accepts_what_it_cannot_receive()
{
	hosts_have 9000 1500
	start_on_peer ask_for_large_segments
	start_on_peer drop_packets prerouting iifname "$SMBRDMA_NETDEV" meta length '>' 1500
	STEP=8 selftest_gives failed "$SMBRDMA_PEER_ADDR4"
	expect_check mtu problem \
		'^MTU mismatch: the client has 9000 and the server 1500[.].*lost twice.*mtu 1500. on the client'
}

# RoCE's disconnect request is a datagram (opcode 100) with the attribute 0x15.
an_end_that_never_arrives_is_found()
{
	hosts_have 9000 9000
	start_on_peer drop_packets prerouting udp dport 4791 @th,64,8 100 @th,352,16 0x15
	STEP=5 selftest_gives failed "$SMBRDMA_PEER_ADDR4"
	expect_check reconnection problem 'did not notice'
}

require_peer
require_commands jq nft
make_scratch
cases=(equal_mtus_pass the_server_has_less the_client_has_less a_switch_has_less)
[[ $SMBRDMA_DRIVER != rxe ]] || cases+=(an_end_that_never_arrives_is_found)
[[ $SMBRDMA_DRIVER != siw ]] || cases+=(the_server_accepts_what_it_cannot_receive)
run_cases "${cases[@]}"
