#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: uninstall-module.sh DIRECTORY MODULE
# Removes it, and those of ours there that need it. Left behind, they would hide the
# distribution's and fail to load, and then not even a mount over TCP would work.
set -euo pipefail
PATH+=:/usr/sbin:/sbin

for name in smbdirect cifs ksmbd; do
	file=${1%/}/$name.ko
	if [[ -e $file && ,$(modinfo -F depends "$file"), == *,$2,* ]]; then
		"$0" "$1" $name
	fi
done
rm -fv "${1%/}/$2.ko"
