#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A port's counters in "device list", the daemon's metrics and "doctor". rxe offers some, and siw
# none.
#
# runs-on: 6.12/rxe 6.12/siw latest/rxe
# guests: 2
source "$(dirname "$0")/lib/ctl.sh"

METRICS=127.0.0.1:9445

# findings CONDITION: those of doctor that meet it. Its exit code also depends on other checks.
findings()
{
	{ smbdirectctl doctor --json --skip samba || (($? == 1)); } |
		jq -r ".[] | select($1)"' | "\(.status) \(.finding)"'
}

# expect_finding STATUS REGEX
expect_finding()
{
	expect_match "$(findings '.check == "counters"')" "^$1 .*$2"
}

# The samples of the ports' counters, as the daemon's unprivileged process serves them.
served_counters()
{
	curl -fsS "http://$METRICS/metrics" | sed -n '/^smbdirect_device_port_.*_total/p'
}

# expect_counters RETRIES SEQUENCE_ERRORS RNR
expect_counters()
{
	local labels="{device=\"$SMBRDMA_DEVICE\",port=\"1\"}"

	expect_json ".[0].ports[0].counters == {retries: $1, \"sequence-errors\": $2, rnr: $3,
		congestion: null, pauses: null}" device list
	expect_exit 0 "RETRIES +SEQ-ERRORS +RNR"$'\n'".* $1 +$2 +$3\$" \
		"${AS_NOBODY[@]}" smbdirectctl device list
	expect_eq "$(served_counters)" "$(printf 'smbdirect_device_port_%s_total%s %s\n' \
		retries "$labels" "$1" sequence_errors "$labels" "$2" rnr "$labels" "$3")"
}

a_clean_port_counts_nothing()
{
	expect_counters 0 0 0
	expect_finding ok 'retries 0, sequence-errors 0, rnr 0$'
}

serve_perf()
{
	source "$SELFTESTS/lib/ctl.sh"
	perf_server
}

echo_through_loss()
(
	defer nft delete table ip smbrdma_test
	nft -f - <<-EOF
		table ip smbrdma_test {
			chain packets {
				type filter hook prerouting priority 0;
				udp dport 4791 meta length > 1000 numgen inc mod 25 == 10 drop
			}
		}
	EOF
	smbdirectctl perf "$SMBRDMA_PEER_ADDR4" --size 64K --count 4 >/dev/null
)

loss_shows_everywhere_as_the_kernel_counted_it()
{
	local failing='.status == "warning" or .status == "problem"' before counted

	before=$(findings "$failing")
	start_on_peer serve_perf
	echo_through_loss
	wait_until 60 holds_nothing
	read -ra counted < <(rdma -j statistic show link "$SMBRDMA_DEVICE/1" | jq -r '.[0] |
		[.completer_retry_err, .rcvd_seq_err + .out_of_seq_request + .duplicate_request,
		 .rcvd_rnr_err + .send_rnr_err] | @tsv')
	((counted[1] > 0)) || fail 'the loss caused no sequence error'
	expect_counters "${counted[@]}"
	expect_finding note "retries ${counted[0]}, sequence-errors ${counted[1]},"
	expect_eq "$(findings "$failing")" "$before" 'what fails doctor once the loss has ended'
}

what_is_not_offered_is_not_zero()
{
	expect_json '[.[0].ports[0].counters[]] == [null, null, null, null, null]' device list
	expect_exit 0 $'CONNECTIONS\n' smbdirectctl device list
	expect_eq "$(served_counters)" ''
	expect_finding skipped 'offers no counters'
}

require_peer
require_commands curl jq nft setpriv
daemon_start '[metrics]' "listen = $METRICS"
wait_until 60 tcp_listens "${METRICS#*:}"
[[ $SMBRDMA_DRIVER != siw ]] || run_cases what_is_not_offered_is_not_zero
run_cases a_clean_port_counts_nothing loss_shows_everywhere_as_the_kernel_counted_it
