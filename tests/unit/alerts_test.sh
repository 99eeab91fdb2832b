#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The alert rules, on made-up series. monitoring_test.sh checks them against the real metrics.
#
# needs: build/cache/prometheus
source build/selftests/lib.sh
source tests/package/manual.sh

PATH=$PWD/build/cache/prometheus:$PATH
RULES=dist/monitoring/alerts.yml
SCENARIOS=tests/unit/alerts.yml

# alerts_in FILE
alerts_in()
{
	grep -oE 'SmbDirect[A-Za-z]+' "$1" | sort -u
}

rules_are_valid()
{
	promtool check rules --lint-fatal $RULES
}

each_fault_raises_its_alert_and_no_other()
{
	promtool test rules $SCENARIOS
}

every_alert_is_tested_and_documented()
{
	diff <(alerts_in $RULES) <(alerts_in $SCENARIOS)
	diff <(alerts_in $RULES) <(alerts_in docs/monitoring.md)
}

every_alert_has_a_severity_a_summary_and_a_cure()
{
	local key

	for key in severity summary cure; do
		expect_eq "$(grep -c "^ *$key: " $RULES)" "$(alerts_in $RULES | wc -l)" "the count of $key"
	done
}

the_manuals_configuration_loads_the_rules()
{
	make_scratch
	manual_block 'Setting up' 2 docs/monitoring.md |
		sed "s|/etc/prometheus/smbdirect/alerts.yml|$PWD/$RULES|" >"$SCRATCH/prometheus.yml"
	expect_match "$(promtool check config "$SCRATCH/prometheus.yml")" \
		"SUCCESS: $(alerts_in $RULES | wc -l) rules found"
}

run_cases rules_are_valid each_fault_raises_its_alert_and_no_other \
	every_alert_is_tested_and_documented every_alert_has_a_severity_a_summary_and_a_cure \
	the_manuals_configuration_loads_the_rules
