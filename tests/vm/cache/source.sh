#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: source.sh LINK KERNEL PATH...
# The named parts of the source of that kernel of Debian's.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

paths=("${@:3}")

fill()
{
	unpack_linux . --wildcards --no-wildcards-match-slash "${paths[@]/#/*/}"
}

look_up_kernel "$2"
cache_entry "$1" "parts of the source of Linux $version" "$version" "${paths[@]}"
