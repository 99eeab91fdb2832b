#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# smbdirectctl's commands, but for doctor and perf, against the module.
# runs-on: 6.12/rxe 6.12/siw
# quick: whole
# shellcheck disable=SC2016 # jq's variables
source "$(dirname "$0")/lib/ctl.sh"

config_is_set_shown_and_reset()
{
	defer reset_settings
	expect_exit 0 'max-send-size +4KiB.keepalive-interval +90s' \
		smbdirectctl config set Max_Send_Size 4K keepalive-interval=1.5min allowed-group nogroup
	expect_json '.["max-send-size"] == 4096 and .["keepalive-interval"] == 90000 and
		.["allowed-group"] == 65534' config show
	expect_exit 0 'max-send-size +4KiB +8136 +128 +32KiB$' smbdirectctl config show -r max-send-size
	expect_json '. == {"max-send-size": 8136}' config reset max-send-size
	expect_json '.[0].value == 90000 and .[0].unit == "milliseconds"' config show -r keepalive-interval
	reset_settings
	expect_json 'all(.value == .default)' config show --ranges
	expect_json '. == {"allowed-group": null}' config show allowed-group
}

a_refused_change_changes_nothing()
{
	expect_exit 1 'tos.*256.*255' smbdirectctl config set receive-credits 7 tos 256
	expect_json '.["receive-credits"] != 7' config show
}

an_ordinary_user_is_told_what_to_do()
{
	local command

	for command in status 'config show' 'conn list' 'device list' 'listener list' metrics; do
		# shellcheck disable=SC2086 # words
		expect_exit 0 . "${AS_NOBODY[@]}" smbdirectctl $command
	done
	for command in 'config set tos 1' 'config reset' 'conn kill 1' "ping $SMBRDMA_ADDR4" 'perf -s'; do
		# shellcheck disable=SC2086 # words
		expect_exit 1 'not permitted: .* as root' "${AS_NOBODY[@]}" smbdirectctl $command
	done
	perf_server
	change_settings allowed-group nogroup
	expect_exit 0 Negotiated "${AS_NOBODY[@]}" smbdirectctl ping "$SMBRDMA_ADDR4:15445"
}

a_missing_module_is_explained()
{
	local command

	unload_module
	for command in status 'config show' 'config set tos 1' 'config reset' 'conn list' 'conn show 1' \
		'conn kill 1' 'device list' 'listener list' metrics "ping $SMBRDMA_ADDR4" 'perf -s'; do
		# shellcheck disable=SC2086 # words
		expect_exit 1 "not loaded; run 'modprobe smbrdma'" smbdirectctl $command
	done
	expect_exit 1 '\{"error":"the smbrdma module' smbdirectctl conn list --json
	expect_exit 1 'smbdirect_module_up 0' smbdirectctl metrics
	expect_json '.module == null' version
}

versions_agree()
{
	expect_json '.module == .version' version
}

devices_and_listeners_are_listed()
{
	expect_exit 0 "$SMBRDMA_DEVICE +1 +(roce|iwarp) +active +[0-9]+ +$SMBRDMA_NETDEV +yes" \
		smbdirectctl device list
	expect_json '.[0].ports[0].interface == $ENV.SMBRDMA_NETDEV' device list
	expect_json '. == []' listener list
	perf_server
	wait_until 30 json_is '[.[0].endpoints[].local.address] |
		contains([$ENV.SMBRDMA_ADDR4, $ENV.SMBRDMA_ADDR6])' listener list
	expect_json ".[0].owner.pid == $PERF_SERVER_PID and .[0].state == \"listening\"" listener list
	expect_exit 0 "\[$SMBRDMA_ADDR6\]:15445 +$SMBRDMA_NETDEV +$SMBRDMA_DEVICE +[a-z]+ +listening" \
		smbdirectctl listener list
}

connections_are_filtered()
{
	perf_server
	hold_connections 2
	expect_json 'length == 4' conn list --peer "$SMBRDMA_ADDR4/24" --device "$SMBRDMA_DEVICE" \
		--state established
	expect_json 'map(.role) == ["connector", "connector"]' conn list --peer "$SMBRDMA_ADDR4:15445"
	expect_json '. == []' conn list --peer "$SMBRDMA_ADDR6"
	expect_json '. == []' conn list --device other
	expect_json '. == []' conn list --state connecting
	expect_exit 0 '^ID +STATE[A-Z ]+$' unshare --net smbdirectctl conn list
}

a_connection_is_shown_and_killed()
{
	local id

	change_settings max-send-size 2K
	perf_server
	hold_connections 1
	id=$(smbdirectctl conn list --json | jq '.[] | select(.role == "connector").id')
	wait_until 30 json_is '.counters["messages-received"] == 1' conn show "$id"
	expect_json ".[\"send-size\"] == 2048 and .owner.pid == $HOLDER_PID and .memory > 0 and
		.[\"receive-credits\"] > 0 and .reason == null" conn show "$id"
	expect_exit 0 "Owner +smbdirectctl\($HOLDER_PID\).*Send size +2KiB.*Stalls" smbdirectctl conn show "$id"
	expect_json ".id == $id" conn kill "$id"
	wait_until 30 json_is "any(.recent[]; .id == $id and .reason == \"killed\")" status
	expect_exit 0 'Reason +killed' smbdirectctl conn show "$id"
	expect_exit 0 'killed +closed by an administrator' smbdirectctl status
	expect_exit 1 'there is no connection 99999' smbdirectctl conn kill 99999
	expect_exit 1 'there is no connection 99999' smbdirectctl conn show 99999
}

connections_are_killed_by_filter()
{
	local closed

	perf_server
	hold_connections 3
	expect_exit 2 'give an ID, or --peer' smbdirectctl conn kill
	expect_exit 1 'no connection matches' smbdirectctl conn kill --peer 198.51.100.0/24
	expect_exit 1 'no connection matches' smbdirectctl conn kill 99999 --device "$SMBRDMA_DEVICE"
	expect_exit 1 'not permitted' "${AS_NOBODY[@]}" smbdirectctl conn kill --state established
	has_connections 6
	# Stopped, it cannot close the others when it loses the first.
	defer kill -CONT "$HOLDER_PID"
	kill -STOP "$HOLDER_PID"
	closed=$(smbdirectctl conn list --peer "$SMBRDMA_ADDR4:15445" --json | jq -c '.[] | { id }')
	expect_eq "$(smbdirectctl conn kill --peer "$SMBRDMA_ADDR4:15445" --json)" "$closed"
	wait_until 30 has_connections 0
}

a_refusal_outlasts_routine_closes()
{
	perf_server "$SMBRDMA_ADDR4:7445" --allow 198.51.100.0/24
	expect_exit 1 'rejected' smbdirectctl ping "$SMBRDMA_ADDR4:7445"
	perf_server
	smbdirectctl perf "$SMBRDMA_ADDR4" --count 1 --connections 8 >/dev/null
	expect_json '.refused > 0 and .ends["not-allowed"] > 0 and
		any(.recent[]; .reason == "not-allowed" and .peer.address == $ENV.SMBRDMA_ADDR4)' status
}

ping_negotiates_on_the_standard_port()
{
	change_settings max-receive-size 1K
	perf_server "[::]:$(smb_direct_port)"
	expect_json ".peer.port == $(smb_direct_port) and .[\"send-size\"] == 1024 and
		.[\"elapsed-nsec\"] > 0" ping "$SMBRDMA_ADDR4"
	expect_exit 0 "Server +\[$SMBRDMA_ADDR6\]" smbdirectctl ping "$SMBRDMA_ADDR6"
	expect_exit 1 'not listening \(rejected\)' smbdirectctl ping "$SMBRDMA_ADDR4:7"
	expect_exit 1 'no RDMA device has a route' smbdirectctl ping 198.51.100.1
}

monitor_reports_each_kind_of_event()
{
	local event json=$SCRATCH/events.json text=$SCRATCH/events.text

	spawn "$json" smbdirectctl monitor --json
	spawn "$text" "${AS_NOBODY[@]}" smbdirectctl monitor settings connections
	wait_until 30 grep -q monitor-started "$json"
	wait_until 30 grep -q monitor-started "$text"
	wait_until 60 rmmod smbrdma
	modprobe smbrdma
	wait_until 30 grep -q module-loaded "$json"
	wait_until 30 grep -q module-loaded "$text"
	change_settings max-send-size 2K
	perf_server
	smbdirectctl ping "$SMBRDMA_ADDR4:15445" >/dev/null
	stop "$PERF_SERVER_PID"
	soft_device_del
	soft_device_add
	for event in module-unloaded setting-changed listener-{added,removed} endpoint-{added,removed} \
		conn-{established,ended} device-{removed,added}; do
		wait_until 30 grep -q "\"event\":\"$event\"" "$json"
	done
	expect_eq "$(jq -c 'select(.setting) | [.setting, .value]' "$json")" '["max-send-size",2048]'
	wait_until 30 grep -q 'conn-ended .* reason local-close' "$text"
	grep -q 'setting-changed max-send-size 2KiB$' "$text"
	expect_fail grep -q 'listener-added' "$text"
}

the_daemon_is_reported_and_reloaded()
{
	expect_exit 1 'no daemon is running' smbdirectctl reload
	expect_json '.["daemon-state"] == "stopped"' status
	gateway_start
	expect_json ".daemon.pid == $DAEMON_PID" status
	expect_exit 0 'Daemon +running.*files +listening' smbdirectctl status
	defer reset_settings
	printf '[defaults]\ntos = 8\n' >>"$DAEMON_CONF"
	expect_exit 1 'not permitted' "${AS_NOBODY[@]}" smbdirectctl reload
	expect_json '.result == "reloaded"' reload
	expect_json '.tos == 8' config show
	echo 'tso = 9' >>"$DAEMON_CONF"
	expect_exit 1 "$DAEMON_CONF:6: unknown setting 'tso'; did you mean 'tos'" smbdirectctl reload
}

a_mount_is_found_in_smbstatus()
{
	local id relay

	samba_start
	gateway_start
	smb_mount rdma
	id=$(smbdirectctl conn list --json | jq '.[] | select(.relay and .state == "established").id')
	relay=$(smbdirectctl conn show "$id" | sed -n 's/.*TCP client *//p')
	expect_exit 0 "ipv4:${relay:?}" smbstatus -s "$SAMBA_CONF" --processes
}

# expect_plain_text FILE: it is UTF-8, and its only control character is the newline.
expect_plain_text()
{
	iconv -f utf-8 -t utf-8 "$1" >/dev/null
	! LC_ALL=C grep -n '[[:cntrl:]]' "$1" || fail "$1 has a control character"
}

rename_interface()
{
	ip link set "$1" name "$2"
}

hostile_names_stay_text()
{
	local PROGRAM=$SCRATCH/$'p"\n\e[2J\\\xff' device=$'d"\e[1m\\\xff' interface=$'i"\e[1m\\\xff'
	local command out=$SCRATCH/out

	ln -s "$(command -v smbdirectctl)" "$PROGRAM"
	rdma dev set "$SMBRDMA_DEVICE" name "$device"
	defer rdma dev set "$device" name "$SMBRDMA_DEVICE"
	rename_interface "$SMBRDMA_NETDEV" "$interface"
	defer rename_interface "$interface" "$SMBRDMA_NETDEV"
	spawn "$out.monitor" smbdirectctl monitor
	wait_until 30 grep -q monitor-started "$out.monitor"
	perf_server
	hold_connections 1
	daemon_start '[listener files]' 'allow = any' "interface = '$interface'"
	wait_until 60 json_is '.daemon.listeners[0].state == "listening"' status

	for command in status 'conn list' 'device list' 'listener list' 'doctor --skip samba' metrics; do
		# shellcheck disable=SC2086 # words
		smbdirectctl $command >"$out" || [[ $command == doctor* ]]
		expect_plain_text "$out"
		grep -qF 'x1b[1m' "$out" || fail "$command shows no name: $(<"$out")"
		# shellcheck disable=SC2086 # words
		smbdirectctl --json $command >"$out.json" || [[ $command == doctor* ]]
		expect_plain_text "$out.json"
		jq -e . "$out.json" >/dev/null
	done
	expect_eq "$(smbdirectctl conn list --json | jq -r '.[0].owner.name')" 'p"\x0a\x1b[2J\\xff'
	expect_eq "$(smbdirectctl device list --json | jq -r '.[0].ports[0].interface')" 'i"\x1b[1m\\xff'
	grep -qF 'p"\x0a' "$out.monitor"
	expect_plain_text "$out.monitor"
	expect_plain_text "$DAEMON_LOG"

	# The last page was the metrics, with those names as labels and with the daemon's.
	grep -q '^smbdirect_connections 2$' "$out"
	grep -q '^smbdirect_gateway_up{kind="listener",section="files"} 1$' "$out"
	promtool check metrics <"$out"
}

require_device
require_commands jq setpriv promtool smbd
make_scratch
run_cases config_is_set_shown_and_reset a_refused_change_changes_nothing \
	an_ordinary_user_is_told_what_to_do a_missing_module_is_explained versions_agree \
	devices_and_listeners_are_listed connections_are_filtered a_connection_is_shown_and_killed \
	connections_are_killed_by_filter \
	a_refusal_outlasts_routine_closes ping_negotiates_on_the_standard_port \
	monitor_reports_each_kind_of_event the_daemon_is_reported_and_reloaded \
	a_mount_is_found_in_smbstatus hostile_names_stay_text
