#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Samba's own tests pass through a connector and a listener, but for those that
# smbd fails or skips over plain TCP too. With the argument "all", that includes
# smb2.notify.mask, which sleeps for minutes.
# runs-on: 6.12/rxe latest/rxe
# timeout: 600
source "$(dirname "$0")/lib/interop.sh"

SCOPE=${1:-}

# For each Samba series, the tests that do not pass over plain TCP either.
declare -A EXCEPTIONS=(
	[4.17]='skip smb2.read.bug14607
		failure smb2.rw.invalid
		failure smb2.compound.related4
		failure smb2.compound.related7
		failure smb2.compound.interim2
		failure smb2.notify.valid-req
		failure smb2.notify.rec
		skip smb2.lock.rw-none
		skip smb2.lock.replay_broken_windows
		skip smb2.lock.ctdb-delrec-deadlock'
	[4.22]='skip smb2.read.bug14607
		failure smb2.rw.invalid
		failure smb2.compound.related4
		failure smb2.compound.related7
		failure smb2.notify.valid-req
		failure smb2.notify.rec
		skip smb2.lock.rw-none
		skip smb2.lock.replay_broken_windows
		skip smb2.lock.ctdb-delrec-deadlock
		skip smb2.lock.open-brlock-deadlock'
)
EXCEPTIONS[4.25]=${EXCEPTIONS[4.22]}

# expected_of SUITE: lines of "VERDICT TEST".
expected_of()
{
	awk -v prefix="$1." -v scope="$SCOPE" 'NR == FNR { verdict[$2] = $1; next }
		index($0, prefix) == 1 {
			sub(/\.[^.]*$/, "")
			if ($0 != "smb2.notify.mask" || scope == "all")
				print ($0 in verdict ? verdict[$0] : "success"), $0
		}' - "$SCRATCH/tests" <<<"${EXCEPTIONS[$SERIES]}"
}

# expect_verdicts PORT SHARE LOG_NAME VERDICTS
expect_verdicts()
{
	local log=${SMBRDMA_OUTPUT:-$SCRATCH}/$3.log tests

	mapfile -t tests < <(awk '{ print $2 }' <<<"$4")
	smbtorture -s /dev/null -p "$1" -U "$SMB_USER%$SMB_PASSWORD" --use-kerberos=off \
		--basedir="$SCRATCH" "//127.0.0.1/$2" "${tests[@]}" >"$log" 2>&1 || :
	# The log names a test without its suite.
	diff <(awk '{ sub(/.*\./, "", $2); print $1 ": " $2 }' <<<"$4") \
		<(grep -aoE '^(success|failure|error|skip|xfail): [^ ]+' "$log")
}

# same_results SUITE
same_results()
{
	local before expected passes

	expected=$(expected_of "$1")
	passes=$(grep -c ^success <<<"$expected")
	before=$(total messages-sent)
	expect_verdicts $CONNECTOR_PORT direct "$1" "$expected"
	expect_growth messages-sent "$before" $((10 * passes))
	echo "$passes passed"
}

exceptions_are_the_same_over_tcp()
{
	expect_verdicts 445 tcp tcp "${EXCEPTIONS[$SERIES]}"
}

require_device
require_commands smbd smbtorture jq python3
SERIES=$(smbd --version | grep -oE '[0-9]+\.[0-9]+' | head -n 1)
[[ ${EXCEPTIONS[$SERIES]:-} ]] || skip_all "needs the verdicts of Samba $SERIES"
make_share
mkdir "$SCRATCH"/{tcp,direct}
smbtorture -s /dev/null --list >"$SCRATCH/tests"
# The tests need user attributes, which tmpfs has only from Linux 6.6.
python3 -IS -c 'import os, sys; os.setxattr(sys.argv[1], "user.probe", b"")' "$SCRATCH" 2>/dev/null ||
	ATTRIBUTES=xattr_tdb
# With inotify, the number of changes that smbd reports depends on timing.
samba_start 'kernel change notify = no' "vfs objects = streams_xattr ${ATTRIBUTES:-}" \
	'[tcp]' "path = $SCRATCH/tcp" 'read only = no' \
	'[direct]' "path = $SCRATCH/direct" 'read only = no'
connector_start "${SAMBA_LISTENER[@]}"
wait_until 60 rdma_listens
run_cases 'same_results smb2.'{read,rw,compound,notify,lock} exceptions_are_the_same_over_tcp
