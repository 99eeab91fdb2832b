#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Takes a Debian system through the life of the packages in build/deb/.
# Compiling under emulation is too slow, so apt and DKMS run in a chroot; the
# result then boots as the server of client.sh. Each case builds on the last.
source build/selftests/lib.sh
source tests/vm/chroot.sh
source tests/vm/logs.sh
source tests/package/manual.sh

WORK=$PWD/build/package
ROOT=$WORK/root
SERVER_LOG=$PWD/$LOGS/package-server
read -r OLDER NEWER <build/cache/system/releases

# quietly COMMAND...: shows its output only if it fails.
quietly()
{
	"$@" >"$WORK/output" 2>&1 || fail "$(tail -n 40 "$WORK/output")"
}

# Lists every file, except what a reboot clears and the records that apt and dpkg keep.
list_files()
{
	(cd "$ROOT" && find . -xdev | sort |
		grep -vE '^\./(var/(log|cache|lib/(apt|dpkg))|run|tmp)/')
}

# A working Samba server as its administrator had it, and our way into it.
prepare_server()
{
	rm -rf "$WORK"
	mkdir -p "$WORK"
	cp -a --reflink=auto build/cache/system/root "$ROOT"
	install -D -t "$ROOT/opt/test" tests/package/server/*.sh tests/vm/guest/remote.sh
	cp tests/package/server/*.{service,socket} "$ROOT/etc/systemd/system/"
	install -D -m 644 -t "$ROOT/root/build/deb" build/deb/*.deb
	quietly in_root "$ROOT" /opt/test/prepare.sh
	quietly make install-selftests DESTDIR="$ROOT" PREFIX=/opt/test
	list_files >"$WORK/files.before"
}

lintian_finds_no_errors()
{
	lintian --allow-root --fail-on error build/deb/*.changes
}

packages_install_for_both_kernels()
{
	local release

	quietly in_root "$ROOT" "apt-get update; cd /root; yes | { $(manual_block 'Setting up' 1); } ||
		[[ \${PIPESTATUS[1]} == 0 ]]"
	for release in "$OLDER" "$NEWER"; do
		expect_match "$(in_root "$ROOT" "modinfo -k $release -n smbrdma")" /updates/dkms/smbrdma.ko
		expect_fail grep -i warning "$ROOT"/var/lib/dkms/smbrdma/*/"$release"/*/log/make.log
	done
}

# drop_in_of RELEASE: prints what the smbdirect.ko that DKMS has installed there needs.
drop_in_of()
{
	in_root "$ROOT" "find /lib/modules/$1/updates -name 'smbdirect.ko*' | xargs -r modinfo -F depends"
}

# expect_misfit_is_skipped COMMAND: it installs a kernel, in which one prototype has changed.
expect_misfit_is_skipped()
{
	local header=("$ROOT"/usr/src/linux-headers-*/include/linux/smbdirect.h)

	sed -i 's/int backlog/long backlog/' "${header[@]}"
	quietly in_root "$ROOT" "$1"
	expect_eq "$(drop_in_of "$NEWER")" '' 'the drop-in of a kernel that it does not fit'
	sed -i 's/long backlog/int backlog/' "${header[@]}"
}

# Only Linux 7 takes it. The older kernel is skipped, and must not fail the installation.
drop_in_is_a_choice()
{
	local wanted='' hook=/etc/kernel/header_postinst.d/dkms rebuilt=$ROOT/usr/lib/modules/$NEWER/updates

	[[ $NEWER == 6.* ]] || wanted=smbrdma
	expect_eq "$(drop_in_of "$NEWER")" '' 'the drop-in before it is installed'
	quietly in_root "$ROOT" 'apt-get -y install /root/build/deb/smbrdma-drop-in-dkms_*.deb'
	expect_eq "$(drop_in_of "$OLDER")/$(drop_in_of "$NEWER")" "/$wanted" 'the drop-ins'

	if [[ $wanted ]]; then
		# As if that kernel had just been installed
		quietly in_root "$ROOT" "for name in smbrdma-drop-in smbrdma; do
			dkms unbuild -m \$name -v \$(ls /var/lib/dkms/smbrdma | head -1) -k $NEWER; done"
		expect_eq "$(drop_in_of "$NEWER")" '' 'the drop-in of a new kernel'
		expect_misfit_is_skipped "$hook $NEWER"
		quietly in_root "$ROOT" "$hook $NEWER"
		expect_eq "$(drop_in_of "$NEWER")" smbrdma 'the drop-in after an upgrade'

		cp build/cache/reference-latest/cifs.ko "$rebuilt/"
		expect_refusal 'cifs.ko needs the drop-in' in_root "$ROOT" 'dpkg -r smbrdma-drop-in-dkms'
		rm "$rebuilt/cifs.ko"
	fi
	quietly in_root "$ROOT" 'apt-get -y purge smbrdma-drop-in-dkms'
	expect_eq "$(drop_in_of "$NEWER")" '' 'the drop-in after its removal'
}

the_tools_package_is_complete()
{
	local tool

	for tool in build/bin/smbrdma-*; do
		test -x "$ROOT/usr/sbin/${tool##*/}"
		test -s "$ROOT/usr/share/man/man8/${tool##*/}.8.gz"
	done
	diff -r dist/monitoring "$ROOT/usr/share/smbrdma/monitoring"
	test -d "$ROOT/etc/smbdirect/smbdirect.conf.d"
}

examples_build_on_the_installed_headers()
{
	quietly in_root "$ROOT" "apt-get -y install libc6-dev /root/build/deb/smbrdma-dev_*.deb
		apt-mark auto libc6-dev
		cp -r /usr/share/doc/smbrdma-dev/examples /tmp
		cd /tmp/examples
		\$(ls /usr/bin/gcc-[0-9]*) -o echo_client echo_client.c
		make -C /lib/modules/$OLDER/build M=\$PWD/kernel modules \
			KBUILD_EXTRA_SYMBOLS=/var/lib/dkms/smbrdma/kernel-$OLDER-x86_64/module/Module.symvers"
	expect_eq "$(modinfo -F depends "$ROOT/tmp/examples/kernel/smbrdma_hello.ko")" smbrdma
}

# tests/unit/vendor_rdma_test.sh builds on such a stack; here, DKMS must pass it on.
dkms_takes_a_vendors_stack()
{
	defer rm -f "$ROOT/etc/dkms/smbrdma.conf"
	manual_block 'A vendor' 2 docs/install.md >"$ROOT/etc/dkms/smbrdma.conf"
	expect_fail in_root "$ROOT" "dkms build -m smbrdma -v \$(ls /var/lib/dkms/smbrdma | head -1) \
		-k 6.1.0-other --kernelsourcedir /lib/modules/$OLDER/build" &>"$WORK/output"
	expect_match "$(cat "$ROOT"/var/lib/dkms/smbrdma/*/build/make.log)" \
		"RDMA_INCLUDE must name .*/x86_64/6.1.0-other/include'"
}

# boot_server RELEASE CABLES: returns when it reboots or powers off.
boot_server()
{
	local options=(root=/dev/vda rw console=ttyS0 panic=-1 oops=panic net.ifnames=0 loglevel=5
		mitigations=off no_timer_check cryptomgr.notests tsc=reliable fsck.mode=skip norandmaps)
	local qemu

	describe_processors "$(<build/cache/boot-6.12/accelerator)"
	qemu+=(-kernel "$ROOT/boot/vmlinuz-$1" -append "${options[*]}" -chardev "null,id=terminal"
		-initrd "$ROOT/boot/initrd.img-$1"
		-serial "file:$SERVER_LOG/console-$1.log"
		-drive "file=$WORK/disk,if=virtio,format=raw,cache=unsafe"
		-device "virtio-net-pci,netdev=data,romfile=,mac=02:00:00:00:00:01"
		-device "virtio-net-pci,netdev=control,romfile=,mac=02:00:00:00:01:01")

	plug_cables "$2"
	spawn "$SERVER_LOG/qemu.log" "${qemu[@]}"
	wait $!
}

# run_server DIRECTORY: boots the server once the client's guest has started, which shows when
# the sockets of its network links appear under DIRECTORY.
run_server()
{
	local cables

	source tests/vm/qemu.sh
	until cables=$(compgen -G "$1/*/guest.control"); do
		sleep 0.2
	done
	boot_server "$OLDER" "${cables%.*}" && boot_server "$NEWER" "${cables%.*}"
}

list_packages()
{
	dpkg-query --root="$ROOT" -W -f '${Package}\n' | sort
}

# Records the packages that this adds, since apt would not remove them all by itself.
install_selftest_libraries()
{
	list_packages >"$WORK/packages.before"
	quietly in_root "$ROOT" 'apt-get -y install ibverbs-providers librdmacm1'
	list_packages | comm -13 "$WORK/packages.before" - >"$WORK/packages.added"
}

a_second_guest_is_served()
{
	install_selftest_libraries
	defer rm -f "$WORK/disk"
	truncate -s 4G "$WORK/disk"
	mke2fs -q -t ext4 -O ^has_journal -d "$ROOT" "$WORK/disk"
	new_log package-server
	make_scratch
	spawn "$SERVER_LOG/qemu.log" run_server "$SCRATCH"
	TMPDIR=$SCRATCH KERNEL=6.12 DRIVER=none GUESTS=1 TIMEOUT=${TIMEOUT:-900} CASES='' \
		tests/vm/run.sh package "tests/package/client.sh $OLDER $NEWER"
}

purging_leaves_nothing()
{
	local left

	quietly in_root "$ROOT" "$(manual_block 'Setting up' 2)"
	grep -q '^.listener samba' "$ROOT/etc/smbdirect/smbdirect.conf"
	test -f "$ROOT/etc/systemd/system/smbd.service.d/50-smbdirect.conf"
	quietly in_root "$ROOT" "apt-get -y purge --autoremove 'smbrdma-*' \
		$(xargs <"$WORK/packages.added") \
		-oAPT::AutoRemove::{Suggests,Recommends}Important=false"
	# DKMS itself keeps its signing key, which may have been enrolled.
	left=$(list_files | comm -13 "$WORK/files.before" - |
		sed -E '\,^\./var/lib/dkms(/mok\.(key|pub))?$,d')
	expect_eq "$left" '' 'what is left'
	expect_fail grep -E 'smbrdma|smbdirect' "$ROOT"/etc/{passwd,group,shadow,gshadow} \
		"$ROOT"/usr/lib/modules/*/modules.{dep,symbols} "$ROOT/var/lib/dpkg/status"
}

((EUID == 0)) || fail 'This test needs root, for a chroot'
set -e
prepare_server
run_cases lintian_finds_no_errors packages_install_for_both_kernels drop_in_is_a_choice \
	the_tools_package_is_complete examples_build_on_the_installed_headers \
	dkms_takes_a_vendors_stack a_second_guest_is_served purging_leaves_nothing
