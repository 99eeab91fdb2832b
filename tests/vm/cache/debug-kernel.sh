#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: debug-kernel.sh LINK
# Linux built with debug.config, laid out as kernel.sh lays out Debian's.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

package=linux-source-6.12
config=$PWD/tests/vm/debug.config

kmake()
{
	MAKEFLAGS='' make -s -j"$(nproc)" -C $package "$@"
}

fill()
{
	unpack deb $package
	xz -dc -T0 deb/usr/src/$package.tar.xz | tar -x
	kmake allnoconfig KCONFIG_ALLCONFIG="$config"
	if grep ^CONFIG "$config" | grep -vxFf $package/.config; then
		echo "$package did not take those options" >&2
		return 1
	fi
	kmake vmlinux modules
	kmake modules_install INSTALL_MOD_PATH="$PWD/installed" DEPMOD=true
	kmake run-command KBUILD_RUN_COMMAND="scripts/package/install-extmod-build $PWD/headers"

	cp $package/include/config/kernel.release release
	mv $package/vmlinux .
	mv installed/lib/modules/* modules
	rm -rf deb installed modules/build $package
}

cache_entry "$1" 'a debug kernel (compiling, half an hour of one core)' "$(<"$config")"
