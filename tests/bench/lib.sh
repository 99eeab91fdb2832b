# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the files in rows/ share. They run in a guest and stop at any failure.

set -eE -o pipefail
shopt -s inherit_errexit
trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
# shellcheck source=tests/selftests/lib/smb.sh
source "$(dirname "$(type -p lib.sh)")/lib/smb.sh"

RECORDS=$SMBRDMA_OUTPUT/records.json
ROW=$(basename "$0" .sh)

# Load the accelerated checksums, as udev would. Without them half of a soft device's time goes
# to checksums, which would pull every ratio towards 1. Newer kernels have them built in.
modprobe -qa crc32_pclmul crc32c_intel ghash_clmulni_intel || :
soft_device_del
soft_device_add

# sample WORK SIDE VALUE
sample()
{
	[[ $3 =~ ^[0-9]+(\.[0-9]+)?$ && $3 =~ [1-9] ]] || fail "$1 on $2 measured '$3'"
	echo "# $1, $2: $3"
	printf '{"row":"%s","work":"%s","side":"%s","value":%s}\n' "$ROW" "$@" >>"$RECORDS"
}

# ratio WORK UNIT SUBJECT_SIDE BASELINE_SIDE [TARGET]
# A line of the table: the sides' medians, and a target such as ">=0.9" or "<=2".
ratio()
{
	[[ -z ${SIDES:-} ]] || return 0
	printf '{"row":"%s","work":"%s","unit":"%s","subject":"%s","baseline":"%s","target":"%s"}\n' \
		"$ROW" "${@:1:4}" "${5:-}" >>"$RECORDS"
}

# alternate COMMAND...: runs each, a function and its arguments, in turn for
# ROUNDS rounds. What one starts is stopped before the next. SIDES, a regular
# expression, selects among them, and then no ratio is reported.
alternate()
{
	local round side

	for ((round = 0; round < ${ROUNDS:-3}; round++)); do
		for side; do
			[[ $side =~ ${SIDES:-.} ]] || continue
			($side)
		done
	done
}

# profiled NAME COMMAND...: keeps a profile beside the logs: with PROFILE=1 of the whole
# guest, and with another value of the tasks whose names start with it.
profiled()
{
	if [[ -z ${PROFILE:-} ]]; then
		"${@:2}"
		return
	fi
	perf record -q -a -N -e cpu-clock -F 4000 -o /tmp/perf.data -- "${@:2}"
	# The first part is the command's own start.
	perf script -i /tmp/perf.data --time 50%-95% -F comm,ip,sym,dso 2>/dev/null |
		awk -v tasks="${PROFILE#1}" -f tests/bench/profile.awk /proc/kallsyms - \
			>"$SMBRDMA_OUTPUT/profile-${1//[^[:alnum:]]/-}.txt"
}

# fio_command PATTERN BLOCK_SIZE DEPTH: sets FIO to a run on $MOUNT, after FIO_RAMP_MSEC to warm up.
fio_command()
{
	[[ -e $SHARE/fio ]] || head -c 32M /dev/zero >"$SHARE/fio"
	FIO=(fio --name=bench --filename="$MOUNT/fio" --size=32M --ioengine=libaio --direct=1
		--rw="$1" --bs="$2" --iodepth="$3" --thread --time_based
		--ramp_time="${FIO_RAMP_MSEC:-100}ms" --runtime="${FIO_MSEC:-1000}ms" --gtod_reduce=1
		--clocksource=clock_gettime --output-format=json)
}

# fio_sample WORK SIDE PATTERN BLOCK_SIZE DEPTH
# Samples operations a second, and sets FIO_BYTES and FIO_OPERATIONS to what was done.
fio_sample()
{
	local figures rate

	fio_command "${@:3}"
	figures=$(profiled "$1 $2" "${FIO[@]}" | jq -r '.jobs[0] | [.read, .write] |
		[map(.iops), map(.io_bytes), map(.total_ios) | add] | @tsv')
	# shellcheck disable=SC2034 # for the caller
	read -r rate FIO_BYTES FIO_OPERATIONS <<<"$figures"
	sample "$1" "$2" "$rate"
}

# Fails unless cifs is on SMB Direct and our module has no part in it.
# Linux 6.12 gives the state as a number, and Linux 7 by name.
expect_linux_transport()
{
	grep -qE '^SMBDirect.*transport status: (2|CONNECTED)\b' /proc/fs/cifs/DebugData ||
		fail "cifs is not on Linux's SMB Direct"
	expect_eq "$(smbdirectctl conn list --json | jq length)" 0 'the number of our connections'
}
