#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Usage: probe.sh PROBE COMPILER [FLAG...]
# Prints the definition of SMBRDMA_HAS_<PROBE>. A probe is compiled with HAS=1
# and, if that fails, with HAS=0. Failing both ways stops the build, so a broken
# header or compiler is never taken for a missing feature.
set -eu

probe=$1
shift
name=$(basename "$probe" .c | LC_ALL=C tr '[:lower:]' '[:upper:]')

errors=
for has in 1 0; do
	# Only a wrong name or type may decide, whatever W= and -Werror ask for.
	if output=$("$@" -fsyntax-only -Wno-error -Wno-unused-command-line-argument \
		-Werror=implicit-function-declaration -Werror=incompatible-pointer-types \
		-DHAS=$has "$probe" 2>&1); then
		echo "#define SMBRDMA_HAS_$name $has"
		exit
	fi
	errors="${errors}With HAS=$has:
$output
"
done

printf '%s%s\n' "$errors" "$probe: error: this kernel fits neither side of the probe" >&2
exit 1
