#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: client.sh FIRST_RELEASE SECOND_RELEASE
# Runs in an ordinary guest, whose cifs is on Linux's own transport. It follows
# docs/samba.md on the server that run.sh boots, and mounts the share.
source build/selftests/lib.sh
source tests/package/manual.sh

FIRST=$1 SECOND=$2

# on_server SCRIPT [SECONDS]: a call that a reboot cuts off ends only by this limit.
on_server()
{
	timeout "${2:-300}" tests/vm/guest/remote.sh call 203.0.113.1 "set -eo pipefail; $1"
}

# await_server RELEASE
await_server()
{
	wait_until 300 on_server true 2>/dev/null
	expect_eq "$(on_server 'uname -r')" "$1"
	on_server 'systemctl is-system-running --wait || { journalctl -b -p warning; false; }'
	expect_eq "$(on_server 'systemctl is-active smbdirect')" active
}

server_count()
{
	on_server "smbdirectctl status --json | jq -e '.counters[\"$1\"]'"
}

mount_share()
{
	PASSWD=secret bash -ec "$(manual_block 'Linux clients' 1)"
	defer umount /mnt
}

copy_both_ways()
{
	head -c 2M /dev/urandom >/tmp/data
	dd if=/tmp/data of=/mnt/data bs=1M oflag=direct status=none
	dd if=/mnt/data bs=1M iflag=direct status=none | cmp - /tmp/data
	expect_eq "$(on_server 'md5sum </srv/share/data')" "$(md5sum </tmp/data)"
}

# Prints the ID of each connection, and the way that it is served.
served()
{
	on_server "smbdirectctl conn list --state established --json | jq -r '.[] | .id, .served' | xargs"
}

share_is_served_by_rdma()
{
	local written read

	written=$(server_count rdma-write-bytes) read=$(server_count rdma-read-bytes)
	mount_share
	copy_both_ways
	expect_match "$(served)" '^[0-9]+ hand-off$'
	expect_eq $(($(server_count rdma-read-bytes) - read)) $((2 << 20)) 'bytes read by RDMA'
	expect_eq $(($(server_count rdma-write-bytes) - written)) $((2 << 20)) 'bytes written by RDMA'
	expect_match "$(on_server 'smbstatus -b')" 'alice .*192\.0\.2\.2'
	on_server 'pgrep -u smbdirect' >/dev/null
	expect_eq "$(on_server 'systemctl show -P NRestarts smbdirect')" 0 restarts
}

service_starts_and_opens_nothing()
{
	await_server "$FIRST"
	on_server 'test -d /sys/module/smbrdma'
	expect_eq "$(on_server 'rdma resource show cm_id; ss -Hltunp | sed -n /smbdirect/p')" ''
}

manual_sets_the_server_up()
{
	local smbd

	on_server "$(manual_block 'Setting up' 2)"
	on_server "$(manual_block 'Setting up' 3)"
	smbd=$(on_server 'systemctl show -P MainPID smbd')
	expect_fail grep ^done <<<"$(on_server "$(manual_block 'Setting up' 2)")"
	expect_eq "$(on_server 'systemctl show -P MainPID smbd')" "$smbd" 'smbd after a second run'
}

manual_turns_sendfile_on()
{
	on_server "cat >>/etc/samba/smb.conf <<'END'
$(manual_block 'Reads without' 1)
END"
	expect_match "$(on_server 'smbdirectctl doctor --skip interfaces,multichannel')" \
		'ok +sendfile +\[share\] is read without a copy'
}

# The service's sandbox must let it read the drop-in file and the ports' counters.
manual_turns_metrics_on()
{
	local file=/etc/smbdirect/smbdirect.conf.d/metrics.conf

	defer on_server "rm $file; systemctl reload smbdirect"
	on_server "cat >$file <<'END'
$(manual_block 'Setting up' 1 docs/monitoring.md)
END
		systemctl reload smbdirect"
	wait_until 60 curl -fsS -o /tmp/metrics http://203.0.113.1:9445/metrics
	grep -q '^smbdirect_device_port_retries_total{device="rxe_eth0",port="1"} [0-9]' /tmp/metrics
}

# mount_outlasts SCRIPT: which runs on the server, and gives it a new daemon.
mount_outlasts()
{
	local daemon connection

	mount_share
	copy_both_ways
	daemon=$(on_server 'systemctl show -P MainPID smbdirect') connection=$(served)
	on_server "$1" 600
	wait_until 120 on_server "systemctl -q is-active smbdirect
		systemctl show -P MainPID smbdirect | grep -qvx $daemon"
	copy_both_ways
	expect_eq "$(served)" "$connection" 'the connection'
	expect_match "$(</proc/fs/cifs/Stats)" '0 session 0 share reconnects'
	on_server "smbdirectctl status --json | jq -e '.daemon.listeners[0][\"handed-over\"] == 1'"
}

tools_upgrade_under_a_mount()
{
	# The policy that keeps services from starting in the chroot would forbid the restart.
	mount_outlasts 'mv /usr/sbin/policy-rc.d /root
		dpkg -i /root/build/deb/smbrdma-tools_*.deb
		mv /root/policy-rc.d /usr/sbin' >/dev/null
}

service_survives_a_crash()
{
	mount_outlasts 'systemctl kill --kill-whom=main --signal=KILL smbdirect' >/dev/null
	expect_eq "$(on_server 'systemctl show -P NRestarts smbdirect')" 1 restarts
}

server_reboots_into_the_other_kernel()
{
	on_server 'systemctl --no-block reboot' 20 || true
	wait_until 300 on_server "uname -r | grep -qxF $SECOND" 20 2>/dev/null
	await_server "$SECOND"
	wait_until 60 on_server 'rdma resource show cm_id | grep LISTEN'
}

samba_starts_without_the_library()
{
	on_server 'mv /usr/lib/smbrdma /usr/lib/smbrdma.away; systemctl restart smbd
		mv /usr/lib/smbrdma.away /usr/lib/smbrdma'
	mount_share
	copy_both_ways
	expect_match "$(served)" '^[0-9]+ relay$'
	expect_match "$(on_server 'smbdirectctl doctor --skip interfaces,multichannel')" \
		'note +hand-off .*restart +Samba'
}

# As after a kernel upgrade for which DKMS could not build it
service_starts_without_the_module()
{
	on_server 'systemctl stop smbdirect'
	wait_until 60 on_server 'rmmod smbrdma'
	on_server 'echo install smbrdma /bin/false >/etc/modprobe.d/refuse.conf
		systemctl start smbdirect
		rm /etc/modprobe.d/refuse.conf'
	wait_until 60 on_server 'journalctl -b -u smbdirect | grep "waiting: .*modprobe smbrdma"'
	on_server 'modprobe smbrdma'
	wait_until 60 on_server 'rdma resource show cm_id | grep LISTEN'
}

manual_undoes_it()
{
	on_server "$(manual_block 'Undoing' 1)"
	on_server 'systemctl -q is-active smbd'
	expect_eq "$(on_server 'dpkg --verify smbrdma-tools; rdma resource show cm_id | sed -n /LISTEN/p
		systemctl show -P DropInPaths smbd')" ''
}

stopping_undoes_everything()
{
	on_server 'systemctl stop smbdirect'
	expect_eq "$(on_server 'systemctl show -P Result smbdirect')" success
	expect_eq "$(on_server 'ip rule | cut -d : -f 1 | xargs')" '0 32766 32767' 'routing rules'
	wait_until 30 on_server 'rmmod smbrdma'
}

installed_selftests_run_without_the_checkout()
{
	local output

	on_server 'systemctl stop smbd; rdma link del rxe_eth0; ip address flush dev eth0'
	output=$(on_server 'cd /opt/test/libexec/smbrdma/selftests
		./lib.sh rxe ./socket_test -f options') || fail "$output"
	expect_match "$output" 'Totals: pass:[1-9][0-9]* fail:0 xfail:0 xpass:0 skip:0'
	echo "${output##*Totals: }"
	# 0x280 is the taint bits for an oops and a warning.
	expect_eq $(($(on_server 'cat /proc/sys/kernel/tainted') & 0x280)) 0 "the server's taint"
}

ip -batch - <<-EOF
	link set eth0 mtu 9000 up
	link set eth1 up
	address add 192.0.2.2/24 dev eth0
	address add 203.0.113.2/24 dev eth1
EOF
export SMBRDMA_NETDEV=eth0 SMBRDMA_ADDR4=192.0.2.2
soft_device_setup rxe || exit
mkdir -p /mnt
run_cases service_starts_and_opens_nothing manual_sets_the_server_up share_is_served_by_rdma \
	manual_turns_sendfile_on manual_turns_metrics_on tools_upgrade_under_a_mount \
	service_survives_a_crash server_reboots_into_the_other_kernel share_is_served_by_rdma \
	samba_starts_without_the_library service_starts_without_the_module manual_undoes_it \
	stopping_undoes_everything installed_selftests_run_without_the_checkout
