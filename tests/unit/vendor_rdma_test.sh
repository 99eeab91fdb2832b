#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The module built on another RDMA stack than the kernel's. The stand-in renames
# one function in its header, and gives another a version of its own.
#
# needs: build/cache/kernel-6.1
source build/selftests/lib.sh

make_stack()
{
	mkdir -p vendor/include/{linux,rdma}
	echo '#define VENDOR_PREFIX(name) vendor_##name' >vendor/include/linux/compat-2.6.h
	printf '%s\n' '#define rdma_listen VENDOR_PREFIX(rdma_listen)' \
		'#include_next <rdma/rdma_cm.h>' >vendor/include/rdma/rdma_cm.h
	printf '%s\t%s\tvendor/rdma_cm\tEXPORT_SYMBOL\t\n' 0x11111111 vendor_rdma_listen \
		0x22222222 rdma_bind_addr >vendor/Module.symvers
}

# Builds only two of the module's files, which shows the same in a fraction of the time.
build()
{
	MAKEFLAGS='' make module KERNEL= KDIR="$kernel/headers" \
		KBUILD_FLAGS="KBUILD_MODPOST_WARN=1 smbrdma-y='main.o listen/endpoint.o'" "$@" 2>&1
}

half_a_stack_is_refused()
{
	expect_match "$(build RDMA_INCLUDE=vendor/include || :)" 'RDMA_SYMVERS must name'
	expect_match "$(build RDMA_SYMVERS=vendor/Module.symvers || :)" 'RDMA_INCLUDE must name'
}

module_takes_its_headers_and_versions()
{
	local versions

	build RDMA_INCLUDE=vendor/include RDMA_SYMVERS=vendor/Module.symvers >log || fail "$(<log)"
	versions=$(modprobe --dump-modversions "build/$(<"$kernel/release")/smbrdma.ko")
	expect_match "$versions" $'0x11111111\tvendor_rdma_listen'
	expect_match "$versions" $'0x22222222\trdma_bind_addr'
	expect_fail grep -w rdma_listen <<<"$versions"
}

kernel=$(realpath build/cache/kernel-6.1)
make_scratch
cp -r Makefile mk kmod uapi tests "$SCRATCH"
cd "$SCRATCH" || exit
make_stack
run_cases half_a_stack_is_refused module_takes_its_headers_and_versions
