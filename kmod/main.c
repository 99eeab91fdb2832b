// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "compat/compat.h"
#include "conn/netns.h"
#include "host/device.h"
#include "listen/listener.h"
#include "netlink/netlink.h"
#include "socket/socket.h"

#define CREATE_TRACE_POINTS
#include "host/trace.h"

struct workqueue_struct *smbrdma_connect_wq;
struct workqueue_struct *smbrdma_mgmt_wq;
struct workqueue_struct *smbrdma_teardown_wq;
struct workqueue_struct *smbrdma_io_wq;

static void destroy_workqueues(void)
{
	struct workqueue_struct *all[] = { smbrdma_teardown_wq, smbrdma_connect_wq, smbrdma_mgmt_wq,
					   smbrdma_io_wq };
	int i;

	smbrdma_endpoints_exit();
	for (i = 0; i < ARRAY_SIZE(all); i++)
		if (all[i])
			destroy_workqueue(all[i]);
}

static int __init create_workqueues(void)
{
	smbrdma_connect_wq = alloc_workqueue("smbrdma_connect", WQ_UNBOUND, WQ_MAX_ACTIVE);
	smbrdma_mgmt_wq = alloc_workqueue("smbrdma_mgmt", WQ_UNBOUND, 0);
	smbrdma_teardown_wq = alloc_workqueue("smbrdma_teardown", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	smbrdma_io_wq = alloc_workqueue("smbrdma_io", WQ_PERCPU | WQ_HIGHPRI | WQ_MEM_RECLAIM, 0);
	if (smbrdma_connect_wq && smbrdma_mgmt_wq && smbrdma_teardown_wq && smbrdma_io_wq)
		return 0;

	destroy_workqueues();
	return -ENOMEM;
}

static int __init smbrdma_init(void)
{
	int err = create_workqueues();

	if (err)
		return err;
	err = smbrdma_netns_init();
	if (err)
		goto workqueues;
	err = smbrdma_netlink_init();
	if (err)
		goto registry;
	err = smbrdma_devices_init();
	if (err)
		goto netlink;
	err = smbrdma_address_events_init();
	if (err)
		goto devices;
	err = smbrdma_socket_init();
	if (err)
		goto address_events;
	return 0;

address_events:
	smbrdma_address_events_exit();
devices:
	smbrdma_devices_exit();
netlink:
	smbrdma_netlink_exit();
registry:
	smbrdma_netns_exit();
workqueues:
	destroy_workqueues();
	return err;
}

static void __exit smbrdma_exit(void)
{
	smbrdma_socket_exit();
	/* Closed sockets may still be sending what they had accepted. */
	smbrdma_quota_wait_unused();
	flush_workqueue(smbrdma_connect_wq);
	flush_workqueue(smbrdma_mgmt_wq);

	smbrdma_address_events_exit();
	smbrdma_devices_exit();
	smbrdma_netlink_exit();
	smbrdma_netns_exit();
	destroy_workqueues();
}

module_init(smbrdma_init);
module_exit(smbrdma_exit);

/* No alias: opening a socket must not let a user load this. */
MODULE_DESCRIPTION("SMB Direct (SMB3 over RDMA) transport");
MODULE_VERSION(SMBRDMA_RELEASE);
MODULE_LICENSE("GPL");
