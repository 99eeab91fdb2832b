#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "smbdirectctl listener release", and the event script that runs it for CTDB.
# runs-on: 6.12/rxe 6.12/siw 6.1/rxe latest/rxe debug/rxe
# quick: ^only_
source "$(dirname "$0")/lib/ctl.sh"
source "$(dirname "$0")/lib/gateway.sh"

MOVING=${SMBRDMA_ADDR4%.*}.100
PORT=19445

# change_address add|del...: with no pause between the changes.
change_address()
{
	printf "address %s $MOVING/24 dev $SMBRDMA_NETDEV\n" "$@" | ip -batch -
}

is_served()
{
	smbdirectctl ping "${1:-$MOVING}:$PORT" &>/dev/null
}

expect_released()
{
	expect_exit 1 address-released smbdirectctl ping "${1:-$MOVING}:$PORT"
}

serve()
{
	change_address add
	defer change_address del
	spawn "$SCRATCH/server" many_connections serve :: $PORT
	wait_until 60 is_served
	wait_until 60 has_connections 0
}

# hold ADDRESS COUNT
hold()
{
	local log

	log=$(mktemp -p "$SCRATCH")
	spawn "$log" many_connections hold "$1" "$PORT" "$2"
	wait_until 60 grep -q holding "$log"
}

only_that_address_is_released()
{
	serve
	hold "$MOVING" 3
	hold "$SMBRDMA_ADDR4" 1
	expect_exit 1 CAP_NET_ADMIN "${AS_NOBODY[@]}" smbdirectctl listener release "$MOVING"
	expect_json ". == {address: \"$MOVING\", connections: 3}" listener release "$MOVING"
	expect_released
	is_served "$SMBRDMA_ADDR4"
	wait_until 60 has_connections 2
	expect_json '.ends["address-released"] >= 3' status
}

an_absent_address_does_not_hold_up_the_others()
{
	serve
	hold "$SMBRDMA_ADDR6" 1
	expect_exit 1 "has the address 198.51.100.99.*released $SMBRDMA_ADDR6 +connections 1" \
		smbdirectctl listener release 198.51.100.99 "$SMBRDMA_ADDR6"
	expect_released "[$SMBRDMA_ADDR6]"
}

an_address_that_stays_is_served_again()
{
	serve
	smbdirectctl listener release "$MOVING" >/dev/null
	expect_released
	wait_until 60 eval 'sleep 2; is_served'
}

an_address_that_returns_is_served_again()
{
	serve
	smbdirectctl listener release "$MOVING" >/dev/null
	expect_released
	change_address del add
	wait_until 20 is_served
}

a_new_listener_refuses_it_too()
{
	change_address add
	defer change_address del
	smbdirectctl listener release "$MOVING" >/dev/null
	spawn "$SCRATCH/server" many_connections serve :: $PORT
	wait_until 60 is_served "$SMBRDMA_ADDR4"
	expect_released
}

the_gateway_sees_no_fault()
{
	change_address add
	defer change_address del
	echo_server_start
	gateway_start 'preserve-address = no'
	wait_until 60 logged "listening on $MOVING"
	PORT=$(smb_direct_port) hold "$MOVING" 1
	wait_until 60 daemon_is '.listeners[0].connections == 1'
	smbdirectctl listener release "$MOVING" >/dev/null
	wait_until 60 daemon_is '.listeners[0].connections == 0'
	expect_eq "$(daemon_status '.listeners[0].ends | with_entries(select(.value > 0)) | keys[]')" \
		server-closed
}

event()
{
	CTDB_BASE=$SCRATCH 09.smbdirect.script "$@"
}

# script_releases EVENT...
script_releases()
{
	serve
	printf '%s\r\n' "#$SMBRDMA_ADDR4/24 eth0" '' '198.51.100.99/24 eth0' \
		"  $MOVING/24	$SMBRDMA_NETDEV" >"$SCRATCH/public_addresses"
	expect_exit 0 "^released $MOVING +connections 0\$" event "$@"
	expect_released
	is_served "$SMBRDMA_ADDR4"
}

script_leaves_other_events_alone()
{
	serve
	event takeip "$SMBRDMA_NETDEV" "$MOVING" 24
	event updateip lo "$SMBRDMA_NETDEV" "$MOVING" 24
	event monitor
	is_served
}

script_never_fails_the_event()
{
	expect_exit 0 'has the address 198.51.100.99' event releaseip lo 198.51.100.99 24
}

require_device
require_commands jq setpriv socat
make_scratch
run_cases only_that_address_is_released an_absent_address_does_not_hold_up_the_others \
	a_new_listener_refuses_it_too the_gateway_sees_no_fault \
	an_address_that_stays_is_served_again an_address_that_returns_is_served_again \
	"script_releases releaseip $SMBRDMA_NETDEV $MOVING 24" \
	"script_releases updateip $SMBRDMA_NETDEV lo $MOVING 24" 'script_releases shutdown' \
	script_leaves_other_events_alone script_never_fails_the_event
