#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Samba's own tests give the same results through a connector and a listener as
# over plain TCP to the same smbd. With the argument "all", that includes
# smb2.notify.mask, which sleeps for minutes.
# runs-on: 6.12/rxe
# timeout: 600
source "$(dirname "$0")/interop.sh"

SCOPE=${1:-}

# tests_of SUITE
tests_of()
{
	if [[ $1 == smb2.notify && $SCOPE != all ]]; then
		smbtorture -s /dev/null --list |
			sed -nE '/\.mask$/d; s/^(smb2\.notify\.[^.]*)\..*/\1/p'
	else
		echo "$1"
	fi
}

# torture PORT SHARE TEST...: prints each one's verdict, and keeps the whole log.
torture()
{
	local log=${SMBRDMA_OUTPUT:-$SCRATCH}/$3-$2.log

	# A test that smbd fails over TCP too makes no difference.
	smbtorture -s /dev/null -p "$1" -U "$SMB_USER%$SMB_PASSWORD" --use-kerberos=off \
		--basedir="$SCRATCH" "//127.0.0.1/$2" "${@:3}" >"$log" 2>&1 || :
	grep -aoE '^(success|failure|error|skip|xfail): [^ ]+' "$log"
}

# same_results SUITE
same_results()
{
	local before tcp tests

	mapfile -t tests < <(tests_of "$1")
	before=$(total messages-sent)
	torture 445 tcp "${tests[@]}" >"$SCRATCH/tcp.results" &
	tcp=$!
	torture $CONNECTOR_PORT direct "${tests[@]}" >"$SCRATCH/direct.results"
	wait $tcp
	# Some of the tests have deadlines, which either side can miss on a busy machine.
	if ! diff "$SCRATCH"/{tcp,direct}.results; then
		torture 445 tcp "${tests[@]}" >"$SCRATCH/tcp.results"
		torture $CONNECTOR_PORT direct "${tests[@]}" >"$SCRATCH/direct.results"
		diff "$SCRATCH"/{tcp,direct}.results
	fi
	grep -q ^success "$SCRATCH/direct.results"
	expect_growth messages-sent "$before" $((10 * $(grep -c ^success "$SCRATCH/direct.results")))
	cut -d : -f 1 "$SCRATCH/direct.results" | sort | uniq -c | xargs
}

require_device
require_commands smbd smbtorture jq
make_share
mkdir "$SCRATCH"/{tcp,direct}
# With inotify, the number of changes that smbd reports depends on timing.
samba_start 'kernel change notify = no' 'vfs objects = streams_xattr' \
	'[tcp]' "path = $SCRATCH/tcp" 'read only = no' \
	'[direct]' "path = $SCRATCH/direct" 'read only = no'
connector_start '[listener files]' 'address = any' 'allow = any'
wait_until 60 rdma_listens
run_cases 'same_results smb2.'{read,rw,compound,notify,lock}
