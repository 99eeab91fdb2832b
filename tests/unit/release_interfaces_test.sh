#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# needs: bpf-tools
#
# The released interfaces that can be seen without the module; see docs/compatibility.md.
# shellcheck source=tests/selftests/lib.sh
source "${BUILD:-build}/selftests/lib.sh"
# shellcheck source=tests/release/compare.sh
source tests/release/compare.sh

FOUND=${SMBRDMA_OUTPUT:?is set by make test}

declarations_are_kept()
{
	/usr/bin/python3 "$RELEASE/declarations.py" "$1" >"$FOUND/$1.txt"
	expect_kept "$1.txt" "$FOUND/$1.txt"
}

# options_of COMMAND...: a line for each spelling of each option, with "=" if it takes a value.
options_of()
{
	echo "$*"
	"$@" --help | sed -nE 's/^  (-(.),|   ) (--[a-z0-9-]+)(([ =])[A-Z][^ ]*)?( .*)?$/\3\5:\2/p' |
		while IFS=: read -r name letter; do
			name=${name/ /=}
			echo "$* $name"
			[[ -z $letter ]] || echo "$* -$letter${name//[^=]/} for ${name%=}"
		done
}

commands_and_options_are_kept()
{
	local command

	{
		smbdirectctl --help |
			sed -nE '/^Commands:/,/^$/s/^  ([a-z-]+( [a-z-]+)?) .*/smbdirectctl \1/p'
		basename -a "${BUILD:-build}"/bin/smbrdma-*
	} | while read -ra command; do
		options_of "${command[@]}"
	done >"$FOUND/options.txt"
	expect_kept options.txt "$FOUND/options.txt"
}

command_lines_are_accepted()
{
	local line

	grep -v '^#' "$RELEASE/command-lines.txt" | while read -ra line; do
		if "${line[@]}" </dev/null >/dev/null; then
			echo "${line[*]}"
		fi
	done >"$FOUND/command-lines.txt"
	expect_kept command-lines.txt "$FOUND/command-lines.txt"
}

# A name that is only declared phony does nothing, so it needs a prerequisite or a recipe.
make_targets_are_kept()
{
	{ LC_ALL=C MAKEFLAGS='' make --print-data-base --question help || true; } | awk '
		/^[a-z][a-z0-9.-]*:( [^=]*)?$/ {
			target = substr($1, 1, length($1) - 1)
			if (NF > 1)
				print target
		}
		/^#  recipe to execute/ && target { print target }
		/^$/ { target = "" }' | sort -u >"$FOUND/make-targets.txt"
	expect_kept make-targets.txt "$FOUND/make-targets.txt"
}

only_additions_pass()
{
	local edit

	make_scratch
	sed '1i SMBRDMA_NEW 1' "$RELEASE/uapi.txt" >"$SCRATCH/found"
	expect_kept uapi.txt "$SCRATCH/found"
	for edit in '/^SOL_SMBRDMA/d' '/^SOL_SMBRDMA/s/$/ 0/' d; do
		sed "$edit" "$RELEASE/uapi.txt" >"$SCRATCH/found"
		! (expect_kept uapi.txt "$SCRATCH/found") &>"$SCRATCH/log" || fail "not noticed: $edit"
		expect_match "$(<"$SCRATCH/log")" 'gone or changed: SOL_SMBRDMA 259'
	done
}

run_cases 'declarations_are_kept '{uapi,netlink,kernel-api,tracepoint-arguments} \
	commands_and_options_are_kept command_lines_are_accepted make_targets_are_kept \
	only_additions_pass
