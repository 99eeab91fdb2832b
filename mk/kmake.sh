#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: kmake.sh KDIR MAKE_ARGUMENT...
# Runs a kernel's make. Cached headers that need a newer compiler than this
# machine's have a link to it, which then covers the machine's own programs.
set -euo pipefail

# Kbuild would leave a module with the old versions of another's symbols.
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
