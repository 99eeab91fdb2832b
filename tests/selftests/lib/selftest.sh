# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the tests of "smbdirectctl selftest" share. Source this in place of ctl.sh.

source "$(dirname "${BASH_SOURCE[0]}")/ctl.sh"

# selftest_gives RESULT ADDRESS [OPTION...]: runs it, for expect_report and expect_check.
# A step may take STEP seconds: by default long, since guests are slow.
selftest_gives()
{
	local status=0 wanted=1

	smbdirectctl selftest --json --timeout "${STEP:-60}" --time "${WHOLE_RUN:-600}" "${@:2}" \
		>"$SCRATCH/report" || status=$?
	expect_report ".result == \"$1\""
	[[ $1 != passed ]] || wanted=0
	expect_eq $status $wanted 'the exit code'
}

# expect_report FILTER
expect_report()
{
	jq -e "$1" "$SCRATCH/report" >/dev/null || fail "'$1' is not true of: $(<"$SCRATCH/report")"
}

# expect_check NAME STATUS REGEX: the regex is for "FINDING // CURE".
expect_check()
{
	expect_report ".checks[] | select(.check == \"$1\") |
		.status == \"$2\" and (\"\(.finding) // \(.cure)\" | test(\"$3\"))"
}

# expect_not_ok NAME...: exactly these checks, in order, have another status than "ok".
expect_not_ok()
{
	expect_report "[.checks[] | select(.status != \"ok\").check] | join(\" \") == \"$*\""
}

# The largest sizes take most of the time, so most cases lower them.
use_small_limits()
{
	change_settings max-fragmented-size 128K max-read-write-size 64K
}
