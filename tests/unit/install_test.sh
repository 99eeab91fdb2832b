#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "make install" and "make uninstall" into a directory, and what they install.
#
# needs: module-6.12 bpf-tools
source build/selftests/lib.sh

CONFIG=etc/smbdirect/smbdirect.conf

run_make()
{
	MAKEFLAGS='' make -s "$1" DESTDIR="$SCRATCH" PREFIX=/opt/smb KERNEL=6.12 HOOKS= \
		KDIR=build/cache/kernel-6.12/headers >/dev/null
}

uninstall_removes_all_but_an_edited_configuration()
{
	local file

	make_scratch
	run_make install
	for file in $CONFIG "lib/modules/$(<build/cache/kernel-6.12/release)/updates/smbrdma.ko" \
		opt/smb/{sbin/smbdirectctl,include/{,smbrdma/}linux/smbrdma.h} \
		opt/smb/{include/smbrdma/net/smbrdma.h,share/man/man7/smbrdma.7} \
		opt/smb/{sbin/smbrdma-ops,share/man/man8/smbrdma-ops.8} \
		opt/smb/share/smbrdma/monitoring/{alerts.yml,dashboard.json}; do
		test -s "$SCRATCH/$file"
	done
	test -d "$SCRATCH/$CONFIG.d"
	file=$SCRATCH/opt/smb/share/ctdb/events/legacy/09.smbdirect.script
	test -x "$file"
	grep -q '^PATH=.*:/opt/smb/sbin$' "$file"
	for file in "$SCRATCH"/opt/smb/sbin/*; do
		grep -q '^complete ' "$SCRATCH/opt/smb/share/bash-completion/completions/${file##*/}"
	done
	expect_eq "$(LD_PRELOAD='' "$SCRATCH/opt/smb/sbin/smbdirectctl" run -- printenv LD_PRELOAD)" \
		"$(realpath "$SCRATCH")/opt/smb/lib/smbrdma/libsmbdirect-handoff.so"
	grep -qx 'ExecStart=/opt/smb/sbin/smbdirectctl daemon' \
		"$SCRATCH/opt/smb/lib/systemd/system/smbdirect.service"
	run_make uninstall
	expect_eq "$(find "$SCRATCH" ! -type d)" '' 'what is left'
	expect_eq "$(find "$SCRATCH/etc" "$SCRATCH/opt/smb/share" -name 'smb*')" '' 'what is left'

	run_make install-service
	echo '# mine' >"$SCRATCH/$CONFIG"
	echo '# mine too' >"$SCRATCH/$CONFIG.d/local.conf"
	run_make install-service
	run_make uninstall
	expect_eq "$(<"$SCRATCH/$CONFIG")" '# mine'
	expect_eq "$(<"$SCRATCH/$CONFIG.d/local.conf")" '# mine too'
}

default_configuration_is_only_valid_suggestions()
{
	make_scratch
	expect_fail grep -E '^[^#;]' dist/smbdirect.conf
	smbdirectctl daemon --check -c dist/smbdirect.conf
	sed 's/^;//' dist/smbdirect.conf >"$SCRATCH/all.conf"
	smbdirectctl daemon --check -c "$SCRATCH/all.conf"
}

socket_manual_lists_the_headers_requests()
{
	local names='SMBRDMA_(SO|CM|IOC)_[A-Z_]+'

	diff <(grep -oE "$names" uapi/linux/smbrdma.h | grep -v _MAGIC | sort -u) \
		<(grep -oE "$names" uapi/smbrdma.7 | sort -u)
}

normal_module_has_no_test_hooks()
{
	local module

	module=build/$(<build/cache/kernel-6.12/release)/smbrdma.ko
	expect_match "$(nm "$module")" smbrdma_connect
	expect_eq "$(nm "$module" | grep -E 'smbrdma_(hook|bounce)|__param_' || :)" '' 'what is there'
}

run_cases uninstall_removes_all_but_an_edited_configuration normal_module_has_no_test_hooks \
	default_configuration_is_only_valid_suggestions socket_manual_lists_the_headers_requests
