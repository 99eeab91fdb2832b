#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: [KERNEL=] [DRIVER=] [TIMEOUT=] [WHOLE=] test.sh [--targets] SOURCE...
# Runs the tests built from the sources, each selftest in a guest of its own
# for each place that it runs on, and adds up their TAP results. With
# --targets, it only names the make targets that they need.
set -euo pipefail

passed=0 failed=0 skipped=0
failures=()

header()
{
	tests/vm/header.sh "$@"
}

# places SOURCE: the KERNEL/DRIVER pairs to run a selftest on.
places()
{
	local listed place

	[[ $1 != tests/unit/* ]] || return 0
	listed=$(header "$1" runs-on '6.12/rxe 6.12/siw')
	# The debug kernel is a 6.12, so it can stand in wherever that is listed.
	[[ -z ${WHOLE:-} ]] || listed=$(tr ' ' '\n' <<<"${listed//6.12/debug}" | sort -u)
	for place in $listed; do
		[[ $place != debug/* || ${KERNEL:-} == debug ]] || continue
		# shellcheck disable=SC2053 # a pattern
		[[ $place != ${KERNEL:-*}/${DRIVER:-*} ]] || echo "$place"
	done
}

# hooks SOURCE: prints something if the test runs on the module with test hooks.
hooks()
{
	[[ -z ${HOOKS:-} && $(header "$1" module) != hooks ]] || echo 1
}

# make_targets SOURCE: what must be made before the test can run.
make_targets()
{
	local needs place

	needs=$(header "$1" needs)
	[[ $1 != tests/unit/* ]] || echo "$needs"
	for place in $(places "$1"); do
		echo "guest-${place%/*} ${needs//KERNEL/${place%/*}}"
		[[ -z $(hooks "$1") ]] || echo "hooks-module-${place%/*}"
	done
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

run_unit_test()
{
	local name=${1##*/} program=$1 status=0 tap

	name=${name%.*}
	tap=build/log/unit/$name.log
	[[ $1 != *.c ]] || program=build/unit/$name
	echo "== $name"
	mkdir -p build/log/unit
	PATH=$PWD/build/bin:$PWD/build/selftests:$PATH CMOCKA_MESSAGE_OUTPUT=TAP \
		timeout -k 5 "${TIMEOUT:-$(header "$1" timeout 300)}" "$program" </dev/null 2>&1 |
		tee "$tap" || status=$?
	tally "$name" $status "$tap"
}

# run_selftest SOURCE PLACE
run_selftest()
{
	local program=${1##*/} kernel=${2%/*} driver=${2#*/} status=0 started=$SECONDS name
	local arguments=${ARGS:-} cases=${CASES:-} limit

	limit=$(header "$1" timeout 300)
	[[ $kernel != debug ]] || limit=$((limit * 4))
	if [[ -z ${WHOLE:-}$arguments$cases ]]; then
		[[ $1 != *.c ]] || arguments=$(header "$1" "$2")
		[[ $1 == *.c ]] || cases=$(header "$1" "$2")
	fi
	program=${program%.c}
	name=${program%.sh}-$kernel-$driver
	echo "== $name"
	KERNEL=$kernel DRIVER=$driver GUESTS=$(header "$1" guests 1) CLOCK=wall CASES=$cases \
		HOOKS=$(hooks "$1") TIMEOUT=${TIMEOUT:-$limit} \
		tests/vm/run.sh "$name" "cd build/selftests && ./$program $arguments" || status=$?
	tally "$name" $status "build/log/$name/output.log"
	echo "# $name took $((SECONDS - started)) s"
}

if [[ ${1:-} == --targets ]]; then
	for source in "${@:2}"; do
		make_targets "$source"
	done
	exit
fi

for source; do
	[[ $source != tests/unit/* ]] || run_unit_test "$source"
	for place in $(places "$source"); do
		run_selftest "$source" "$place"
	done
done

echo
((${#failures[@]} == 0)) || printf 'FAILED %s\n' "${failures[@]}"
echo "$passed passed, $failed failed, $skipped skipped"
# The guests have all that any test needs, so a skip is a fault in one of them.
((failed == 0 && skipped == 0 && passed > 0))
