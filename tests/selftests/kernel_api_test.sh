#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The kernel API, through the module in kmod/.
#
# runs-on: 6.12/rxe 6.12/siw 6.1/rxe latest/rxe debug/rxe
# quick: whole
# needs: test-module-KERNEL
source "$(dirname "$0")/lib.sh"

PARAMETERS=/sys/module/test_smbrdma/parameters
RECLAIM=8

# in_kernel CASE [CREDITS [FLAGS]]
in_kernel()
{
	echo "$1 $SMBRDMA_ADDR4 ${2:-255} ${3:-0}" >$PARAMETERS/run ||
		fail "$(dmesg | grep test_smbrdma: | tail -n 5)"
}

# short_of_memory CASE [CREDITS [FLAGS]]
short_of_memory()
{
	smbdirectctl config set max-memory 1M >/dev/null
	defer smbdirectctl config reset max-memory >/dev/null
	in_kernel "$@"
}

# capable INTERFACE [COMMAND...]: prints yes or no, asking through the command.
capable()
{
	local error

	if error=$("${@:2}" tee $PARAMETERS/capable <<<"$1" 2>&1 >/dev/null); then
		echo yes
	else
		expect_match "$error" 'not supported'
		echo no
	fi
}

link_add()
{
	ip link add "$@"
	defer ip link del "$1"
}

plain_interfaces()
{
	link_add smbrdma1 up type dummy
	expect_eq "$(capable "$SMBRDMA_NETDEV")" yes
	expect_eq "$(capable smbrdma1)" no
	expect_eq "$(capable lo)" no
}

stacked_interfaces()
{
	link_add smbrdma_bridge up type bridge
	link_add smbrdma_bond up type bond
	link_add smbrdma_vlan link smbrdma_bridge up type vlan id 5
	link_add smbrdma1 type dummy
	ip link set smbrdma1 master smbrdma_bond
	ip link set smbrdma_bond master smbrdma_bridge
	expect_eq "$(capable smbrdma_vlan)" no

	rdma link add smbrdma_spare type "$SMBRDMA_DRIVER" netdev smbrdma1
	expect_eq "$(capable smbrdma_bond)" yes
	expect_eq "$(capable smbrdma_bridge)" yes
	expect_eq "$(capable smbrdma_vlan)" yes
	rdma link del smbrdma_spare
	expect_eq "$(capable smbrdma_vlan)" no
}

namesake_in_another_namespace()
{
	ip netns add smbrdma
	defer ip netns del smbrdma
	ip -n smbrdma link add "$SMBRDMA_NETDEV" index "$(<"/sys/class/net/$SMBRDMA_NETDEV/ifindex")" \
		up type dummy
	expect_eq "$(capable "$SMBRDMA_NETDEV" nsenter --net=/run/netns/smbrdma)" no
}

require_device
insmod "${SMBRDMA_BUILD:-$SELFTESTS/../$(uname -r)}/test_smbrdma.ko" ||
	skip_all 'needs test_smbrdma.ko: make test-module'
defer rmmod test_smbrdma
run_cases 'in_kernel '{copied_pieces,lent_pieces,concurrent_senders}{,' 1'," 255 $RECLAIM"} \
	'short_of_memory paced_send'{," 255 $RECLAIM"} \
	'in_kernel '{lent_until_abort,refused_sends}' 2' \
	'in_kernel '{receive_modes,notify,registration_outlives_release} \
	'in_kernel '{blocking,ahead,asynchronous}_transfers{," 255 $RECLAIM"} \
	'in_kernel '{scattered_memory,single_descriptor}{," 255 $RECLAIM"} \
	plain_interfaces stacked_interfaces namesake_in_another_namespace
