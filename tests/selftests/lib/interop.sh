# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the tests of the adapters, and of each client with each server, share.
# Source this in place of smb.sh.

source "$(dirname "${BASH_SOURCE[0]}")/smb.sh"

CONNECTOR_PORT=4455
# More than one MR of siw holds, with an odd tail.
SAMPLE_SIZE=$((1024 * 1024 + 54321))

require_adapters()
{
	require_device
	require_commands mount.cifs ksmbd.mountd jq
	has_ours || skip_all 'needs "make adapters" or "make drop-in", and SMBRDMA_BUILD'
	# AES-NI speeds up signing, and without udev nothing else loads its module.
	modprobe -q aesni_intel || :
}

# configure set|reset ARGUMENT...
configure()
{
	smbdirectctl config "$@" >/dev/null
}

# Sets SAMPLE to a file of SAMPLE_SIZE random bytes.
make_sample()
{
	make_share
	SAMPLE=$SCRATCH/sample
	random_file "$SAMPLE" $SAMPLE_SIZE
}

# Prints the modules that hold the two ends of each connection, the client's
# first. It asks the RDMA core, so as not to take smbrdma's word for it.
connection_ends()
{
	rdma resource show cm_id | awk '/ state CONNECT / {
		match($0, /\[[a-z]+\]/)
		module = substr($0, RSTART + 1, RLENGTH - 2)
		if (/dst-addr [^ ]*:5?445( |$)/)
			clients = clients module " "
		else
			servers = servers " " module
	}
	END { print clients "to" servers }'
}

# ends_are TEXT
ends_are()
{
	[[ $(connection_ends) == "$1" ]]
}

# expect_ends CLIENT_MODULE SERVER_MODULE: of the one connection that is left.
expect_ends()
{
	wait_until 30 ends_are "$1 to $2" || fail "the connections are: $(connection_ends)"
}

expect_no_reconnects()
{
	expect_match "$(</proc/fs/cifs/Stats)" $'\n0 session 0 share reconnects' 'the statistics'
}

# transport_of cifs|ksmbd: linux or ours, or nothing if it is not loaded.
transport_of()
{
	local holders=/sys/module/smbrdma/holders

	[[ -d /sys/module/$1 ]] || return 0
	if [[ -e $holders/$1 || -e $holders/smbdirect ]]; then
		echo ours
	else
		echo linux
	fi
}

# use_cifs linux|ours: as use_module, but it keeps a cifs that is on that transport.
use_cifs()
{
	[[ $(transport_of cifs) == "$1" ]] || use_module cifs "$1"
}

# module_of NAME linux|ours: the one that drives the RDMA device for it.
module_of()
{
	if [[ $2 == ours ]]; then
		echo smbrdma
	elif has_shared_transport; then
		echo smbdirect
	else
		echo "$1"
	fi
}

# Sets PLACED and INLINE to the bytes that this host's ends of connections have
# moved each way. A connection with both ends on smbrdma counts twice.
read_traffic()
{
	# shellcheck disable=SC2034 # for the caller
	read -r PLACED INLINE < <(smbdirectctl status --json | jq -r '.counters | [
		.["rdma-read-bytes"] + .["rdma-write-bytes"] + .["registered-bytes"],
		.["bytes-sent"] + .["bytes-received"]] | @tsv')
}

# expect_traffic placed|inline BYTES COMMAND...: it moves that much, that way.
expect_traffic()
{
	local placed inline

	read_traffic
	placed=$PLACED inline=$INLINE
	"${@:3}"
	read_traffic
	placed=$((PLACED - placed)) inline=$((INLINE - inline))
	if [[ $1 == placed ]]; then
		# The last piece of a request that was split may be below the threshold.
		((placed >= $2 * 9 / 10 && inline < $2 / 4)) && return
	else
		((inline >= $2 && placed == 0)) && return
	fi
	fail "$2 bytes should have gone $1: $placed were placed and $inline inline"
}

# copy_through_mount [DD_BLOCK_SIZE]: SAMPLE to the share and back, past the cache.
copy_through_mount()
{
	rm -f "$SHARE/copy"
	dd if="$SAMPLE" of="$MOUNT/copy" bs="${1:-4M}" oflag=direct status=none
	cmp "$SAMPLE" "$SHARE/copy"
	# Do not read past the end: cifs rejects the signature of that error reply, over TCP too.
	dd if="$MOUNT/copy" bs="${1:-4M}" count="$(stat -c %s "$SAMPLE")" iflag=direct,count_bytes \
		status=none | cmp "$SAMPLE" -
}

connector_start()
{
	daemon_start '[connector test]' "accept = 127.0.0.1:$CONNECTOR_PORT" \
		"server = $SMBRDMA_ADDR4" "$@"
	wait_until 60 tcp_listens $CONNECTOR_PORT || fail "no connector: $(<"$DAEMON_LOG")"
}

# connector_client plain|signed [ARGUMENT...]
connector_client()
{
	local protection=()

	[[ $1 == plain ]] || protection=(--client-protection=sign)
	smbclient -s /dev/null -p $CONNECTOR_PORT -U "$SMB_USER%$SMB_PASSWORD" -m SMB3_11 \
		--use-kerberos=off "${protection[@]}" //127.0.0.1/share "${@:2}"
}

# copy_with_smbclient plain|signed SERVER_MODULE
copy_with_smbclient()
{
	local output ends=$SCRATCH/ends

	rm -f "$SHARE/copy" "$SCRATCH/back" "$ends"
	declare -f connection_ends >"$SCRATCH/ends.sh"
	echo "connection_ends >$ends" >>"$SCRATCH/ends.sh"
	output=$(printf '%s\n' "put $SAMPLE copy" "get copy $SCRATCH/back" \
		"!bash $SCRATCH/ends.sh" | connector_client "$1" 2>&1) || fail "$output"
	cmp "$SAMPLE" "$SHARE/copy" || fail "$output"
	cmp "$SAMPLE" "$SCRATCH/back" || fail "$output"
	expect_eq "$(<"$ends")" "smbrdma to $2" 'the connection'
}

# The clients of the matrix. Each takes plain|signed, and needs SAMPLE and
# SERVER_MODULE, the module that holds the server's end.

# mount_and_copy linux|ours plain|signed
mount_and_copy()
{
	local client options=rdma way=placed

	[[ $2 == plain ]] || options+=,sign way=inline
	client=$(module_of cifs "$1")
	use_cifs "$1"
	smb_mount $options
	expect_ends "$client" "$SERVER_MODULE"
	if [[ $client == smbrdma || $SERVER_MODULE == smbrdma ]]; then
		expect_traffic $way $((2 * SAMPLE_SIZE)) copy_through_mount
	else
		copy_through_mount
	fi
	expect_no_reconnects
}

linux_cifs()
{
	mount_and_copy linux "$1"
}

our_cifs()
{
	mount_and_copy ours "$1"
}

smbclient_by_connector()
{
	local way=placed

	[[ $1 == plain ]] || way=inline
	wait_until 30 ends_are to
	expect_traffic $way $((2 * SAMPLE_SIZE)) copy_with_smbclient "$1" "$SERVER_MODULE"
}

# run_clients [CASE...]: every client, plain and signed, and then those cases.
run_clients()
{
	run_cases {linux_cifs,our_cifs,smbclient_by_connector}\ {plain,signed} "$@"
}
