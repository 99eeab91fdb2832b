#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The daemon's life: starting, reloading, its processes, and what it leaves behind.
#
# runs-on: 6.12/rxe
# quick: ^(check|reload|bad|defaults|starts|remote|runs|workers|dead_w|leaves|next|second|tells|serves|lost_routing)
source "$(dirname "$0")/lib/gateway.sh"

FILES=('[listener files]' 'allow = any')
LOOP=('[connector loop]' 'accept = 127.0.0.1:4455' "server = ${SMBRDMA_ADDR4:-}")

# Opens descriptor 5, through a connector and a listener to the echo server.
start_loop()
{
	daemon_start "${FILES[@]}" "${LOOP[@]}"
	wait_until 60 tcp_listens 4455
	wait_until 60 rdma_listens
	exec 5<>/dev/tcp/127.0.0.1/4455
	echoes 5
}

setting()
{
	smbdirectctl config show --json | jq -e --arg name "$1" '.[$name]'
}

setting_is()
{
	[[ $(setting "$1" 2>/dev/null) == "$2" ]]
}

reset_settings()
{
	smbdirectctl config reset >/dev/null
}

children()
{
	pgrep -P "$DAEMON_PID" -x "$1"
}

check_only_validates()
{
	local output

	make_scratch
	printf '%s\n' '[defaults]' 'send-credits = 9' "${FILES[@]}" >"$SCRATCH/good"
	smbdirectctl daemon --check -c "$SCRATCH/good" >/dev/null
	expect_eq "$(setting send-credits)" 255

	printf '%s\n' "${FILES[@]}" 'forwad = 127.0.0.1' >"$SCRATCH/bad"
	for check in --check --verbose; do
		output=$(smbdirectctl daemon $check -c "$SCRATCH/bad" 2>&1) || echo $? >"$SCRATCH/code"
		expect_eq "$(<"$SCRATCH/code")" 1 'the exit code'
		expect_match "$output" 'bad:3: .*forward'
		rm "$SCRATCH/code"
	done
}

reload_spares_unaffected_connections()
{
	start_loop
	daemon_reload "${LOOP[@]}" '[listener more]' 'allow = any' 'port = 4460' "${FILES[@]}"
	answers "$SMBRDMA_ADDR4:4460"
	echoes 5

	printf '%s\n' "${FILES[@]}" "${LOOP[@]}" >"$DAEMON_CONF"
	kill -HUP "$DAEMON_PID"
	wait_until 60 refuses "$SMBRDMA_ADDR4:4460"
	echoes 5
}

bad_file_changes_nothing()
{
	start_loop
	expect_refusal "$DAEMON_CONF:4: .*33" daemon_reload '[defaults]' 'send-credits = 9' \
		'[listener files]' 'allow = 192.0.2.0/33'
	logged 'old configuration stays'
	expect_eq "$(setting send-credits)" 255
	answers "$SMBRDMA_ADDR4"
	echoes 5
	expect_refusal 'not permitted' setpriv --reuid 1000 smbdirectctl reload
}

reload_withdraws_access()
{
	start_loop
	daemon_reload '[listener files]' 'allow = 198.51.100.0/24' "${LOOP[@]}"
	refuses "$SMBRDMA_ADDR4"
	wait_until 60 daemon_is '.listeners[0].ends.reconfigured == 1'
	expect_fail echoes 5

	daemon_reload '[listener files]' "allow = $SMBRDMA_ADDR4" "${LOOP[@]}"
	answers "$SMBRDMA_ADDR4"
	refuses "$SMBRDMA_ADDR6"
}

defaults_touch_only_their_keys()
{
	defer reset_settings
	smbdirectctl config set tos 32 >/dev/null
	daemon_start '[defaults]' 'send-credits = 9' 'receive-credits = 8' "${FILES[@]}"
	wait_until 60 rdma_listens
	expect_eq "$(setting send-credits) $(setting receive-credits) $(setting tos)" '9 8 32'

	daemon_reload '[defaults]' 'receive-credits = 7' 'port = 4461' "${FILES[@]}"
	expect_eq "$(setting send-credits) $(setting receive-credits) $(setting tos)" '255 7 32'
	answers "$SMBRDMA_ADDR4:4461"

	daemon_stop
	daemon_start "${FILES[@]}"
	wait_until 60 rdma_listens
	expect_eq "$(setting receive-credits) $(setting tos)" '255 32'
}

starts_before_the_module()
{
	wait_until 60 rmmod smbrdma
	defer reset_settings
	defer modprobe smbrdma
	daemon_start '[defaults]' 'send-credits = 9' "${FILES[@]}"
	wait_until 60 logged 'waiting: .*modprobe smbrdma'
	modprobe smbrdma
	wait_until 60 answers "$SMBRDMA_ADDR4"
	expect_eq "$(setting send-credits)" 9
}

remote_server_needs_consent()
{
	local lines=("${FILES[@]}" 'forward = 198.51.100.7:445')

	daemon_start "${lines[@]}"
	wait_until 60 logged 'cannot start: .*not on this host.*preserve-address = no'
	refuses "$SMBRDMA_ADDR4"
	expect_refusal 'not on this host' daemon_reload "${lines[@]}"
	daemon_reload "${lines[@]}" 'preserve-address = no'
	rdma_listens
}

runs_without_privileges()
{
	make_scratch
	defer reset_settings
	smbdirectctl config set allowed-group 1000 >/dev/null
	install -d -o 1000 "$SCRATCH/run"
	export SMBDIRECT_RUNTIME_DIR=$SCRATCH/run
	DAEMON_CONF=$SCRATCH/conf DAEMON_LOG=$SCRATCH/log
	printf '%s\n' "${FILES[@]}" 'port = 4462' >"$DAEMON_CONF"
	spawn "$DAEMON_LOG" setpriv --reuid 1000 --regid 1000 --clear-groups \
		smbdirectctl daemon -c "$DAEMON_CONF"
	wait_until 60 logged 'cannot start: .*CAP_NET_ADMIN.*preserve-address = no'
	daemon_reload "${FILES[@]}" 'port = 4462' 'preserve-address = no'
	answers "$SMBRDMA_ADDR4:4462"
	printf '%s\n' '[defaults]' 'tos = 4' >>"$DAEMON_CONF"
	expect_refusal 'defaults.: .*CAP_NET_ADMIN' smbdirectctl reload --dry-run
}

workers_hold_no_privileges()
{
	local pid status

	start_loop
	expect_eq "$(children smbdirect-relay | wc -l)" "$(nproc)" 'the number of workers'
	for pid in $(children smbdirect-relay); do
		status=$(<"/proc/$pid/status")
		expect_match "$status" $'CapPrm:\t0{16}\nCapEff:\t0{16}\nCapBnd:\t0{16}'
		expect_match "$status" $'Uid:\t[1-9]'
		expect_match "$status" $'NoNewPrivs:\t1'
		expect_match "$(<"/proc/$pid/limits")" 'locked memory +unlimited'
	done
	expect_fail grep -q uverbs <(ls -l "/proc/$DAEMON_PID/fd")
}

dead_worker_is_replaced()
{
	start_loop
	children smbdirect-relay | xargs kill -KILL
	wait_until 60 daemon_is '.listeners[0].connections + .connectors[0].connections == 0'
	logged 'ended: worker-died'
	wait_until 60 has_all_workers
	repaired workers
	exec 5<>/dev/tcp/127.0.0.1/4455
	echoes 5
}

has_all_workers()
{
	(($(children smbdirect-relay | wc -l) == $(nproc)))
}

# leaves_no_routing SIGNAL
leaves_no_routing()
{
	start_loop
	expect_match "$(diversions)" "from $SMBRDMA_ADDR4 to $SMBRDMA_ADDR4 iif lo .* sport 445 dport"
	kill "-$1" "$DAEMON_PID"
	wait_until 60 has_no_diversions
	expect_fail echoes 5
}

next_start_cleans_up()
{
	start_loop
	kill -STOP "$DAEMON_PID"
	kill -KILL "$(children smbdirect-sweep)" "$DAEMON_PID"
	daemon_stop
	expect_match "$(diversions)" 'sport 445'
	daemon_start "${LOOP[@]}"
	wait_until 60 has_no_diversions
}

# repaired NAME: whether the daemon has counted such a repair.
repaired()
{
	daemon_is ".repairs[] | select(.name == \"$1\") | .count > 0 and .error == null"
}

# expect_repair NAME REGEX: the regex is for the log, and for doctor's finding.
expect_repair()
{
	wait_until 30 repaired "$1"
	logged "put back $2"
	expect_match "$(smbdirectctl doctor --json --skip samba,forward || :)" "has had to put back $2"
}

lost_routing_is_put_back()
{
	local before table

	start_loop
	before=$(diversions)
	ip rule del priority 1
	expect_repair rules 'routing rules'
	table=$(grep -om 1 '445[0-9]\{6\}' <<<"$before")
	ip -4 route flush table "$table"
	ip -6 route flush table "$table"
	expect_repair routes routes
	expect_eq "$(diversions)" "$before"
	echoes 5
	expect_match "$(smbdirectctl metrics)" 'daemon_repairs_total\{kind="rules"\} 1'

	# The daemon's own deletions are no loss.
	exec 5<&-
	wait_until 60 daemon_is '.listeners[0].connections == 0'
	expect_fail grep -q lookup <(diversions)
	daemon_is '.repairs[0].count == 1'
}

dead_sweeper_is_replaced()
{
	start_loop
	kill -KILL "$(children smbdirect-sweep)"
	expect_repair sweeper 'the sweeper'
	kill -KILL "$DAEMON_PID"
	wait_until 60 has_no_diversions
}

lost_runtime_directory_is_put_back()
{
	start_loop
	mv /run/smbdirect "$SCRATCH/moved"
	expect_repair runtime-files 'files of the runtime'
	test -e /run/smbdirect/defaults
	expect_refusal 'already running' smbdirectctl daemon -c "$DAEMON_CONF"
	rm /run/smbdirect/control
	wait_until 30 daemon_is .pid
	echoes 5
}

destroyed_sockets_are_put_back()
{
	daemon_start "${FILES[@]}" "${LOOP[@]}" '[metrics]' 'listen = 127.0.0.1:9445'
	wait_until 60 tcp_listens 9445
	ss -K -ltn 'sport = 4455 or sport = 9445' >/dev/null
	wait_until 30 daemon_is '.repairs[] | select(.name == "listening-sockets").count == 2'
	expect_repair listening-sockets 'listening sockets'
	curl -fsS http://127.0.0.1:9445/metrics >/dev/null
	exec 5<>/dev/tcp/127.0.0.1/4455
	echoes 5
}

second_daemon_is_refused()
{
	start_loop
	expect_refusal 'already running' smbdirectctl daemon -c "$DAEMON_CONF"
	expect_match "$(diversions)" 'sport 445'
	echoes 5
}

tells_systemd()
{
	make_scratch
	spawn "$SCRATCH/notified" socat -u "UNIX-RECV:$SCRATCH/notify" -
	wait_until 60 test -S "$SCRATCH/notify"
	NOTIFY_SOCKET=$SCRATCH/notify WATCHDOG_USEC=500000 daemon_start "${FILES[@]}"
	wait_until 60 grep -q 'READY=1.*WATCHDOG=1.*WATCHDOG=1' "$SCRATCH/notified"
	answers "$SMBRDMA_ADDR4"
	smbdirectctl reload >/dev/null
	kill -TERM "$DAEMON_PID"
	wait "$DAEMON_PID"
	wait_until 60 grep -qz 'RELOADING=1.*READY=1.*STOPPING=1' "$SCRATCH/notified"
}

serves_metrics_when_asked()
{
	local url=http://127.0.0.1:9445 page

	start_loop
	expect_fail children smbdirect-http
	daemon_reload "${FILES[@]}" "${LOOP[@]}" '[metrics]' 'listen = 127.0.0.1:9445'
	page=$(curl -fsS $url/metrics)
	expect_match "$page" 'smbdirect_module_up 1'
	expect_match "$page" 'smbdirect_gateway_requests_total\{[^}]*"files"[^}]*\} 1'
	expect_match "$(<"/proc/$(children smbdirect-http)/status")" $'CapPrm:\t0{16}'
	expect_eq "$(curl -s -o /dev/null -w '%{http_code}' $url/other)" 404

	daemon_reload "${FILES[@]}" "${LOOP[@]}"
	expect_fail tcp_listens 9445
	echoes 5
}

require_device
require_commands socat jq curl setpriv
echo_server_start
unset SCRATCH
run_cases check_only_validates reload_spares_unaffected_connections bad_file_changes_nothing \
	reload_withdraws_access defaults_touch_only_their_keys starts_before_the_module \
	remote_server_needs_consent runs_without_privileges workers_hold_no_privileges \
	dead_worker_is_replaced 'leaves_no_routing TERM' 'leaves_no_routing KILL' \
	next_start_cleans_up second_daemon_is_refused tells_systemd serves_metrics_when_asked \
	lost_routing_is_put_back dead_sweeper_is_replaced lost_runtime_directory_is_put_back \
	destroyed_sockets_are_put_back
