#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# needs: bpf-tools
#
# The command lines of the tracing tools. Nothing here gets as far as tracing.
# shellcheck source=tests/selftests/lib.sh
source build/selftests/lib.sh

# refuses REGEX TOOL ARGUMENT...
refuses()
{
	local output status=0

	output=$("smbrdma-$2" "${@:3}" 2>&1) || status=$?
	expect_eq $status 2 "the status of '${*:2}'"
	expect_match "$output" "$1" "the answer to '${*:2}'"
}

help_and_manual_agree()
{
	local help manual option options

	help=$("smbrdma-$1" --help)
	expect_eq "$("smbrdma-$1" -h)" "$help" '-h'
	expect_match "$help" "Examples:.*smbrdma-$1"
	manual=$(tr -d '\134' <"bpf/man/smbrdma-$1.8")
	options=$(sed -nE 's/^  (-[a-zA-Z],|   ) (--[a-z-]+).*/\2/p' <<<"$help" | grep -v usage)
	for option in $options; do
		expect_match "$manual" "$option" 'the manual'
	done
}

bad_common_options_are_quoted()
{
	local time

	for time in 0 0.01 1.2.3 . '' 5x 86401 99999999999999999999999s; do
		refuses "from 100ms to a day.*\"$time\"" "$1" "$time"
	done
	refuses 'connection must be.*"0"' "$1" -c 0
	refuses 'connection must be.*"-1"' "$1" -c -1
	refuses 'only once' "$1" -c 1 -c 2
	refuses 'only once' "$1" -p 192.0.2.1 -p 192.0.2.2
	refuses '--peer: .*192.0.2.300' "$1" -p 192.0.2.300
	refuses '--peer: .*33' "$1" -p 192.0.2.0/33
	refuses '--map-size.*"17M"' "$1" --map-size 17M
	refuses '--ring-size.*"0"' "$1" --ring-size 0
	refuses 'unexpected argument' "$1" 1 1 1
}

bad_own_options_are_quoted()
{
	refuses 'count must be.*"0"' top 1 0
	refuses '"peer" is not one of: operation, size, connection' latency -b size,peer
	refuses '"" is not one of: send, read' latency -o read,
	refuses '"size" is not one of: cause, connection' stalls -b size
	refuses '--threshold: .*soon' stalls -t soon
	refuses '--threshold: ' stalls -t 18446744073710
	refuses '"reed" is not one of: negotiate, .*, oplock-break' ops -C read,reed
	refuses '"size" is not one of: command, connection' ops -b size
	refuses '--threshold: .*soon' ops -t soon
	refuses 'one key' top -s bytes,stalled
	refuses '--rows.*"0"' top -r 0
	refuses '--max-events.*"x"' timeline -m x
}

cases=(bad_own_options_are_quoted)
for tool in ops stalls latency top life timeline; do
	cases+=("help_and_manual_agree $tool" "bad_common_options_are_quoted $tool")
done
run_cases "${cases[@]}"
