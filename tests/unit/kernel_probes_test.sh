#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# How the module learns what a kernel has. Edited copies of Linux 6.1's headers,
# found ahead of the real ones, stand in for a distribution's backports.
#
# needs: build/cache/kernel-6.1
source build/selftests/lib.sh

# shadow HEADER SED_SCRIPT
shadow()
{
	mkdir -p "$CASE/shadow/${1%/*}"
	sed "$2" "$common/include/$1" >"$CASE/shadow/$1"
}

new_case()
{
	CASE=$(mktemp -d -p "$SCRATCH")
	cp -r kmod uapi "$CASE"
}

# probe NAMES: runs only those probes, on the way to a file that compiles quickly.
probe()
{
	MAKEFLAGS='' make -j2 -C "$headers" M="$CASE/kmod" CONFIG_SMBRDMA=m W=1 KCFLAGS=-Werror \
		NOSTDINC_FLAGS="-nostdinc -I$CASE/shadow" probe_names="baseline $1" \
		proto/credits.o >"$CASE/log" 2>&1
}

expect_answer()
{
	expect_match "$(<"$CASE/kmod/compat/probed.h")" "SMBRDMA_HAS_$1 $2"
}

no_source_tests_a_version()
{
	expect_fail grep -rnE --exclude-dir=adapters \
		'LINUX_VERSION_|KERNEL_VERSION|linux/version\.h|RHEL_RELEASE|PATCHLEVEL|SUBLEVEL' \
		kmod examples/kernel tests/selftests/kmod
}

backports_are_found_one_by_one()
{
	new_case
	shadow linux/net.h 's/struct sockaddr \*myaddr/struct sockaddr_unsized *myaddr/
		s/^struct proto_ops {/struct sockaddr_unsized;\n&/'
	shadow linux/workqueue.h 's/^\tWQ_UNBOUND\t/\tWQ_PERCPU = 1 << 8,\n&/'
	probe 'unsized_bind unsized_connect wq_percpu' || fail "$(<"$CASE/log")"
	expect_answer UNSIZED_BIND 1
	expect_answer UNSIZED_CONNECT 0
	expect_answer WQ_PERCPU 1
}

answers_last_until_a_header_changes()
{
	new_case
	shadow linux/workqueue.h ''
	probe wq_percpu
	expect_answer WQ_PERCPU 0
	probe wq_percpu
	expect_fail grep PROBE "$CASE/log"
	shadow linux/workqueue.h 's/^\tWQ_UNBOUND\t/\tWQ_PERCPU = 1 << 8,\n&/'
	probe wq_percpu
	expect_answer WQ_PERCPU 1
}

a_third_form_stops_the_build()
{
	new_case
	shadow linux/net.h 's/struct sockaddr \*myaddr/void *myaddr/'
	expect_fail probe unsized_bind
	expect_match "$(<"$CASE/log")" 'unsized_bind.c: error: this kernel fits neither side'
	expect_fail test -e "$CASE/kmod/compat/probes/unsized_bind.answer"
}

an_older_kernel_is_refused()
{
	new_case
	shadow linux/netlink.h 's/NL_REQ_ATTR_CHECK/NOT_YET/'
	expect_fail probe wq_percpu
	expect_match "$(<"$CASE/log")" 'needs Linux 6.1 or later'
}

dkms_gets_the_probes()
{
	MAKEFLAGS='' make -s install-dkms DESTDIR="$SCRATCH/root"
	diff -r -x probed.h -x '*.answer' -x '.*' kmod/compat "$SCRATCH"/root/usr/src/*/kmod/compat
}

headers=$(realpath build/cache/kernel-6.1/headers)
common=${headers%-*}-common
make_scratch
run_cases no_source_tests_a_version backports_are_found_one_by_one \
	answers_last_until_a_header_changes a_third_form_stops_the_build \
	an_older_kernel_is_refused dkms_gets_the_probes
