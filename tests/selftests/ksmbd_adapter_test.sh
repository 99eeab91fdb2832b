#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# ksmbd on our adapter or the drop-in: where it listens, whom it serves, and how it stops.
# runs-on: 6.12/rxe latest/rxe debug/rxe
# latest/rxe: ^(serves|follows|advertises|listens|stops)
# debug/rxe: ^(serves|follows|advertises|listens|obeys|stops)
# needs: cifs-KERNEL
source "$(dirname "$0")/lib/interop.sh"

IWARP_ADDR4=198.51.100.1
IWARP_ADDR6=2001:db8:1::1
PLAIN_ADDR4=203.0.113.1

add_interfaces()
{
	ip -batch - <<-EOF
		link add iwarp0 mtu 9000 up type dummy
		address add $IWARP_ADDR4/24 dev iwarp0
		address add $IWARP_ADDR6/64 dev iwarp0 nodad
		link add plain0 up type dummy
		address add $PLAIN_ADDR4/24 dev plain0
	EOF
	defer ip link del iwarp0
	defer ip link del plain0
}

plug_iwarp()
{
	rdma link add siw1 type siw netdev iwarp0
	defer unplug_iwarp
	wait_until 60 rdma_listens 5445
}

unplug_iwarp()
{
	[[ ! -e /sys/class/infiniband/siw1 ]] || rdma link del siw1
}

# serves ADDRESS
serves()
{
	smb_mount rdma "$1"
	expect_ends smbrdma smbrdma
	copy_through_mount
	smb_unmount
}

serves_both_transports_and_families()
{
	local address

	ksmbd_start
	plug_iwarp
	for address in "$SMBRDMA_ADDR4" "$SMBRDMA_ADDR6" $IWARP_ADDR4 $IWARP_ADDR6; do
		serves "$address"
	done
	unplug_iwarp
	serves "$SMBRDMA_ADDR4"
}

follows_a_device_that_returns()
{
	ksmbd_start
	soft_device_del
	soft_device_add
	wait_until 60 rdma_listens
	serves "$SMBRDMA_ADDR4"
}

# capabilities_of ADDRESS: as the server told the client.
capabilities_of()
{
	awk -v address="$1" '$1 == "Capabilities:" { $1 = ""; last = $0 }
		$1 == "IPv4:" && $2 == address { print last; exit }' /proc/fs/cifs/DebugData
}

advertises_capable_interfaces()
{
	ksmbd_start
	plug_iwarp
	smb_mount multichannel $PLAIN_ADDR4
	expect_eq "$(capabilities_of "$SMBRDMA_ADDR4")" ' rdma' 'RoCE'
	expect_eq "$(capabilities_of $IWARP_ADDR4)" ' rdma' 'iWARP'
	expect_eq "$(capabilities_of $PLAIN_ADDR4)" ' None' 'an interface with no device'
}

listens_at_the_configured_port()
{
	configure set port 4445
	defer configure reset port
	smb_direct_port() { echo 4445; }
	ksmbd_start 'smbd max io size = 524288'
	smb_mount rdma
	expect_traffic placed $((2 * SAMPLE_SIZE)) copy_through_mount
	expect_match "$(findmnt -no OPTIONS "$MOUNT")" ,rsize=524288, 'the mount'
}

cifs_is_unused()
{
	[[ $(</sys/module/cifs/refcnt) == 0 ]]
}

# log_has TEXT...: any of them.
log_has()
{
	dmesg | grep -F "$(printf '%s\n' "$@")" >/dev/null
}

established()
{
	smbdirectctl status --json | jq -e .established
}

obeys_bind_interfaces_only()
{
	local before ends

	ksmbd_start "interfaces = $SMBRDMA_NETDEV" 'bind interfaces only = yes'
	plug_iwarp
	serves "$SMBRDMA_ADDR6"
	before=$(established)
	# The server hangs up at once, which races with the start of the client's thread.
	for _ in {1..10}; do
		expect_fail smb_mount rdma $IWARP_ADDR4 2>/dev/null
	done
	# The debug kernel has no names for errors.
	log_has 'turned an SMB Direct client away: '{-EADDRNOTAVAIL,-99}
	# Both ends of each try count on this host, and cifs's thread may add tries of its own.
	ends=$(($(established) - before))
	((ends >= 20)) || fail "only $ends ends negotiated"
	wait_until 30 cifs_is_unused
}

# in_full IPV6_ADDRESS: as the kernel writes it.
in_full()
{
	python3 -IS -c 'import ipaddress, sys; print(ipaddress.ip_address(sys.argv[1]).exploded)' "$1"
}

# ksmbd.mountd judges by the address in the kernel's request. Its version 3.4.7 drops
# each entry of the list that is not also a user's name, and 3.5.3 ignores the list.
obeys_hosts_allow()
{
	local address requests=$SCRATCH/requests

	ksmbd_start
	ksmbd_stop
	ksmbd_add_user "$SMBRDMA_ADDR4"
	ksmbd_start '[private]' "path = $SHARE" "hosts allow = $SMBRDMA_ADDR4"
	spawn "$requests" strace -xx -s 4096 -e trace=recvmsg -p "$(pgrep -n ksmbd.mountd)"
	wait_until 60 grep -q attached "$requests"
	smb_mount rdma "$SMBRDMA_ADDR4" private
	if [[ $(ksmbd.mountd --version) == *3.5.3* ]]; then
		smb_mount rdma "$SMBRDMA_ADDR6" private
	else
		expect_refusal 'Permission denied' smb_mount rdma "$SMBRDMA_ADDR6" private
	fi
	for address in "$SMBRDMA_ADDR4" "$(in_full "$SMBRDMA_ADDR6")"; do
		grep -qF "$(printf '%s\0' "$address" | od -An -v -w64 -tx1 | sed 's/ /\\x/g')" "$requests" ||
			fail "ksmbd.mountd was not told of $address"
	done
}

# Encrypting, Linux's cifs asks for more than it can reassemble.
oversized_reply_names_the_cure()
{
	use_module cifs linux
	defer use_module cifs ours
	ksmbd_start
	cp "$SAMPLE" "$SHARE/large"
	smb_mount rdma,seal
	spawn /dev/null dd if="$MOUNT/large" of=/dev/null bs=1M count=1 iflag=direct
	wait_until 60 log_has "$SMBRDMA_ADDR4 cannot take a reply"
	# Lets the read, which cifs retries, come to an end.
	: >"$SHARE/large"
}

stops_and_unloads_under_load()
{
	ksmbd_start
	cp "$SAMPLE" "$SHARE/large"
	smb_mount rdma
	spawn /dev/null bash -c "while dd if=$MOUNT/large of=/dev/null bs=1M iflag=direct; do
		touch $SCRATCH/busy; done"
	wait_until 60 test -e "$SCRATCH/busy"
	ksmbd_stop
	use_module ksmbd ours
	ksmbd_start
	wait_until 60 cmp "$SAMPLE" "$MOUNT/large"
}

require_adapters
require_commands python3 strace
make_sample
add_interfaces
use_module cifs ours
use_module ksmbd ours
run_cases serves_both_transports_and_families follows_a_device_that_returns \
	advertises_capable_interfaces listens_at_the_configured_port obeys_bind_interfaces_only \
	obeys_hosts_allow oversized_reply_names_the_cure stops_and_unloads_under_load
