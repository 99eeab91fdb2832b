#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Linux 7's own cifs and ksmbd on the drop-in: what an administrator sees of them and sets.
# The tests of the adapters cover I/O, reconnecting and hotplug on it.
# runs-on: latest/rxe
# quick: whole
# needs: drop-in-KERNEL
source "$(dirname "$0")/lib/reconnect.sh"
source "$SELFTESTS/lib/ctl.sh"

TUNABLES=/proc/fs/cifs

# tune NAME VALUE: one of cifs's, until the case ends.
tune()
{
	defer write_file "$TUNABLES/$1" "$(<"$TUNABLES/$1")"
	write_file "$TUNABLES/$1" "$2"
}

# expect_client JQ_FILTER: is true of cifs's end of the connection.
expect_client()
{
	expect_json "$1" conn show "$(cifs_connection)"
}

# A failed attempt on iWARP's port, which cifs makes first, would count as an end.
a_mount_shows_under_its_owners()
{
	local before

	before=$(smbdirectctl status --json | jq -c .ends)
	smb_mount rdma
	expect_json 'map(.owner.name) | sort == ["cifs", "ksmbd"]' conn list
	expect_json ".ends == $before" status
	expect_json 'map(.owner.name) | unique == ["ksmbd"]' listener list
	grep -F "smbdirectctl conn show $(cifs_connection)" $TUNABLES/DebugData
}

the_tools_see_its_requests()
{
	smb_mount rdma
	spawn "$SCRATCH/ops" smbrdma-ops --json 1s
	wait_until 60 grep -q . "$SCRATCH/ops"
	copy_through_mount
	wait_until 30 grep -q '"write"' "$SCRATCH/ops"
}

settings_win_over_compiled_in_sizes()
{
	change_settings max-send-size 5000 max-fragmented-size 300000 max-read-write-size 256K
	smb_mount rdma
	expect_client '."send-size" == 5000 and ."max-receive-message" == 300000'
	expect_match "$(findmnt -no OPTIONS "$MOUNT")" ,rsize=262144, 'the mount'
	expect_traffic placed $((2 * SAMPLE_SIZE)) copy_through_mount
}

changed_tunables_win_over_settings()
{
	change_settings max-send-size 5000
	tune smbd_max_send_size 2000
	tune smbd_max_receive_size 3000
	tune smbd_max_fragmented_recv_size 200000
	tune smbd_max_frmr_depth 32
	tune smbd_send_credit_target 50
	smb_mount rdma
	expect_client '."send-size" == 2000 and ."receive-size" == 3000 and
		."max-receive-message" == 200000 and ."max-read-write-size" == 131072'
	expect_json '."peer-credit-target" == 50' conn show \
		"$(smbdirectctl conn list --json | jq '.[] | select(.owner.name == "ksmbd").id')"
	copy_through_mount
}

a_tunable_out_of_range_is_named()
{
	tune smbd_max_send_size 100
	expect_refusal 'No such file' smb_mount rdma
	expect_match "$(dmesg)" 'smbdirect: smbd_max_send_size is out of range' 'the log'
}

cifs_chooses_what_is_placed()
{
	local SAMPLE=$SCRATCH/pages

	random_file "$SAMPLE" 65536
	smb_mount rdma
	expect_traffic placed $((2 * 65536)) copy_through_mount 4096
	smb_unmount
	tune rdma_readwrite_threshold 32768
	smb_mount rdma
	expect_traffic inline $((2 * 65536)) copy_through_mount 4096
}

# transports: what doctor says of them.
transports()
{
	{ smbdirectctl doctor --json --skip samba,forward,verdict || :; } |
		jq -r '.[] | select(.check == "transports") | "\(.status): \(.finding)"'
}

# Has modinfo find the drop-in, as "make install-drop-in" would, until the case ends.
install_drop_in()
{
	local modules

	modules=/lib/modules/$(uname -r)
	cp -a "$modules/." "$SCRATCH/modules"
	defer rm -r "$SCRATCH/modules"
	mount --bind "$SCRATCH/modules" "$modules"
	defer umount "$modules"
	cp --remove-destination "$SMBRDMA_BUILD/smbdirect.ko" "$modules/updates/"
}

doctor_names_the_transports()
{
	local updates

	updates=/lib/modules/$(uname -r)/updates
	expect_eq "$(transports)" "ok: cifs is on smbrdma, through the drop-in
ok: ksmbd is on smbrdma, through the drop-in"

	ksmbd_stop
	use_module cifs linux
	expect_eq "$(transports)" "ok: cifs is on Linux's own transport
ok: ksmbd is on Linux's own transport"

	install_drop_in
	expect_match "$(transports)" '^warning: cifs is on Linux.* before the drop-in was installed'
	remove_module cifs
	cp --remove-destination "$updates/../kernel/fs/smb/client/cifs.ko" "$updates/"
	expect_match "$(transports)" '^note: cifs has no SMB Direct, so the drop-in cannot carry it'

	remove_module ksmbd
	remove_module smbdirect
	rm "$updates/smbdirect.ko"
	expect_match "$(transports)" 'problem: ksmbd cannot load.* needs smbdirect.ko'
}

# The mount is detached while its requests are in flight, and its server is stopped under them.
unloads_under_io()
{
	local job

	use_module cifs ours
	use_module ksmbd ours
	ksmbd_start
	smb_mount rdma
	for job in read write; do
		spawn /dev/null fio --name=$job --directory="$MOUNT" --size=4M --ioengine=libaio \
			--direct=1 --rw=$job --bs=64k --iodepth=16 --time_based --runtime=10
	done
	wait_until 60 has_fetched $(($(total rdma-read-bytes) + (8 << 20)))
	expect_refusal 'in use by' rmmod smbdirect
	umount -l "$MOUNT"
	ksmbd_stop
	wait
	unload smbdirect
	wait_until 30 holds_nothing
}

require_adapters
require_commands fio
make_sample
use_module cifs ours
use_module ksmbd ours
ksmbd_start
run_cases a_mount_shows_under_its_owners the_tools_see_its_requests \
	settings_win_over_compiled_in_sizes changed_tunables_win_over_settings \
	a_tunable_out_of_range_is_named cifs_chooses_what_is_placed doctor_names_the_transports \
	unloads_under_io
