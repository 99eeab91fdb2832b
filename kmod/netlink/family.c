// SPDX-License-Identifier: GPL-2.0
/* The generic netlink family: its commands and policies, replies, dumps and notifications. */
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <net/sock.h>

#include "family.h"
#include "host/events.h"
#include "netlink.h"

/* Room for the largest message: a device with many ports */
#define MESSAGE_SIZE NLMSG_DEFAULT_SIZE

/* take_values() checks the ranges, so that a refusal can name the setting. */
static const struct nla_policy values_policy[] = {
	[1 ... SMBRDMA_NR_SETTINGS - 1] = { .type = NLA_U64 },
};

#define RESET_POLICY NLA_POLICY_RANGE(NLA_U32, 1, SMBRDMA_NR_SETTINGS - 1)

static const struct nla_policy set_policy[] = {
	[SMBRDMA_A_CONFIG_VALUES] = NLA_POLICY_NESTED(values_policy),
	[SMBRDMA_A_CONFIG_RESET] = RESET_POLICY,
};

static const struct nla_policy reset_policy[] = {
	[SMBRDMA_A_CONFIG_RESET] = RESET_POLICY,
};

static const struct nla_policy id_policy[] = {
	[SMBRDMA_A_CONN_ID] = { .type = NLA_U64 },
};

static const struct nla_policy age_policy[] = {
	[SMBRDMA_A_REQUEST_NSEC] = { .type = NLA_U64 },
};

static const struct nla_policy address_policy[] = {
	[SMBRDMA_A_ENDPOINT_ADDRESS] = NLA_POLICY_EXACT_LEN(sizeof(struct smbrdma_address)),
};

static const struct genl_ops operations[] = {
	{
		.cmd = SMBRDMA_CMD_SETTINGS_GET,
		.doit = smbrdma_nl_settings_get,
	},
	{
		.cmd = SMBRDMA_CMD_SETTINGS_SET,
		.doit = smbrdma_nl_settings_change,
		.policy = set_policy,
		.maxattr = ARRAY_SIZE(set_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	},
	{
		.cmd = SMBRDMA_CMD_SETTINGS_RESET,
		.doit = smbrdma_nl_settings_change,
		.policy = reset_policy,
		.maxattr = ARRAY_SIZE(reset_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	},
	{
		.cmd = SMBRDMA_CMD_DEVICE_GET,
		.dumpit = smbrdma_nl_device_dump,
	},
	{
		.cmd = SMBRDMA_CMD_LISTENER_GET,
		.dumpit = smbrdma_nl_listener_dump,
	},
	{
		.cmd = SMBRDMA_CMD_ENDPOINT_GET,
		.dumpit = smbrdma_nl_endpoint_dump,
	},
	{
		.cmd = SMBRDMA_CMD_CONN_GET,
		.doit = smbrdma_nl_conn_get,
		.dumpit = smbrdma_nl_conn_dump,
		.policy = id_policy,
		.maxattr = ARRAY_SIZE(id_policy) - 1,
	},
	{
		.cmd = SMBRDMA_CMD_CONN_KILL,
		.doit = smbrdma_nl_conn_kill,
		.policy = id_policy,
		.maxattr = ARRAY_SIZE(id_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	},
	{
		.cmd = SMBRDMA_CMD_HISTORY_GET,
		.dumpit = smbrdma_nl_history_dump,
	},
	{
		.cmd = SMBRDMA_CMD_STATS_GET,
		.doit = smbrdma_nl_stats_get,
	},
	{
		.cmd = SMBRDMA_CMD_REQUEST_GET,
		.dumpit = smbrdma_nl_request_dump,
		.policy = age_policy,
		.maxattr = ARRAY_SIZE(age_policy) - 1,
	},
	{
		.cmd = SMBRDMA_CMD_HISTOGRAM_GET,
		.dumpit = smbrdma_nl_histogram_dump,
	},
	{
		.cmd = SMBRDMA_CMD_ENDPOINT_RELEASE,
		.doit = smbrdma_nl_endpoint_release,
		.policy = address_policy,
		.maxattr = ARRAY_SIZE(address_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	},
};

static const struct genl_multicast_group groups[] = {
	[SMBRDMA_GROUP_SETTINGS] = { .name = SMBRDMA_MCGRP_SETTINGS },
	[SMBRDMA_GROUP_DEVICES] = { .name = SMBRDMA_MCGRP_DEVICES },
	[SMBRDMA_GROUP_LISTENERS] = { .name = SMBRDMA_MCGRP_LISTENERS },
	[SMBRDMA_GROUP_CONNECTIONS] = { .name = SMBRDMA_MCGRP_CONNECTIONS },
};

static struct genl_family family __ro_after_init = {
	.name = SMBRDMA_FAMILY_NAME,
	.version = SMBRDMA_FAMILY_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = operations,
	.n_ops = ARRAY_SIZE(operations),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

int smbrdma_put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put(skb, type, sizeof(value), &value);
}

int smbrdma_put_address(struct sk_buff *skb, int type, const struct smbrdma_address *address)
{
	return nla_put(skb, type, sizeof(*address), address);
}

/*
 * @pid is from the initial PID namespace. It becomes 0 if the current task is in
 * another: that is the reader of a reply or dump, but the sender of a notification.
 */
int smbrdma_put_pid(struct sk_buff *skb, int type, pid_t pid)
{
	return nla_put_u32(skb, type, task_is_in_init_pid_ns(current) ? pid : 0);
}

int smbrdma_put_owner(struct sk_buff *skb, int name_type, int pid_type,
		      const struct smbrdma_owner *owner)
{
	if (nla_put_string(skb, name_type, owner->name))
		return -EMSGSIZE;
	return owner->pid ? smbrdma_put_pid(skb, pid_type, owner->pid) : 0;
}

/* Fills in and ends the message that starts at @header, or cancels it if it does not fit. */
static int fill_message(struct sk_buff *skb, void *header, struct net *net, smbrdma_filler *fill,
			const void *object)
{
	if (!header)
		return -EMSGSIZE;
	if (fill(skb, net, object)) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

struct smbrdma_dump smbrdma_dump_begin(struct sk_buff *skb, struct netlink_callback *cb)
{
	return (struct smbrdma_dump){
		.skb = skb,
		.cb = cb,
		.net = sock_net(cb->skb->sk),
		.position = (unsigned long *)cb->args,
	};
}

int smbrdma_dump_put(struct smbrdma_dump *dump, smbrdma_filler *fill, const void *object)
{
	const struct genlmsghdr *request = nlmsg_data(dump->cb->nlh);
	void *header = genlmsg_put(dump->skb, NETLINK_CB(dump->cb->skb).portid,
				   dump->cb->nlh->nlmsg_seq, &family, NLM_F_MULTI, request->cmd);

	return fill_message(dump->skb, header, dump->net, fill, object);
}

/* A full buffer is no error: returning its length makes netlink call the dump again. */
int smbrdma_dump_end(struct smbrdma_dump *dump, int error)
{
	return error == -EMSGSIZE && dump->skb->len ? dump->skb->len : error;
}

int smbrdma_reply(struct genl_info *info, smbrdma_filler *fill, const void *object)
{
	struct sk_buff *skb = genlmsg_new(MESSAGE_SIZE, GFP_KERNEL);
	int err;

	if (!skb)
		return -ENOMEM;

	err = fill_message(skb, genlmsg_put_reply(skb, info, &family, 0, info->genlhdr->cmd),
			   genl_info_net(info), fill, object);
	if (err) {
		nlmsg_free(skb);
		return err;
	}
	return genlmsg_reply(skb, info);
}

/* Sends a notification to @net, or to every namespace if that is NULL. */
void smbrdma_multicast(struct net *net, enum smbrdma_group group, u8 command, smbrdma_filler *fill,
		       const void *object)
{
	struct sk_buff *skb;

	if (net && !genl_has_listeners(&family, net, group))
		return;

	skb = genlmsg_new(MESSAGE_SIZE, GFP_KERNEL);
	if (!skb ||
	    fill_message(skb, genlmsg_put(skb, 0, 0, &family, 0, command), net, fill, object)) {
		nlmsg_free(skb);
		genl_set_err(&family, net ?: &init_net, 0, group, -ENOBUFS);
	} else if (net) {
		genlmsg_multicast_netns(&family, net, skb, 0, group, GFP_KERNEL);
	} else {
		smbrdma_multicast_allns(&family, skb, group);
	}
}

#define NOTIFICATION(event, group, command, object)                                     \
	[SMBRDMA_EVENT_##event] = { SMBRDMA_GROUP_##group, SMBRDMA_CMD_##command##_NTF, \
				    smbrdma_fill_##object }

static const struct {
	enum smbrdma_group group;
	u8 command;
	smbrdma_filler *fill;
} notifications[] = {
	NOTIFICATION(DEVICE_ADDED, DEVICES, DEVICE_ADD, device),
	NOTIFICATION(DEVICE_REMOVED, DEVICES, DEVICE_DEL, device_name),
	NOTIFICATION(DEVICE_CHANGED, DEVICES, DEVICE_CHANGE, device),
	NOTIFICATION(LISTENER_ADDED, LISTENERS, LISTENER_ADD, listener),
	NOTIFICATION(LISTENER_REMOVED, LISTENERS, LISTENER_DEL, listener),
	NOTIFICATION(ENDPOINT_ADDED, LISTENERS, ENDPOINT_ADD, endpoint),
	NOTIFICATION(ENDPOINT_REMOVED, LISTENERS, ENDPOINT_DEL, endpoint),
	NOTIFICATION(CONN_ESTABLISHED, CONNECTIONS, CONN_ADD, conn),
	NOTIFICATION(CONN_ENDED, CONNECTIONS, CONN_DEL, conn),
};

static_assert(ARRAY_SIZE(notifications) == SMBRDMA_NR_EVENTS);

static int multicast_event(struct notifier_block *block, unsigned long event, void *data)
{
	const struct smbrdma_event_info *info = data;

	smbrdma_multicast(info->net, notifications[event].group, notifications[event].command,
			  notifications[event].fill, info->subject);
	return NOTIFY_DONE;
}

static struct notifier_block event_notifier = { .notifier_call = multicast_event };

int __init smbrdma_netlink_init(void)
{
	int err = genl_register_family(&family);

	if (!err)
		smbrdma_events_subscribe(&event_notifier);
	return err;
}

void smbrdma_netlink_exit(void)
{
	smbrdma_events_unsubscribe(&event_notifier);
	genl_unregister_family(&family);
}
