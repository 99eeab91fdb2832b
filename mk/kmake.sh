#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: kmake.sh KDIR MAKE_ARGUMENT...
# Runs a kernel's make. If KDIR needs a newer compiler than this machine's, it
# has a link "toolchain", whose /usr is mounted over the machine's for the build.
set -euo pipefail

# When KBUILD_EXTRA_SYMBOLS changes, Kbuild would keep the old symbol versions, so remove
# Module.symvers to make it run modpost again.
tree='' symbols=''
for argument; do
	case $argument in
	M=*) tree=${argument#*=} ;;
	KBUILD_EXTRA_SYMBOLS=*) symbols=${argument#*=} ;;
	esac
done
[[ ! $symbols -nt $tree/Module.symvers ]] || rm -f "$tree/Module.symvers"

enter=()
if [[ -d $1/toolchain ]]; then
	enter=(bwrap --die-with-parent --dev-bind / / --setenv PATH /usr/bin:/usr/sbin
		--setenv LANG C --unsetenv LC_ALL)
	for directory in bin sbin lib lib64 libexec share; do
		enter+=(--ro-bind "$(realpath "$1/toolchain/usr/$directory")" "/usr/$directory")
	done
fi
MAKEFLAGS='' exec "${enter[@]}" make --no-print-directory -j"$(nproc)" -C "$@"
