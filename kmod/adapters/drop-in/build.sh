#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: build.sh KDIR [MAKE_ARGUMENT...]
# Builds build/<release>/smbdirect.ko, on the smbrdma.ko that was built for KDIR.
set -euo pipefail

kdir=$1
shift
release=$(mk/kbuild.sh --release "$kdir")
out=$PWD/${BUILD:-build}/$release
# kbuild.sh has made this tree of links.
tree=$out/kmod/adapters/drop-in

kmod/adapters/drop-in/fits.sh "$kdir"
exec 9>"$out/.lock"
flock 9
if ! mk/kmake.sh "$kdir" -s M="$tree" KBUILD_EXTRA_SYMBOLS="$out/kmod/Module.symvers" "$@" modules; then
	echo "The drop-in does not fit Linux $release: see the compiler's messages above" >&2
	exit 1
fi
cp -pu "$tree/smbdirect.ko" "$out/"
