#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: [KERNEL=] [CLOCK=] [DRIVER=] [ROUNDS=] [FIO_MSEC=] [SIDES=] [PROFILE=1] run.sh ROW...
# Runs each file in a guest of its own, prints the ratios, and writes them to
# build/bench.json and bench.svg. Only a broken run fails, not a missed target.
set -euo pipefail

source tests/vm/logs.sh
here=$(dirname "$0")
export CLOCK=${CLOCK:-instructions} DRIVER=${DRIVER:-rxe} KERNEL=${KERNEL:-6.12}
# On the wall clock the guest's CPUs run in parallel, and nothing may disturb them.
[[ $CLOCK != wall ]] || export THREADS=${THREADS:-multi} ALONE=1
printf -v options 'ROUNDS=%q FIO_MSEC=%q SIDES=%q PROFILE=%q' \
	"${ROUNDS:-}" "${FIO_MSEC:-}" "${SIDES:-}" "${PROFILE:-}"
records=()
broken=()

for row; do
	name=bench-$(basename "$row" .sh)
	echo "== $name"
	hooks=
	[[ $(tests/vm/header.sh "$row" module) != hooks ]] || hooks=1
	if TIMEOUT=${TIMEOUT:-$(tests/vm/header.sh "$row" timeout 600)} HOOKS=$hooks \
		APPEND="$(tests/vm/header.sh "$row" append) ${APPEND:-}" tests/vm/run.sh "$name" \
		"PATH=\$PWD/$BUILD/bench:\$PATH $options $row"; then
		records+=("$LOGS/$name/records.json")
	else
		broken+=("$name")
	fi
done

jq -s -f "$here/summarize.jq" --arg clock "$CLOCK" --arg driver "$DRIVER" \
	--arg kernel "$(<"$BUILD/cache/kernel-$KERNEL/release")" \
	--arg accelerator "$(<"$BUILD/cache/boot-$KERNEL/accelerator")" \
	"${records[@]}" </dev/null >"$BUILD/bench.json"
jq -r -f "$here/chart.jq" "$BUILD/bench.json" >"$BUILD/bench.svg"
echo
jq -r -f "$here/table.jq" "$BUILD/bench.json" | column -t -s $'\t'
echo
echo "Medians (and ranges) over soft device $DRIVER, clock: $CLOCK. Also in $BUILD/bench.json."
if ((${#broken[@]})); then
	echo "FAILED ${broken[*]}" >&2
	exit 1
fi
