#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Where a connection's resources go, and which it does without. A soft device belongs to no
# NUMA node, so a test hook puts it on the second: the one with two of the five CPUs.
#
# runs-on: 6.12/rxe latest/rxe
# nodes: 2
# module: hooks
# needs: cifs-KERNEL
source "$(dirname "$0")/lib/interop.sh"
source "$SELFTESTS/lib/ctl.sh"

TRACING=/sys/kernel/tracing
COUNT=30

put_device_on_node()
{
	write_file /sys/module/smbrdma/parameters/device_node "$1"
	defer write_file /sys/module/smbrdma/parameters/device_node 0
}

# trace EVENT: records it in $TRACING/trace until the case ends.
trace()
{
	: >$TRACING/trace
	write_file "$TRACING/events/$1/enable" 1
	defer write_file "$TRACING/events/$1/enable" 0
}

# probe NAME DEFINITION: a kprobe event, which is then traced.
probe()
{
	echo "p:smbrdma_test/$1 $2" >>$TRACING/kprobe_events
	defer write_file $TRACING/kprobe_events ''
	trace "smbrdma_test/$1"
}

# vectors_are NODE SPREAD: the number of CQs on each completion vector.
vectors_are()
{
	put_device_on_node "$1"
	trace rdma_core/cq_alloc
	perf_server
	hold_connections 10
	expect_eq "$(grep -o 'comp_vector=[0-9]*' $TRACING/trace | sort | uniq -c |
		awk -F '[ =]+' '{ printf "%s:%s,", $4, $2 }')" "$2" 'the vectors'
}

# slab_of NODE: in KiB.
slab_of()
{
	awk '$3 == "SUnreclaim:" { print $4 }' "/sys/devices/system/node/node$1/meminfo"
}

# Everything runs on the first node's CPUs, where memory would otherwise be taken.
buffers_are_on_the_devices_node()
{
	local before grown

	put_device_on_node 1
	taskset -pc 0-2 $BASHPID
	write_file /sys/devices/virtual/workqueue/cpumask 07
	defer write_file /sys/devices/virtual/workqueue/cpumask 1f
	perf_server
	before=$(slab_of 1)
	hold_connections $COUNT
	grown=$(($(slab_of 1) - before))
	# Each end has nine receive buffers of 8 KiB.
	((grown >= 2 * COUNT * 9 * 8 * 9 / 10)) || fail "the device's node gave only $grown KiB"
}

# replug [DRIVER]: the soft device comes back acting as that one.
replug()
{
	soft_device_del
	[[ -z ${1:-} ]] || write_file /sys/module/smbrdma/parameters/act_as "$1"
	soft_device_add
}

# is_sent_inline SIZE yes|no [DRIVER]: whether such a message is copied into its work request.
is_sent_inline()
{
	replug "${3:-}"
	defer replug
	# The offsets of send_flags and sg_list in struct ib_send_wr, and of length in ib_sge
	# shellcheck disable=SC2016 # the kernel's syntax
	probe post 'rxe_post_send flags=+32($arg2):u32 length=+8(+16($arg2)):u32'
	perf_server
	smbdirectctl perf "$SMBRDMA_ADDR4" --size "$1" --time 200ms >/dev/null
	expect_eq "$(awk -F '[ =]' -v wanted=$(($1 + 24)) '$NF == wanted {
		seen[int($(NF - 2) / 8) % 2 ? "yes" : "no"] } END { for (answer in seen) print answer }' \
		$TRACING/trace)" "$2" 'inline'
}

count_mrs()
{
	rdma resource show mr | grep -c '\[smbrdma\]\|\[ib_core\]' || :
}

# On iWARP, as on mlx5, rdma_rw needs MRs for RDMA Reads; and cifs keeps one in reserve.
mrs_wait_for_their_first_use()
{
	ip -batch - <<-EOF
		link add iwarp0 mtu 9000 up type dummy
		address add 198.51.100.1/24 dev iwarp0
	EOF
	defer ip link del iwarp0
	rdma link add siw1 type siw netdev iwarp0
	defer rdma link del siw1
	use_module cifs ours
	use_module ksmbd ours
	ksmbd_start
	wait_until 60 rdma_listens 5445

	smb_mount rdma,sign 198.51.100.1
	copy_through_mount
	smb_mount rdma 198.51.100.1
	expect_eq "$(count_mrs)" 0 'the MRs of a signed mount and an unused one'
	dd if="$SAMPLE" of="$MOUNT/one" bs=64K count=1 oflag=direct status=none
	expect_eq "$(count_mrs)" 2 'the MRs after one WRITE'
}

# The reserve is the first thing that the first WRITE allocates.
a_write_can_do_without_the_reserve()
{
	local countdown=/sys/module/smbrdma/parameters/fail_nth

	use_module cifs ours
	use_module ksmbd ours
	ksmbd_start
	smb_mount rdma,cache=none
	{
		write_file $countdown 1
		dd if="$SAMPLE" bs=64K count=1 status=none
	} >"$MOUNT/one"
	expect_eq "$(<$countdown) $(count_mrs)" '0 1' 'the countdown and the MRs'
	cmp -n 65536 "$SAMPLE" "$SHARE/one"
	expect_no_reconnects
}

require_adapters
make_sample
run_cases 'vectors_are 0 0:4,1:4,2:4,3:4,4:4,' 'vectors_are 1 0:10,1:10,' \
	buffers_are_on_the_devices_node 'is_sent_inline '{'232 yes mlx5','233 no mlx5','232 no'} \
	mrs_wait_for_their_first_use a_write_can_do_without_the_reserve
