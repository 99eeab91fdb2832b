/* SPDX-License-Identifier: GPL-2.0 */
/* Events for the netlink family. All of these may sleep. */
#ifndef _SMBRDMA_NETLINK_H
#define _SMBRDMA_NETLINK_H

#include <linux/smbrdma.h>
#include <linux/smbrdma_netlink.h>

struct ib_device;
struct net;
struct smbrdma_endpoint;
struct smbrdma_listener;
struct smbrdma_snapshot;

void smbrdma_notify_device(struct ib_device *device, enum smbrdma_device_event event);
void smbrdma_notify_listener(struct smbrdma_listener *listener, u8 command);
void smbrdma_notify_endpoint(struct smbrdma_endpoint *endpoint, u8 command);
void smbrdma_notify_conn(struct net *net, const struct smbrdma_snapshot *snapshot, u8 command);

int smbrdma_netlink_init(void);
void smbrdma_netlink_exit(void);

#endif /* _SMBRDMA_NETLINK_H */
