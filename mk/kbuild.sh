#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: kbuild.sh [--strict] KDIR [MAKE_ARGUMENT...]
#        kbuild.sh --release KDIR
# Builds build/<release>/smbrdma.ko, or with test hooks hooks/smbrdma.ko there.
# With --strict, W=1 is on and any warning is an error.
set -euo pipefail

mode=
if [[ $1 == --* ]]; then
	mode=$1
	shift
fi
kdir=$1
shift

if [[ ! -e $kdir/include/generated/utsrelease.h ]]; then
	echo "$kdir holds no configured kernel headers" >&2
	exit 1
fi
release=$(cut -d '"' -f 2 "$kdir/include/generated/utsrelease.h")
if [[ $mode == --release ]]; then
	echo "$release"
	exit
fi

# Kbuild before 6.13 writes beside the sources, so it gets a tree of links.
build=$PWD/${BUILD:-build}
out=$build/$release
[[ $* != *CONFIG_SMBRDMA_TEST_HOOKS=y* ]] || out+=/hooks
mkdir -p "$out/kmod"
exec 9>"$out/.lock"
flock 9
find "$out/kmod" -xtype l -delete
cp -rsf "$PWD/kmod" "$out/"
ln -sfn "$PWD/uapi" "$out/uapi"

[[ $mode != --strict ]] || set -- W=1 KCFLAGS=-Werror "$@"
mk/kmake.sh "$kdir" M="$out/kmod" CONFIG_SMBRDMA=m "$@" modules 2>&1 | tee "$out/kbuild.log" |
	sed -u -e "s|\] *$build/|] |; s|$out/||g" -e '/^Skipping BTF generation/d'

# objtool, modpost and sparse warn without failing. What sparse thinks of the
# kernel's own headers is not ours to mend.
if [[ $mode == --strict ]] && grep -v '/linux-headers-[^ ]*:[0-9]*:[0-9]*: ' "$out/kbuild.log" |
	grep -iE '(warning|error):' >/dev/null; then
	find "$out/kmod" -name '*.o' -delete
	echo "The module must build for $release without warnings" >&2
	exit 1
fi
cp -pu "$out/kmod/smbrdma.ko" "$out/"
