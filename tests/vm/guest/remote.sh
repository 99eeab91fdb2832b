#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: remote.sh call ADDRESS COMMAND
#        remote.sh serve
# What ssh does between two machines, at a fraction of its cost when emulated.
#
# The request is the command and a NUL. The reply is its standard output, as
# text, then a trailer: a mark, the exit status, a newline, its standard error
# and a NUL. The trailer ends the call even if a daemon keeps the socket open.

mark=$'\001exit '

call()
{
	local line

	exec 3<>"/dev/tcp/$1/7000" || exit 255
	printf '%s\0' "$2" >&3
	while IFS= read -r line <&3; do
		if [[ $line == *"$mark"* ]]; then
			printf '%s' "${line%"$mark"*}"
			IFS= read -r -d '' errors <&3
			printf '%s' "$errors" >&2
			exit "${line##*"$mark"}"
		fi
		printf '%s\n' "$line"
	done
	exit 255
}

serve()
{
	local command errors=/run/remote.$$ status

	IFS= read -r -d '' command
	bash -c "$command" </dev/null 2>"$errors"
	status=$?
	printf '%s%d\n%s\0' "$mark" $status "$(<"$errors")"
}

"$@"
