#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: TIER= [KERNEL=] [DRIVER=] [HOOKS=] [WHOLE=] plan.sh [--targets] SOURCE...
# Decides from the tests' opening comments what is to run. It prints a line for
# each run: the source, a KERNEL/DRIVER pair or "host", and what narrows it there.
# With --targets, it names the make targets that those runs need.
#
# TIER=quick	the programs that have a "quick" line, once each
# TIER=named	everywhere they list, but on latest and debug only if KERNEL says so
# TIER=all	everywhere they list
set -euo pipefail

header()
{
	tests/vm/header.sh "$@"
}

# places SOURCE: those that it lists and the variables allow.
places()
{
	local listed place

	listed=$(header "$1" runs-on '6.12/rxe 6.12/siw')
	# The debug kernel is a 6.12, so it can stand in wherever that is listed.
	[[ -z ${WHOLE:-} ]] || listed=$(tr ' ' '\n' <<<"${listed//6.12/debug}" | sort -u)
	for place in $listed; do
		[[ ! $place =~ ^(debug|latest)/ || ${KERNEL:-} || $TIER == all ]] || continue
		# shellcheck disable=SC2053 # a pattern
		[[ $place != ${KERNEL:-*}/${DRIVER:-*} ]] || echo "$place"
	done
}

# selection SOURCE PLACE: the arguments or cases that narrow it there, if any.
selection()
{
	local quick=whole

	[[ -z ${WHOLE:-} ]] || return 0
	[[ $TIER != quick ]] || quick=$(header "$1" quick)
	if [[ $quick == whole ]]; then
		header "$1" "$2"
	else
		echo "$quick"
	fi
}

# plan SOURCE
plan()
{
	local place

	if [[ $1 == tests/unit/* ]]; then
		# They boot no kernel, so each is in the quick pass of just one.
		[[ $TIER == quick && ${KERNEL:-6.12} != "$(header "$1" runs-on 6.12)" ]] || echo "$1 host"
	elif [[ $TIER == quick ]]; then
		place=$(KERNEL=${KERNEL:-6.12} places "$1" | sed -n 1p)
		[[ -z $(header "$1" quick) || -z $place ]] || echo "$1 $place $(selection "$1" "$place")"
	else
		for place in $(places "$1"); do
			echo "$1 $place $(selection "$1" "$place")"
		done
	fi
}

# name_targets: of the plan on standard input.
name_targets()
{
	local source place needs kernel

	while read -r source place _; do
		needs=$(header "$source" needs)
		kernel=${place%/*}
		needs=${needs//build\//$BUILD/}
		echo "${needs//KERNEL/$kernel}"
		[[ $source != *.c ]] || sed "s|^tests|$BUILD|; s|\.c\$||" <<<"$source"
		if [[ $place != host ]]; then
			echo "guest-$kernel"
			[[ -z ${HOOKS:-} && $(header "$source" module) != hooks ]] ||
				echo "hooks-module-$kernel"
		elif [[ $source == *.sh ]]; then
			echo "$BUILD/bin/smbdirectctl selftest-links"
		fi
	done
}

if [[ $1 == --targets ]]; then
	"$0" "${@:2}" | name_targets
else
	for source; do
		plan "$source"
	done
fi
