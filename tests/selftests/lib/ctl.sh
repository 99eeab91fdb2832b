# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the tests of smbdirectctl's commands share. Source this in place of smb.sh.

source "$(dirname "${BASH_SOURCE[0]}")/smb.sh"

# A prefix that runs a command without privileges.
# shellcheck disable=SC2034
AS_NOBODY=(setpriv --reuid=65534 --regid=65534 --clear-groups)

# expect_exit CODE REGEX COMMAND...: the regex is for all that it prints.
expect_exit()
{
	local output status=0

	output=$("${@:3}" 2>&1 || exit) || status=$?
	expect_eq "$status" "$1" "the exit code of '${*:3}', which printed '$output',"
	expect_match "$output" "$2" "the output of '${*:3}'"
}

# json_is FILTER ARGUMENT...: whether jq finds it true of the command's JSON.
json_is()
{
	smbdirectctl --json "${@:2}" >"$SCRATCH/json" && jq -e "$1" "$SCRATCH/json" >/dev/null
}

# expect_json FILTER ARGUMENT...
expect_json()
{
	json_is "$@" || fail "'$1' is not true of '${*:2}': $(head -c 3000 "$SCRATCH/json")"
}

# perf_server [ARGUMENT...]: sets PERF_SERVER_PID. PROGRAM may give it another name.
perf_server()
{
	local log

	log=$(mktemp -p "$SCRATCH")
	spawn "$log" "${PROGRAM:-smbdirectctl}" perf --server "$@"
	# shellcheck disable=SC2034
	PERF_SERVER_PID=$!
	wait_until 60 grep -q listening "$log" || fail "perf does not listen: $(<"$log")"
}

has_connections()
{
	[[ $(smbdirectctl conn list --state established | wc -l) == $(($1 + 1)) ]]
}

# hold_connections COUNT [ADDRESS]: to a perf_server. Sets HOLDER_PID.
hold_connections()
{
	wait_until 60 has_connections 0
	spawn "$SCRATCH/holder.log" "${PROGRAM:-smbdirectctl}" perf "${2:-$SMBRDMA_ADDR4}" --mode idle \
		--connections "$1" --time 1h
	# shellcheck disable=SC2034
	HOLDER_PID=$!
	wait_until $((60 + $1 / 4)) has_connections $((2 * $1)) || fail "$(<"$SCRATCH/holder.log")"
}

# change_settings KEY VALUE...: until the case ends.
change_settings()
{
	smbdirectctl config set "$@" >/dev/null
	defer reset_settings
}

reset_settings()
{
	smbdirectctl config reset >/dev/null
}

# Unloads smbrdma until the case ends.
unload_module()
{
	wait_until 60 rmmod smbrdma
	defer modprobe smbrdma
}
