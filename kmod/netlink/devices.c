// SPDX-License-Identifier: GPL-2.0
/* Netlink: RDMA devices and their ports. */
#include "conn/netns.h"
#include "family.h"
#include "host/device.h"

static int put_port(struct sk_buff *skb, struct net *net, struct ib_device *device, u32 port)
{
	int ifindex = net ? smbrdma_port_ifindex(device, port, net) : 0;
	struct nlattr *nest = nla_nest_start(skb, SMBRDMA_A_DEVICE_PORT);
	struct ib_port_attr attr;
	bool known = !ib_query_port(device, port, &attr);
	int mtu = known ? ib_mtu_enum_to_int(attr.active_mtu) : 0;

	if (!nest || nla_put_u32(skb, SMBRDMA_A_PORT_NUMBER, port) ||
	    nla_put_u32(skb, SMBRDMA_A_PORT_TRANSPORT, smbrdma_transport_of(device, port)) ||
	    (known && attr.state == IB_PORT_ACTIVE && nla_put_flag(skb, SMBRDMA_A_PORT_ACTIVE)) ||
	    (mtu > 0 && nla_put_u32(skb, SMBRDMA_A_PORT_MTU, mtu)) ||
	    (ifindex && nla_put_u32(skb, SMBRDMA_A_PORT_IFINDEX, ifindex)))
		return -EMSGSIZE;

	nla_nest_end(skb, nest);
	return 0;
}

int smbrdma_fill_device_name(struct sk_buff *skb, struct net *net, const void *object)
{
	const struct ib_device *device = object;

	return nla_put_u32(skb, SMBRDMA_A_DEVICE_INDEX, device->index) ||
	       nla_put_string(skb, SMBRDMA_A_DEVICE_NAME, device->name);
}

int smbrdma_fill_device(struct sk_buff *skb, struct net *net, const void *object)
{
	struct ib_device *device = (struct ib_device *)object;
	const struct ib_device_attr *attrs = &device->attrs;
	u32 port;

	if (smbrdma_fill_device_name(skb, net, device) ||
	    (smbrdma_device_capable(device) && nla_put_flag(skb, SMBRDMA_A_DEVICE_CAPABLE)) ||
	    (net && nla_put_u32(skb, SMBRDMA_A_DEVICE_CONNECTIONS,
				smbrdma_netns_count_on_device(net, device->index))) ||
	    nla_put_u32(skb, SMBRDMA_A_DEVICE_MAX_QUEUE_DEPTH, attrs->max_qp_wr) ||
	    nla_put_u32(skb, SMBRDMA_A_DEVICE_MAX_SEND_SGE, attrs->max_send_sge) ||
	    nla_put_u32(skb, SMBRDMA_A_DEVICE_MAX_REGION_PAGES, attrs->max_fast_reg_page_list_len))
		return -EMSGSIZE;

	rdma_for_each_port(device, port)
		if (put_port(skb, net, device, port))
			return -EMSGSIZE;
	return 0;
}

static int dump_device(struct ib_device *device, void *context)
{
	struct smbrdma_dump *dump = context;

	if (!rdma_dev_access_netns(device, dump->net))
		return 0;
	return smbrdma_dump_put(dump, smbrdma_fill_device, device);
}

int smbrdma_nl_device_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct smbrdma_dump dump = smbrdma_dump_begin(skb, cb);

	return smbrdma_dump_end(&dump, smbrdma_devices_visit(dump.position, dump_device, &dump));
}
