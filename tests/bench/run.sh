#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: [CLOCK=] [DRIVER=] [ROUNDS=] [FIO_MSEC=] [SIDES=] [PROFILE=1] run.sh ROW_FILE...
# Runs each file in a guest of its own, prints the ratios, and writes them to
# build/bench.json and bench.svg. Only a broken run fails, not a missed target.
set -euo pipefail

here=$(dirname "$0")
export CLOCK=${CLOCK:-instructions} DRIVER=${DRIVER:-rxe} KERNEL=6.12
printf -v options 'ROUNDS=%q FIO_MSEC=%q SIDES=%q PROFILE=%q' \
	"${ROUNDS:-}" "${FIO_MSEC:-}" "${SIDES:-}" "${PROFILE:-}"
records=()
broken=()

for row; do
	name=bench-$(basename "$row" .sh)
	echo "== $name"
	if TIMEOUT=${TIMEOUT:-$(tests/vm/header.sh "$row" timeout 600)} tests/vm/run.sh "$name" \
		"PATH=\$PWD/build/bench:\$PATH $options $row"; then
		records+=("build/log/$name/records.json")
	else
		broken+=("$name")
	fi
done

jq -s -f "$here/summarize.jq" --arg clock "$CLOCK" --arg driver "$DRIVER" \
	--arg kernel "$(<build/cache/kernel-6.12/release)" \
	--arg accelerator "$(<build/cache/boot-6.12/accelerator)" \
	"${records[@]}" </dev/null >build/bench.json
jq -r -f "$here/chart.jq" build/bench.json >build/bench.svg
echo
jq -r -f "$here/table.jq" build/bench.json | column -t -s $'\t'
echo
echo "Medians (and ranges) over soft device $DRIVER, clock: $CLOCK. Also in build/bench.json."
if ((${#broken[@]})); then
	echo "FAILED ${broken[*]}" >&2
	exit 1
fi
