#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What a reload reports and a dry run foresees, and how doctor notices one that is due.
#
# runs-on: 6.12/rxe
# quick: ^effects
source "$(dirname "$0")/lib/gateway.sh"
source "$(dirname "$0")/lib/ctl.sh"

FILES=('[listener files]' 'allow = any')
LOOP=('[connector loop]' 'accept = 127.0.0.1:4455' "server = ${SMBRDMA_ADDR4:-}")

# start_loop [LINE...]: opens descriptor 5, through a connector and a listener to the echo server.
start_loop()
{
	make_scratch
	daemon_start "${FILES[@]}" "${LOOP[@]}" "$@"
	mkdir "$DAEMON_CONF.d"
	wait_until 60 tcp_listens 4455
	exec 5<>/dev/tcp/127.0.0.1/4455
	echoes 5
}

# edit LINE...: replaces the file.
edit()
{
	printf '%s\n' "$@" >"$DAEMON_CONF"
}

# drop_in NAME LINE...
drop_in()
{
	printf '%s\n' "${@:2}" >"$DAEMON_CONF.d/$1"
}

# Everything that a dry run must leave alone
snapshot()
{
	smbdirectctl config show --json
	smbdirectctl listener list --json
	ss -Hltn
	diversions
	cat "$DAEMON_LOG" /run/smbdirect/defaults
}

# reload_as_foreseen CODE: a dry run changes nothing, and has the same effects as the reload after
# it. Leaves the report of that in $SCRATCH/json.
reload_as_foreseen()
{
	local effects='[.changes, .reverted, .cut, .warnings, .errors,
		(."not-started" | map([.section, .state]))]' before dry=0 real=0

	before=$(snapshot)
	smbdirectctl reload --dry-run --json >"$SCRATCH/dry" 2>/dev/null || dry=$?
	expect_eq "$(snapshot)" "$before" 'the state after a dry run'
	smbdirectctl reload --json >"$SCRATCH/json" 2>/dev/null || real=$?
	expect_eq "$(jq -c "$effects" "$SCRATCH/dry")" "$(jq -c "$effects" "$SCRATCH/json")" 'the forecast'
	expect_eq "$dry $real" "$1 $1" "the exit codes, with $(<"$SCRATCH/json"),"
}

# expect_reported FILTER JSON
expect_reported()
{
	expect_eq "$(jq -c "$1" "$SCRATCH/json")" "$2" "$1"
}

effects_are_foreseen_printed_and_logged()
{
	local id line dry real

	start_loop
	change_settings send-credits 50 tos 32
	id=$(smbdirectctl conn list --json | jq '.[] | select(.role == "acceptor").id')
	drop_in a.conf '[defaults]' 'send-credits = 100' '[listener files]' 'allow = 198.51.100.0/24' \
		'[listener spare]' 'allow = any' 'interface = eth7'
	dry=$(smbdirectctl reload --dry-run)
	expect_match "$dry" "would revert send-credits from 50.*would cut connection $id from.*
.listener spare. would wait: there is no interface .eth7.
dry run: nothing was changed"
	echoes 5

	real=$(smbdirectctl reload)
	for line in '\[defaults\] send-credits: \(default\) -> 100' \
		'\[listener files\] allow: any -> 198.51.100.0/24' '\[listener spare\] added' \
		'reverted send-credits from 50, which was set at run time, to 100' \
		"cut connection $id from $SMBRDMA_ADDR4:[0-9]+, since .listener files. no longer allows" \
		'\[listener spare\] is waiting: there is no interface'; do
		expect_match "$real" "$line"
		logged "reload: $line"
	done
	expect_eq "$(wc -l <<<"$dry") $(wc -l <<<"$real")" '7 7' 'the numbers of lines'
	expect_json '."send-credits" == 100 and .tos == 32' config show
	wait_until 60 daemon_is '.listeners[0].ends.reconfigured == 1'
}

no_change_is_reported_as_none()
{
	start_loop
	edit '# Reworded' "${LOOP[@]}" '[Listener FILES]' 'allow: ANY' 'hand-off = auto'
	expect_exit 0 '^a reload would change nothing$' smbdirectctl reload --dry-run
	expect_exit 0 '^configuration reloaded; nothing changed$' smbdirectctl reload
	echoes 5
}

a_removed_section_cuts_its_connections()
{
	start_loop
	edit "${FILES[@]}"
	reload_as_foreseen 0
	expect_reported '.changes | map([.section, .change])' '[["connector loop","removed"]]'
	expect_reported '.cut | map([.section, .peer.address, .cause])' \
		'[["connector loop","127.0.0.1","section-removed"]]'
	wait_until 60 has_connections 0
}

# An unchanged file reverts too, and so does the removal of a key.
run_time_settings_are_reverted()
{
	start_loop '[defaults]' 'send-credits = 9' 'receive-credits = 8' 'max-handshakes = 7'
	change_settings send-credits 50 receive-credits 60 tos 32
	edit "${FILES[@]}" "${LOOP[@]}" '[defaults]' 'send-credits = 9'
	reload_as_foreseen 0
	expect_reported '.reverted | map([.setting, .old, .new])' \
		'[["receive-credits","60","255"],["send-credits","50","9"]]'
	expect_json '[."send-credits", ."receive-credits", .tos] == [9, 255, 32]' config show
}

every_section_that_cannot_start_is_named()
{
	start_loop
	drop_in a.conf '[listener far]' 'allow = any' 'port = 4460' 'forward = 198.51.100.7' \
		'[listener overlap]' 'allow = any' "address = $SMBRDMA_ADDR4" \
		'[listener fine]' 'allow = any' 'port = 4463' \
		'[listener second]' 'allow = any' 'port = 4463' "address = $SMBRDMA_ADDR4" \
		'[connector taken]' 'accept = 127.0.0.1:445' 'server = 192.0.2.9' \
		'[metrics]' 'listen = 127.0.0.1:445'
	reload_as_foreseen 1
	expect_reported '."not-started" | map(select(.state == "failed").section)' \
		'["listener far","listener second","connector taken","metrics"]'
	expect_reported '."not-started" | map(select(.state == "waiting").section)' '["listener overlap"]'
	expect_reported '[.result, (.error | test("listener far.*not on this host"))]' '["reloaded",true]'
	logged 'reload: .connector taken. cannot start: .*already in use'
	answers "$SMBRDMA_ADDR4:4463"
	echoes 5
}

a_port_that_is_taken_means_waiting()
{
	make_scratch
	perf_server "$SMBRDMA_ADDR4:445"
	daemon_start "${LOOP[@]}"
	wait_until 60 tcp_listens 4455
	edit "${FILES[@]}"
	expect_exit 0 'listener files. is waiting: cannot listen on .*:445 of .*already in use' \
		smbdirectctl reload
	reload_as_foreseen 0
	expect_reported '."not-started" | map([.section, .state])' '[["listener files","waiting"]]'
	stop "$PERF_SERVER_PID"
	wait_until 60 json_is '."not-started" == []' reload --dry-run
	answers "$SMBRDMA_ADDR4"
}

# The daemon's own sockets are in the way only until the reload closes them.
addresses_may_change_hands()
{
	start_loop '[metrics]' 'listen = 127.0.0.1:9445'
	edit '[listener renamed]' 'allow = any' '[connector renamed]' 'accept = 0.0.0.0:4455' \
		"server = $SMBRDMA_ADDR4" '[metrics]' 'listen = 0.0.0.0:9445'
	reload_as_foreseen 0
	expect_reported '[."not-started", (.cut | length)]' '[[],2]'
	exec 6<>/dev/tcp/127.0.0.1/4455
	echoes 6
}

the_metrics_address_is_foreseen()
{
	start_loop '[metrics]' 'listen = 127.0.0.1:9445'
	edit '[metrics]' 'listen = 198.51.100.7:9445'
	reload_as_foreseen 1
	edit "${LOOP[@]}" '[metrics]' 'listen = 127.0.0.1:4455'
	reload_as_foreseen 1
	expect_reported '."not-started" | map(.section)' '["metrics"]'
	edit '[metrics]' 'listen = 127.0.0.1:4455'
	reload_as_foreseen 0
}

# The module has admitted it, and the daemon has yet to accept it.
a_queued_client_does_not_escape_a_new_allow()
{
	make_scratch
	daemon_start "${FILES[@]}"
	wait_until 60 rdma_listens
	defer kill -CONT "$DAEMON_PID"
	kill -STOP "$DAEMON_PID"
	edit '[listener files]' 'allow = 198.51.100.0/24'
	kill -HUP "$DAEMON_PID"
	spawn "$SCRATCH/client" python3 -IS -c 'import socket, sys
client = socket.socket(socket.AF_INET, socket.SOCK_STREAM, 259)
client.connect((sys.argv[1], 445))
client.recv(1)' "$SMBRDMA_ADDR4"
	wait_until 60 json_is 'length == 2 and all(.state == "established")' conn list
	kill -CONT "$DAEMON_PID"
	wait_until 60 daemon_is '.listeners[0].ends.reconfigured == 1'
}

every_error_is_printed_and_logged()
{
	start_loop
	edit "${FILES[@]}" 'port = 0'
	drop_in a.conf '[defaults]' 'tos = 256'
	reload_as_foreseen 1
	expect_reported '[.result, .changes, .cut]' '["refused",[],[]]'
	expect_exit 1 'smbdirect.conf:3: port: .*conf.d/a.conf:2: tos: 256' smbdirectctl reload
	logged 'smbdirect.conf:3: port: '
	logged 'a.conf:2: tos: 256'
	expect_exit 1 'not permitted' "${AS_NOBODY[@]}" smbdirectctl reload --dry-run
	echoes 5
}

a_bare_time_draws_a_warning()
{
	local warning='warning: .*credit-timeout: a bare 120 means 120 milliseconds'

	defer reset_settings
	start_loop '[defaults]' 'credit-timeout = 120'
	logged "$warning"
	expect_exit 0 "$warning" smbdirectctl reload
	expect_json '."credit-timeout" == 120' config show
	expect_exit 0 "$warning" smbdirectctl config set credit-timeout 120
	expect_eq "$(smbdirectctl config set credit-timeout 120ms 2>&1 >/dev/null)" ''
}

sighup_logs_the_report()
{
	start_loop
	drop_in a.conf '[listener files]' 'send-credits = 40'
	kill -HUP "$DAEMON_PID"
	wait_until 60 logged 'reload: .listener files. send-credits: .default. -> 40'
	echoes 5
}

# reloaded_is STATUS REGEX [WRAPPER...]: doctor's finding and its cure.
reloaded_is()
{
	expect_match "$({ "${@:3}" smbdirectctl doctor --json --watch 1s --skip \
		samba,forward,connector,verdict || :; } |
		jq -r '.[] | select(.check == "reloaded") | "\(.status) \(.finding) \(.cure)"')" "^$1 .*$2"
}

doctor_notices_what_is_not_reloaded()
{
	start_loop
	reloaded_is ok 'as it is now'
	drop_in 'a.conf~' '[listener files]' 'tos = 4'
	reloaded_is ok 'as it is now'
	echo '# A comment' >>"$DAEMON_CONF"
	reloaded_is ok 'change nothing'

	echo 'fallback = tcp' >>"$DAEMON_CONF"
	reloaded_is warning 'not reloaded.*connector loop.*reload --dry-run'
	reloaded_is warning 'not reloaded.*as root' "${AS_NOBODY[@]}"
	smbdirectctl reload >/dev/null
	reloaded_is ok 'as it is now' "${AS_NOBODY[@]}"

	drop_in a.conf '[listener files]' 'tos = 256'
	reloaded_is warning 'would refuse.*a.conf:2: tos'
	drop_in a.conf '[listener files]' 'tos = 4'
	reloaded_is warning 'not reloaded.*listener files'
	smbdirectctl reload >/dev/null
	reloaded_is ok 'as it is now'
	rm "$DAEMON_CONF.d/a.conf"
	reloaded_is warning 'not reloaded.*listener files'
}

# The stand-in answers as release 1.0.0 does: with an errno and an error, or with nothing.
an_older_daemon_gives_a_clear_result()
{
	make_scratch
	export SMBDIRECT_RUNTIME_DIR=$SCRATCH
	install /dev/stdin "$SCRATCH/answer" <<-EOF
		#!/bin/sh
		read -r request
		cat "$SCRATCH/\$request" 2>/dev/null || echo '{"errno":95}'
	EOF
	echo '{"pid":1,"config":"/dev/null","listeners":[],"connectors":[]}' >"$SCRATCH/status"
	echo '{}' >"$SCRATCH/reload"
	spawn "$SCRATCH/log" socat "UNIX-LISTEN:$SCRATCH/control,fork" "EXEC:$SCRATCH/answer"
	wait_until 60 test -S "$SCRATCH/control"

	expect_exit 0 'too old to read drop-ins.*restart it.*configuration reloaded$' smbdirectctl reload
	expect_json '.result == "reloaded"' reload 2>/dev/null
	expect_exit 1 'too old for --dry-run; restart it' smbdirectctl reload --dry-run
	reloaded_is skipped 'too old'
	echo '{"errno":22,"error":"conf:3: unknown key"}' >"$SCRATCH/reload"
	expect_exit 1 'too old.*conf:3: unknown key' smbdirectctl reload
}

require_device
require_commands socat jq setpriv python3
echo_server_start
run_cases effects_are_foreseen_printed_and_logged no_change_is_reported_as_none \
	a_removed_section_cuts_its_connections run_time_settings_are_reverted \
	every_section_that_cannot_start_is_named a_port_that_is_taken_means_waiting \
	the_metrics_address_is_foreseen a_queued_client_does_not_escape_a_new_allow \
	addresses_may_change_hands every_error_is_printed_and_logged a_bare_time_draws_a_warning \
	sighup_logs_the_report doctor_notices_what_is_not_reloaded \
	an_older_daemon_gives_a_clear_result
