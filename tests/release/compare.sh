# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Checks what this tree offers against the lists of what was released. Source it after lib.sh.

RELEASE=$(cd -P "$(dirname "${BASH_SOURCE[0]}")" && pwd)

# expect_kept LIST FOUND_FILE: fails, naming each, if lines of the list are not in the file.
# A JSON key that is listed as null may be found with any type.
expect_kept()
{
	awk -v list="$1" '
		FILENAME == ARGV[1] {
			found[$0]
			sub(/[^ ]*$/, "null")
			found[$0]
			next
		}
		/^(#|$)/ { next }
		{ listed++ }
		!($0 in found) { print list ": gone or changed: " $0; gone++ }
		END { exit gone || !listed }' "$2" "$RELEASE/$1" ||
		fail "$1 does not hold; $2 has what was found"
}
