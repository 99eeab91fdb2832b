#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# doctor names the cause of a slow mount and no other, on the server and on the
# client. Samba runs here through the hand-off, and the client on a second machine.
#
# runs-on: 6.12/rxe
# guests: 2
# needs: adapters-KERNEL build/selftests/slow_disk.so
# timeout: 900
HAND_OFF=yes
source "$(dirname "$0")/lib/ctl.sh"

# On the client. An ECHO that goes unanswered would make cifs reconnect.
mount_at_scratch()
{
	smb_mount rdma,cache=none,echo_interval=600 "$SMBRDMA_PEER_ADDR4"
	ln -s "$MOUNT" "$SCRATCH/mount"
}

client_mounts()
{
	wait_until 60 has_connections 0
	start_on_peer mount_at_scratch
	CLIENT_MOUNT=$PEER_SCRATCH/mount
}

# On the client: run_fio FILE PATTERN BLOCK_SIZE DEPTH
run_fio()
{
	spawn "$SCRATCH/fio" fio --name=load --filename="$1" --size=16M --ioengine=libaio --direct=1 \
		--rw="$2" --bs="$3" --iodepth="$4" --thread --time_based --runtime=600 \
		--clocksource=clock_gettime
}

has_moved()
{
	json_is '.[0] | ."placed-bytes" + .counters."bytes-sent" + .counters."bytes-received" >= '"$1" \
		conn list
}

# client_works PATTERN BLOCK_SIZE DEPTH: returns once it does.
client_works()
{
	local before

	before=$(smbdirectctl conn list --json |
		jq '.[0] | ."placed-bytes" + .counters."bytes-sent" + .counters."bytes-received"')
	start_on_peer run_fio "$CLIENT_MOUNT/data" "$@"
	wait_until 120 has_moved $((before + (256 << 10)))
}

verdict()
{
	smbdirectctl doctor --json "$@" | jq -c 'map(select(.check == "verdict"))' || :
}

# expect_verdict server|client CAUSE [REGEX]
expect_verdict()
{
	local findings

	if [[ $1 == server ]]; then
		findings=$(verdict -s "$SAMBA_CONF")
	else
		findings=$(on_peer verdict)
	fi
	jq -r --arg on "$1" '.[] | "\($on): \(.finding)", (.cure // empty)' <<<"$findings"
	expect_eq "$(jq -r 'map("\(.cause) \(.status)") | join(", ")' <<<"$findings")" \
		"$2 $([[ $2 == none ]] && echo ok || echo warning)" "the verdict on the $1"
	expect_match "$(jq -r '.[] | "\(.finding); \(.cure)"' <<<"$findings")" "${3:-.}" 'the finding'
}

# expect_verdicts CAUSE [SERVER_REGEX]
expect_verdicts()
{
	expect_verdict server "$@"
	expect_verdict client "$1"
}

# shown COMMAND...: keeps its text in the log, and in $SCRATCH/shown.
shown()
{
	echo "\$ $*"
	"$@" | tee "$SCRATCH/shown"
}

# impair NETEM_OPTION...: what the server sends, until the case ends or it is called with none.
impair()
{
	tc qdisc change dev "$SMBRDMA_NETDEV" root netem limit 10000 delay 0 loss 0 "$@"
	(($# == 0)) || defer impair
}

# healthy_busy_mount PATTERN BLOCK_SIZE DEPTH
healthy_busy_mount()
{
	client_mounts
	client_works "$@"
	expect_verdicts none 'nothing holds back the 1 active'
}

# On the client, with CIFS_IOC_NOTIFY.
watch_directory()
{
	spawn "$SCRATCH/watch" python3 -IS -c 'import fcntl, os, struct, sys
fcntl.ioctl(os.open(sys.argv[1], os.O_RDONLY), 0x4005cf09, struct.pack("=I?", 0x17, False))' "$1"
}

idle_directory_watch()
{
	mkdir "$SHARE/watched"
	client_mounts
	start_on_peer watch_directory "$CLIENT_MOUNT/watched"
	defer touch "$SHARE/watched/change"
	wait_until 60 json_is '.[0]."waiting-requests" == 1' conn list
	expect_verdicts none idle
	expect_json '.[0] | ."waiting-requests" == 1 and ."pending-requests" == 0 and
		."oldest-pending" == 0' conn list
}

frozen_smbd()
{
	local smbd

	client_mounts
	client_works randread 4k 4
	smbd=$(smbdirectctl conn list --json | jq '.[0].owner.pid')
	defer kill -CONT "$smbd"
	kill -STOP "$smbd"
	wait_until 60 json_is '.[0] | ."pending-requests" == 4 and ."oldest-pending" >= 1000' conn list
	expect_verdicts server "a read has waited .* in the server program.*smbrdma-ops.*-p $smbd"
	shown smbrdma-top 1 1
	expect_match "$(<"$SCRATCH/shown")" 'smbd .* 0% - +4 +[0-9.]+s'
	shown smbrdma-ops 1 1
	expect_match "$(<"$SCRATCH/shown")" 'read +4KiB +[0-9.]+s +[0-9.]+s ongoing'
	smbdirectctl metrics | grep -x 'smbdirect_pending_requests 4'
	kill -CONT "$smbd"
	expect_verdict server none
}

slow_disk()
{
	client_mounts
	client_works randread 64k 2
	defer chmod -t "$SHARE/data"
	chmod +t "$SHARE/data"
	expect_verdicts server 'in the server program.*storage'
	shown smbrdma-ops 3 1
	smbrdma-ops --json 4 1 | jq -e 'select(.event == "summary") | .histograms[] |
		select(.command == "read") | [."server-nsec" / .count / 900e6, ."transport-nsec" / .count] |
		debug | .[0] >= 1 and .[0] <= 1.1'
	chmod -t "$SHARE/data"
	sleep 1
	expect_verdict server none
}

packet_loss()
{
	client_mounts
	client_works read 128k 8
	impair loss 2%
	expect_verdicts fabric 'packets are lost: rxe0 port 1 counted [0-9]+ retries'
	shown smbdirectctl device list
	impair
	wait_until 60 json_is '.[0]."oldest-pending" < 200' conn list
	expect_verdict server none
}

# added_delay PATTERN BLOCK_SIZE DEPTH
added_delay()
{
	client_mounts
	impair delay 50ms
	client_works "$@"
	expect_verdicts fabric 'a round trip between the adapters takes [5-9][0-9][0-9.]*ms'
	shown smbrdma-ops 2 1
}

# too_few_credits PATTERN BLOCK_SIZE DEPTH
too_few_credits()
{
	change_settings receive-credits 2
	client_mounts
	client_works "$@"
	expect_verdicts credits 'the reader keeps up.*window of 3.*receive-credits'
	shown smbrdma-top 2 1
	expect_match "$(<"$SCRATCH/shown")" '% small-window'
}

require_peer
require_commands smbd smbdirectctl smbrdma-ops fio jq tc python3
make_share
head -c 16M /dev/zero >"$SHARE/data"
# Adding a qdisc drops a packet with an error, which would fail a QP of rxe.
tc qdisc add dev "$SMBRDMA_NETDEV" root netem limit 10000
on_peer use_module cifs ours
LD_PRELOAD=$SELFTESTS/slow_disk.so samba_start
gateway_start
run_cases 'healthy_busy_mount '{'randread 4k 16','read 1M 8','write 1M 8'} idle_directory_watch \
	frozen_smbd slow_disk packet_loss 'added_delay '{'randread 4k 4','read 1M 4'} \
	'too_few_credits '{'randread 4k 16','write 16k 8'}
