#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Listing a thousand connections, at rest and while others come and go.
# runs-on: 6.12/rxe
source "$(dirname "$0")/lib/ctl.sh"

# Checks that a listing has each held connection once. IDs are never reused, so the held
# connections have the lowest.
expect_held_once()
{
	smbdirectctl conn list | awk 'NR > 1 { print $1 }' | sort -n >"$SCRATCH/listed"
	expect_eq "$(uniq -d "$SCRATCH/listed")" '' 'the list of repeated IDs'
	head -n 1000 "$SCRATCH/listed" | cmp - "$SCRATCH/held"
}

each_is_listed_once()
{
	smbdirectctl conn list --json | jq '.[].id' | sort -nu >"$SCRATCH/held"
	expect_eq "$(wc -l <"$SCRATCH/held")" 1000
	expect_held_once
	expect_json '.connections == 1000 and .devices[0].connections == 1000' status
}

# A count of calls stands in for a time, which a loaded machine would distort.
a_listing_takes_few_system_calls()
{
	strace -o "$SCRATCH/calls" -e trace=%network smbdirectctl conn list >/dev/null
	(($(wc -l <"$SCRATCH/calls") < 100)) || fail "$(wc -l <"$SCRATCH/calls") calls"
}

churn()
{
	trap exit TERM
	while smbdirectctl perf "$SMBRDMA_ADDR4" --count 1 --connections 10 >/dev/null; do
		echo round
	done
}

churn_neither_hides_nor_repeats()
{
	local listings=0

	spawn "$SCRATCH/churn" churn
	while ((listings++ < 10 || $(grep -c round "$SCRATCH/churn" || :) < 5)); do
		kill -0 $! || fail "the churn stopped: $(<"$SCRATCH/churn")"
		expect_held_once
	done
}

all_end_with_their_owner()
{
	kill -KILL "$HOLDER_PID"
	wait_until 200 json_is '.connections == 0 and .memory == 0' status
}

require_device
require_commands jq strace
make_scratch
smbdirectctl config set max-connections-per-peer 2000 >/dev/null
defer reset_settings
perf_server
hold_connections 500
run_cases each_is_listed_once a_listing_takes_few_system_calls churn_neither_hides_nor_repeats \
	all_end_with_their_owner
