#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Samba and the gateway run here, and the client on a second machine.
#
# runs-on: 6.12/rxe
# guests: 2
# needs: adapters-KERNEL
# timeout: 600
source "$(dirname "$0")/lib/smb.sh"

# On the client.
mount_at_scratch()
{
	smb_mount "$@"
	ln -s "$MOUNT" "$SCRATCH/mount"
}

# client_mounts OPTIONS ADDRESS [SHARE_NAME]: at $PEER_SCRATCH/mount.
client_mounts()
{
	start_on_peer mount_at_scratch "$@"
}

checksum()
{
	cksum <"$1"
}

wire_decodes_as_smb_direct()
{
	local capture=${SMBRDMA_OUTPUT:-$SCRATCH}/capture.pcap tcpdump fields

	spawn "$SCRATCH/tcpdump.log" tcpdump -i "$SMBRDMA_NETDEV" -Z root -B 16384 \
		--immediate-mode -U -w "$capture"
	tcpdump=$!
	wait_until 60 grep -q listening "$SCRATCH/tcpdump.log"
	random_file "$SHARE/captured" 100000
	(
		client_mounts rdma "$SMBRDMA_ADDR4"
		expect_eq "$(on_peer checksum "$PEER_SCRATCH/mount/captured")" \
			"$(checksum "$SHARE/captured")" 'the checksum'
	)
	stop $tcpdump

	# What we sent: the version negotiated, then each reply's command. tshark
	# tells a server's SPNEGO from a client's by the TCP port, so here it cannot.
	fields=$(tshark -n -r "$capture" -o tcp.try_heuristic_first:TRUE --disable-protocol spnego \
		-Y "smb_direct && ip.src == $SMBRDMA_ADDR4" -T fields -E separator=: \
		-e smb_direct.version.negotiated -e smb2.cmd -e _ws.malformed)
	expect_match "$fields" '^0x0100::' 'the negotiate response'
	expect_match "$fields" :0: 'the reply to NEGOTIATE'
	expect_match "$fields" :8: 'the reply to READ'
	[[ $fields != *alformed* ]] || fail "tshark finds a malformed packet: $fields"
}

# samba_sees_the_client SERVER_ADDRESS CLIENT_ADDRESS
samba_sees_the_client()
{
	client_mounts rdma "$1"
	smbstatus -s "$SAMBA_CONF" --processes | grep -F ":$2:"
}

hosts_allow_judges_the_client()
{
	client_mounts rdma "$SMBRDMA_ADDR4" for-client
	expect_refusal 'Permission denied' client_mounts rdma "$SMBRDMA_ADDR4" for-server
}

# On the client: copies until told to stop, so the device surely goes mid-copy.
keep_copying()
{
	local round=0 last=

	cd "$1" || return
	random_file original $((8 << 20))
	(
		until [[ $last ]]; do
			[[ ! -e stop ]] || last=yes
			if dd if=original "of=mount/copy$round" bs=1M conv=fsync status=none; then
				echo "copy$round" >>copied
			fi
			round=$((round + 1))
		done
		echo "copy$((round - 1))" >finished
	) &>copy.log &
}

copy_survives_device_removal()
{
	local before expected copy added
	local reasons='Resource temporarily unavailable|Bad file descriptor'

	# Linux's own transport can wait for ever for a send that failed.
	on_peer use_module cifs ours
	client_mounts rdma,hard,echo_interval=5 "$SMBRDMA_ADDR4"
	before=$(total rdma-read-bytes)
	on_peer keep_copying "$PEER_SCRATCH"
	wait_until 120 has_fetched $((before + (2 << 20)))
	soft_device_del
	soft_device_add
	added=${EPOCHREALTIME/./}
	wait_until 30 rdma_listens
	echo "Listening $(((${EPOCHREALTIME/./} - added) / 1000)) ms after the device was back"
	on_peer touch "$PEER_SCRATCH/stop"
	wait_until 100 on_peer test -e "$PEER_SCRATCH/finished"

	# cifs fails a call that meets the reconnection, over TCP too: with EAGAIN,
	# or with EBADF if it is a flush, which goes out with the old session's handle.
	expect_match "$(on_peer cat "$PEER_SCRATCH/copy.log")" \
		"^(dd: [^[:cntrl:]]*: ($reasons))?\$" "the client's complaints"
	expected=$(on_peer checksum "$PEER_SCRATCH/original")
	for copy in $(on_peer cat "$PEER_SCRATCH/copied"); do
		expect_eq "$(checksum "$SHARE/$copy")" "$expected" "the checksum of $copy"
	done
	expect_eq "$copy" "$(on_peer cat "$PEER_SCRATCH/finished")" 'the last copy that succeeded'
	expect_eq "$(on_peer checksum "$PEER_SCRATCH/mount/$copy")" "$expected" 'the checksum read'
}

require_peer
require_commands smbd smbstatus smbdirectctl tcpdump tshark jq
make_share
samba_start '[for-client]' "path = $SHARE" "hosts allow = $SMBRDMA_PEER_ADDR4" \
	'[for-server]' "path = $SHARE" "hosts allow = 127.0.0.1 $SMBRDMA_ADDR4"
gateway_start
run_cases wire_decodes_as_smb_direct \
	"samba_sees_the_client $SMBRDMA_ADDR4 $SMBRDMA_PEER_ADDR4" \
	"samba_sees_the_client $SMBRDMA_ADDR6 $SMBRDMA_PEER_ADDR6" \
	hosts_allow_judges_the_client copy_survives_device_removal
