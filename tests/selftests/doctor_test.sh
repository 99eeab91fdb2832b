#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Each case breaks one precondition; doctor must name it and exit with 1.
# runs-on: 6.12/rxe latest/rxe
# quick: ^(a_healthy|no_|the_gateway|samba_settings|requests_are)
# timeout: 600
source "$(dirname "$0")/lib/ctl.sh"

ADVERTS="\"$SMBRDMA_ADDR4;capability=RDMA\" \"$SMBRDMA_ADDR6;capability=RDMA\""

# doctor_says CODE CHECK STATUS REGEX [OPTION...]
# The regex is for the finding, its cure and its line, which is left in LINE.
# WRAPPER, an array, runs the command. Samba is left out unless an option names it.
doctor_says()
{
	local options=("${@:5}") report=$SCRATCH/report status=0 said

	[[ ${options[*]} == *--samba-config* || ${options[*]} == *--skip* ]] ||
		 options+=(--skip 'samba,forward')
	"${WRAPPER[@]}" smbdirectctl doctor --json "${options[@]}" >"$report" || status=$?
	said=$(jq -r --arg check "$2" --arg status "$3" '.[] | select(.check == $check and
		.status == $status) | "\(.finding) | \(.cure) | \(.line)"' "$report")
	LINE=${said##* | }
	[[ $status == "$1" && $said =~ $4 ]] ||
		fail "exit code $status, and no $3 in $2 matches '$4': $(jq -c '.[]' "$report")"
	expect_eq "$(jq '.[].cure | strings | select(test("ctl doctor"))' "$report")" '' 'circular cures'
}

# Prints the checks that failed in the latest report.
failed_checks()
{
	jq -r 'map(select(.status | IN("warning", "problem")).check) | unique | join(" ")' \
		"$SCRATCH/report"
}

# samba_doctor_says CHECK STATUS REGEX LINE...: with these added to a good smb.conf.
samba_doctor_says()
{
	printf '%s\n' '[global]' "interfaces = $ADVERTS lo" "${@:4}" >"$SCRATCH/smb.conf"
	doctor_says 1 "$1" "$2" "$3" --samba-config "$SCRATCH/smb.conf" --skip forward
}

# Clears the module's history, so that one case's refusals do not fail the next.
forget_history()
{
	wait_until 60 rmmod smbrdma
	modprobe smbrdma
}

a_healthy_server_passes()
{
	HAND_OFF=yes samba_start "interfaces = $ADVERTS lo"
	gateway_start
	doctor_says 0 requests note 'no request ever arrived' --samba-config "$SAMBA_CONF"
	expect_eq "$(jq -c 'map(select(.status != "ok").check)' "$SCRATCH/report")" \
		'["sendfile","signing","encryption","requests"]'
	doctor_says 0 hand-off ok "hands connections over to process $SAMBA_PID"
	doctor_says 0 signing note 'Windows .* sign by default.*RequireSecuritySignature' \
		--samba-config "$SAMBA_CONF"
	expect_fail grep accept: "$SCRATCH/samba/log"
	smb_mount rdma
	expect_exit 0 'ok +requests +requests have arrived.*0 problems, 0 warnings' \
		"${AS_NOBODY[@]}" smbdirectctl doctor --skip samba
}

relaying_is_explained()
{
	samba_start
	gateway_start
	smb_mount rdma
	doctor_says 0 hand-off note \
		'relays, .* no server on .* hand-off library.*smbdirectctl setup.*relays 1 connection '
	json_is '.daemon.listeners[0]."hand-off-cause" == "no-library"' status
	mkdir -p /etc/systemd/system/smbd.service.d
	touch /etc/systemd/system/smbd.service.d/50-smbdirect.conf
	defer rm -r /etc/systemd/system/smbd.service.d
	doctor_says 0 hand-off note 'restart Samba, which started without its drop-in.*security module'
	smb_unmount

	samba_stop
	SMBDIRECT_RUNTIME_DIR=$SCRATCH/elsewhere HAND_OFF=yes samba_start
	doctor_says 0 hand-off note 'smbd has the library, but no socket'
	echo 'hand-off = yes' >>"$DAEMON_CONF"
	doctor_says 1 hand-off problem 'turns clients away'
	sed -i 's/= yes/= no/' "$DAEMON_CONF"
	smbdirectctl reload >/dev/null
	doctor_says 0 hand-off note "relays, .* it has 'hand-off = no'"
}

# sendfile_is STATUS REGEX LINE...
sendfile_is()
{
	printf '%s\n' '[global]' "interfaces = $ADVERTS lo" "${@:3}" >"$SCRATCH/smb.conf"
	doctor_says 0 sendfile "$1" "$2" --samba-config "$SCRATCH/smb.conf" --skip forward
}

sealed_reads_have_their_cure()
{
	local secret=('[secret]' 'path = /tmp' 'server smb encrypt = required')

	gateway_start
	samba_doctor_says encryption warning 'mount \[secret\] with .rdma.*rsize=131072' "${secret[@]}"
	samba_doctor_says encryption warning 'mount any share with' 'server smb encrypt = desired'
	samba_doctor_says encryption warning 'direct placement' "$LINE" "${secret[@]}"
	expect_fail grep -q rsize "$SCRATCH/report"
	printf '%s\n' '[global]' "interfaces = $ADVERTS lo" >"$SCRATCH/smb.conf"
	doctor_says 0 encryption note 'rdma,seal.*rsize=131072' --samba-config "$SCRATCH/smb.conf" \
		--skip forward
}

sendfile_needs_both_settings()
{
	local both=('use sendfile = yes' 'aio read size = 0') cure="'aio read size = 0'.*slow disks"

	gateway_start
	sendfile_is note "$cure" '[a]' 'path = /' "${both[0]}" '[b]' 'path = /' "${both[1]}"
	sendfile_is ok '^\[b\] is read without a copy[^[]*slow disks[^[]*$' \
		"${both[0]}" '[a]' 'path = /' '[b]' 'path = /' "${both[1]}"
	sendfile_is ok '^\[a\][^[]*$' "${both[@]}" '[a]' 'path = /' '[b]' 'path = /' 'use sendfile = no'
}

module_not_loaded()
{
	unload_module
	doctor_says 1 module problem 'not loaded.*modprobe smbrdma'
}

# with_mount SOURCE TARGET COMMAND...: only the command sees the source in the target's place.
with_mount()
{
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount sh -c 'mount --bind "$1" "$2" && shift 2 && exec "$@"' - "$@"
}

module_not_installed()
{
	unload_module
	mkdir "$SCRATCH/no-modules"
	WRAPPER=(with_mount "$SCRATCH/no-modules" /lib/modules)
	doctor_says 1 module problem 'not installed for Linux.*dkms'
}

secure_boot_and_no_signature()
{
	local variables=$SCRATCH/firmware/efi/efivars

	mkdir -p "$variables"
	printf '\6\0\0\0\1' >"$variables/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
	WRAPPER=(with_mount "$SCRATCH/firmware" /sys/firmware)
	unload_module
	doctor_says 1 secure-boot problem 'Secure Boot is on.*mokutil'
}

no_device()
{
	soft_device_del
	defer soft_device_add
	doctor_says 1 device problem 'no RDMA device.*rdma link add'
}

# spare_device [LINK_OPTION...]: makes a device on the interface "spare" the only one.
spare_device()
{
	soft_device_del
	defer soft_device_add
	ip link add spare "$@" type dummy
	defer ip link del spare
	rdma link add spare0 type rxe netdev spare
	defer rdma link del spare0
}

port_down()
{
	spare_device
	doctor_says 1 port problem 'spare0 port 1 is down.*ip link set spare up'
}

no_address_until_a_vlan_has_one()
{
	spare_device up
	doctor_says 1 address problem 'no IP address.*ip address add'
	ip link add link spare name spare.7 up type vlan id 7
	ip address add 198.51.100.1/24 dev spare.7
	doctor_says 1 address ok '198.51.100.1 on spare.7 reaches spare0'
}

mtu_is()
{
	json_is ".[0].ports[0].mtu == $1" device list
}

small_mtu()
{
	gateway_start
	ip link set "$SMBRDMA_NETDEV" mtu 1500
	defer ip link set "$SMBRDMA_NETDEV" mtu 9000
	wait_until 30 mtu_is 1024
	doctor_says 1 mtu warning "MTU of 1024.*ip link set $SMBRDMA_NETDEV mtu 9000"
}

no_listener()
{
	doctor_says 1 listener problem 'nothing listens.*add a \[listener'
	printf '[listener a]\nallow = any\n' >"$SCRATCH/unused.conf"
	doctor_says 1 listener problem 'the daemon is not running' --config "$SCRATCH/unused.conf"
	daemon_start '[listener files]' 'allow = any' 'interface = absent0'
	wait_until 60 json_is '.daemon.listeners[0].state == "waiting"' status
	doctor_says 1 listener problem '\[listener files\] is waiting.*absent0'
}

bad_configuration()
{
	gateway_start
	echo 'prot = 1' >>"$DAEMON_CONF"
	doctor_says 1 configuration problem "smbdirect.conf:4: unknown key 'prot'"
	sed -i 's/^prot = 1/[defaults]\ncredit-timeout = 120/' "$DAEMON_CONF"
	doctor_says 1 configuration note 'smbdirect.conf:5: .*credit-timeout'
}

port_taken_by_another_server()
{
	spawn "$SCRATCH/rping.log" rping -s -a "$SMBRDMA_ADDR4" -p 445
	wait_until 60 rdma_listens
	gateway_start
	wait_until 60 json_is 'any(.[].endpoints[]; .error)' listener list
	doctor_says 1 port-conflict problem "$SMBRDMA_ADDR4:445 on rxe0 is taken.*rdma resource"
}

port_that_no_client_tries()
{
	daemon_start '[listener files]' 'allow = any' 'port = 4445'
	wait_until 60 rdma_listens 4445
	doctor_says 1 port-conflict warning 'nothing listens where clients look'
}

low_memory_lock_limit()
{
	gateway_start
	prlimit --pid "$DAEMON_PID" --memlock=65536
	doctor_says 1 memory-lock warning 'only 64KiB.*LimitMEMLOCK'
}

forward_target_is_no_server()
{
	gateway_start 'forward = 127.0.0.1:4450'
	expect_exit 1 'problem +forward .*127.0.0.1:4450: Connection refused' smbdirectctl doctor --skip samba
	spawn "$SCRATCH/socat.log" socat TCP-LISTEN:4450,bind=127.0.0.1,fork,reuseaddr \
		SYSTEM:'echo HTTP/1.0 400; cat >/dev/null'
	wait_until 30 tcp_listens 4450
	expect_exit 1 'problem +forward .*what answers there is not' smbdirectctl doctor --skip samba
}

samba_settings_are_wrong()
{
	gateway_start
	samba_doctor_says multichannel warning 'support = yes$' 'server multi channel support = no'
	samba_doctor_says multichannel problem 'needs SMB 3' 'server max protocol = SMB2_10'
	samba_doctor_says signing warning 'direct placement' 'server signing = mandatory'
	samba_doctor_says encryption warning '\[secret\] has.*direct placement' \
		'[secret]' 'path = /tmp' 'smb encrypt = required'
	samba_doctor_says clustering problem \
		'does not hand every connection over.*(CTDB is not running|ctdb cannot be run)' \
		'clustering = yes'
	samba_doctor_says sizes warning "'smb2 max trans' is 12MiB.*max-fragmented-size" \
		'smb2 max trans = 12M'
	change_settings max-read-write-size 1M
	samba_doctor_says sizes warning 'max-read-write-size 8MiB.*smb2 max write = 1048576$'
	doctor_says 1 samba problem 'cannot load' --samba-config "$SCRATCH/absent" --skip forward
}

client_sees_rdma()
{
	smb_mount multichannel
	wait_until 30 grep -q "IPv4: $SMBRDMA_ADDR4" /proc/fs/cifs/DebugData || fail 'no interface list'
	grep -B 1 "IPv4: $SMBRDMA_ADDR4" /proc/fs/cifs/DebugData | grep -q 'Capabilities:.*rdma'
}

# the_interfaces_line_takes_effect default|shadowed
the_interfaces_line_takes_effect()
{
	local before='' cause='as RDMA, so'

	[[ $1 == default ]] || before="interfaces = $SMBRDMA_NETDEV $ADVERTS" cause='an earlier entry'
	gateway_start
	samba_start "$before"
	doctor_says 1 interfaces warning "$cause.*only one channel" --samba-config "$SAMBA_CONF"
	expect_fail client_sees_rdma
	smb_unmount
	samba_stop
	samba_start "$LINE"
	doctor_says 0 interfaces ok advertises --samba-config "$SAMBA_CONF"
	client_sees_rdma
}

requests_are_refused()
{
	defer forget_history
	daemon_start '[listener files]' 'allow = 198.51.100.0/24'
	wait_until 60 rdma_listens
	expect_exit 1 rejected smbdirectctl ping "$SMBRDMA_ADDR4"
	doctor_says 1 requests problem "refused, because the peer is outside.*$SMBRDMA_ADDR4.*'allow'"
	sed -i 's/^allow.*/allow = any/' "$DAEMON_CONF"
	doctor_says 1 requests problem 'not-allowed'
	smbdirectctl reload
	doctor_says 0 requests note "not-allowed.*since then, 'allow' has come to admit"
}

one_peers_success_does_not_excuse_another()
{
	defer forget_history
	daemon_start '[listener files]' 'allow = 198.51.100.0/24'
	wait_until 60 rdma_listens
	expect_exit 1 rejected smbdirectctl ping "$SMBRDMA_ADDR6"
	expect_exit 1 rejected smbdirectctl ping "$SMBRDMA_ADDR4"
	sed -i "s/^allow.*/allow = $SMBRDMA_ADDR4/" "$DAEMON_CONF"
	smbdirectctl reload
	doctor_says 1 requests problem "not-allowed.*one with $SMBRDMA_ADDR6"
}

a_limit_is_raised()
{
	defer forget_history
	perf_server
	change_settings max-connections-per-peer 1
	hold_connections 1
	expect_exit 1 rejected smbdirectctl perf "$SMBRDMA_ADDR4" --count 1
	doctor_says 1 requests problem 'peer-limit.*config set max-connections-per-peer' \
		--skip samba,port-conflict
	change_settings max-connections-per-peer 2
	doctor_says 0 requests note 'peer-limit.*there is room again' --skip samba,port-conflict
}

# be_turned_away REASON
# A failed mount would not do: cifs may abandon a second connection, which is another fault.
be_turned_away()
{
	spawn "$SCRATCH/client" many_connections hold "$SMBRDMA_ADDR4" "$(smb_direct_port)" 1
	wait_until 60 grep -q "$1" "$DAEMON_LOG"
	stop $!
	wait_until 60 has_connections 0
}

samba_starts_late()
{
	defer forget_history
	gateway_start "$1"
	be_turned_away "$2"
	doctor_says 1 requests problem "$2" --skip samba
	HAND_OFF=yes samba_start
	doctor_says 0 requests note "($2).*since then" --skip samba
}

a_relayed_server_starts_late()
{
	samba_starts_late 'hand-off = no' server-unreachable
}

a_handed_server_starts_late()
{
	samba_starts_late 'hand-off = yes' hand-off-failed
}

a_frozen_server_is_blamed_alone()
{
	local started

	HAND_OFF=yes samba_start "interfaces = $ADVERTS lo"
	gateway_start '[connector self]' 'accept = 127.0.0.1:4455' "server = $SMBRDMA_ADDR4"
	defer kill -CONT -- "-$SAMBA_PID"
	kill -STOP -- "-$SAMBA_PID"
	started=$SECONDS
	doctor_says 1 forward problem \
		"$SMBRDMA_ADDR4:445 listens, but has not answered.*kill -CONT.*$SMBRDMA_ADDR6" \
		--samba-config "$SAMBA_CONF"
	echo "# doctor took $((SECONDS - started)) s"
	expect_eq "$(failed_checks)" forward
	doctor_says 1 connector problem 'does not answer.*on the server.*kill -CONT' --skip samba,forward

	# As if it waited for a lock that the server holds
	mkdir "$SCRATCH/bin"
	printf '#!/bin/sh\nexec sleep 1h\n' >"$SCRATCH/bin/testparm"
	chmod +x "$SCRATCH/bin/testparm"
	PATH=$SCRATCH/bin:$PATH doctor_says 1 samba skipped 'waiting for the server' \
		--samba-config "$SAMBA_CONF"
	expect_eq "$(failed_checks)" forward

	kill -CONT -- "-$SAMBA_PID"
	doctor_says 0 forward ok answers --samba-config "$SAMBA_CONF"
}

the_gateway_ends_connections()
{
	defer forget_history
	samba_start 'hosts allow = 198.51.100.1'
	gateway_start
	be_turned_away server-refused
	doctor_says 1 requests problem 'server-refused.*hosts allow'
	samba_stop
	samba_start
	smbdirectctl ping "$SMBRDMA_ADDR4" >/dev/null
	doctor_says 1 requests problem 'server-refused.*hosts allow'
	smb_mount rdma
	doctor_says 0 requests note 'server-refused.*a connection with that peer has worked'
}

# The server's daemon has a runtime directory of its own, so doctor sees only the client's.
a_connector_is_tried_against_its_server()
{
	local connector=('[connector nas]' 'accept = 127.0.0.1:4455' "server = $SMBRDMA_ADDR4")

	defer forget_history
	daemon_start "${connector[@]}"
	wait_until 60 tcp_listens 4455
	expect_fail smb_mount port=4455 127.0.0.1 2>/dev/null
	doctor_says 1 connector problem "nas. cannot reach $SMBRDMA_ADDR4.*rejected.*on the server"
	doctor_says 1 forward skipped 'only a client' --skip samba
	printf '%s\n' "${SAMBA_LISTENER[@]}" >"$SCRATCH/server.conf"
	SMBDIRECT_RUNTIME_DIR=$SCRATCH/server spawn "$SCRATCH/server.log" \
		smbdirectctl daemon -c "$SCRATCH/server.conf"
	wait_until 60 rdma_listens
	doctor_says 1 connector problem 'gets no SMB from.*check that Samba runs'
	samba_start
	doctor_says 0 connector ok "reaches an SMB server on $SMBRDMA_ADDR4"
	WRAPPER=("${AS_NOBODY[@]}")
	doctor_says 1 connector skipped 'as root'
}

a_stock_cifs_is_offered_a_connector()
{
	local options

	defer forget_history
	use_module cifs linux
	doctor_says 1 cifs ok "cifs has SMB Direct"
	wait_until 60 rmmod cifs 2>/dev/null
	doctor_says 1 cifs ok "cifs has SMB Direct"
	insmod "/lib/modules/$(uname -r)"/kernel/fs/smb/client/cifs.ko*
	defer wait_until 60 rmmod cifs
	doctor_says 1 cifs note 'has no SMB Direct.*\[connector.*server = SERVER'

	samba_start
	smb_mount ''
	doctor_says 1 cifs note "'accept = 127.0.0.1:4455' and 'server = $SMBRDMA_ADDR4'"
	options=${LINE##* -o }
	# From here, no smbd is in sight.
	WRAPPER=(unshare --pid --fork --mount-proc)
	doctor_says 1 cifs warning '\[connector'
	expect_eq "$(failed_checks)" cifs

	gateway_start '[connector nas]' 'accept = 127.0.0.1:4455' "server = $SMBRDMA_ADDR4"
	wait_until 60 tcp_listens 4455
	smb_mount "${options%,user=*}"
	expect_json 'any(.[]; .role == "connector")' conn list
	WRAPPER=()
	doctor_says 0 cifs ok 'through a connector'
}

require_device
require_commands jq smbd testparm rping socat
make_scratch
WRAPPER=()
# The first case unloads cifs, which a mount that has lost its server can hold for minutes.
run_cases a_stock_cifs_is_offered_a_connector \
	a_healthy_server_passes relaying_is_explained sendfile_needs_both_settings \
	sealed_reads_have_their_cure module_not_loaded module_not_installed \
	secure_boot_and_no_signature no_device port_down no_address_until_a_vlan_has_one small_mtu \
	no_listener bad_configuration port_taken_by_another_server port_that_no_client_tries \
	low_memory_lock_limit forward_target_is_no_server samba_settings_are_wrong \
	'the_interfaces_line_takes_effect '{default,shadowed} requests_are_refused \
	one_peers_success_does_not_excuse_another a_limit_is_raised the_gateway_ends_connections \
	a_{relayed,handed}_server_starts_late a_frozen_server_is_blamed_alone \
	a_connector_is_tried_against_its_server
