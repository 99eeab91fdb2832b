#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The adapters' build says why it refuses a source tree or a kernel.
# needs: build/cache/kernel-6.12 build/cache/source
source build/selftests/lib.sh

LINUX=$PWD/build/cache/source
HEADERS=$PWD/build/cache/kernel-6.12/headers

copy_source()
{
	make_scratch
	mkdir "$SCRATCH/fs"
	cp -r "$LINUX/fs/smb" "$SCRATCH/fs/"
	cp "$LINUX/Makefile" "$SCRATCH/"
}

edits_are_few()
{
	local changed

	copy_source
	kmod/adapters/edits.sh "$SCRATCH/fs/smb"
	changed=$(diff -r "$LINUX/fs/smb" "$SCRATCH/fs/smb" | grep -c '^>' || :)
	((changed > 0 && changed <= 12)) || fail "$changed lines were changed"
}

# misfit SED_SCRIPT
misfit()
{
	copy_source
	sed -i "$1" "$SCRATCH/fs/smb/client/smb2pdu.c"
	expect_refusal 'does not fit the adapters: fs/smb/client/smb2pdu.c .* deregister a READ' \
		kmod/adapters/edits.sh "$SCRATCH/fs/smb"
}

refuses_a_missing_place()
{
	misfit '/^async_readv_out:/d'
}

refuses_an_ambiguous_place()
{
	misfit '/^async_readv_out:/p'
}

refuses_what_is_not_linux()
{
	expect_refusal 'is not a Linux source tree' kmod/adapters/build.sh "$HEADERS" docs
}

refuses_another_series()
{
	copy_source
	printf '%s\n' 'VERSION = 6' 'PATCHLEVEL = 1' >"$SCRATCH/Makefile"
	expect_refusal 'source is Linux 6\.1 and the kernel is 6\.12\.' \
		kmod/adapters/build.sh "$HEADERS" "$SCRATCH"
}

refuses_a_built_in_cifs()
{
	make_scratch
	mkdir -p "$SCRATCH"/include/{generated,config}
	cp "$HEADERS/include/generated/utsrelease.h" "$SCRATCH/include/generated/"
	echo CONFIG_CIFS=y >"$SCRATCH/include/config/auto.conf"
	expect_refusal 'need a kernel with CONFIG_CIFS=m' kmod/adapters/build.sh "$SCRATCH" "$LINUX"
}

run_cases edits_are_few refuses_a_missing_place refuses_an_ambiguous_place \
	refuses_what_is_not_linux refuses_another_series refuses_a_built_in_cifs
