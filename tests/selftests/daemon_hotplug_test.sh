#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Listeners follow devices, addresses and interfaces, beside a TCP server on 445.
#
# runs-on: 6.12/none debug/none
# quick: ^(both_kinds_at_once rxe|device_returns rxe|addresses)
source "$(dirname "$0")/lib/gateway.sh"

FILES=('[listener files]' 'allow = any')

# link_add NAME [TYPE...]
link_add()
{
	ip link add "$1" up "${@:2}"
	defer quietly ip link del "$1"
}

# device_add NAME DRIVER INTERFACE
device_add()
{
	rdma link add "$1" type "$2" netdev "$3"
	defer quietly rdma link del "$1"
}

quietly()
{
	"$@" 2>/dev/null || true
}

# port_add DRIVER NUMBER: device <driver><number> on net<number>, at 198.51.<number>.1.
port_add()
{
	link_add "net$2" type dummy
	ip address add "198.51.$2.1/24" dev "net$2"
	device_add "$1$2" "$1" "net$2"
}

start()
{
	daemon_start "${FILES[@]}" "$@"
	wait_until 60 daemon_is .pid
}

# A ping can disconnect before the daemon has accepted it, so callers retry this.
is_accepted()
{
	answers "$1" && daemon_is ".listeners[0].counters.accepted > $2"
}

# serves ADDRESS[:PORT]: waits until it answers, and checks that this is our daemon.
serves()
{
	local before

	before=$(daemon_status '.listeners[0].counters.accepted')
	wait_until 60 is_accepted "$1" "$before"
}

# both_kinds_at_once FIRST SECOND
both_kinds_at_once()
{
	local -A port=([rxe]=445 [siw]=5445)

	start
	port_add "$1" 1
	serves "198.51.1.1:${port[$1]}"
	port_add "$2" 2
	serves "198.51.2.1:${port[$2]}"
	serves "198.51.1.1:${port[$1]}"
	exec 5<>/dev/tcp/198.51.1.1/445 6<>/dev/tcp/198.51.2.1/445
	echoes 5
	echoes 6
}

# device_returns DRIVER
device_returns()
{
	port_add "$1" 1
	start
	serves 198.51.1.1
	rdma link del "${1}1"
	wait_until 60 logged 'no longer listening on 198.51.1.1'
	rdma link add "${1}1" type "$1" netdev net1
	serves 198.51.1.1
}

addresses_come_and_go()
{
	port_add rxe 1
	start 'address = 198.51.1.2, 2001:db8:1::2'
	refuses 198.51.1.1
	for _ in 1 2; do
		ip address add 198.51.1.2/24 dev net1
		ip address add 2001:db8:1::2/64 dev net1 nodad
		serves 198.51.1.2
		serves 2001:db8:1::2
		ip address del 198.51.1.2/24 dev net1
		ip address del 2001:db8:1::2/64 dev net1
		wait_until 60 eval '! rdma_listens 445'
	done
}

# Uses siw, since rxe never answers a connection request again once its link has been down.
link_returns()
{
	port_add siw 1
	start
	serves 198.51.1.1
	ip link set net1 down
	ip link set net1 up
	serves 198.51.1.1
}

interface_is_followed_by_name()
{
	port_add rxe 1
	port_add rxe 2
	start 'interface = storage'
	logged 'waiting: there is no interface "storage"'
	defer quietly ip link del storage

	ip link set net1 name storage
	serves 198.51.1.1
	refuses 198.51.2.1
	ip link set storage name net1
	ip link set net2 name storage
	serves 198.51.2.1
	refuses 198.51.1.1
}

device_is_followed_by_name()
{
	port_add rxe 1
	port_add rxe 2
	start 'device = fast'
	refuses 198.51.1.1
	defer quietly rdma link del fast
	rdma dev set rxe1 name fast
	serves 198.51.1.1
	refuses 198.51.2.1
	rdma dev set fast name rxe1
	wait_until 60 refuses 198.51.1.1
}

vlan_is_served()
{
	port_add rxe 1
	start 'interface = net1.7'
	link_add net1.7 link net1 type vlan id 7
	ip address add 198.51.7.1/24 dev net1.7
	serves 198.51.7.1
	refuses 198.51.1.1
}

# master_is_served bridge|bond
master_is_served()
{
	start
	link_add net1 type dummy
	link_add upper type "$1"
	ip -batch - <<<$'link set net1 down\nlink set net1 master upper\nlink set net1 up'
	ip address add 198.51.7.1/24 dev upper
	device_add rxe1 rxe upper
	serves 198.51.7.1
}

require_module
require_commands socat jq rdma
modprobe -a rdma_ucm rdma_rxe siw 8021q bridge bonding
echo_server_start
unset SCRATCH
run_cases 'both_kinds_at_once rxe siw' 'both_kinds_at_once siw rxe' 'device_returns rxe' \
	'device_returns siw' addresses_come_and_go link_returns interface_is_followed_by_name \
	device_is_followed_by_name vlan_is_served 'master_is_served bridge' 'master_is_served bond'
