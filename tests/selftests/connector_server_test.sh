#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# How a connector reaches Samba on a second machine: by name, from fstab, and over TCP when RDMA
# is down.
#
# runs-on: 6.12/rxe
# guests: 2
# timeout: 600
[[ ${HAS_OWN_MOUNTS:-} || $EUID != 0 ]] || HAS_OWN_MOUNTS=yes exec unshare --mount "$0" "$@"
source "$(dirname "$0")/lib/gateway.sh"
source "$(dirname "$0")/lib/ctl.sh"

SERVER=${SMBRDMA_PEER_ADDR4:-}
NAS=('[connector nas]' 'accept = 127.0.0.1:4455')

# On the server.
serve()
{
	samba_start
	gateway_start
}

# Gives this script an /etc and a /mnt that it may change. Nothing answers as its name server.
isolate()
{
	mkdir "$SCRATCH/etc"
	mount -t tmpfs none "$SCRATCH/etc"
	defer umount "$SCRATCH/etc"
	mkdir "$SCRATCH"/etc/{upper,work}
	mount -t overlay -o "lowerdir=/etc,upperdir=$SCRATCH/etc/upper,workdir=$SCRATCH/etc/work" none /etc
	mkdir -p /mnt
	mount -t tmpfs none /mnt
	rm -f /etc/{resolv.conf,nsswitch.conf,hosts}
	printf '%s\n' 'nameserver 127.0.0.1' 'options timeout:30' >/etc/resolv.conf
	echo 'hosts: files dns' >/etc/nsswitch.conf
	echo 'multi on' >/etc/host.conf
}

# name_is [ADDRESS...]: what nas.test stands for.
name_is()
{
	local address

	for address; do
		echo "$address nas.test"
	done >/etc/hosts
}

# connector_start LINE...
connector_start()
{
	make_scratch
	daemon_start "${NAS[@]}" "$@"
	wait_until 60 tcp_listens 4455
}

# expect_connector FILTER
expect_connector()
{
	daemon_is ".connectors[0] | $1" ||
		fail "'$1' is not true of $(daemon_status '.connectors[0] | tojson'): $(<"$DAEMON_LOG")"
}

# copies [BYTES]: a file goes to the server through MOUNT, and comes back.
copies()
{
	random_file "$SCRATCH/file" "${1:-100000}"
	dd if="$SCRATCH/file" of="$MOUNT/file" bs=1M conv=fsync status=none
	expect_eq "$(on_peer cksum "$PEER_SCRATCH/share/file" | cut -d ' ' -f 1,2)" \
		"$(cksum <"$SCRATCH/file")" 'the checksum'
	dd if="$MOUNT/file" bs=1M iflag=direct status=none | cmp - "$SCRATCH/file"
}

mount_and_copy()
{
	smb_mount port=4455 127.0.0.1
	copies "$@"
}

# is_turned_away REGEX: a client is disconnected, and the log says why.
is_turned_away()
{
	exec 7<>/dev/tcp/127.0.0.1/4455
	timeout 60 cat <&7
	logged "ended: server-unreachable: $1" || fail "$(<"$DAEMON_LOG")"
}

# connector_finding_is STATUS REGEX
connector_finding_is()
{
	expect_match "$({ smbdirectctl doctor --json --skip verdict || :; } |
		jq -r '.[] | select(.check == "connector") | "\(.status) \(.finding)"')" "^$1 .*$2"
}

# Until the case ends, or rdma_is_back.
lose_rdma_packets()
{
	nft -f - <<-EOF
		table ip smbrdma_test {
			chain arrivals {
				type filter hook prerouting priority 0;
				udp dport 4791 drop
			}
		}
	EOF
	defer rdma_is_back
}

rdma_is_back()
{
	nft delete table ip smbrdma_test 2>/dev/null || :
}

the_manuals_fstab_line_mounts()
{
	local manual=$SELFTESTS/smbdirect.conf.5 example

	sed -n 's/\\-/-/g; \|^//.* cifs |p' "$manual" >/etc/fstab
	expect_eq "$(wc -l </etc/fstab)" 1 "the number of the manual's fstab lines"
	MOUNT=$(findmnt --fstab -no TARGET)
	mkdir "$MOUNT"
	printf '%s\n' "username=$SMB_USER" "password=$SMB_PASSWORD" \
		>"$(grep -oP 'credentials=\K[^, ]+' /etc/fstab)"
	example=$(sed -n '/^.SH EXAMPLES/,${/^\[connector/,/^$/p}' "$manual")
	make_scratch
	daemon_start "${example/server = */server = $SERVER}"
	wait_until 60 daemon_is '.connectors[0].state == "listening"'

	mount -a
	defer smb_unmount "$MOUNT"
	copies
	expect_connector '.counters."placed-write-bytes" >= 100000'
}

a_name_is_followed_without_a_reload()
{
	name_is
	connector_start 'server = nas.test'
	is_turned_away "cannot look up 'nas.test'"
	connector_finding_is problem "cannot find its server: cannot look up 'nas.test'"

	name_is "$SERVER"
	mount_and_copy
	expect_connector ".\"server-name\" == \"nas.test\" and .target.address == \"$SERVER\""
	connector_finding_is ok "reaches an SMB server on $SERVER"

	name_is "$SMBRDMA_PEER_ADDR6"
	mount_and_copy
	expect_json "any(.peer.address == \"$SMBRDMA_PEER_ADDR6\")" conn list

	name_is
	mount_and_copy
	logged 'cannot look up .*using the addresses that it had before'
}

# This machine's own address sorts first, and nothing listens there.
each_address_is_tried()
{
	name_is "$SMBRDMA_ADDR6" "$SERVER"
	expect_match "$(getent ahosts nas.test)" "^$SMBRDMA_ADDR6 "
	connector_start 'server = nas.test' 'fallback = tcp'
	mount_and_copy
	expect_connector '.counters | ."tcp-fallbacks" == 0 and ."placed-write-bytes" > 0'
	connector_finding_is ok "reaches an SMB server on $SERVER"
}

is_looking_up()
{
	pgrep -P "$DAEMON_PID" -x smbdirect-name >"$SCRATCH/pid"
}

a_slow_resolver_blocks_nothing_else()
{
	local other=('[connector other]' 'accept = 127.0.0.1:4456' "server = $SERVER")

	name_is
	connector_start 'server = nas.test' "${other[@]}"
	spawn "$SCRATCH/queries" socat -u UDP4-RECV:53,bind=127.0.0.1 -
	wait_until 60 grep -q ':0035 ' /proc/net/udp
	exec 5<>/dev/tcp/127.0.0.1/4455
	wait_until 60 grep -qa nas "$SCRATCH/queries"
	is_looking_up
	expect_match "$(<"/proc/$(<"$SCRATCH/pid")/status")" $'Uid:\t[1-9].*CapPrm:\t0{16}'
	smbdirectctl reload >/dev/null
	exec 6<>/dev/tcp/127.0.0.1/4456
	wait_until 60 has_connections 1
	is_looking_up || fail 'the daemon waited for the lookup'
	timeout 60 cat <&5
	logged "server-unreachable: cannot look up 'nas.test': no name server answers"

	exec 5<>/dev/tcp/127.0.0.1/4455
	wait_until 60 is_looking_up
	printf '%s\n' "${other[@]}" >"$DAEMON_CONF"
	expect_exit 0 'cut connection from 127.0.0.1:[0-9]+, since .connector nas. is removed' \
		smbdirectctl reload
	expect_fail is_looking_up
	timeout 60 cat <&5
}

there_is_no_fallback_by_default()
{
	connector_start "server = $SERVER:4460"
	is_turned_away '.*rejected'
	expect_connector '.fallback == "no" and .counters."tcp-fallbacks" == 0'
	connector_finding_is problem 'cannot reach'
}

a_refusal_falls_back()
{
	name_is "$SERVER"
	connector_start 'server = nas.test:4460' 'fallback = tcp'
	mount_and_copy 9437185
	logged "nas: falling back to TCP for 127.0.0.1:[0-9]+ to $SERVER:445, since .*rejected"
	expect_match "$(smbdirectctl metrics)" \
		'tcp_connections\{kind="connector",section="nas"\} 1.*smbdirect_gateway_tcp_fallbacks_total\{kind="connector",section="nas"\} 1'
	expect_exit 0 'OVER TCP.*WHY TCP.*nas.test.*rejected' smbdirectctl status
	connector_finding_is warning 'falls back to TCP'

	smb_unmount
	wait_until 60 daemon_is '.connectors[0].connections == 0'
	expect_connector '."over-tcp" == 0 and .memory == 0 and .ends."client-closed" == 1'
	daemon_reload "${NAS[@]}" 'server = nas.test:4460'
	expect_connector '."fallback-cause" == null'
}

# The transport ends the connection, cifs reconnects, and the new request gets no answer.
a_mount_outlives_the_fabric()
{
	connector_start "server = $SERVER" 'fallback = tcp'
	smb_mount port=4455,hard 127.0.0.1
	copies
	expect_connector '.counters."tcp-fallbacks" == 0'
	lose_rdma_packets
	copies
	expect_connector '."over-tcp" == 1 and .ends."transport-failed" == 1'

	rdma_is_back
	mount_and_copy
	expect_connector '.connections == 2 and ."over-tcp" == 1 and ."fallback-cause" == null'
}

a_mount_outlives_the_device_and_the_module()
{
	connector_start "server = $SERVER" 'fallback = tcp'
	mount_and_copy
	soft_device_del
	defer soft_device_add
	copies
	expect_connector '."over-tcp" == 1'
	unload_module
	mount_and_copy
	logged 'falling back to TCP .*module is not loaded'
}

both_causes_are_logged()
{
	connector_start "server = $SMBRDMA_ADDR4" 'fallback = tcp'
	is_turned_away ".*rejected.*; and over TCP, $SMBRDMA_ADDR4:445: Connection refused"
	expect_connector '.counters."tcp-fallbacks" == 0'
	connector_finding_is problem 'cannot reach .*; nor, over TCP, .*refused'

	name_is 0.0.0.0
	daemon_reload "${NAS[@]}" 'server = nas.test' 'fallback = tcp'
	is_turned_away '.*its address is that of no host'

	daemon_reload '[connector nas]' 'accept = 0.0.0.0' "server = $SMBRDMA_ADDR4" 'fallback = tcp'
	timeout 60 cat </dev/tcp/127.0.0.1/445
	logged 'over TCP, .* is this connector itself'
}

fallen_back_connections_are_drained()
{
	local lines=("${NAS[@]}" "server = $SERVER:4460" 'fallback = tcp')

	connector_start "${lines[@]:2}"
	exec 5<>/dev/tcp/127.0.0.1/4455
	wait_until 60 daemon_is '.connectors[0]."over-tcp" == 1'
	: >"$DAEMON_CONF"
	expect_exit 0 'cut connection from 127.0.0.1' smbdirectctl reload
	timeout 8 cat <&5

	daemon_reload "${lines[@]}"
	exec 5<>/dev/tcp/127.0.0.1/4455
	wait_until 60 daemon_is '.connectors[0]."over-tcp" == 1'
	kill -TERM "$DAEMON_PID"
	timeout 8 cat <&5
	wait "$DAEMON_PID"
}

require_peer
require_commands mount.cifs findmnt getent nft socat jq
make_scratch
start_on_peer serve
isolate
run_cases the_manuals_fstab_line_mounts a_name_is_followed_without_a_reload each_address_is_tried \
	a_slow_resolver_blocks_nothing_else there_is_no_fallback_by_default a_refusal_falls_back \
	both_causes_are_logged fallen_back_connections_are_drained a_mount_outlives_the_fabric \
	a_mount_outlives_the_device_and_the_module
