#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: [KERNEL=] [DRIVER=] [GUESTS=] [HOOKS=] [CLOCK=] [THREADS=] [TIMEOUT=] [ALONE=] \
#	[MEMORY=] [NODES=] run.sh NAME COMMAND
# Runs COMMAND, or a shell if it is empty, in a fresh guest, and keeps the logs
# in $LOGS/NAME/. The exit status is the command's, or 124 if it ran out of
# time, or 125 if a kernel complained or a guest died.
set -euo pipefail
source "$(dirname "$0")/qemu.sh"
source "$(dirname "$0")/logs.sh"

log=$PWD/$LOGS/$1
COMMAND=$2
: "${KERNEL:=6.12}" "${DRIVER:=rxe}" "${GUESTS:=1}" "${CLOCK:=wall}" "${CASES:=}"
[[ $COMMAND ]] || : "${TIMEOUT:=3600}"
: "${TIMEOUT:=120}"

LOCKS=/tmp/smbrdma-guest
# Time beyond TIMEOUT for booting, and for cleaning up after the command.
GRACE_SECONDS=60
if [[ $KERNEL == debug ]]; then
	GRACE_SECONDS=240
	# Races need CPUs that truly run at once. This kernel patches no static key, so it
	# escapes the fault of QEMU's that qemu.sh describes.
	: "${THREADS:=multi}"
fi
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
	[[ $KERNEL/$DRIVER != 6.1/siw ]] || usage_error 'siw is not built for KERNEL=6.1'
	[[ $GUESTS =~ ^[123]$ ]] || usage_error "GUESTS is 1, 2 or 3, not '$GUESTS'"
	[[ ${NODES:-1} =~ ^[12]$ ]] || usage_error "NODES is 1 or 2, not '$NODES'"
	[[ $CLOCK =~ ^(wall|instructions)$ ]] ||
		usage_error "CLOCK is wall or instructions, not '$CLOCK'"
	[[ ${THREADS:-single} =~ ^(single|multi)$ ]] ||
		usage_error "THREADS is single or multi, not '$THREADS'"
	[[ $TIMEOUT =~ ^[1-9][0-9]*$ ]] || usage_error "TIMEOUT is in seconds, not '$TIMEOUT'"
	[[ $COMMAND || -t 0 ]] || usage_error 'A shell needs a terminal; give a command with CMD='
}

# lock NAME [FLOCK_OPTION]: holds it until the descriptor "held" is closed.
lock()
{
	[[ -e $LOCKS.$1 ]] || : >>"$LOCKS.$1"
	exec {held}<"$LOCKS.$1"
	flock "${@:2}" "$held" && return
	exec {held}<&-
	return 1
}

lock_any_processor()
{
	local processor

	for ((processor = 0; processor < processors; processor++)); do
		! lock "$processor" -n || return 0
	done
	return 1
}

# Guests that share a processor slow each other into time-outs, so the runs on a
# machine queue for one each, or for two with a thread for each CPU or three guests.
# With ALONE, a measurement takes them all.
take_processors()
{
	local processors processor held queue wanted=1

	processors=$(nproc)
	lock queue
	queue=$held
	[[ ${THREADS:-} != multi && $GUESTS != 3 ]] || wanted=2
	[[ -z ${ALONE:-} ]] && ((wanted <= processors)) || wanted=$processors
	while ((wanted--)); do
		lock_any_processor && continue
		echo '# waiting for another guest on this machine to finish' >&2
		until lock_any_processor; do
			sleep 0.2
		done
	done
	exec {queue}<&-
}

# write_job DIRECTORY NAME
# shellcheck disable=SC2034 # the variables are read by name
write_job()
{
	local NAME=$2 CHECKOUT=$PWD NOW=$EPOCHSECONDS ROWS=24 COLUMNS=80 TIMEOUT=$TIMEOUT variable

	[[ $COMMAND ]] || read -r ROWS COLUMNS < <(stty size)
	# The instruction clock leaps ahead while the guest idles, so the host alone enforces
	# the limit. Any other guest runs until the first guest ends it.
	[[ $CLOCK == wall && $NAME == guest ]] || TIMEOUT=1000000
	mkdir -p "$1"
	for variable in NAME CHECKOUT BUILD CACHE NOW TERMINAL ROWS COLUMNS MODULES DRIVER GUESTS \
		TIMEOUT CASES COMMAND; do
		printf "%s='%s'\n" $variable "${!variable//\'/\'\\\'\'}"
	done >"$1/job"
	truncate -s $JOB_DISK_SIZE "$1/job"
}

# start_guest DIRECTORY NAME SERIAL
start_guest()
{
	local boot=$BUILD/cache/boot-$KERNEL accelerator

	accelerator=$(<"$boot/accelerator")
	[[ $CLOCK == wall ]] || accelerator=icount
	write_job "$1" "$2"
	describe_machine "$BUILD/cache/kernel-$KERNEL" "$boot/initramfs.cpio" \
		"$BUILD/cache/root-$KERNEL" "$accelerator" "$1" "$cables/common"
	if [[ $2 == guest ]] && ((GUESTS > 1)); then
		plug_cables "${others[@]/#/$cables/}"
	else
		offer_cables "$cables/$2"
	fi
	# The saved boot fits only the usual machine.
	if [[ ${NODES:-1} == 2 ]]; then
		describe_two_nodes
	elif [[ ${MEMORY:-} ]]; then
		qemu+=(-m "$MEMORY")
	elif [[ $accelerator == tcg ]]; then
		qemu+=(-incoming "exec:cat $boot/state")
	fi
	timeout --foreground -k 5 $((TIMEOUT + GRACE_SECONDS)) "${qemu[@]}" \
		-chardev "id=terminal,backend=$3" <&0 2>"$1/qemu.log" &
	guests+=($!)
}

run_guests()
{
	local other

	mkdir "$cables/common"
	for other in "${others[@]}"; do
		start_guest "$log/$other" "$other" null
		while [[ ! -S $cables/$other.control && -d /proc/${guests[-1]} ]]; do
			sleep 0.05
		done
	done
	if [[ $COMMAND ]]; then
		start_guest "$log" guest null
		tail -n +1 -f -s 0.1 --pid "${guests[-1]}" "$log/output.log"
	else
		start_guest "$log" guest stdio,signal=off
	fi
	wait "${guests[-1]}" || true
	# A guest that died cannot tell the others to stop.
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
others=(peer third)
others=("${others[@]:0:GUESTS-1}")
cables=$(mktemp -d)
trap clean_up EXIT
take_processors
new_log "$1"
: >"$log/output.log"
run_guests

find "$log" -maxdepth 1 -name 'case.*' -exec sed 's/^/# /' {} +
check_guest "$log" || exit 125
for other in "${others[@]}"; do
	check_guest "$log/$other" || exit 125
done
if [[ -e $log/timed-out ]]; then
	echo "# Stopped after $TIMEOUT s; ${log#"$PWD"/}/console.log lists blocked tasks" >&2
	exit 124
fi
exit "$(<"$log/status")"
