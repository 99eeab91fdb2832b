# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Makes the machine short of memory, until the case ends. Source this after lib.sh.

# vm_setting NAME VALUE
vm_setting()
{
	defer sysctl -q "vm.$1=$(<"/proc/sys/vm/$1")"
	sysctl -q "vm.$1=$2"
}

available_mib()
{
	awk '$1 == "MemAvailable:" { print int($2 / 1024) }' /proc/meminfo
}

# leave_memory MIB: huge pages take the rest away at once, and reclaim cannot get it back.
leave_memory()
{
	# MemAvailable leaves out the free pages on per-CPU lists, so keep those short.
	vm_setting percpu_pagelist_high_fraction 10000
	echo 3 >/proc/sys/vm/drop_caches
	vm_setting nr_hugepages $((($(available_mib) - $1) / 2))
}
