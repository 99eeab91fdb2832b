#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: [KERNEL=] [DRIVER=] [GUESTS=] [HOOKS=] [CLOCK=] [TIMEOUT=] run.sh NAME COMMAND
# Runs COMMAND, or a shell if it is empty, in a fresh guest, and keeps the logs
# in build/log/NAME/. The exit status is the command's, or 124 if it ran out of
# time, or 125 if a kernel complained or a guest died.
set -euo pipefail
source "$(dirname "$0")/qemu.sh"

log=$PWD/build/log/$1
COMMAND=$2
: "${KERNEL:=6.12}" "${DRIVER:=rxe}" "${GUESTS:=1}" "${CLOCK:=wall}" "${CASES:=}"
[[ $COMMAND ]] || : "${TIMEOUT:=3600}"
: "${TIMEOUT:=120}"

LOCK=/tmp/smbrdma-guest.lock
# For booting, and for cleaning up after the command.
GRACE_SECONDS=60
[[ $KERNEL != debug ]] || GRACE_SECONDS=240
COMPLAINTS='WARNING:|BUG:|BUG [^ ]+ \(|kernel BUG|Oops|Kernel panic|general protection fault|UBSAN:'
COMPLAINTS+='|blocked for more than|detected stall|refcount_t:|list_(add|del) corruption'

usage_error()
{
	echo "$*" >&2
	exit 2
}

check_options()
{
	[[ $DRIVER =~ ^(rxe|siw|none)$ ]] || usage_error "DRIVER is rxe, siw or none, not '$DRIVER'"
	[[ $KERNEL/$DRIVER != 6.1/siw ]] || usage_error 'siw is built for KERNEL=6.12 only'
	[[ $GUESTS =~ ^[12]$ ]] || usage_error "GUESTS is 1 or 2, not '$GUESTS'"
	[[ $CLOCK =~ ^(wall|instructions)$ ]] ||
		usage_error "CLOCK is wall or instructions, not '$CLOCK'"
	[[ $TIMEOUT =~ ^[1-9][0-9]*$ ]] || usage_error "TIMEOUT is in seconds, not '$TIMEOUT'"
	[[ $COMMAND || -t 0 ]] || usage_error 'A shell needs a terminal; give a command with CMD='
}

# Guests that share the processors slow each other into time-outs.
take_lock()
{
	[[ -e $LOCK ]] || : >>$LOCK
	exec 9<$LOCK
	flock -n 9 && return
	echo '# waiting for another guest on this machine to finish' >&2
	flock 9
}

# write_job DIRECTORY NAME
# shellcheck disable=SC2034 # the variables are read by name
write_job()
{
	local NAME=$2 CHECKOUT=$PWD NOW=$EPOCHSECONDS ROWS=24 COLUMNS=80 TIMEOUT=$TIMEOUT variable

	[[ $COMMAND ]] || read -r ROWS COLUMNS < <(stty size)
	# The instruction clock leaps when idle, so only the host can keep time.
	[[ $CLOCK == wall && $NAME == guest ]] || TIMEOUT=1000000
	mkdir -p "$1"
	for variable in NAME CHECKOUT CACHE NOW ROWS COLUMNS MODULES DRIVER GUESTS TIMEOUT \
		CASES COMMAND; do
		printf "%s='%s'\n" $variable "${!variable//\'/\'\\\'\'}"
	done >"$1/job"
	truncate -s $JOB_DISK_SIZE "$1/job"
}

# start_guest DIRECTORY NAME on|off SERIAL
start_guest()
{
	local boot=build/cache/boot-$KERNEL accelerator

	accelerator=$(<"$boot/accelerator")
	[[ $CLOCK == wall ]] || accelerator=icount
	write_job "$1" "$2"
	describe_machine "build/cache/kernel-$KERNEL" "$boot/initramfs.cpio" build/cache/root \
		"$accelerator" "$1"
	plug_cables "$cables" "$3"
	[[ $accelerator != tcg ]] || qemu+=(-incoming "exec:cat $boot/state")
	timeout --foreground -k 5 $((TIMEOUT + GRACE_SECONDS)) "${qemu[@]}" \
		-chardev "id=terminal,backend=$4" -serial chardev:terminal <&0 2>"$1/qemu.log" &
	guests+=($!)
}

run_guests()
{
	local listen=on

	if ((GUESTS == 2)); then
		start_guest "$log/peer" peer on null
		while [[ ! -S $cables/control && -d /proc/${guests[0]} ]]; do
			sleep 0.05
		done
		listen=off
	fi
	if [[ $COMMAND ]]; then
		start_guest "$log" guest $listen null
		tail -n +1 -f -s 0.1 --pid "${guests[-1]}" "$log/output.log" 9<&-
	else
		start_guest "$log" guest $listen stdio,signal=off
	fi
	wait "${guests[-1]}" || true
	# A guest that died cannot tell its peer to stop.
	[[ -e $log/status ]] || kill "${guests[@]}" 2>/dev/null || true
	wait
	guests=()
}

# check_guest DIRECTORY: fails, with the evidence, unless it ended in health.
check_guest()
{
	local console=${1#"$PWD"/}/console.log

	if grep -aqE "$COMPLAINTS" "$console"; then
		echo "The kernel complained, in $console:"
		grep -aE -m 1 -B 2 -A 60 "$COMPLAINTS" "$console"
	elif [[ ! -e $1/status ]]; then
		echo "The guest hung or died; $console ends:"
		tail -q -n 30 "$console" "$1/qemu.log"
	else
		return 0
	fi >&2
	return 1
}

clean_up()
{
	((${#guests[@]} == 0)) || kill "${guests[@]}" 2>/dev/null || true
	rm -rf "$cables"
}

check_options
MODULES=$(tests/vm/modules.sh "$KERNEL" "${HOOKS:-}")/lib/modules
export MODULES
guests=()
cables=$(mktemp -d)
trap clean_up EXIT
take_lock
rm -rf "$log"
mkdir -p "$log"
: >"$log/output.log"
run_guests
exec 9<&-

find "$log" -maxdepth 1 -name 'case.*' -exec sed 's/^/# /' {} +
check_guest "$log" || exit 125
((GUESTS == 1)) || check_guest "$log/peer" || exit 125
if [[ -e $log/timed-out ]]; then
	echo "# Stopped after $TIMEOUT s; ${log#"$PWD"/}/console.log lists blocked tasks" >&2
	exit 124
fi
exit "$(<"$log/status")"
