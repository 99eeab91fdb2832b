#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: kernel.sh LINK KERNEL [TOOLCHAIN]
# Debian's newest such kernel, as: release, image, modules/, headers/.
# TOOLCHAIN is the cache entry that its modules are built in.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

toolchain=${3:+$(realpath "$3")}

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
	fi >image
	rm payload
}

fill()
{
	local parts binary

	# From Linux 7 on, the image package only depends on those that have the files.
	parts=$(dependency "linux-image-$release" '^linux-(base|binary|modules)-[0-9]' || :)
	# shellcheck disable=SC2086 # a list of packages
	unpack files "linux-image-$release" $parts
	binary=$(find files -name 'vmlinuz*' -type f)
	if [[ $DEBIAN_ARCH == amd64 ]]; then
		extract_vmlinux "$binary"
	else
		mv "$binary" image
	fi
	keep_guest_modules "files/lib/modules/$release"
	rm -r files

	parts=$(dependency "linux-headers-$release" '^linux-(headers|base)-')
	# shellcheck disable=SC2086 # a list of packages
	unpack deb "linux-headers-$release" $parts
	parts=$(dependency "linux-headers-$release" '^linux-kbuild-')
	DEBIAN_ARCH=$(dpkg --print-architecture) unpack deb "$parts"
	ln -s "deb/usr/src/linux-headers-$release" headers
	sed -i "s|/usr/src/|$PWD/deb&|" headers/Makefile
	[[ -z $toolchain ]] || ln -s "$toolchain" headers/toolchain
	echo "$release" >release
}

look_up_kernel "$2"
cache_entry "$1" "Debian's Linux $release" "$release" "$version" "$toolchain"
