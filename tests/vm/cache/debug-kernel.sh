#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: debug-kernel.sh LINK
# Linux built with debug.config, laid out as kernel.sh lays out Debian's.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

patches=(tests/vm/patches/{iwcm,siw}-*.patch)
config=$PWD/tests/vm/debug.config

# KASAN's checks are left out of code that never touches our memory and where an
# emulated guest spends its time. The first three must not have them anyway.
unchecked_directories='arch/% mm/kasan kernel/entry mm block fs/9p fs/ext4 fs/jbd2 fs/overlayfs
	fs/proc net/9p drivers/acpi% drivers/pci% drivers/tty% drivers/virtio'
unchecked_files=(lockdep maple_tree rbtree binfmt_elf dcache namei fair)

kmake()
{
	MAKEFLAGS='' make -s -j"$(nproc)" -C linux "$@"
}

fill()
{
	# To save time: UBSAN matters in the modules built later, and cifs and
	# ksmbd are built with the adapters.
	local savings=(UBSAN_SANITIZE=n CONFIG_CIFS= CONFIG_SMB_SERVER=) file

	savings+=("KASAN_SANITIZE=\$(if \$(filter ${unchecked_directories//$'\n'},\$(obj)),n)")
	for file in "${unchecked_files[@]}"; do
		savings+=("KASAN_SANITIZE_$file.o=n")
	done
	savings+=(KASAN_SANITIZE_gup.o=y KASAN_SANITIZE_mempool.o=y)

	unpack_linux linux --exclude='*/drivers/gpu/drm/amd/include' --exclude='*/arch/*/boot/dts'
	apply_patches linux "${patches[@]}"
	kmake allnoconfig KCONFIG_ALLCONFIG="$config"
	if grep ^CONFIG "$config" | grep -vxFf linux/.config; then
		echo "Linux $version did not take those options" >&2
		return 1
	fi
	kmake "${savings[@]}" bzImage modules
	kmake "${savings[@]}" modules_install INSTALL_MOD_PATH="$PWD/installed" DEPMOD=true
	kmake run-command KBUILD_RUN_COMMAND="scripts/package/install-extmod-build $PWD/headers"

	cp linux/include/config/kernel.release release
	# With KASAN, the ELF image dies at the entry point that QEMU would use.
	mv linux/arch/x86/boot/bzImage image
	mv linux/vmlinux .
	mv installed/lib/modules/* modules
	rm -rf installed modules/build linux
}

look_up_kernel 6.12
cache_entry "$1" 'a debug kernel (a long compile)' "$version" \
	"$(cat "$config" "${patches[@]}")"
