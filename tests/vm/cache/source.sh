#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: source.sh LINK PATH...
# The named parts of Debian's Linux source.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

package=linux-source-6.12
paths=("${@:2}")

fill()
{
	unpack deb $package
	xz -dc -T0 deb/usr/src/$package.tar.xz |
		tar -x --strip-components=1 --wildcards "${paths[@]/#/$package/}"
	rm -r deb
}

cache_entry "$1" "parts of $package" "${paths[@]}"
