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

# profiled NAME COMMAND...: with PROFILE=1, keeps a profile of the whole guest
# beside the logs.
profiled()
{
	if [[ -z ${PROFILE:-} ]]; then
		"${@:2}"
		return
	fi
	perf record -q -a -N -e cpu-clock -F 4000 -o /tmp/perf.data -- "${@:2}"
	# The first part is the command's own start.
	perf script -i /tmp/perf.data --time 50%-95% -F comm,ip,sym,dso 2>/dev/null |
		awk -f tests/bench/profile.awk /proc/kallsyms - \
			>"$SMBRDMA_OUTPUT/profile-${1//[^[:alnum:]]/-}.txt"
}

# fio_sample WORK SIDE PATTERN BLOCK_SIZE DEPTH
# Samples operations a second on $MOUNT, and sets FIO_BYTES to the bytes moved.
fio_sample()
{
	local figures rate

	[[ -e $SHARE/fio ]] || head -c 32M /dev/zero >"$SHARE/fio"
	figures=$(profiled "$1 $2" fio --name=bench --filename="$MOUNT/fio" --size=32M \
		--ioengine=libaio --direct=1 --rw="$3" --bs="$4" --iodepth="$5" --thread \
		--time_based --ramp_time=100ms --runtime="${FIO_MSEC:-1000}ms" --gtod_reduce=1 \
		--clocksource=clock_gettime --output-format=json |
		jq -r '.jobs[0] | "\(.read.iops + .write.iops) \(.read.io_bytes + .write.io_bytes)"')
	# shellcheck disable=SC2034 # for the caller
	read -r rate FIO_BYTES <<<"$figures"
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
