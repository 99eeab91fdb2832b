// SPDX-License-Identifier: GPL-2.0
/*
 * smbrdma: the SMB Direct transport, which Microsoft specifies in [MS-SMBD]. Comments
 * cite its sections, and those of [MS-SMB2]. This file starts the layers, and stops
 * them in the reverse order.
 */
#include <linux/module.h>
#include <net/smbrdma.h>

#include "conn/disconnect.h"
#include "conn/netns.h"
#include "host/device.h"
#include "host/workqueue.h"
#include "listen/listener.h"
#include "netlink/netlink.h"
#include "socket/socket.h"

/**
 * smbrdma_api_layout() - tell which structures this module was built with
 *
 * A kernel without CONFIG_MODVERSIONS loads a caller that was built for another release.
 * One that is installed apart from this module should compare, before any other call.
 *
 * Context: Any context.
 * Return: This module's SMBRDMA_API_LAYOUT.
 */
size_t smbrdma_api_layout(void)
{
	return SMBRDMA_API_LAYOUT;
}
EXPORT_SYMBOL_GPL(smbrdma_api_layout);

static int __init smbrdma_init(void)
{
	int err = smbrdma_workqueues_init();

	if (err)
		return err;
	err = smbrdma_netns_init();
	if (err)
		goto workqueues;
	/* The two subscribers to events come before any source of them; see host/events.c. */
	err = smbrdma_netlink_init();
	if (err)
		goto netns;
	err = smbrdma_endpoints_init();
	if (err)
		goto netlink;
	err = smbrdma_devices_init();
	if (err)
		goto endpoints;
	err = smbrdma_socket_init();
	if (err)
		goto devices;
	return 0;

devices:
	smbrdma_devices_exit();
endpoints:
	smbrdma_endpoints_exit();
netlink:
	smbrdma_netlink_exit();
netns:
	smbrdma_netns_exit();
workqueues:
	smbrdma_workqueues_exit();
	return err;
}

static void __exit smbrdma_exit(void)
{
	smbrdma_socket_exit();
	/* The connections of closed sockets may still be sending what was written to them. */
	smbrdma_disconnects_exit();
	/* A connection's last event follows the return of its quota, on one of these queues. */
	flush_workqueue(smbrdma_connect_wq);
	flush_workqueue(smbrdma_mgmt_wq);

	smbrdma_devices_exit();
	smbrdma_endpoints_exit();
	smbrdma_netlink_exit();
	smbrdma_netns_exit();
	smbrdma_workqueues_exit();
}

module_init(smbrdma_init);
module_exit(smbrdma_exit);

/* There is no MODULE_ALIAS, so that a user cannot load the module by opening a socket. */
MODULE_DESCRIPTION("SMB Direct (SMB3 over RDMA) transport");
MODULE_VERSION(SMBRDMA_RELEASE);
MODULE_LICENSE("GPL");
