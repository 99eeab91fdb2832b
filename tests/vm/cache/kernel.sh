#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: kernel.sh LINK SERIES
# Debian's newest kernel of a series, as: release, vmlinux, modules/, headers/.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

series=$2

# Hardware drivers are most of the package, and a guest has no use for them.
keep_guest_modules()
{
	local from=$1 path

	mkdir -p modules/kernel/{drivers/{net,infiniband},fs}
	mv "$from"/modules.{builtin,builtin.modinfo,order} modules/
	for path in "$from"/kernel/{arch,crypto,lib,net} \
		"$from"/kernel/drivers/{block,virtio,net/{*.ko*,bonding},infiniband/{core,sw}} \
		"$from"/kernel/fs/{*.ko*,9p,configfs,ext4,fscache,jbd2,netfs,nls,overlayfs,smb}; do
		[[ ! -e $path ]] || mv "$path" "modules/${path#"$from"/}"
	done
	rm -rf modules/kernel/net/{bluetooth,mac80211,wireless} modules/kernel/arch/x86/kvm
	find modules -name '*.xz' -print0 | xargs -0 -r -n 64 -P "$(nproc)" xz -d
}

# QEMU boots the ELF image directly, which spares each guest decompressing it.
extract_vmlinux()
{
	local image=$1 sectors offset length

	read -r sectors < <(od -An -tu1 -j $((0x1f1)) -N 1 "$image")
	read -r offset length < <(od -An -tu4 -j $((0x248)) -N 8 "$image")
	# The payload's last four bytes are its size, not part of the stream.
	dd if="$image" of=payload bs=1M iflag=skip_bytes,count_bytes status=none \
		skip=$(((sectors + 1) * 512 + offset)) count=$((length - 4))
	if xz -t payload 2>/dev/null; then
		xz -dc payload
	else
		zstd -dc payload
	fi >vmlinux
	rm payload
}

fill()
{
	local meta=linux-image-$series-amd64 image release parts

	[[ $series != 6.1 ]] || meta=linux-image-amd64
	image=$(dependency "$meta" '^linux-image-')
	release=${image#linux-image-}
	parts=$(dependency "linux-headers-$release" '^linux-(headers|kbuild)-')

	unpack image "$image"
	keep_guest_modules "image/lib/modules/$release"
	extract_vmlinux "image/boot/vmlinuz-$release"
	rm -r image

	# shellcheck disable=SC2086 # a list of packages
	unpack deb "linux-headers-$release" $parts
	ln -s "deb/usr/src/linux-headers-$release" headers
	sed -i "s| /usr/src/| $PWD/deb/usr/src/|" headers/Makefile
	echo "$release" >release
}

cache_entry "$1" "Debian's Linux $series" "$series"
