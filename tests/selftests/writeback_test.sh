#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# cifs writes back more than the machine has memory for, on our adapter or the drop-in, and
# through a connector. The server is on a second machine, since it may wait for
# memory itself. So may siw, whose TCP has no reserves.
# runs-on: 6.12/rxe latest/rxe
# latest/rxe: adapter
# guests: 2
# needs: cifs-KERNEL
# timeout: 600
source "$(dirname "$0")/lib/interop.sh"
source "$SELFTESTS/lib/memory.sh"

DIRTY=${1:-}
LEFT_MIB=24
FILE_MIB=64

serve()
{
	use_module ksmbd ours
	ksmbd_start
}

pages_reclaimed()
{
	awk '$1 == "pgsteal_file" { print $2 }' /proc/vmstat
}

# The adapter's reserves suffice even when nearly all memory is dirty. The writer is an I/O
# flusher, or the OOM killer would end it once the server took half a second over a request.
# Any other task that allocates would do the same, so requests are small enough to end often.
on_the_adapter()
{
	writer=(io_flusher) way=registered-bytes
	vm_setting dirty_background_ratio 80
	vm_setting dirty_ratio 90
	smb_mount rdma,wsize=262144 "$SMBRDMA_PEER_ADDR4"
}

# With the argument "unbounded", all memory can be dirty. TCP itself has no
# reserves for that, so it is left out of the usual run.
through_a_connector()
{
	# It is lent no buffers to register, and sends the data inline.
	way=bytes-sent
	SMBRDMA_ADDR4=$SMBRDMA_PEER_ADDR4 connector_start
	smb_mount "port=$CONNECTOR_PORT" 127.0.0.1
	[[ $DIRTY == unbounded ]] || echo 1 | tee /sys/class/bdi/cifs-*/strict_limit >/dev/null
}

# writeback_makes_progress MOUNT_FUNCTION
writeback_makes_progress()
{
	local before way moved reclaimed writer=() i

	$1
	moved=$(total "$way")
	leave_memory $LEFT_MIB
	before=$(pages_reclaimed)
	for ((i = 0; i < FILE_MIB; i++)); do
		echo "$SAMPLE"
	done >"$SCRATCH/list"
	"${writer[@]}" xargs cat <"$SCRATCH/list" |
		"${writer[@]}" dd of="$MOUNT/large" bs=1M iflag=fullblock conv=fsync status=none
	reclaimed=$((($(pages_reclaimed) - before) * $(getconf PAGESIZE) >> 20))
	echo "$reclaimed MiB were reclaimed"
	((reclaimed > FILE_MIB / 4)) || fail 'memory was not short'
	expect_growth "$way" "$moved" $((FILE_MIB << 19))
	expect_eq "$(connection_ends)" 'smbrdma to' 'the connection'
	expect_eq "$(on_peer bash -c "cksum <$PEER_SCRATCH/share/large")" \
		"$(xargs cat <"$SCRATCH/list" | cksum)" 'the checksum'
	expect_no_reconnects
	rm "$MOUNT/large"
}

require_adapters
require_peer
make_sample
use_module cifs ours
start_on_peer serve
run_cases 'writeback_makes_progress '{on_the_adapter,through_a_connector}
