#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "make help" lists every target that the docs name or a release promised.
source build/selftests/lib.sh

# Prints the targets in the first column of "make help".
helped_targets()
{
	MAKEFLAGS='' make help | sed -nE '/^  [a-z]/{s/^  //; s/  .*//; s/, /\n/g; p}' | sort -u
}

# targets_named_in PAGE...: those of the make commands in code spans and code blocks.
# A command with -C runs another tree's Makefile.
# shellcheck disable=SC2016 # backquotes of Markdown
targets_named_in()
{
	{
		sed '/^ *```/,/^ *```/d' "$@" | tr '\n' ' ' | grep -oE '`[^`]+`' | tr -d '`'
		sed -n '/^ *```/,/^ *```/p' "$@"
	} | sed -nE "/ -C /d; s/#.*//; s/'[^']*'//g; s/^ *(\\$ )?(sudo )?make //p" | tr ' ' '\n' |
		grep -xE '[a-z][a-z0-9.-]*' | sort -u
}

# expect_helped TARGETS: a sorted list.
expect_helped()
{
	local helped

	helped=$(helped_targets)
	[[ $1 ]] || fail 'no targets were found'
	expect_eq "$(comm -23 <(echo "$1") <(echo "$helped") | xargs)" '' 'what "make help" lacks'
}

targets_in_the_docs_are_listed()
{
	expect_helped "$(targets_named_in README.md docs/*.md)"
}

released_targets_are_listed()
{
	expect_helped "$(grep -v '^#' tests/release/make-targets.txt | sort)"
}

# shellcheck disable=SC2016 # backquotes of Markdown
an_unlisted_target_is_noticed()
{
	local output

	make_scratch
	printf '%s\n' 'To make sure, run `make' "in-span TESTS='a b c'\`." '```sh' \
		'sudo make install in-block  # a remark' 'make -C dir foreign' '```' >"$SCRATCH/page"
	output=$(expect_helped "$(targets_named_in "$SCRATCH/page")" 2>&1) && fail 'nothing was noticed'
	expect_match "$output" "lacks is 'in-block in-span',"
}

run_cases targets_in_the_docs_are_listed released_targets_are_listed an_unlisted_target_is_noticed
