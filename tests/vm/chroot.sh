# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# in_root DIRECTORY SCRIPT
# Its mounts and processes live in namespaces of their own, and end with it.
in_root()
{
	# shellcheck disable=SC2016 # for the inner shell to expand
	unshare --mount --pid --fork --kill-child bash -ec '
		mount -t proc proc "$1/proc"
		mount --rbind /dev "$1/dev"
		exec env -i PATH=/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 \
			DEBIAN_FRONTEND=noninteractive ${http_proxy:+"http_proxy=$http_proxy"} \
			chroot "$1" bash -eo pipefail -c "$2"' - "$@"
}
