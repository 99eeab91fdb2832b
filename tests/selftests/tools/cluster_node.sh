#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: cluster_node.sh FUNCTION [ARGUMENT...]
# One node of cluster_test. CTDB runs with its own event scripts and from its usual paths,
# so "install" refuses a machine that has a cluster or a Samba already.
source "$(dirname "$0")/lib/smb.sh"
set -e

SCRATCH=/run/cluster_node
SERVICE=cluster_node-smbd
EVENTS=/etc/ctdb/events/legacy

# configure_samba [LINE...]
configure_samba()
{
	# The two mounts of the common directory have different device numbers.
	samba_configure 'clustering = yes' 'netbios name = cluster' 'vfs objects = fileid' \
		'fileid:algorithm = fsname' "$@" '[share]' "path = $SMBRDMA_COMMON" \
		'store dos attributes = no' 'ea support = no'
}

# configure_daemon ADDRESS
configure_daemon()
{
	printf '%s\n' '[listener files]' "address = $1" 'allow = any' 'hand-off = yes' \
		>"$SCRATCH/smbdirect.conf"
}

# serve_only ADDRESS
serve_only()
{
	configure_daemon "$1"
	smbdirectctl reload >/dev/null
}

# CTDB starts and stops Samba as a service.
install_service()
{
	cat >/etc/init.d/$SERVICE <<-EOF
		#!/bin/sh
		PATH=$PATH
		[ "\$1" != start ] || exec smbdirectctl run -- smbd --daemon
		pkill -F $SCRATCH/samba/run/smbd.pid 2>/dev/null
	EOF
	chmod +x /etc/init.d/$SERVICE
	echo "CTDB_SERVICE_SMB=$SERVICE" >$EVENTS/50.samba.options
}

# install PUBLIC_ADDRESS NODE_ADDRESS...
install()
{
	[[ ! -e /etc/ctdb/nodes && ! -e /etc/samba/smb.conf ]] || fail 'this machine is in use'
	mkdir -p $SCRATCH /run/ctdb /var/lib/ctdb/{volatile,persistent,state}
	printf '%s\n' "${@:2}" >/etc/ctdb/nodes
	echo "$1/24 $SMBRDMA_NETDEV" >/etc/ctdb/public_addresses
	# The common directory has no locks between machines, so there is no cluster lock.
	printf '%s\n' '[logging]' "location = file:${SMBRDMA_OUTPUT:-$SCRATCH}/ctdb.log" \
		>$SCRATCH/ctdb.conf
	mount --bind $SCRATCH/ctdb.conf /etc/ctdb/ctdb.conf
	configure_samba
	ln -s "$SAMBA_CONF" /etc/samba/smb.conf
	configure_daemon any
	install_service
	ln -s /usr/share/ctdb/events/legacy/50.samba.script $EVENTS/
	[[ $SMBRDMA_DRIVER == siw ]] || enable_script
}

enable_script()
{
	ln -sf "$SELFTESTS/09.smbdirect.script" $EVENTS/
}

disable_script()
{
	rm $EVENTS/09.smbdirect.script
}

uninstall()
{
	stop_services
	umount /etc/ctdb/ctdb.conf
	rm -rf $SCRATCH /etc/ctdb/{nodes,public_addresses} /etc/samba/smb.conf /etc/init.d/$SERVICE \
		$EVENTS/{09.smbdirect.script,50.samba.*}
}

start_services()
{
	smbdirectctl daemon -c $SCRATCH/smbdirect.conf </dev/null \
		&>>"${SMBRDMA_OUTPUT:-$SCRATCH}/daemon.log" &
	echo $! >$SCRATCH/daemon.pid
	ctdbd </dev/null &>/dev/null
}

has_ended()
{
	! pkill -0 -F "$1" 2>/dev/null
}

stop_services()
{
	ctdb shutdown 2>/dev/null || :
	wait_until 60 has_ended /run/ctdb/ctdbd.pid
	pkill -F $SCRATCH/daemon.pid || :
	wait_until 60 has_ended $SCRATCH/daemon.pid
}

# Both directions lose every frame, and no sender gets an error, as if a switch had failed.
cut_off()
{
	nft -f - <<-EOF
		table netdev cluster_node {
			chain arrivals {
				type filter hook ingress device $SMBRDMA_NETDEV priority 0; policy drop;
			}
		}
	EOF
	tc qdisc add dev "$SMBRDMA_NETDEV" root netem loss 100%
}

reconnect()
{
	tc qdisc del dev "$SMBRDMA_NETDEV" root
	nft delete table netdev cluster_node
}

"$@"
