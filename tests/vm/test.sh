#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: plan.sh SOURCE... | [JOBS=] [TIMEOUT=] [ARGS=] [CASES=] test.sh
# Runs the plan, JOBS programs at a time and each selftest in a guest of its
# own, and adds up their TAP results.
set -euo pipefail
source "$(dirname "$0")/logs.sh"

: "${JOBS:=$(nproc)}"
# Lines of "SECONDS NAME" from earlier runs, so that the longest can start first.
HISTORY=$BUILD/log/times

passed=0 failed=0 skipped=0
failures=()

header()
{
	tests/vm/header.sh "$@"
}

# name_of SOURCE PLACE
name_of()
{
	local file=${1##*/} place=-${2/\//-}

	echo "${file%.*}${place#-host}"
}

# tally NAME STATUS TAP_FILE
# A program that stops early or exits badly fails, whatever it printed.
tally()
{
	local name=$1 status=$2 tap=$3 pass fail skip plan line

	read -r pass fail skip plan < <(awk '
		/^1\.\.0 *# *SKIP/ { skip++; plan++; next }
		/^1\.\.[0-9]+/ { plan += substr($1, 4) }
		/^ok .*# *SKIP/ { skip++; next }
		/^ok / { pass++ }
		/^not ok / { fail++ }
		END { print pass + 0, fail + 0, skip + 0, plan + 0 }' "$tap")
	while read -r line; do
		failures+=("$name: $line")
	done < <(grep -aE '^not ok |^(ok |1\.\.0).*# *SKIP' "$tap")

	line=
	if ((status == 124)); then
		line='ran out of time'
	elif ((status == 125)); then
		line='the kernel complained or the guest died'
	elif ((status == 4 && pass + fail == 0)); then
		((skip)) || skip=1
	elif ((status && !fail)); then
		line="exit status $status"
	elif ((plan == 0 || plan != pass + fail + skip)); then
		line="planned $plan results, gave $((pass + fail + skip))"
	fi
	if [[ $line ]]; then
		failures+=("$name: $line")
		fail=$((fail + 1))
	fi
	passed=$((passed + pass)) failed=$((failed + fail)) skipped=$((skipped + skip))
}

# run_unit_test NAME SOURCE
run_unit_test()
{
	local program=$2

	[[ $2 != *.c ]] || program=$BUILD/unit/$1
	new_log "$1"
	# A test that runs make itself starts afresh, and must not add to this run's logs.
	SMBRDMA_OUTPUT=$PWD/$LOGS/$1 PATH=$PWD/$BUILD/bin:$PWD/$BUILD/selftests:$PATH \
		CMOCKA_MESSAGE_OUTPUT=TAP env -u SMBRDMA_LOGS -u MAKELEVEL timeout -k 5 \
		"${TIMEOUT:-$(header "$2" timeout 300)}" "$program" 2>&1 | tee "$LOGS/$1/output.log"
}

# run_selftest NAME SOURCE PLACE SELECTION
run_selftest()
{
	local program=${2##*/} arguments=${ARGS:-} cases=${CASES:-} limit

	limit=$(header "$2" timeout 300)
	[[ $3 != debug/* && $DEBIAN_ARCH == "$(dpkg --print-architecture)" ]] || limit=$((limit * 4))
	if [[ -z $arguments$cases ]]; then
		[[ $2 != *.c ]] || arguments=$4
		[[ $2 == *.c ]] || cases=$4
	fi
	[[ $(header "$2" module) != hooks ]] || local -x HOOKS=1
	KERNEL=${3%/*} DRIVER=${3#*/} GUESTS=$(header "$2" guests 1) CLOCK=wall CASES=$cases \
		MEMORY=$(header "$2" "memory-${3%/*}") NODES=$(header "$2" nodes 1) \
		TIMEOUT=${TIMEOUT:-$limit} \
		tests/vm/run.sh "$1" "cd $BUILD/selftests && ./${program%.c} $arguments"
}

# Copies its input, and notes in NAME.timeline the second at which each line came.
stamp()
{
	local line

	while IFS= read -r line || [[ $line ]]; do
		printf '%s\n' "$line"
		printf '%4d %s\n' $SECONDS "$line" >&3
	done 3>"$LOGS/$1.timeline"
}

# run SOURCE PLACE SELECTION: leaves "STATUS SECONDS" in NAME.result.
run()
{
	local name status=0 runner=run_selftest

	name=$(name_of "$1" "$2")
	[[ $2 != host ]] || runner=run_unit_test
	SECONDS=0
	echo "== $name"
	$runner "$name" "$@" </dev/null 2>&1 | stamp "$name" || status=$?
	echo "$status $SECONDS" >"$LOGS/$name.result"
	echo "# $name took $SECONDS s"
}

# Programs that run side by side each print their output whole, when they end.
run_beside_others()
{
	local output

	output=$(run "$@")
	flock "$LOGS" cat <<<"$output"
}

# Sorts the plan on standard input. What has not run before counts with its time limit.
longest_first()
{
	local source place selection seconds

	while read -r source place selection; do
		seconds=$(awk -v name="$(name_of "$source" "$place")" '$2 == name { seconds = $1 }
			END { print seconds }' "$HISTORY")
		: "${seconds:=$(header "$source" timeout 300)}"
		echo "$seconds $source $place $selection"
	done | sort -snr -k 1,1 | cut -d ' ' -f 2-
}

run_plan()
{
	local line source place selection running=0

	for line in "${plan[@]}"; do
		read -r source place selection <<<"$line"
		if ((JOBS == 1 || ${#plan[@]} == 1)); then
			(run "$source" "$place" "$selection")
			continue
		fi
		((running++ < JOBS)) || wait -n || :
		run_beside_others "$source" "$place" "$selection" &
	done
	wait
}

report()
{
	local line source place name status seconds

	for line in "${plan[@]}"; do
		read -r source place _ <<<"$line"
		name=$(name_of "$source" "$place")
		read -r status seconds <"$LOGS/$name.result"
		mkdir -p "$LOGS/$name"
		touch "$LOGS/$name/output.log"
		tally "$name" "$status" "$LOGS/$name/output.log"
		echo "$seconds $name" >>"$LOGS/times"
	done
	cat "$LOGS/times" >>"$HISTORY"

	echo
	echo "# The run took $SECONDS s, and its logs are in $LOGS/. The slowest programs:"
	sort -nr "$LOGS/times" | awk 'NR <= 10 { printf "# %5d s  %s\n", $1, $2 }'
	((${#failures[@]} == 0)) || printf 'FAILED %s\n' "${failures[@]}"
	echo "$passed passed, $failed failed, $skipped skipped"
}

if [[ ! $JOBS =~ ^[1-9][0-9]*$ ]]; then
	echo "JOBS is a number of programs, not '$JOBS'" >&2
	exit 2
fi
touch "$HISTORY"
mapfile -t plan < <(awk '!seen[$1, $2]++' | longest_first)
if ((${#plan[@]} == 0)); then
	echo 'None of those tests runs on that kernel and driver' >&2
	exit 2
fi
run_plan
report
# The guests have all that any test needs, so a skip is a fault in one of them.
((failed == 0 && skipped == 0 && passed > 0))
