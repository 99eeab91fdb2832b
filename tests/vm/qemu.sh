# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The virtual machine. A saved state fits only the machine that it was saved
# from, so every guest has the same devices, used or not.

export JOB_DISK_SIZE=256K
QEMU=qemu-system-x86_64 CONSOLE=ttyS0
export TERMINAL=ttyS1
[[ $DEBIAN_ARCH != arm64 ]] || QEMU=qemu-system-aarch64 CONSOLE=ttyAMA0 TERMINAL=ttyS0

# describe_processors kvm|tcg|icount: sets "qemu" to a machine with no devices but
# two serial ports, of which the second is on the character device "terminal".
describe_processors()
{
	local emulated

	qemu=("$QEMU" -nodefaults -display none -no-reboot -m 2G)
	if [[ $DEBIAN_ARCH == arm64 ]]; then
		qemu+=(-machine "virt,gic-version=3" -device "pci-serial,chardev=terminal")
		# It has 16 KiB pages, and none of the later features that are slow to emulate.
		emulated=neoverse-n1
	else
		qemu+=(-machine "q35,sata=off,smbus=off,i8042=off"
			-device "isa-serial,index=1,chardev=terminal")
		# Emulated "rep movsb" goes byte by byte, so the kernel must not favour it.
		# The other features make page walks and context switches dearer.
		emulated=max,-erms,-fsrm,-la57,-pku,-pks,-mpx
	fi
	# With a thread for each CPU, QEMU 7.2 can keep running a breakpoint that the kernel
	# set while patching a static key, and the kernel oopses. One thread also lets
	# two guests share a machine of two cores.
	case $1 in
	kvm) qemu+=(-accel kvm -cpu host -smp 2) ;;
	tcg) qemu+=(-accel "tcg,thread=${THREADS:-single}" -cpu "$emulated" -smp 2) ;;
	icount) qemu+=(-accel tcg -cpu "$emulated" -smp 1 -icount "shift=0,sleep=off") ;;
	esac
}

# describe_machine KERNEL INITRAMFS ROOT ACCELERATOR DIRECTORY COMMON
# Sets "qemu" to a command line that lacks only the far ends of the terminal and
# the network cards. DIRECTORY holds the guest's job disk and logs, and COMMON is
# for all guests of a run to write to.
describe_machine()
{
	local image=$1/image initramfs=$2 root=$3 directory=$5
	local share=local,security_model=none,multidevs=remap
	local options=("console=$CONSOLE" loglevel=5 panic=-1 oops=panic mitigations=off
		no_timer_check cryptomgr.notests tsc=reliable rcupdate.rcu_expedited=1 log_buf_len=4M
		sysctl.kernel.hung_task_timeout_secs=60 sysrq_always_enabled slab_nomerge)

	# QEMU translates a library anew for each address that it is mapped at.
	options+=(norandmaps)

	describe_processors "$4"
	qemu+=(-kernel "$image" -initrd "$initramfs" -append "${options[*]} ${APPEND:-}"
		-serial "file:$directory/console.log"
		-drive "file=$root/root.img,if=virtio,format=raw,readonly=on"
		-drive "file=$directory/job,if=virtio,format=raw,readonly=on"
		-virtfs "$share,mount_tag=checkout,readonly=on,path=$PWD"
		-virtfs "$share,mount_tag=cache,readonly=on,path=$CACHE"
		-virtfs "$share,mount_tag=output,path=$directory"
		-virtfs "$share,mount_tag=common,path=$6"
		-device "virtio-net-pci,netdev=data,romfile="
		-device "virtio-net-pci,netdev=control,romfile=")
}

# Gives "qemu" two NUMA nodes, each with 1 GiB: the first with three CPUs, the second with two.
describe_two_nodes()
{
	qemu+=(-smp "5,sockets=5" -object "memory-backend-ram,id=ram0,size=1G"
		-object "memory-backend-ram,id=ram1,size=1G"
		-numa "node,memdev=ram0,cpus=0-2" -numa "node,memdev=ram1,cpus=3-4")
}

# offer_cables PREFIX: the guest listens for another, on sockets whose paths start so.
offer_cables()
{
	local cable

	for cable in data control; do
		qemu+=(-netdev "stream,id=$cable,server=on,addr.type=unix,addr.path=$1.$cable")
	done
}

# plug_cables PREFIX...: joins the guest to those that offer them, through hubs if there are several.
plug_cables()
{
	local cable prefix id hub=0

	for cable in data control; do
		(($# == 1)) || qemu+=(-netdev "hubport,id=$cable,hubid=$((++hub))")
		for prefix; do
			id=$cable
			(($# == 1)) || id+=-${prefix##*/}
			qemu+=(-netdev "stream,id=$id,server=off,addr.type=unix,addr.path=$prefix.$cable")
			(($# == 1)) || qemu+=(-netdev "hubport,id=$id-port,hubid=$hub,netdev=$id")
		done
	done
}
