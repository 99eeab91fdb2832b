# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# SMB servers, the daemon and mounts for shell selftests. Source this in place
# of lib.sh. What a function starts is stopped when the case or script that
# called it ends. Everything lives under SCRATCH; SHARE is the shared directory.
# Samba is relayed to, unless the script sets HAND_OFF=yes: then it never is.

# shellcheck source=tests/selftests/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

SMB_USER=root
SMB_PASSWORD=secret
SMB_NT_HASH=878D8014606CDA29677A44EFA1353FC7
# A listener for Samba, as lines of the daemon's file
SAMBA_LISTENER=('[listener files]' 'address = any' 'allow = any' ${HAND_OFF:+'hand-off = yes'})

make_share()
{
	[[ ${SCRATCH:-} ]] || make_scratch
	SHARE=$SCRATCH/share
	mkdir -p "$SHARE"
}

# tcp_listens PORT
tcp_listens()
{
	[[ $(ss -Hltn "sport = $1") ]]
}

# From Linux 7.1 on, cifs and ksmbd share a module for their transport.
has_shared_transport()
{
	modinfo smbdirect &>/dev/null
}

# Whether SMBRDMA_BUILD has what puts cifs and ksmbd on smbrdma: the drop-in, or the adapters.
has_ours()
{
	[[ -e ${SMBRDMA_BUILD:-}/smbdirect.ko || -e ${SMBRDMA_BUILD:-}/cifs.ko ]]
}

remove_module()
{
	[[ ! -d /sys/module/$1 ]] || wait_until 60 rmmod "$1" 2>/dev/null || fail "$1 stays in use"
}

insert_built()
{
	modinfo -F depends "$SMBRDMA_BUILD/$1.ko" | tr , '
' | while read -r needed; do
		[[ -d /sys/module/$needed ]] || modprobe -q "$needed"
	done
	insmod "$SMBRDMA_BUILD/$1.ko"
}

# use_shared_transport linux|ours: changing it unloads both cifs and ksmbd.
use_shared_transport()
{
	local loaded=linux

	[[ ! -e /sys/module/smbrdma/holders/smbdirect ]] || loaded=ours
	[[ $loaded != "$1" ]] || return 0
	remove_module cifs
	remove_module ksmbd
	remove_module smbdirect
	[[ $1 == linux ]] || insert_built smbdirect
}

# use_module cifs|ksmbd linux|ours
# Loads it on Linux's own transport, or on our adapter or drop-in from SMBRDMA_BUILD.
use_module()
{
	remove_module "$1"
	if has_shared_transport; then
		use_shared_transport "$2"
		modprobe "$1"
	elif [[ $2 == linux ]]; then
		modprobe "$1"
	else
		insert_built "$1"
	fi
}

# samba_configure [LINE...]
# Writes SAMBA_CONF, which has SHARE as "share" on TCP 445. The lines join [global], and may
# go on to open sections of their own; a setting for SHARE must follow "[share]".
samba_configure()
{
	local state

	make_share
	state=$SCRATCH/samba
	SAMBA_CONF=$state/smb.conf
	mkdir -p "$state"/{private,lock,state,cache,run}
	cat >"$SAMBA_CONF" <<-EOF
		[share]
		path = $SHARE
		read only = no
		[global]
		server role = standalone server
		smb ports = 445
		disable netbios = yes
		disable spoolss = yes
		load printers = no
		passdb backend = smbpasswd:$state/passwords
		private dir = $state/private
		lock directory = $state/lock
		state directory = $state/state
		cache directory = $state/cache
		pid directory = $state/run
		ncalrpc dir = $state/run/ncalrpc
		log file = $state/log
	EOF
	printf '%s\n' "$@" >>"$SAMBA_CONF"
	# Write the password file directly, since smbpasswd is slow.
	echo "$SMB_USER:0:${SMB_NT_HASH//?/X}:$SMB_NT_HASH:[U          ]:LCT-60000000:" \
		>"$state/passwords"
	chmod 600 "$state/passwords"
}

# samba_start [LINE...]: runs smbd on that configuration, and sets SAMBA_PID.
samba_start()
{
	samba_configure "$@"
	# In a group of its own: smbd signals the whole group when it ends.
	spawn "$SCRATCH/samba/log" setsid ${HAND_OFF:+smbdirectctl run --} \
		smbd --foreground --no-process-group -s "$SAMBA_CONF"
	SAMBA_PID=$!
	wait_until 120 tcp_listens 445 || fail "smbd did not start: $(<"$SCRATCH/samba/log")"
}

samba_stop()
{
	stop "$SAMBA_PID"
}

# ksmbd_add_user NAME: with SMB_PASSWORD, from the next ksmbd_start on.
ksmbd_add_user()
{
	echo "$1:$(basenc --decode --base16 <<<$SMB_NT_HASH | base64)" >>"$SCRATCH/ksmbd/users"
}

# ksmbd_start [LINE...]: as samba_start, with whichever ksmbd is loaded, or
# else Linux's own. It listens for SMB Direct itself.
ksmbd_start()
{
	local state users=--pwddb

	make_share
	state=$SCRATCH/ksmbd
	mkdir -p "$state"
	[[ -d /sys/module/ksmbd ]] || modprobe ksmbd
	printf '%s\n' '[global]' 'server multi channel support = yes' "$@" \
		'[share]' "path = $SHARE" 'read only = no' >"$state/conf"
	[[ -e $state/users ]] || ksmbd_add_user $SMB_USER
	# ksmbd-tools 3.5 renamed the option.
	[[ $(ksmbd.mountd --help 2>&1) == *$users* ]] || users=--users
	spawn "$state/log" setsid ksmbd.mountd --nodetach --config "$state/conf" $users "$state/users"
	KSMBD_PID=$!
	defer ksmbd_stop
	wait_until 60 tcp_listens 445 || fail "ksmbd did not start: $(<"$state/log")"
	wait_until 60 rdma_listens ||
		fail 'ksmbd does not listen for SMB Direct'
}

ksmbd_stop()
{
	[[ -d /proc/$KSMBD_PID ]] || return 0
	ksmbd.control --shutdown >/dev/null 2>&1
	stop "$KSMBD_PID"
}

smb_direct_port()
{
	if [[ $SMBRDMA_DRIVER == siw ]]; then
		echo 5445
	else
		echo 445
	fi
}

# rdma_listens [PORT]: on the standard port of SMBRDMA_DEVICE by default.
rdma_listens()
{
	[[ $(rdma resource show cm_id) =~ LISTEN[^$'\n']*:${1:-$(smb_direct_port)}\  ]]
}

# daemon_start LINE...: runs the daemon on a file of these lines. Sets
# DAEMON_CONF, DAEMON_LOG and DAEMON_PID.
daemon_start()
{
	[[ ${SCRATCH:-} ]] || make_scratch
	DAEMON_CONF=$SCRATCH/smbdirect.conf
	DAEMON_LOG=$SCRATCH/daemon.log
	printf '%s\n' "$@" >"$DAEMON_CONF"
	spawn "$DAEMON_LOG" smbdirectctl daemon -c "$DAEMON_CONF"
	DAEMON_PID=$!
}

daemon_stop()
{
	stop "$DAEMON_PID"
}

# gateway_start [LINE...]: the daemon with one listener, in front of TCP 445.
gateway_start()
{
	daemon_start "${SAMBA_LISTENER[@]}" "$@"
	wait_until 60 rdma_listens || fail "the gateway does not listen: $(<"$DAEMON_LOG")"
}

# rdma_client_start [ours]
# Makes the mount option "rdma" work on any kernel, and sets CIFS_TRANSPORT to how: "linux" for
# Linux's own transport, "ours" for our adapter, or "connector" for a daemon of its own. The argument
# prefers the adapter, for tests that end connections at random moments.
rdma_client_start()
{
	[[ ${SCRATCH:-} ]] || make_scratch
	if ! { [[ ${1:-} == ours ]] && has_ours; } && modprobe -q cifs &&
		[[ -e /proc/fs/cifs/smbd_max_send_size ]]; then
		CIFS_TRANSPORT=linux
	elif has_ours; then
		CIFS_TRANSPORT=ours
		use_module cifs ours
	else
		CIFS_TRANSPORT=connector
		printf '[connector %s]\naccept = %s:4456\nserver = %s\n' four 127.0.0.1 "$SMBRDMA_ADDR4" \
			six '[::1]' "$SMBRDMA_ADDR6" >"$SCRATCH/client.conf"
		SMBDIRECT_RUNTIME_DIR=$SCRATCH/client spawn "$SCRATCH/client.log" \
			smbdirectctl daemon -c "$SCRATCH/client.conf"
		wait_until 60 tcp_listens 4456 || fail "no connector: $(<"$SCRATCH/client.log")"
	fi
}

# smb_mount OPTIONS [ADDRESS [SHARE_NAME]]: mounts it at a new directory, MOUNT.
smb_mount()
{
	local options=$1 address=${2:-$SMBRDMA_ADDR4}

	if [[ ${CIFS_TRANSPORT:-} == connector && $options == rdma* ]]; then
		options=port=4456${options#rdma}
		[[ $address == *:* ]] && address=::1 || address=127.0.0.1
	fi
	[[ ${SCRATCH:-} ]] || make_scratch
	MOUNT=$(mktemp -d -p "$SCRATCH" mount.XXX)
	mount -t cifs "//$address/${3:-share}" "$MOUNT" \
		-o "user=$SMB_USER,password=$SMB_PASSWORD,vers=3.1.1,nosharesock${options:+,$options}" ||
		return
	defer smb_unmount "$MOUNT"
}

# smb_unmount [DIRECTORY]
smb_unmount()
{
	local directory=${1:-$MOUNT}

	# Neither the check nor umount may touch the mount, since its server may be gone.
	! grep -qF " $directory " /proc/mounts || umount -c "$directory" ||
		umount -cfl "$directory"
}

# total COUNTER: its sum over all connections since the module was loaded.
total()
{
	smbdirectctl status --json | jq -e --arg name "$1" '.counters[$name]'
}

# expect_growth COUNTER BEFORE AT_LEAST
expect_growth()
{
	local growth=$(($(total "$1") - $2))

	((growth >= $3)) || fail "$1 grew by $growth, less than $3"
}

# has_fetched BYTES: this host has taken that much by RDMA read since the module was loaded.
has_fetched()
{
	(($(total rdma-read-bytes) >= $1))
}

# random_file PATH BYTES
random_file()
{
	head -c "$2" /dev/urandom >"$1"
}
