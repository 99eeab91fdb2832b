#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A guest's first process: makes the guest ready, runs the job, checks that
# the module can be unloaded afterwards, and powers off.

# shellcheck source=/dev/null
source /run/job
export HOME=/root LANG=C.UTF-8 SMBRDMA_OUTPUT=/output CASES
SMBRDMA_BUILD=$CHECKOUT/$BUILD/$(</proc/sys/kernel/osrelease)
export SMBRDMA_BUILD
export PATH=$CHECKOUT/$BUILD/bin:$CHECKOUT/$BUILD/selftests:/usr/sbin:/usr/bin
[[ ! -e /sys/kernel/debug/kmemleak ]] || export SMBRDMA_PATIENCE=90
JOB_CGROUP=/sys/fs/cgroup/job

# Several guests have a link for RDMA and another for commands, so that a test can
# delay or cut the first.
join_guests()
{
	local -A numbers=([guest]=1 [peer]=2 [third]=3)
	local self=${numbers[$NAME]} other=1 call="$CHECKOUT/tests/vm/guest/remote.sh call"

	[[ $NAME != guest ]] || other=2
	ip -batch - <<-EOF
		link set eth0 address 02:00:00:00:00:0$self mtu 9000 up
		link set eth1 address 02:00:00:00:01:0$self up
		address add 192.0.2.$self/24 dev eth0
		address add 2001:db8::$self/64 dev eth0 nodad
		address add 203.0.113.$self/24 dev eth1
	EOF
	export SMBRDMA_NETDEV=eth0 SMBRDMA_ADDR4=192.0.2.$self SMBRDMA_ADDR6=2001:db8::$self
	export SMBRDMA_PEER_ADDR4=192.0.2.$other SMBRDMA_PEER_ADDR6=2001:db8::$other
	export SMBRDMA_PEER_SHELL="$call 203.0.113.$other"
	((GUESTS == 3)) || return 0
	export SMBRDMA_THIRD_ADDR4=192.0.2.3 SMBRDMA_THIRD_SHELL="$call 203.0.113.3"
	export SMBRDMA_COMMON=/common
	mkdir $SMBRDMA_COMMON
	mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000,cache=none common $SMBRDMA_COMMON
}

make_ready()
{
	date -s "@$NOW" >/dev/null
	echo "$NAME" >/proc/sys/kernel/hostname
	echo 7 >/proc/sys/kernel/printk
	echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad
	ln -s "$MODULES" /lib/modules
	ulimit -n 65536
	cd "$CHECKOUT"
	ip link set lo up
	((GUESTS == 1)) || join_guests
	[[ ! -e /lib/modules/$(</proc/sys/kernel/osrelease)/updates/smbrdma.ko ]] || modprobe smbrdma
	source "$BUILD/selftests/lib.sh"
	[[ $DRIVER == none ]] || soft_device_setup "$DRIVER"
	mkdir $JOB_CGROUP
}

in_job_cgroup()
{
	echo "$BASHPID" >$JOB_CGROUP/cgroup.procs
	exec "$@"
}

# Nothing but a leak can keep the module loaded once its users are gone.
check_unload()
{
	local ksmbd=/sys/class/ksmbd-control/kill_server holders=/sys/module/smbrdma/holders

	[[ -d /sys/module/smbrdma ]] || return 0
	[[ ! -e $holders/smbdirect ]] || holders=/sys/module/smbdirect/holders
	if [[ -e $holders/cifs ]]; then
		umount -acfl -t cifs,smb3
	fi
	if [[ -e $holders/ksmbd ]]; then
		echo hard >$ksmbd
	fi
	unload smbrdma || echo 'BUG: smbrdma is still in use after the job' >/dev/kmsg
}

# kmemleak reports an object only once it is 5 s old, and two scans have seen it unchanged.
check_leaks()
{
	local kmemleak=/sys/kernel/debug/kmemleak leaks

	[[ -e $kmemleak ]] || return 0
	sleep 5 &
	echo scan >$kmemleak || echo 'BUG: kmemleak has stopped' >/dev/kmsg
	wait $!
	echo scan >$kmemleak
	leaks=$(head -n 200 $kmemleak)
	[[ -z $leaks ]] || printf 'BUG: kmemleak\n%s\n' "$leaks" >/dev/console
}

run_command()
{
	local status

	# One writer keeps the output in order, even if the job reopens /dev/stderr.
	exec 3> >(cat >>/output/output.log)
	local writer=$!

	(sleep "$TIMEOUT" && echo w >/proc/sysrq-trigger && : >/output/timed-out &&
		echo 1 >$JOB_CGROUP/cgroup.kill) 3>&- &
	(in_job_cgroup bash -c "$COMMAND") </dev/null >&3 2>&3 3>&-
	status=$?
	echo 1 >$JOB_CGROUP/cgroup.kill
	exec 3>&-
	wait $writer
	return $status
}

run_shell()
{
	stty -F "/dev/$TERMINAL" rows "$ROWS" cols "$COLUMNS"
	(TERM=xterm in_job_cgroup setsid -cw bash -i) <>"/dev/$TERMINAL" >&0 2>&0
	echo 1 >$JOB_CGROUP/cgroup.kill
}

serve_commands()
{
	(in_job_cgroup socat TCP-LISTEN:7000,fork,reuseaddr,nodelay \
		EXEC:"tests/vm/guest/remote.sh serve",nofork) &
	wait_until "$TIMEOUT" test -e /run/finished
	echo 1 >$JOB_CGROUP/cgroup.kill
}

on_third()
{
	SMBRDMA_PEER_SHELL=$SMBRDMA_THIRD_SHELL on_peer "$@"
}

main()
{
	local status=0

	if [[ $NAME != guest ]]; then
		serve_commands
	else
		((GUESTS == 1)) || wait_until 120 on_peer true 2>/dev/null || return
		((GUESTS < 3)) || wait_until 120 on_third true 2>/dev/null || return
		if [[ $COMMAND ]]; then
			run_command || status=$?
		else
			run_shell
		fi
		((GUESTS == 1)) || on_peer touch /run/finished 2>/dev/null
		((GUESTS < 3)) || on_third touch /run/finished 2>/dev/null
	fi
	check_unload
	check_leaks
	echo "$status" >/output/status
}

trap 'echo b >/proc/sysrq-trigger' EXIT
set -e
make_ready
set +e
main
