#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Each kind of client with a Samba that holds the socket, and what Samba's own settings do to that.
#
# runs-on: 6.12/rxe 6.12/siw 6.1/rxe latest/rxe debug/rxe
# needs: cifs-KERNEL
# quick: ^(clients|sendfile)
# timeout: 900
HAND_OFF=yes
source "$(dirname "$0")/lib/interop.sh"
source "$SELFTESTS/lib/multichannel.sh"
source "$SELFTESTS/lib/ctl.sh"

SERVER_MODULE=smbrdma

# hard SCENARIO
hard()
{
	defer kill -CONT -- -"$SAMBA_PID"
	hard_client "$SMBRDMA_ADDR4" 445 $SMB_USER "$SMB_NT_HASH" "$1" "$SHARE" "$SAMBA_PID"
}

# mounted_copy OPTIONS placed|inline
mounted_copy()
{
	smb_mount "$1"
	expect_traffic "$2" $((2 * SAMPLE_SIZE)) copy_through_mount
	expect_no_reconnects
	smb_unmount
}

clients_copy_files()
{
	multichannel_start
	mounted_copy rdma placed
	mounted_copy rdma,sign inline
	smbclient_by_connector plain
	smbclient_by_connector signed
	channel_cut_during_io "$SMBRDMA_ADDR4"
	channel_cut_during_io 127.0.0.1
	expect_json '.daemon.listeners[0].counters | .["handed-over"] == .accepted' status
}

a_reload_names_the_connection_that_it_cuts()
{
	local id

	samba_start
	gateway_start
	smb_mount rdma
	id=$(smbdirectctl conn list --json | jq '.[] | select(.role == "acceptor").id')
	sed -i 's|allow = any|allow = 198.51.100.0/24|' "$DAEMON_CONF"
	expect_exit 0 "would cut connection $id from" smbdirectctl reload --dry-run
	expect_json '.state == "established"' conn show "$id"
	expect_json ".cut | map([.id, .cause]) == [[$id, \"not-allowed\"]]" reload
	wait_until 60 json_is '.reason == "killed"' conn show "$id"
	# So that the unmount need not wait for a server
	sed -i 's|allow = .*|allow = any|' "$DAEMON_CONF"
	smbdirectctl reload >/dev/null
}

lease_breaks_are_left_to_smbd()
{
	local scenario

	multichannel_start
	for scenario in clogged clogged-cut delivered; do
		arrive_like_windows "$SMBRDMA_ADDR4" $scenario || fail "in $scenario"
	done
	expect_json '.daemon.listeners[0].counters["rerouted-breaks"] == 0' status
}

durable_handle_survives_a_cut()
{
	samba_start '[share]' 'kernel oplocks = no' 'kernel share modes = no' 'posix locking = no'
	gateway_start
	hard durable
}

thousands_of_requests_finish()
{
	samba_start
	gateway_start
	hard flood
	change_settings receive-credits 8
	expect_match "$(hard shrink)" '^0 padded'
}

sendfile_serves_every_read()
{
	samba_start 'min receivefile size = 16384' '[share]' 'use sendfile = yes' 'aio read size = 0'
	gateway_start
	mounted_copy rdma placed
	hard flood
	change_settings receive-credits 8
	expect_match "$(hard shrink)" '^[1-9][0-9]* padded'
}

smbd_is_named_and_sees_the_client()
{
	local pid

	samba_start
	gateway_start
	smb_mount rdma "$SMBRDMA_ADDR6"
	expect_json 'map(select(.served == "hand-off")) | length == 1 and
		(.[0] | .section == "files" and (.owner.name | startswith("smbd")))' conn list
	pid=$(jq '.[] | select(.served == "hand-off") | .owner.pid' "$SCRATCH/json")
	expect_match "$(smbdirectctl conn list)" "\\($pid\\) +hand-off"
	expect_match "$(smbstatus -s "$SAMBA_CONF" -b)" "$pid .*ipv6:$SMBRDMA_ADDR6:"
	expect_fail grep -E 'Failed to set socket option|accept:|smbdirect:' "$SCRATCH/samba/log"

	# Neither the listeners' hidden descriptors nor the daemon's may reach a child.
	expect_eq "$(ss -Hlp -A unix_seqpacket,tcp | sed -n "/pid=$pid,/p")" '' "the child's listeners"
	expect_match "$(ss -Hlp -A unix_seqpacket)" "hand-off/.*pid=$SAMBA_PID,"
	smbcontrol -s "$SAMBA_CONF" "$pid" shutdown
	wait_until 60 json_is '.daemon.listeners[0].ends["server-closed"] == 1' status
}

hosts_deny_applies()
{
	samba_start "hosts deny = $SMBRDMA_ADDR4"
	gateway_start
	expect_fail smb_mount rdma 2>/dev/null
	wait_until 60 grep -q 'server-refused.*hosts allow' "$DAEMON_LOG"
	smb_mount rdma "$SMBRDMA_ADDR6"
}

only_bound_interfaces_are_served()
{
	samba_start "interfaces = lo $SMBRDMA_ADDR6" 'bind interfaces only = yes'
	gateway_start
	wait_until 60 grep -q . <(ss -Hltn "src [$SMBRDMA_ADDR6]:445")
	smb_mount rdma "$SMBRDMA_ADDR6"
	copy_through_mount
	expect_fail smb_mount rdma 2>/dev/null
	expect_match "$(<"$DAEMON_LOG")" "hand-off-failed: no server on $SMBRDMA_ADDR4:445"
}

# served_by WAY: a new mount is.
served_by()
{
	smb_mount rdma
	wait_until 60 json_is "map(select(.section == \"files\") | .served) == [\"$1\"]" conn list
	copy_through_mount
	smb_unmount
}

auto_follows_how_samba_was_started()
{
	daemon_start '[listener files]' 'allow = any'
	wait_until 60 rdma_listens
	samba_start
	served_by hand-off
	samba_stop
	HAND_OFF='' samba_start
	served_by relay
	expect_match "$(<"$DAEMON_LOG")" 'relaying, since no server on .* runs with the hand-off'
	samba_stop
	samba_start
	served_by hand-off
}

tcp_needs_neither_daemon_nor_module()
{
	local output

	[[ $CIFS_TRANSPORT != linux ]] || unload_module
	samba_start
	output=$(smbclient -s /dev/null -U "$SMB_USER%$SMB_PASSWORD" --use-kerberos=off \
		//127.0.0.1/share -c "put $SAMPLE plain" 2>&1) || fail "$output"
	cmp "$SAMPLE" "$SHARE/plain"
}

require_device
require_commands smbd smbclient mount.cifs jq
modprobe -q aesni_intel || :
make_sample
rdma_client_start
run_cases clients_copy_files lease_breaks_are_left_to_smbd durable_handle_survives_a_cut \
	thousands_of_requests_finish sendfile_serves_every_read smbd_is_named_and_sees_the_client \
	hosts_deny_applies only_bound_interfaces_are_served auto_follows_how_samba_was_started \
	tcp_needs_neither_daemon_nor_module a_reload_names_the_connection_that_it_cuts
