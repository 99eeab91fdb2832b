#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: packages.sh PACKAGE...
# Installs those of the Debian packages that are missing.
set -euo pipefail

if ! command -v dpkg-query >/dev/null; then
	echo "This target needs Debian 12 or 13, with these packages: $*" >&2
	exit 1
fi

mapfile -t missing < <(comm -23 <(printf '%s\n' "$@" | sort -u) \
	<(dpkg-query -W -f '${db:Status-Status} ${Package}\n' |
		sed -n 's/^installed //p' | sort -u))
((${#missing[@]})) || exit 0

echo "Installing missing packages: ${missing[*]}"
as_root=(env DEBIAN_FRONTEND=noninteractive)
if ((EUID)); then
	if ! command -v sudo >/dev/null; then
		echo "There is no sudo here. As root, run: apt-get install ${missing[*]}" >&2
		exit 1
	fi
	as_root=(sudo "${as_root[@]}")
fi
"${as_root[@]}" apt-get -qq update
"${as_root[@]}" apt-get -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0 install \
	--no-install-recommends "${missing[@]}"
