#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# No message in a command's source sends the reader to that command. cures_test.c has the tables.
source build/selftests/lib.sh

# mentions COMMAND FILE...: the lines that name it, outside comments and the command's own help.
mentions()
{
	sed -E '/^const struct command /,/^};/d; /^\s*(\/\*|\*|\/\/)/d; s/" PROGRAM "|PROGRAM "/smbdirectctl/' \
		"${@:2}" | grep -F "smbdirectctl $1" || :
}

# never_names COMMAND PATH...: the paths, under ctl/, hold the messages that the command prints.
never_names()
{
	local files

	files=$(cd ctl && find "${@:2}" -name '*.[ch]' -printf 'ctl/%p\n')
	# shellcheck disable=SC2086 # words
	expect_eq "$(mentions "$1" $files)" '' "what sends the reader of $1 back to it"
}

commands_do_not_name_themselves()
{
	# Errors of the daemon's sections reach both status and doctor.
	local daemon=(daemon/{sections,listen,routing,transparent}.c config)

	never_names doctor commands/doctor lib "${daemon[@]}"
	never_names status commands/{status,describe}.c lib "${daemon[@]}"
	never_names ping commands/ping.c lib
	never_names 'conn show' commands/{conn,describe}.c lib
	never_names 'device list' commands/{device,describe}.c lib
	never_names 'listener list' commands/{listener,describe}.c lib
	never_names selftest commands/selftest lib
}

a_mention_is_found()
{
	make_scratch
	printf '%s\n' 'fail("run " PROGRAM " ping");' '/* smbdirectctl ping */' \
		'cure = "try smbdirectctl ping";' >"$SCRATCH/a.c"
	expect_eq "$(mentions ping "$SCRATCH/a.c" | wc -l)" 2
}

run_cases commands_do_not_name_themselves a_mention_is_found
