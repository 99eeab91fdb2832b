#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: system.sh LINK KERNEL...
# A Samba server on Debian 12, with systemd and those kernels, as root/. It has
# never seen our packages, nor the libraries and DKMS that they depend on.
set -euo pipefail
source "$(dirname "$0")/lib.sh"
source "$(dirname "$0")/../chroot.sh"

packages=(systemd-sysv udev kmod iproute2 procps samba smbclient jq linux-headers-amd64)
for kernel in "${@:2}"; do
	packages+=(linux-{image,headers}-"$(<"$kernel/release")")
done

# Translations and hardware drivers would only slow every later step.
keep_small()
{
	printf 'path-exclude=%s\n' '/usr/share/locale/*' '/lib/modules/*/kernel/sound/*' \
		'/lib/modules/*/kernel/drivers/*' >root/etc/dpkg/dpkg.cfg.d/small
	printf 'path-include=/lib/modules/*/kernel/drivers/%s\n' 'block/*' 'virtio/*' \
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
	debootstrap --variant=minbase "$suite" root "$(archive_address Debian)" >log
	sources_of "$suite" >root/etc/apt/sources.list
	apt-config dump Acquire::Check-Date Acquire::Check-Valid-Until Acquire::http \
		>root/etc/apt/apt.conf.d/host
	cp /etc/hosts root/etc/
	printf '#!/bin/sh\nexit 101\n' | install /dev/stdin root/usr/sbin/policy-rc.d
	keep_small
	in_root root "apt-get update && apt-get -y install ${packages[*]} && apt-get clean" \
		>>log 2>&1 || { tail -n 30 log >&2 && false; }
}

cache_entry "$1" 'a Debian 12 system (several minutes)' "${packages[@]}"
