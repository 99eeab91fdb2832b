#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Usage: keep-symvers.sh DKMS_DIRECTORY KERNEL/ARCHITECTURE
# DKMS deletes what it built in, but users of the kernel API need Module.symvers.
exec cp "$1/build/kmod/Module.symvers" "$1/$2/module/"
