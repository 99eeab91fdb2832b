# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Seeded faults, each once or as a mix. Source this after lib.sh.

# seeded FAULT SEED
seeded()
{
	SEED=$2
	$1
}

# Sleeps for up to 0.3 s, as the seed picks, so that the fault meets the I/O at varying points.
await_the_moment()
{
	sleep "0.$((SEED % 3))$((SEED % 10))"
}

# soak SECONDS SEED
soak()
{
	local end=$((SECONDS + $1)) fault seed

	RANDOM=$2
	while ((SECONDS < end)); do
		fault=${FAULTS[RANDOM % ${#FAULTS[@]}]} seed=$RANDOM
		echo "$fault $seed"
		(seeded "$fault" "$seed")
	done
}

# run_faults [SECONDS [SEED]]: each of FAULTS once, or a mix for that long.
run_faults()
{
	local fault cases=()

	((${1:-0} == 0)) || run_cases "soak $1 ${2:-1}"
	RANDOM=${2:-1}
	for fault in "${FAULTS[@]}"; do
		cases+=("seeded $fault $RANDOM")
	done
	run_cases "${cases[@]}"
}
