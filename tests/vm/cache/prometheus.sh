#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: prometheus.sh LINK
# The programs prometheus and promtool of this machine's Debian. They need only the C library.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

suite=$(host_suite)
packages=(prometheus)
# Debian 12 has promtool only as a part of the whole server.
[[ $suite == bookworm ]] || packages+=(promtool)

fill()
{
	unpack deb "${packages[@]}"
	mv deb/usr/bin/{prometheus,promtool} .
	rm -r deb
}

cache_entry "$1" "Prometheus of Debian $suite" "$suite" "$DEBIAN_ARCH"
