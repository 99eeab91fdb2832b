#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Linux's cifs to Samba through the hand-off: the server's cost against the same
# smbd over loopback TCP, and the rate against ksmbd on Linux's own transport.
#
# timeout: 3000
HAND_OFF=yes
source "$(dirname "$0")/../lib.sh"

CGROUP=/sys/fs/cgroup/server
# The work, its share, fio's pattern, size and depth, what counts its bytes, and mount options
WORKS='1 MiB read|share|read|1M|8|rdma-write-bytes
1 MiB read, sendfile|sendfile|read|1M|8|rdma-write-bytes
1 MiB write|share|write|1M|8|rdma-read-bytes
4 KiB read, depth 16|share|randread|4k|16|rdma-write-bytes
signed 128 KiB read|share|read|128k|8|bytes-sent|sign
signed 128 KiB write|share|write|128k|8|bytes-received|sign'

# The microseconds for which smbd and the daemon have run, in user space and in the kernel
server_time()
{
	local name value

	read -r name value <$CGROUP/cpu.stat
	expect_eq "$name" usage_usec
	echo "$value"
}

expect_sendfile()
{
	local calls

	calls=$(perf stat -x , -a -e syscalls:sys_enter_sendfile64 -- \
		dd if="$MOUNT/fio" of=/dev/null bs=1M count=1 iflag=direct status=none 2>&1)
	expect_match "$calls" '^[1-9]' 'the count of sendfile calls'
}

# costed_sample WORK SIDE PATTERN BLOCK_SIZE DEPTH
costed_sample()
{
	local before

	FIO_RAMP_MSEC=0 FIO_MSEC=100 fio_command "${@:3}"
	"${FIO[@]}" >/dev/null
	before=$(server_time)
	FIO_RAMP_MSEC=0 fio_sample "$1: rate" "${@:2}"
	sample "$1: cost" "$2" "$(jq -n "($(server_time) - $before) / $FIO_OPERATIONS")"
}

# sample_elsewhere WORK PATTERN BLOCK_SIZE DEPTH
# Counts the profile's samples that have smbrdma on their stack, in any task but the server's.
sample_elsewhere()
{
	local elsewhere busy

	fio_command "${@:2}"
	perf record -q -a -g -N -e cpu-clock -F 4000 -o /tmp/perf.data -- "${FIO[@]}" >/dev/null
	read -r elsewhere busy < <(perf script -i /tmp/perf.data --time 50%-95% -F comm,ip,sym |
		awk -f tests/bench/elsewhere.awk /proc/kallsyms -)
	sample "$1: samples" 'module elsewhere' "$elsewhere"
	sample "$1: samples" all "$busy"
}

over_tcp()
{
	local before

	before=$(total messages-sent)
	smb_mount "cache=none${7:+,$7}" "$SMBRDMA_ADDR4" "$2"
	costed_sample "$1" tcp "${@:3:3}"
	expect_eq "$(total messages-sent)" "$before" 'the count of SMB Direct messages'
	[[ $2 != sendfile ]] || expect_sendfile
}

handed_over()
{
	local before

	before=$(total "$6")
	smb_mount "rdma,cache=none${7:+,$7}" "$SMBRDMA_ADDR4" "$2"
	costed_sample "$1" hand-off "${@:3:3}"
	expect_growth "$6" "$before" "$FIO_BYTES"
	expect_eq "$(smbdirectctl conn list --json | jq -r '.[].served')" hand-off
	[[ $2 != sendfile ]] || expect_sendfile
	((round > 0)) || sample_elsewhere "$1" "${@:3:3}"
}

to_samba()
{
	local work

	make_share
	samba_start '[sendfile]' "path = $SHARE" 'use sendfile = yes' 'aio read size = 0'
	gateway_start
	mkdir -p $CGROUP
	pgrep '^(smbd|cleanupd)' | while read -r; do echo "$REPLY" >$CGROUP/cgroup.procs; done
	while IFS='|' read -r -u 3 -a work; do
		(over_tcp "${work[@]}")
		(handed_over "${work[@]}")
	done 3<<<"$WORKS"
}

on_linux_transport()
{
	smb_mount "rdma,cache=none${7:+,$7}"
	fio_sample "$1: rate" ksmbd "${@:3:3}"
	expect_linux_transport
}

to_ksmbd()
{
	local work

	ksmbd_start
	while IFS='|' read -r -u 3 -a work; do
		(on_linux_transport "${work[@]}")
	done 3<<<"$WORKS"
}

# report WORK [COST_TARGET RATE_TARGET]
report()
{
	ratio "$1: cost" us hand-off tcp "${2:+<=$2}"
	ratio "$1: rate" ops/s hand-off ksmbd "${3:+>=$3}"
	ratio "$1: samples" samples 'module elsewhere' all
}

modprobe -q aesni_intel || :
alternate to_samba to_ksmbd
report '1 MiB read' 0.8 1.0
report '1 MiB read, sendfile' 0.8 1.1
report '1 MiB write' 0.8 1.0
report '4 KiB read, depth 16' 0.85 1.0
report 'signed 128 KiB read'
report 'signed 128 KiB write'
