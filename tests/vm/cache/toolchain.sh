#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: toolchain.sh LINK KERNEL
# The compiler and tools of that kernel's suite, for a machine that runs an
# older one. mk/kmake.sh builds modules among them.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

suite=$(guest_suite "$2")
packages=(bash coreutils dash diffutils findutils grep kmod libelf1 libssl3 make mawk pahole
	perl sed gcc)
[[ -z ${CROSS_COMPILE:-} ]] || packages+=("gcc-${CROSS_COMPILE%-}")
DEBIAN_ARCH=$(dpkg --print-architecture)

fill()
{
	unpack_with_dependencies . "${packages[@]}"
	ln -s mawk usr/bin/awk
}

cache_entry "$1" "the compiler of Debian $suite" "$suite" "${packages[@]}"
