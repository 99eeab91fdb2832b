#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Linux 7's cifs on either transport, with its ksmbd on either and with Samba. A host has one
# smbdirect.ko, so the servers are on a second machine.
# runs-on: latest/rxe latest/siw
# guests: 2
# needs: drop-in-KERNEL
# timeout: 600
source "$(dirname "$0")/lib/interop.sh"

# serve linux|ours|samba: on the peer.
serve()
{
	modprobe -q aesni_intel || :
	if [[ $1 == samba ]]; then
		HAND_OFF=yes samba_start
		gateway_start 'hand-off = yes'
	else
		use_module ksmbd "$1"
		ksmbd_start
	fi
}

peer_sum()
{
	cksum <"$1"
}

copy_to_peer()
{
	rm -f "$MOUNT/copy"
	dd if="$SAMPLE" of="$MOUNT/copy" bs=4M oflag=direct status=none
	expect_eq "$(on_peer peer_sum "$PEER_SCRATCH/share/copy")" "$(cksum <"$SAMPLE")" 'the checksum'
	dd if="$MOUNT/copy" bs=4M count=$SAMPLE_SIZE iflag=direct,count_bytes status=none |
		cmp "$SAMPLE" -
}

peer_ends_are()
{
	[[ $(on_peer connection_ends) == "$1" ]]
}

# copies CLIENT SERVER rdma[,sign|,seal]
copies()
{
	local options=$3 way=inline server_module=smbrdma

	[[ $3 != rdma ]] || way=placed
	[[ $2 != linux ]] || server_module=smbdirect
	# Encrypting, cifs does not keep within the 170 KiB that Linux's transport can reassemble.
	[[ $3 != *seal || $1 != linux ]] || options+=,rsize=131072
	[[ $3 != *seal || $2 != linux ]] || options+=,wsize=131072

	smb_mount "$options" "$SMBRDMA_PEER_ADDR4"
	wait_until 30 ends_are "$(module_of cifs "$1") to"
	wait_until 30 peer_ends_are "to $server_module"
	if [[ $1 == ours ]]; then
		expect_traffic $way $((2 * SAMPLE_SIZE)) copy_to_peer
	else
		copy_to_peer
	fi
	expect_no_reconnects
}

# pair CLIENT SERVER
pair()
{
	local options

	use_module cifs "$1"
	start_on_peer serve "$2"
	for options in rdma rdma,sign rdma,seal; do
		echo "$options"
		(copies "$1" "$2" $options)
	done
}

require_adapters
require_peer
make_sample
run_cases 'pair '{linux,ours}\ {linux,ours,samba}
