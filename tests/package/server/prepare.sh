#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Runs in the chroot: gives Samba a user and a share, and the test its way in.
set -e

echo server >/etc/hostname
echo '127.0.0.1 localhost server' >>/etc/hosts
useradd alice
printf '%s\n' secret secret | smbpasswd -s -a alice
install -d -o alice /srv/share
printf '%s\n' '[share]' 'path = /srv/share' 'read only = no' >>/etc/samba/smb.conf

systemctl enable test-network.service test-shell.socket
# These would only slow an emulated boot.
systemctl mask nmbd.service samba-ad-dc.service getty.target timers.target e2scrub_reap.service \
	ldconfig.service
