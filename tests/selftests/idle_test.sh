#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# With Linux's own transport as the peer, the memory of a burst comes back, and the pair falls silent.
#
# runs-on: 6.12/rxe latest/rxe
HAND_OFF=yes
source "$(dirname "$0")/lib/interop.sh"

# ours FILTER: of our end of the one connection.
ours()
{
	smbdirectctl conn list --json | jq "map(select(.state == \"established\")) | last | $1"
}

empty_messages()
{
	ours '.counters | .["empty-sent"] + .["empty-received"]'
}

holds_at_most()
{
	(($(ours .memory) <= $1))
}

# Sends the sample inline each way, in pieces that Linux can reassemble.
burst()
{
	dd if="$SAMPLE" of="$MOUNT/copy" bs=2M oflag=direct status=none
	dd if="$MOUNT/copy" bs=2M count=$SAMPLE_SIZE iflag=direct,count_bytes status=none |
		cmp "$SAMPLE" -
}

expect_memory_back()
{
	local fresh empties window

	fresh=$(ours .memory)
	burst
	window=$(ours '.["receive-credits"]')
	((window > 32)) || fail "the burst left the peer only $window credits"
	sleep 15
	echo "$fresh bytes when fresh, $(ours .memory) after 15 s"
	holds_at_most $((2 * fresh))
	(($(ours '.["receive-credits"]') <= 9)) || fail 'the peer keeps its credits'
	empties=$(empty_messages)
	sleep 3
	expect_eq "$(empty_messages)" "$empties" 'the empty messages'
	burst
	expect_no_reconnects
}

# linux_transport cifs|ksmbd: the module that holds its connections.
linux_transport()
{
	if [[ -e /sys/module/smbdirect/holders/$1 ]]; then
		echo smbdirect
	else
		echo "$1"
	fi
}

linux_cifs_gives_credits_back()
{
	samba_start
	gateway_start
	use_module cifs linux
	smb_mount rdma,sign,echo_interval=600
	expect_ends "$(linux_transport cifs)" smbrdma
	expect_memory_back
}

linux_ksmbd_gives_credits_back()
{
	ksmbd_start 'smb2 max read = 128K' 'smb2 max write = 128K' 'server signing = auto'
	connector_start
	smb_mount "port=$CONNECTOR_PORT,sign,echo_interval=600" 127.0.0.1
	expect_ends smbrdma "$(linux_transport ksmbd)"
	expect_memory_back
}

require_device
require_commands mount.cifs ksmbd.mountd smbd jq
modprobe -q aesni_intel || :
make_sample
run_cases linux_cifs_gives_credits_back linux_ksmbd_gives_credits_back
