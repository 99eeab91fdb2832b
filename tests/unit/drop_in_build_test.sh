#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The drop-in's build says why it refuses a kernel, and installing it can be undone.
# runs-on: latest
# needs: build/cache/kernel-6.12 drop-in-latest build/cache/reference-latest
source build/selftests/lib.sh

HEADERS=$PWD/build/cache/kernel-latest/headers
RELEASE=$(<build/cache/kernel-latest/release)
INTERFACE=include/linux/smbdirect.h

# Makes SCRATCH as much of the newest kernel's headers as the check reads.
copy_headers()
{
	make_scratch
	(cd "$HEADERS" && cp --parents include/{generated/utsrelease.h,config/auto.conf} "$SCRATCH")
	install -D -m 644 "$HEADERS"/../*-common/$INTERFACE "$SCRATCH/$INTERFACE"
	: >"$SCRATCH/Makefile"
	kmod/adapters/drop-in/fits.sh "$SCRATCH"
}

expect_misfit()
{
	expect_refusal "does not fit Linux .*: $1" kmod/adapters/drop-in/build.sh "$SCRATCH"
}

refuses_an_older_kernel()
{
	expect_refusal 'does not fit Linux 6\.12\..*came with Linux 7\.1' \
		kmod/adapters/drop-in/build.sh build/cache/kernel-6.12/headers
}

refuses_a_new_function()
{
	copy_headers
	echo 'int smbdirect_socket_cork(struct smbdirect_socket *sc);' >>"$SCRATCH/$INTERFACE"
	expect_misfit '.* also has smbdirect_socket_cork$'
}

refuses_a_function_that_is_gone()
{
	copy_headers
	sed -i /smbdirect_socket_bind/d "$SCRATCH/$INTERFACE"
	expect_misfit '.* lacks smbdirect_socket_bind$'
}

refuses_a_built_in_transport()
{
	copy_headers
	echo CONFIG_SMBDIRECT=y >>"$SCRATCH/include/config/auto.conf"
	expect_misfit 'its own transport is built in'
}

# Without a transport of Linux's, cifs and ksmbd are built against ours, and so get its versions.
refuses_symbol_versions_of_another_module()
{
	copy_headers
	echo CONFIG_MODVERSIONS=y >>"$SCRATCH/include/config/auto.conf"
	kmod/adapters/drop-in/fits.sh "$SCRATCH"
	echo CONFIG_SMBDIRECT=m >>"$SCRATCH/include/config/auto.conf"
	expect_misfit 'with CONFIG_MODVERSIONS'
}

# refuses_another_type SED_SCRIPT REGEX: the changed header comes first on the include path.
refuses_another_type()
{
	copy_headers
	sed -i "$1" "$SCRATCH/$INTERFACE"
	mkdir -p "$SCRATCH/$RELEASE"
	cp -rs "$PWD"/{kmod,uapi} "$SCRATCH/$RELEASE/"
	cp "build/$RELEASE/kmod/Module.symvers" "$SCRATCH/$RELEASE/kmod/"
	rm -r "$SCRATCH"/include/{generated,config}
	BUILD=$(realpath --relative-to . "$SCRATCH") expect_refusal "$2.*does not fit Linux" \
		kmod/adapters/drop-in/build.sh "$HEADERS" NOSTDINC_FLAGS="-nostdinc -I$SCRATCH/include"
}

refuses_another_prototype()
{
	refuses_another_type 's/int backlog/long backlog/' 'conflicting types for .smbdirect_socket_listen'
}

refuses_a_new_parameter()
{
	refuses_another_type 's/__u32 max_frmr_depth;/& __u32 novelty;/' 'parameters that the drop-in does not know'
}

installed()
{
	find "$SCRATCH" -name '*.ko' -printf '%f\n' | sort | xargs
}

# uninstalls TARGET WHAT_IS_LEFT...: a cifs.ko that needs the drop-in would no longer load.
uninstalls()
{
	local make=(env MAKEFLAGS= make -s KDIR="$HEADERS" KERNEL=latest HOOKS=)

	make_scratch
	"${make[@]}" DESTDIR="$SCRATCH" install-drop-in
	expect_eq "$(installed)" 'smbdirect.ko smbrdma.ko'
	cp build/cache/reference-latest/{cifs,siw}.ko "$SCRATCH/lib/modules/$RELEASE/updates/"
	"${make[@]}" DESTDIR="$SCRATCH" "$1"
	expect_eq "$(installed)" "${*:2}"
}

run_cases refuses_an_older_kernel refuses_a_new_function refuses_a_function_that_is_gone \
	refuses_a_built_in_transport refuses_symbol_versions_of_another_module \
	refuses_another_prototype refuses_a_new_parameter \
	'uninstalls uninstall-drop-in siw.ko smbrdma.ko' 'uninstalls uninstall-module siw.ko'
