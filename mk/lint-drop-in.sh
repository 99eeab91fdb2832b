#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: lint-drop-in.sh KDIR NEWEST_KDIR
# Runs sparse on the drop-in. Debian's sparse cannot read the headers of Linux 7, so it gets
# only <linux/smbdirect.h> from NEWEST_KDIR, and the rest from KDIR.
set -euo pipefail

tree=$(mktemp -d)
trap 'rm -r "$tree"' EXIT
cp -rs "$PWD"/{kmod,uapi} "$tree/"
install -D -t "$tree/include/linux" "$2"/../*-common/include/linux/smbdirect.h
mk/kmake.sh "$1" -s M="$tree/kmod/adapters/drop-in" C=2 KCFLAGS="-I$tree/include" smbdirect.o 2>&1 |
	tee "$tree/log"
# sparse warns without failing.
! grep -qE "^$tree/.*(warning|error):" "$tree/log"
