# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The virtual machine. A saved state fits only the machine that it was saved
# from, so every guest has the same devices, used or not.

export JOB_DISK_SIZE=256K

# describe_machine KERNEL INITRAMFS ROOT ACCELERATOR DIRECTORY
# Sets "qemu" to a command line that lacks only the second serial port and the
# far ends of the network cards. DIRECTORY holds the guest's job disk and logs.
describe_machine()
{
	local image=$1/vmlinux initramfs=$2 root=$3 accelerator=$4 directory=$5
	local share=local,security_model=none,multidevs=remap
	local options=(console=ttyS0 loglevel=5 panic=-1 oops=panic mitigations=off no_timer_check
		cryptomgr.notests tsc=reliable rcupdate.rcu_expedited=1 log_buf_len=4M
		sysctl.kernel.hung_task_timeout_secs=60 sysrq_always_enabled slab_nomerge)
	# Emulated "rep movsb" goes byte by byte, so the kernel must not favour it.
	local emulated_cpu=max,-erms,-fsrm,-la57

	[[ ! -e $1/bzImage ]] || image=$1/bzImage
	qemu=(qemu-system-x86_64 -nodefaults -display none -no-reboot -m 2G
		-machine "q35,sata=off,smbus=off,i8042=off")
	case $accelerator in
	kvm) qemu+=(-accel kvm -cpu host -smp 2) ;;
	tcg) qemu+=(-accel tcg -cpu "$emulated_cpu" -smp 2) ;;
	icount) qemu+=(-accel tcg -cpu "$emulated_cpu" -smp 1 -icount "shift=0,sleep=off") ;;
	esac
	qemu+=(-kernel "$image" -initrd "$initramfs" -append "${options[*]} ${APPEND:-}"
		-serial "file:$directory/console.log"
		-drive "file=$root/root.img,if=virtio,format=raw,readonly=on"
		-drive "file=$directory/job,if=virtio,format=raw,readonly=on"
		-virtfs "$share,mount_tag=checkout,readonly=on,path=$PWD"
		-virtfs "$share,mount_tag=cache,readonly=on,path=$CACHE"
		-virtfs "$share,mount_tag=output,path=$directory"
		-device "virtio-net-pci,netdev=data,romfile="
		-device "virtio-net-pci,netdev=control,romfile=")
}

# plug_cables DIRECTORY on|off: the guest with "on" listens, the other dials.
plug_cables()
{
	local cable

	for cable in data control; do
		qemu+=(-netdev "stream,id=$cable,server=$2,addr.type=unix,addr.path=$1/$cable")
	done
}
