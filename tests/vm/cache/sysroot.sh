#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: sysroot.sh LINK PACKAGE...
# Another architecture's libraries and headers, to cross-compile against.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

suite=$(host_suite)
packages=("${@:2}")

fill()
{
	local link

	unpack_with_dependencies . "${packages[@]}"
	# Absolute links would lead to this machine's libraries.
	while read -r link; do
		ln -sfnr "$PWD$(readlink "$link")" "$link"
	done < <(find usr/lib -lname '/*')
}

cache_entry "$1" "libraries for $DEBIAN_ARCH" "$suite" "$DEBIAN_ARCH" "${packages[@]}"
