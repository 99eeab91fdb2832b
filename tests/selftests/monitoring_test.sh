#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A real Prometheus scrapes the daemon under a mount, and runs the dashboard's queries and the
# alert rules. The mount goes through a connector, so that the host has both roles.
#
# runs-on: 6.12/rxe
# needs: build/cache/prometheus
# timeout: 600
source "$(dirname "$0")/lib/gateway.sh"

METRICS=127.0.0.1:9445
PROMETHEUS=127.0.0.1:9090

# Soft-RoCE has no flow control, so its counters are joined by one that mlx5 has.
offer_congestion_counter()
{
	local counters=/sys/class/infiniband/$SMBRDMA_DEVICE/ports/1/hw_counters

	cp -r "$counters" "$SCRATCH/hw_counters"
	echo 7 >"$SCRATCH/hw_counters/np_cnp_sent"
	mount --bind "$SCRATCH/hw_counters" "$counters"
	defer umount "$counters"
}

# query PROMQL: whether it has a result.
query()
{
	curl -fsG "http://$PROMETHEUS/api/v1/query" --data-urlencode "query=$1" | grep -q '"value"'
}

prometheus_start()
{
	cat >"$SCRATCH/prometheus.yml" <<-EOF
		global: {scrape_interval: 3s, evaluation_interval: 3s}
		rule_files: [$MONITORING/alerts.yml]
		scrape_configs: [{job_name: smbdirect, static_configs: [{targets: ['$METRICS']}]}]
	EOF
	spawn "$SCRATCH/prometheus.log" prometheus --config.file="$SCRATCH/prometheus.yml" \
		--storage.tsdb.path="$SCRATCH/tsdb" --web.listen-address=$PROMETHEUS
	wait_until 180 query 'smbdirect_module_up == 1' ||
		fail "Prometheus has scraped nothing: $(<"$SCRATCH/prometheus.log")"
}

# Placed WRITEs and READs, a CREATE that fails, and a connection that ends.
use_the_share()
{
	dd if=/dev/zero of="$MOUNT/file" bs=1M count=2 oflag=direct status=none
	dd if="$MOUNT/file" of=/dev/null bs=1M iflag=direct status=none
	expect_refusal 'No such file' cat "$MOUNT/missing"
	answers "$SMBRDMA_ADDR4"
}

# Some series appear with their first event, and a rate needs a later one.
make_traffic()
{
	use_the_share
	wait_until 60 query 'smbdirect_operation_errors_total{command="create"}'
	use_the_share
}

every_dashboard_query_returns_data()
{
	make_traffic
	prometheus_checks.py "http://$PROMETHEUS" dashboard "$MONITORING/dashboard.json"
}

every_rule_runs_on_series_that_exist()
{
	make_traffic
	prometheus_checks.py "http://$PROMETHEUS" rules
}

# A query with "or" returns data even if one of its names is wrong.
every_name_is_on_the_page()
{
	local name

	curl -fsS "http://$METRICS/metrics" >"$SCRATCH/page"
	promtool check metrics <"$SCRATCH/page"
	grep -ohE 'smbdirect_\w+' "$MONITORING"/* | sed -E 's/_(bucket|count)$//' | sort -u \
		>"$SCRATCH/names"
	while read -r name; do
		grep -q "^# TYPE $name " "$SCRATCH/page" || fail "the page has no $name"
	done <"$SCRATCH/names"
}

labels_are_bounded()
{
	make_traffic
	expect_eq "$(curl -fsS "http://$METRICS/metrics" | grep -oE '[{,][a-z_]+="' | tr -d '{,="' |
		sort -u | xargs)" \
		'cause command device kind le operation port reason role section state transport version'
}

a_frozen_server_trips_its_rule_until_it_resumes()
{
	local alert='ALERTS{alertname="SmbDirectRequestOverdue"}' reader

	use_the_share
	expect_fail query "$alert"
	defer kill -CONT -- "-$SAMBA_PID"
	kill -STOP -- "-$SAMBA_PID"
	dd if="$MOUNT/file" of=/dev/null bs=4k count=1 iflag=direct status=none &
	reader=$!
	wait_until 50 query "$alert"
	kill -CONT -- "-$SAMBA_PID"
	wait $reader
	wait_until 60 query "absent($alert)"
}

require_device
tree=$(dirname "$(realpath "$0")")/../..
MONITORING=$tree/dist/monitoring
[[ -d $MONITORING ]] || skip_all 'needs the source tree'
PATH=$SELFTESTS/../cache/prometheus:$PATH
require_commands prometheus promtool curl python3 smbd mount.cifs
samba_start
offer_congestion_counter
gateway_start '[connector loop]' 'accept = 127.0.0.1:4455' "server = $SMBRDMA_ADDR4" \
	'[metrics]' "listen = $METRICS"
wait_until 60 tcp_listens 4455
prometheus_start
smb_mount port=4455 127.0.0.1 || fail 'the share cannot be mounted'
run_cases every_dashboard_query_returns_data every_rule_runs_on_series_that_exist \
	every_name_is_on_the_page labels_are_bounded a_frozen_server_trips_its_rule_until_it_resumes
