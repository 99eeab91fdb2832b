#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The server sees a remote client's own address, and that client's TCP
# connections are not diverted. The second machine is the client.
#
# runs-on: 6.12/rxe
# guests: 2
source "$(dirname "$0")/lib/gateway.sh"

# On the peer: holds a connection through a connector to SERVER.
hold_connection()
{
	daemon_start '[connector out]' 'accept = 127.0.0.1:4455' "server = $1"
	wait_until 60 tcp_listens 4455
	exec 5<>/dev/tcp/127.0.0.1/4455
	printf '\0\0\0\5hello' >&5
	timeout 30 head -c 9 <&5 | grep -aq hello
	defer eval 'exec 5<&-'
}

# On the peer: tcp_echoes SERVER
tcp_echoes()
{
	expect_eq "$(echo hello | timeout 30 socat -t 30 - "TCP:$1:445")" hello
}

# server_sees CLIENT SERVER [LINE...]
server_sees()
{
	gateway_start "${@:3}"
	start_on_peer hold_connection "$2"
	expect_eq "$(ss -Htn state established 'sport = 445' | grep -cF "$1")" 1 \
		"the number of connections from $1"
	[[ $2 != *:* ]] || set -- "$1" "[$2]"
	on_peer tcp_echoes "$2"
}

ipv4()
{
	server_sees "$SMBRDMA_PEER_ADDR4" "$SMBRDMA_ADDR4"
}

ipv6()
{
	server_sees "$SMBRDMA_PEER_ADDR6" "$SMBRDMA_ADDR6"
}

ipv4_to_loopback_with_strict_reverse_path()
{
	sysctl -q net.ipv4.conf.all.rp_filter=1
	defer sysctl -q net.ipv4.conf.all.rp_filter=0
	server_sees "$SMBRDMA_PEER_ADDR4" "$SMBRDMA_ADDR4" 'forward = 127.0.0.1:445'
}

ipv6_to_loopback()
{
	server_sees "$SMBRDMA_PEER_ADDR6" "$SMBRDMA_ADDR6" 'forward = 127.0.0.1:445'
}

# On the peer: prints the name of its interface.
add_link_local()
{
	ip address add "$1/64" dev "$SMBRDMA_NETDEV" nodad
	echo "$SMBRDMA_NETDEV"
}

# On the peer: a link with no RDMA device, which a lookup with no scope would pick.
add_decoy_link()
{
	ip link add decoy up type dummy
	defer ip link del decoy
	ip route add fe80::/64 dev decoy metric 1
}

ipv6_link_local()
{
	start_on_peer add_decoy_link
	add_link_local fe80::1 >/dev/null
	server_sees fe80::2 "fe80::1%$(on_peer add_link_local fe80::2)"
}

ping_is_logged()
{
	on_peer smbdirectctl ping "$SMBRDMA_ADDR4" &>/dev/null || true
	logged "$1"
}

closed_port_is_noticed_at_once()
{
	gateway_start 'forward = 127.0.0.1:4450'
	wait_until 60 ping_is_logged 'server-unreachable: .*refused'
}

require_peer
require_commands socat ss
echo_server_start
unset SCRATCH
run_cases ipv4 ipv6 ipv4_to_loopback_with_strict_reverse_path ipv6_to_loopback ipv6_link_local \
	closed_port_is_noticed_at_once
