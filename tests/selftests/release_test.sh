#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# runs-on: 6.12/rxe latest/rxe
# quick: whole
#
# The released interfaces that only a running module shows; see docs/compatibility.md.
# shellcheck source=tests/selftests/lib/tracing.sh
source "$(dirname "$0")/lib/tracing.sh"
# shellcheck source=tests/release/compare.sh
source "$(dirname "$(realpath "$0")")/release/compare.sh"

METRICS=127.0.0.1:9445
CONNECTOR_PORT=4455
PERF=$SMBRDMA_ADDR4:15445

# found_is_kept LIST: what was found comes on standard input.
found_is_kept()
{
	LC_ALL=C sort -u >"$FOUND/$1"
	expect_kept "$1" "$FOUND/$1"
}

symbols_are_exported()
{
	grep -F '[smbrdma]' /proc/kallsyms | awk 'sub(/^__ksymtab_/, "", $3) { print $3 }' |
		found_is_kept symbols.txt
}

# Offsets, the sign of char and the spelling of an array's bound vary by kernel: ignore them.
tracepoints_keep_their_fields()
{
	local tracing=/sys/kernel/tracing

	[[ -d $tracing/events ]] || mount -t tracefs tracefs $tracing
	awk -F '[:;]' '
		$1 == "name" { name = substr($2, 2) }
		$1 == "\tfield" && $2 !~ / common_/ {
			sub(/\[.*\]/, "[]", $2)
			print name, $2, "size", $6
		}' $tracing/events/smbrdma/*/format | found_is_kept tracepoint-fields.txt
}

# record SOURCE ARGUMENT...: adds what smbdirectctl prints to that source's file.
record()
{
	smbdirectctl --json "${@:2}" >>"$SCRATCH/$1.json"
}

# prints REGEX ARGUMENT...
prints()
{
	[[ $(smbdirectctl --json "${@:2}") =~ $1 ]]
}

# Nothing serves the forward address, and the sections named "absent" cannot start.
start_daemon()
{
	cat >"$SCRATCH/conf" <<-EOF
		[listener files]
		allow = any
		interface = $SMBRDMA_NETDEV
		device = $SMBRDMA_DEVICE
		forward = 127.0.0.1:4456
		preserve-address = no
		[listener absent]
		allow = any
		interface = absent0
		[connector nas]
		accept = 127.0.0.1:$CONNECTOR_PORT
		server = $PERF
		[connector absent]
		accept = 0.0.0.0:$CONNECTOR_PORT
		server = $PERF
		[metrics]
		listen = $METRICS
	EOF
	spawn "$SCRATCH/daemon.log" smbdirectctl daemon -c "$SCRATCH/conf"
	wait_until 60 prints '"state":"listening"' listener list
	wait_until 60 prints '"daemon-state":"running"' status
}

metrics_keep_their_names_and_labels()
{
	local source

	make_scratch
	start_daemon
	smbdirectctl metrics >"$SCRATCH/command"
	curl -sSf --noproxy '*' "http://$METRICS/metrics" >"$SCRATCH/daemon"
	for source in command daemon; do
		echo "from the $source"
		# The values of these labels come from fixed lists.
		awk -F '[{},]' '
			/^# TYPE / { print substr($0, 8) }
			/^[a-z]/ {
				for (i = 2; i < NF; i++) {
					if ($i !~ /^(cause|kind|reason|state)=/)
						sub(/=.*/, "", $i)
					print $1, "label", $i
				}
			}' "$SCRATCH/$source" | found_is_kept metrics.txt
	done
}

start_tracers()
{
	trace_start latency.json latency --json --by connection,size 1
	trace_start life.json life --json 1
	trace_start stalls.json stalls --json --threshold 0 1
	trace_start top.json top --json 1
	trace_start timeline.json timeline 300
}

# widens_window ID: whether a burst makes that receiver go beyond its first 8 credits.
widens_window()
{
	traffic send 1 200000
	prints '"receive-window":[0-9]{2}' conn show "$1"
}

# Some keys appear only when a window grows, an operation fails, or a stall ends or is in
# progress. This leaves the connection STALLED in a stall.
make_traffic()
{
	traffic pair 4 100
	traffic keepalive
	traffic close
	traffic pair 4
	wait_until 60 widens_window "${ANSWER[1]}"
	traffic read 1 4096
	traffic read-stale
	traffic scripted
	traffic withhold 1
	traffic short-message
	traffic scripted
	STALLED=${ANSWER[0]}
	traffic starve
}

record_tracers()
{
	await_line latency.json '"interval".*"buckets":\[\{'
	await_line life.json '"interval".*"short-message"'
	await_line stalls.json '"interval".*"buckets":\[\{'
	await_line stalls.json "\"interval\".*\"ongoing\":\\[.*\"connection\":$STALLED,"
	await_line top.json '"interval".*"owner"'
	trace_stop {latency,life,stalls,top,timeline}.json
}

record_perf()
{
	local mode

	for mode in echo send read write; do
		record perf perf "$PERF" --mode $mode --size 128 --count 1
	done
	record perf perf "$PERF" --mode idle --time 1ms
	record ping ping "$PERF"
}

record_state()
{
	exec 7<>/dev/tcp/127.0.0.1/$CONNECTOR_PORT
	wait_until 60 prints '"relay":\{' conn list --state established
	expect_fail record error perf "$SMBRDMA_ADDR4:445" --count 1 2>/dev/null
	wait_until 60 prints '"reason":"server-unreachable"' status
	record conn-list conn list
	record conn-show conn show "$STALLED"
	record status status --all
	record conn-kill conn kill "$STALLED"
	wait_until 60 prints '"ended":[0-9]' conn show "$STALLED"
	record conn-show conn show "$STALLED"
	exec 7>&-
	record device-list device list
	record listener-list listener list
	record metrics metrics
	record version version
	sed -i "/connector absent/,+2d" "$SCRATCH/conf"
	record reload reload
	record daemon-check daemon --check --config "$SCRATCH/conf"
	expect_fail record doctor doctor --skip samba
}

record_settings()
{
	record config-set config set tos 4 allowed-group=0
	record config-show config show
	record config-show-ranges config show --ranges
	record config-reset config reset
}

# A subshell, so that all that holds the module has ended when it returns.
record_commands()
(
	start_daemon
	spawn "$SCRATCH/perf-server.log" smbdirectctl perf --server --json
	await_line perf-server.log local
	head -n 1 "$SCRATCH/perf-server.log" >"$SCRATCH/perf-server.json"
	record_perf
	start_tracers
	make_traffic
	record_tracers
	record_state
	record_settings
)

record_hotplug()
{
	rdma dev set "$SMBRDMA_DEVICE" name renamed
	rdma dev set renamed name "$SMBRDMA_DEVICE"
	await_line monitor.json device-changed
	wait_until 60 rmmod smbrdma 2>/dev/null
	modprobe smbrdma
	await_line monitor.json module-loaded
	soft_device_del
	soft_device_add
	await_line monitor.json device-added
}

json_keeps_its_keys()
{
	local monitor

	make_scratch
	spawn "$SCRATCH/monitor.json" smbdirectctl monitor --json settings devices listeners connections
	monitor=$!
	await_line monitor.json monitor-started
	record_commands
	record_hotplug
	stop "$monitor"
	(cd "$SCRATCH" && jq -nrf "$RELEASE/keys.jq" -- *.json) | found_is_kept json.txt
}

require_device
require_commands curl jq smbdirectctl smbrdma-{latency,life,stalls,timeline,top}
make_scratch
FOUND=${SMBRDMA_OUTPUT:-$SCRATCH}
run_cases symbols_are_exported tracepoints_keep_their_fields metrics_keep_their_names_and_labels \
	json_keeps_its_keys
