#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: system.sh LINK KERNEL
# A Samba server with systemd, as root/, on the Debian of that kernel's guests.
# It has the two kernels named in "releases": 6.1 and 6.12 on Debian 12, 6.12
# and the newest on Debian 13. It has never seen our packages, nor the libraries
# and DKMS that they depend on.
set -euo pipefail
source "$(dirname "$0")/lib.sh"
source "$(dirname "$0")/../chroot.sh"

system=$(guest_suite "$2")
kernels=(6.12 latest)
[[ $system != bookworm ]] || kernels=(6.1 6.12)
releases=()
install='apt-get -y install systemd-sysv udev kmod initramfs-tools iproute2 procps samba'
install+=' smbclient jq linux-headers-amd64'
for kernel in "${kernels[@]}"; do
	look_up_kernel "$kernel" "$system"
	releases+=("$release")
	install+="; apt-get -y install -t $suite linux-{image,headers}-$release"
done

# Translations and hardware drivers would only slow every later step.
keep_small()
{
	printf 'path-exclude=%s\n' '/usr/share/locale/*' '*/lib/modules/*/kernel/sound/*' \
		'*/lib/modules/*/kernel/drivers/*' >root/etc/dpkg/dpkg.cfg.d/small
	printf 'path-include=*/lib/modules/*/kernel/drivers/%s\n' 'block/*' 'virtio/*' \
		'infiniband/core/*' 'infiniband/sw/*' 'net/virtio_net*' 'net/net_failover*' \
		'net/dummy*' >>root/etc/dpkg/dpkg.cfg.d/small
	echo force-unsafe-io >>root/etc/dpkg/dpkg.cfg.d/small
	echo 'APT::Install-Recommends "false";' >root/etc/apt/apt.conf.d/small
	mkdir -p root/etc/initramfs-tools/{conf.d,hooks}
	printf '%s\n' MODULES=list RESUME=none COMPRESS=gzip COMPRESSLEVEL=1 \
		>root/etc/initramfs-tools/conf.d/small
	mkdir -p root/usr/share/initramfs-tools/modules.d
	printf '%s\n' virtio_pci virtio_blk ext4 crc32c_generic \
		>root/usr/share/initramfs-tools/modules.d/guest
}

fill()
{
	debootstrap --variant=minbase "$system" root "$(archive_address Debian)" >log
	sources_of "$system" >root/etc/apt/sources.list
	[[ $suite == "$system" ]] || sources_of "$suite" >>root/etc/apt/sources.list
	echo "${releases[*]}" >releases
	apt-config dump Acquire::Check-Date Acquire::Check-Valid-Until Acquire::http \
		>root/etc/apt/apt.conf.d/host
	cp /etc/hosts root/etc/
	printf '#!/bin/sh\nexit 101\n' | install /dev/stdin root/usr/sbin/policy-rc.d
	keep_small
	in_root root "apt-get update; $install; apt-get clean" >>log 2>&1 ||
		{ tail -n 30 log >&2 && false; }
}

cache_entry "$1" "a system of Debian $system (several minutes)" "$install"
