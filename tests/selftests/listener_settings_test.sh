#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A listener's own settings reach its connections, whether handed over or relayed. It runs on
# iWARP, since only there does a server choose its traffic class.
#
# runs-on: 6.12/siw
HAND_OFF=yes
source "$(dirname "$0")/lib/gateway.sh"

OWN=('receive-credits = 5' 'send-credits = 33' 'max-send-size = 2000' 'max-receive-size = 3000'
	'max-fragmented-size = 2M' 'max-read-write-size = 1M' 'tos = 104')
OTHERS=('[listener plain]' 'allow = any' 'port = 4460'
	'[connector files]' 'accept = 127.0.0.1:4455' "server = ${SMBRDMA_ADDR4:-}"
	'[connector plain]' 'accept = 127.0.0.1:4456' "server = ${SMBRDMA_ADDR4:-}:4460")

# mount_and_copy PORT: through that connector.
mount_and_copy()
{
	smb_mount "port=$1,cache=none" 127.0.0.1
	dd if="$SCRATCH/file" of="$MOUNT/file" bs=4M status=none
	dd if="$MOUNT/file" bs=4M status=none | cmp - "$SCRATCH/file"
}

# newest ROLE FILTER: of the newest connection in that role.
newest()
{
	local id

	id=$(smbdirectctl conn list --json | jq --arg role "$1" 'map(select(.role == $role).id) | max')
	smbdirectctl conn show "$id" --json | jq -c "$2"
}

# Prints the settings of the server's end, in the order of OWN.
negotiated()
{
	echo "$(newest acceptor '."receive-window" == 5') $(newest connector '."peer-credit-target"')" \
		"$(newest acceptor '[."send-size", ."receive-size", ."max-receive-message",
			."max-read-write-size", ."traffic-class"]')"
}

# settings_apply yes|no: with that "hand-off".
settings_apply()
{
	local listener=('[listener files]' 'allow = any' "hand-off = $1") hosts first

	daemon_start "${listener[@]}" "${OWN[@]}" "${OTHERS[@]}"
	wait_until 60 tcp_listens 4456
	mount_and_copy 4455
	first=$MOUNT
	expect_eq "$(negotiated)" 'true 33 [2000,3000,2097152,1048576,104]'
	daemon_is ".listeners[0].\"handed-over\" == if \"$1\" == \"yes\" then 1 else 0 end"

	mount_and_copy 4456
	hosts=$(negotiated)
	expect_match "$hosts" '^false 255 \[8136,[0-9]+,8389120,8388608,null\]'

	daemon_reload "${listener[@]}" "${OWN[@]/= 33/= 44}" "${OTHERS[@]}"
	mount_and_copy 4455
	expect_eq "$(negotiated)" 'true 44 [2000,3000,2097152,1048576,104]'

	daemon_reload "${listener[@]}" "${OTHERS[@]}"
	mount_and_copy 4455
	expect_eq "$(negotiated)" "$hosts" 'without its own settings, the result'
	dd if="$first/file" bs=4M status=none | cmp - "$SCRATCH/file"
	daemon_is '.listeners[0] | .connections == 3 and .counters.accepted == 3'
}

require_device
require_commands smbd mount.cifs jq
samba_start
random_file "$SCRATCH/file" 1500000
run_cases 'settings_apply yes' 'settings_apply no'
