#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: modules.sh KERNEL [HOOKS]
# Arranges a directory where a guest's modprobe finds the kernel's modules, the
# reference builds and ours, and prints the path that stands for "/" in it.
set -euo pipefail
shopt -s nullglob

name=$1
kernel=$(realpath "$BUILD/cache/kernel-$name")
release=$(<"$kernel/release")
base=$PWD/$BUILD/guest/$name${2:+-hooks}
tree=$base/lib/modules/$release

updates=("$PWD/$BUILD/$release${2:+/hooks}"/smbrdma*.ko)
updates+=("$(realpath "$BUILD/cache/reference-$name")"/*.ko)

echo "$base"
mkdir -p "$tree/updates"
exec 9>"$base/lock"
flock 9
state=$(stat -c '%n %y' "$kernel" "${updates[@]}")
[[ ! -e $base/state || $(<"$base/state") != "$state" ]] || exit 0

rm -f "$tree"/updates/*
ln -sf -t "$tree" "$kernel"/modules/*
((${#updates[@]} == 0)) || ln -s -t "$tree/updates" "${updates[@]}"
depmod -b "$base" "$release"
echo "$state" >"$base/state"
