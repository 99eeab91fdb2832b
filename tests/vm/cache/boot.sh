#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: boot.sh LINK KERNEL
# What starts a guest: its initramfs, the accelerator that works here and, for
# emulation, where booting is slow, the saved state of a guest that has booted.
set -euo pipefail
source "$(dirname "$0")/lib.sh"
source "$(dirname "$0")/../qemu.sh"

kernel=$(realpath "$BUILD/cache/kernel-$2")
root=$(realpath "$BUILD/cache/root-$2")
module_base=$(tests/vm/modules.sh "$2")
init=$PWD/tests/vm/guest/init

modules=(virtio_pci virtio_blk ext4 overlay 9pnet_virtio 9p virtio_net dummy rdma_ucm rdma_rxe
	nls_utf8 netfs)
# Most tests would load these too, where the kernel has them.
ciphers=(crc32_generic aesni_intel cmac ccm gcm)

make_initramfs()
{
	local module modprobe=(modprobe -C /dev/null -d "$module_base" -S "$(<"$kernel/release")")

	for module in "${ciphers[@]}"; do
		! "${modprobe[@]}" -q --show-depends "$module" >/dev/null || modules+=("$module")
	done
	mkdir -p initramfs/{bin,dev,lower,modules,root,upper}
	cp "$root/busybox" initramfs/bin/
	cp "$init" initramfs/
	"${modprobe[@]}" --show-depends -a "${modules[@]}" |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
		while read -r module; do
			cp "$module" initramfs/modules/
			echo "${module##*/}"
		done >initramfs/modules/order
	(cd initramfs && find . | cpio -o -H newc -R 0:0 --quiet) >initramfs.cpio
	rm -r initramfs
}

# boot ACCELERATOR SECONDS MONITOR_COMMAND...
# Boots until the guest waits for a job, then gives QEMU the commands.
boot()
{
	local accelerator=$1 limit=$2 cables status=0
	shift 2

	cables=$(mktemp -d)
	: >console.log
	describe_machine "$kernel" initramfs.cpio "$root" "$accelerator" . .
	offer_cables "$cables/guest"
	{
		SECONDS=0
		until grep -qE 'waiting for a job|Kernel panic' console.log ||
			((SECONDS > limit)); do
			sleep 0.1
		done
		printf '%s\n' "$@" quit
	} | timeout -k 5 $((limit + 60)) "${qemu[@]}" -chardev null,id=terminal -monitor stdio \
		>qemu.log 2>&1 || status=$?
	rm -r "$cables"
	((status == 0)) && grep -q 'waiting for a job' console.log
}

fill()
{
	make_initramfs
	truncate -s $JOB_DISK_SIZE job
	# Some nested hypervisors offer a /dev/kvm that cannot run a stock kernel.
	if [[ $kvm == offered ]] && boot kvm 8; then
		echo kvm >accelerator
	elif boot tcg 300 'migrate_set_parameter max-bandwidth 10G' \
		'migrate "exec:cat >state"' && [[ -s state ]]; then
		echo tcg >accelerator
	else
		cat qemu.log console.log >&2
		echo "The guest did not boot" >&2
		return 1
	fi
}

kvm=absent
[[ ! -w /dev/kvm || $DEBIAN_ARCH != "$(dpkg --print-architecture)" ]] || kvm=offered
cache_entry "$1" "a booted Linux $2" "$kernel" "$root" $kvm "${APPEND:-}" \
	"$(cat "$init" "$(dirname "$0")/../qemu.sh")" "$(stat -c %Y "$(type -p "$QEMU")")"
