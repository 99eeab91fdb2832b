#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: lint-contracts.sh KERNEL_DOC FILE...
# Checks what kernel code promises its callers: kernel-doc must be well formed,
# every exported function must have it, with its context, and a rule about a
# held lock must be an assertion and not a comment.
set -euo pipefail

kernel_doc=$1
shift
status=0

complain()
{
	echo "$1: error: $2" >&2
	status=1
}

"$kernel_doc" -none -Wall -Werror "$@" || status=1

for file; do
	while read -r name; do
		if [[ $("$kernel_doc" -rst -function "$name" "$file" 2>/dev/null) != *'**Context**'* ]]; then
			complain "$file" "$name() is exported, and needs kernel-doc with a Context: section"
		fi
	done < <(sed -nE 's/^EXPORT_SYMBOL[A-Z_]*\((\w+).*/\1/p' "$file")

	while IFS=: read -r line _; do
		complain "$file:$line" 'use lockdep_assert_held() to say that a lock is held'
	done < <(grep -niE '(lock|mutex)( is| must be)? held|(callers?|must) holds? [^ ]*( [^ ]*)?lock\b' "$file")
done
exit $status
