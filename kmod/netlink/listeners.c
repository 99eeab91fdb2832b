// SPDX-License-Identifier: GPL-2.0
/* Netlink: listeners and their endpoints. */
#include "family.h"
#include "listen/listener.h"

int smbrdma_fill_listener(struct sk_buff *skb, struct net *net, const void *object)
{
	struct smbrdma_listener *listener = (struct smbrdma_listener *)object;
	const struct smbrdma_params *params = &listener->params;
	int err;

	if (smbrdma_put_u64(skb, SMBRDMA_A_LISTENER_ID, listener->id) ||
	    smbrdma_put_address(skb, SMBRDMA_A_LISTENER_ADDRESS, &params->local) ||
	    (params->device[0] && nla_put_string(skb, SMBRDMA_A_LISTENER_DEVICE, params->device)) ||
	    (params->ifindex && nla_put_u32(skb, SMBRDMA_A_LISTENER_IFINDEX, params->ifindex)) ||
	    smbrdma_put_owner(skb, SMBRDMA_A_LISTENER_OWNER, SMBRDMA_A_LISTENER_PID,
			      &listener->owner))
		return -EMSGSIZE;

	spin_lock(&listener->lock);
	err = nla_put_u32(skb, SMBRDMA_A_LISTENER_BACKLOG, listener->backlog) ||
	      nla_put_u32(skb, SMBRDMA_A_LISTENER_QUEUED, listener->nr_queued) ||
	      smbrdma_put_u64(skb, SMBRDMA_A_LISTENER_REQUESTS, listener->requests) ||
	      smbrdma_put_u64(skb, SMBRDMA_A_LISTENER_REFUSED, listener->refused);
	spin_unlock(&listener->lock);
	return err;
}

int smbrdma_fill_endpoint(struct sk_buff *skb, struct net *net, const void *object)
{
	const struct smbrdma_endpoint *endpoint = object;

	lockdep_assert_held(&smbrdma_listeners_lock);

	return smbrdma_put_u64(skb, SMBRDMA_A_ENDPOINT_LISTENER, endpoint->listener->id) ||
	       smbrdma_put_address(skb, SMBRDMA_A_ENDPOINT_ADDRESS, &endpoint->binding.address) ||
	       nla_put_u32(skb, SMBRDMA_A_ENDPOINT_IFINDEX, endpoint->ifindex) ||
	       nla_put_string(skb, SMBRDMA_A_ENDPOINT_DEVICE, endpoint->binding.device) ||
	       nla_put_u32(skb, SMBRDMA_A_ENDPOINT_TRANSPORT, endpoint->binding.transport) ||
	       nla_put_u32(skb, SMBRDMA_A_ENDPOINT_ERROR, -endpoint->error) ||
	       (endpoint->mapped_port &&
		nla_put_u32(skb, SMBRDMA_A_ENDPOINT_MAPPED_PORT, endpoint->mapped_port));
}

static int dump_listener(struct smbrdma_dump *dump, struct smbrdma_listener *listener)
{
	return smbrdma_dump_put(dump, smbrdma_fill_listener, listener);
}

/* position[0] is the listener's ID, and position[1] the serial of its last endpoint sent. */
static int dump_endpoints(struct smbrdma_dump *dump, struct smbrdma_listener *listener)
{
	struct smbrdma_endpoint *endpoint;

	lockdep_assert_held(&smbrdma_listeners_lock);

	list_for_each_entry(endpoint, &listener->endpoints, node) {
		if (endpoint->serial <= dump->position[1])
			continue;
		if (smbrdma_dump_put(dump, smbrdma_fill_endpoint, endpoint))
			return -EMSGSIZE;
		dump->position[1] = endpoint->serial;
	}
	return 0;
}

static int dump_each(struct sk_buff *skb, struct netlink_callback *cb,
		     int (*visit)(struct smbrdma_dump *, struct smbrdma_listener *))
{
	struct smbrdma_dump dump = smbrdma_dump_begin(skb, cb);
	struct smbrdma_listener *listener;
	unsigned long id;
	int err = 0;

	mutex_lock(&smbrdma_listeners_lock);
	xa_for_each_start(&smbrdma_listeners, id, listener, dump.position[0]) {
		if (id != dump.position[0])
			dump.position[1] = 0;
		dump.position[0] = id;
		if (net_eq(listener->params.net, dump.net))
			err = visit(&dump, listener);
		if (err)
			break;
	}
	mutex_unlock(&smbrdma_listeners_lock);
	if (!err)
		dump.position[0] = ULONG_MAX;
	return smbrdma_dump_end(&dump, err);
}

int smbrdma_nl_listener_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return dump_each(skb, cb, dump_listener);
}

int smbrdma_nl_endpoint_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return dump_each(skb, cb, dump_endpoints);
}

int smbrdma_nl_endpoint_release(struct sk_buff *skb, struct genl_info *info)
{
	struct nlattr *attr = info->attrs[SMBRDMA_A_ENDPOINT_ADDRESS];
	const struct smbrdma_address *address;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, SMBRDMA_A_ENDPOINT_ADDRESS))
		return -EINVAL;

	address = nla_data(attr);
	if (address->port) {
		NL_SET_ERR_MSG_ATTR(info->extack, attr, "a release covers every port");
		return -EINVAL;
	}
	err = smbrdma_release_address(genl_info_net(info), address);
	if (err == -EADDRNOTAVAIL)
		NL_SET_ERR_MSG_ATTR(info->extack, attr, "no interface that is up has this address");
	return err;
}
