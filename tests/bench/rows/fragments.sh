#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The module's own instructions for data that arrives in Windows's small fragments, against
# the first release's. They are the samples of a profile that fall in its code.
# Softirqs would otherwise run just after the profile's own interrupts, and so escape it.
# append: threadirqs
# runs-on: 6.12
# needs: released-module
source "$(dirname "$0")/../lib.sh"

WORK='module instructions for a MiB in 1364-byte fragments'
MIB=96
# In nanoseconds; a prime, so that it keeps in step with no loop
PERIOD=20011

# Reads the module's symbols and then addresses, and prints each function's samples.
count_by_function()
{
	sort -s -k 1,1 | awk 'NF == 4 { name = $4 == "[smbrdma]" ? $3 : "" }
		NF == 1 && name { samples[name]++ }
		END { for (name in samples) print samples[name], name }' | sort -rn
}

# receives SIDE MODULE_FILE
receives()
{
	local profile=$SMBRDMA_OUTPUT/profile-$1.txt

	unload smbrdma
	insmod "$2"
	perf record -q -a -N -B -m 8M -e cpu-clock -c $PERIOD -o /tmp/perf.data -- fragment_stream $MIB
	{
		grep '\[' /proc/kallsyms
		perf script -i /tmp/perf.data -F ip
	} | tr '\t' ' ' | sed 's/^ *//' | count_by_function >"$profile"
	sample "$WORK" "$1" "$(awk "{ sum += \$1 } END { print int(sum * $PERIOD / $MIB) }" "$profile")"
}

sysctl -qw kernel.perf_cpu_time_max_percent=1 kernel.perf_event_max_sample_rate=100000 \
	kernel.perf_cpu_time_max_percent=0
alternate "receives now $SMBRDMA_BUILD/smbrdma.ko" "receives 1.0.0 $SMBRDMA_BUILD/released/smbrdma.ko"
ratio "$WORK" ns now 1.0.0 '<=0.5'
