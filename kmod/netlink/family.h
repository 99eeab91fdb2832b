/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_NETLINK_FAMILY_H
#define _SMBRDMA_NETLINK_FAMILY_H

#include <linux/smbrdma_netlink.h>
#include <net/genetlink.h>

#include "compat/compat.h"
#include "conn/snapshot.h"

enum smbrdma_group {
	SMBRDMA_GROUP_SETTINGS,
	SMBRDMA_GROUP_DEVICES,
	SMBRDMA_GROUP_LISTENERS,
	SMBRDMA_GROUP_CONNECTIONS,
};

/* Puts the attributes of @object as seen from @net, which may be NULL. Nonzero means no room. */
typedef int smbrdma_filler(struct sk_buff *skb, struct net *net, const void *object);

/* The state of one call of a dump handler */
struct smbrdma_dump {
	struct sk_buff *skb;
	struct netlink_callback *cb;
	struct net *net;
	unsigned long *position; /* two cursors, which last from one call to the next */
};

struct smbrdma_dump smbrdma_dump_begin(struct sk_buff *skb, struct netlink_callback *cb);
int smbrdma_dump_put(struct smbrdma_dump *dump, smbrdma_filler *fill, const void *object);
int smbrdma_dump_end(struct smbrdma_dump *dump, int error);
int smbrdma_reply(struct genl_info *info, smbrdma_filler *fill, const void *object);
void smbrdma_multicast(struct net *net, enum smbrdma_group group, u8 command, smbrdma_filler *fill,
		       const void *object);

int smbrdma_put_u64(struct sk_buff *skb, int type, u64 value);
int smbrdma_put_address(struct sk_buff *skb, int type, const struct smbrdma_address *address);
int smbrdma_put_pid(struct sk_buff *skb, int type, pid_t pid);
int smbrdma_put_owner(struct sk_buff *skb, int name_type, int pid_type,
		      const struct smbrdma_owner *owner);
int smbrdma_put_requests(struct sk_buff *skb, const struct smbrdma_request_stats *stats);

int smbrdma_fill_device(struct sk_buff *skb, struct net *net, const void *object);
int smbrdma_fill_device_name(struct sk_buff *skb, struct net *net, const void *object);
int smbrdma_fill_listener(struct sk_buff *skb, struct net *net, const void *object);
int smbrdma_fill_endpoint(struct sk_buff *skb, struct net *net, const void *object);
int smbrdma_fill_conn(struct sk_buff *skb, struct net *net, const void *object);

int smbrdma_nl_settings_get(struct sk_buff *skb, struct genl_info *info);
int smbrdma_nl_settings_change(struct sk_buff *skb, struct genl_info *info);
int smbrdma_nl_device_dump(struct sk_buff *skb, struct netlink_callback *cb);
int smbrdma_nl_listener_dump(struct sk_buff *skb, struct netlink_callback *cb);
int smbrdma_nl_endpoint_dump(struct sk_buff *skb, struct netlink_callback *cb);
int smbrdma_nl_endpoint_release(struct sk_buff *skb, struct genl_info *info);
int smbrdma_nl_conn_get(struct sk_buff *skb, struct genl_info *info);
int smbrdma_nl_conn_dump(struct sk_buff *skb, struct netlink_callback *cb);
int smbrdma_nl_conn_kill(struct sk_buff *skb, struct genl_info *info);
int smbrdma_nl_history_dump(struct sk_buff *skb, struct netlink_callback *cb);
int smbrdma_nl_stats_get(struct sk_buff *skb, struct genl_info *info);
int smbrdma_nl_request_dump(struct sk_buff *skb, struct netlink_callback *cb);
int smbrdma_nl_histogram_dump(struct sk_buff *skb, struct netlink_callback *cb);

#endif /* _SMBRDMA_NETLINK_FAMILY_H */
