// SPDX-License-Identifier: GPL-2.0
/*
 * The host's RDMA devices: what they can do, which interfaces they serve, and hotplug.
 * Connections and endpoints hold no reference to a device. rdma_cm tells each of a
 * removal, which then waits until they have destroyed their rdma_cm IDs.
 */
#include <linux/if_arp.h>
#include <linux/netdevice.h>
#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "device.h"
#include "events.h"
#include "quirks.h"
#include "testing/drivers.h"
#include "testing/hooks.h"
#include "trace.h"
#include "workqueue.h"

struct smbrdma_device {
	struct ib_device *ib;
	struct ib_event_handler events;
	struct work_struct change_work;
	unsigned int cqs; /* created so far; guarded by the xarray's lock */
};

/* A listed device cannot be removed while either this or the xarray's lock is taken. */
static DEFINE_MUTEX(devices_lock);
static DEFINE_XARRAY(devices);
static struct ib_client client;

/* Whether ib_core's rdma_rw uses MRs, which it can fill only with pages of the host's size. */
static bool rdma_rw_registers(struct ib_device *device)
{
	u32 port;

	rdma_for_each_port(device, port)
		if (rdma_protocol_iwarp(device, port))
			return true;
	return device->attrs.max_sgl_rd;
}

/* The page size for our MRs: the host's, or else the next smaller that works, or else 0. */
u32 smbrdma_mr_page_size(struct ib_device *device)
{
	u32 sizes = device->attrs.page_size_cap & GENMASK(PAGE_SHIFT, 0);

	if (sizes & PAGE_SIZE)
		return PAGE_SIZE;
	return sizes && !rdma_rw_registers(device) ? rounddown_pow_of_two(sizes) : 0;
}

/* How many pages of the host one MR can cover */
u32 smbrdma_mr_max_pages(struct ib_device *device)
{
	u32 entries = min_not_zero((u32)device->attrs.max_fast_reg_page_list_len,
				   smbrdma_quirks_of(device).max_mr_entries);
	u32 size = smbrdma_mr_page_size(device);

	return size && device->attrs.max_fast_reg_page_list_len ? entries / (PAGE_SIZE / size) : 0;
}

/* SMB Direct needs fast registration, RDMA Read in both directions, and queues of some depth. */
bool smbrdma_device_capable(struct ib_device *device)
{
	const struct ib_device_attr *attrs = &device->attrs;

	return attrs->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS &&
	       smbrdma_mr_max_pages(device) >= 2 && attrs->max_qp_wr >= SMBRDMA_MIN_QP_DEPTH &&
	       attrs->max_cqe >= 2 * SMBRDMA_MIN_QP_DEPTH && attrs->max_sge_rd > 0 &&
	       attrs->max_qp_rd_atom > 0 && attrs->max_qp_init_rd_atom > 0;
}

/* The NUMA node to which @device is attached, or NUMA_NO_NODE */
int smbrdma_device_node(struct ib_device *device)
{
	return smbrdma_hook_node(ibdev_to_node(device));
}

/*
 * The completion vector for a new CQ. Drivers spread their vectors over the CPUs starting with
 * those of the device's node, so connections take turns at as many as that node has CPUs.
 */
int smbrdma_device_next_vector(struct ib_device *ib)
{
	unsigned int near = 0, turn = 0;
	int node = smbrdma_device_node(ib);
	struct smbrdma_device *device;

	xa_lock(&devices);
	device = xa_load(&devices, ib->index);
	if (device)
		turn = device->cqs++;
	xa_unlock(&devices);

	if (node != NUMA_NO_NODE)
		near = cpumask_weight(cpumask_of_node(node));
	return turn % clamp_t(int, ib->num_comp_vectors, 1, near ?: num_online_cpus());
}

enum smbrdma_transport smbrdma_transport_of(struct ib_device *device, u32 port)
{
	if (rdma_protocol_iwarp(device, port))
		return SMBRDMA_TRANSPORT_IWARP;
	if (rdma_protocol_roce(device, port))
		return SMBRDMA_TRANSPORT_ROCE;
	return rdma_protocol_ib(device, port) ? SMBRDMA_TRANSPORT_INFINIBAND :
						SMBRDMA_TRANSPORT_UNKNOWN;
}

/* By default 445, or 5445 on iWARP, which shares its ports with TCP ([MS-SMBD] 1.9). */
u16 smbrdma_standard_port(const struct smbrdma_options *options, enum smbrdma_transport transport)
{
	if (transport == SMBRDMA_TRANSPORT_IWARP)
		return options->value[SMBRDMA_SETTING_IWARP_PORT];
	return options->value[SMBRDMA_SETTING_PORT];
}

static void import_address(struct smbrdma_address *address, struct sockaddr_storage *end,
			   int ifindex)
{
	struct sockaddr_storage scoped = *end;
	struct sockaddr_in6 *ipv6 = (struct sockaddr_in6 *)&scoped;

	/* A link-local address in a RoCE request has no scope; use the interface it came by. */
	if (scoped.ss_family == AF_INET6 && !ipv6->sin6_scope_id)
		ipv6->sin6_scope_id = ifindex;
	smbrdma_address_from_sockaddr(address, (struct sockaddr *)&scoped, sizeof(scoped));
}

void smbrdma_addresses_of(struct rdma_cm_id *id, struct smbrdma_address *local,
			  struct smbrdma_address *peer)
{
	struct rdma_addr *ends = &id->route.addr;

	import_address(local, &ends->src_addr, ends->dev_addr.bound_dev_if);
	import_address(peer, &ends->dst_addr, ends->dev_addr.bound_dev_if);
}

/*
 * Use this instead of rdma_destroy_id(), which lets a device's removal go on before it
 * puts the ID's GID, by when the GID table may have been freed. A device reference
 * delays the removal until then.
 */
void smbrdma_cm_id_destroy(struct rdma_cm_id *id)
{
	struct ib_device *device = READ_ONCE(id->device);
	bool held = device && ib_device_try_get(device);

	rdma_destroy_id(id);
	if (held)
		ib_device_put(device);
}

/*
 * Returns the index of a port's Ethernet interface if that is in @net, or else 0. It
 * never sleeps.
 */
int smbrdma_port_ifindex(struct ib_device *device, u32 port, const struct net *net)
{
	const struct ib_gid_attr *gid;
	struct net_device *netdev;
	int ifindex = 0;

	if (rdma_protocol_ib(device, port))
		return 0;
	/* GID 0 is the default one, so its interface is the port's own and not a VLAN. */
	gid = rdma_get_gid_attr(device, port, 0);
	if (IS_ERR(gid))
		return 0;

	rcu_read_lock();
	netdev = rcu_dereference(gid->ndev);
	if (netdev && net_eq(dev_net(netdev), net))
		ifindex = netdev->ifindex;
	rcu_read_unlock();
	rdma_put_gid_attr(gid);
	return ifindex;
}

static bool has_port_on(struct ib_device *device, struct net_device *netdev)
{
	u32 port;

	rdma_for_each_port(device, port)
		if (smbrdma_port_ifindex(device, port, dev_net(netdev)) == netdev->ifindex)
			return true;
	return false;
}

static int is_served(struct net_device *netdev, struct netdev_nested_priv *unused)
{
	struct ib_device *ib = ib_device_get_by_netdev(netdev, RDMA_DRIVER_UNKNOWN);
	struct smbrdma_device *device;
	bool served = false;
	unsigned long index;

	if (ib) {
		served = smbrdma_device_capable(ib);
		ib_device_put(ib);
		return served;
	}

	/* The lookup finds neither IPoIB nor drivers that name their interface only in GIDs. */
	xa_lock(&devices);
	xa_for_each(&devices, index, device) {
		if (!smbrdma_device_capable(device->ib))
			continue;
		if (netdev->type == ARPHRD_INFINIBAND)
			served |= device->ib->node_type == RDMA_NODE_IB_CA;
		else
			served |= has_port_on(device->ib, netdev);
	}
	xa_unlock(&devices);
	return served;
}

/**
 * smbrdma_netdev_capable() - test whether an interface can carry SMB Direct
 * @netdev: the interface
 *
 * Context: Process context. Does not sleep. The caller may hold the RTNL.
 * Return: true if a capable RDMA device serves @netdev, or an interface stacked
 *	below it.
 */
bool smbrdma_netdev_capable(struct net_device *netdev)
{
	struct netdev_nested_priv walk = {};
	bool capable;

	rcu_read_lock();
	capable = is_served(netdev, NULL) ||
		  netdev_walk_all_lower_dev_rcu(netdev, is_served, &walk);
	rcu_read_unlock();
	return capable;
}
EXPORT_SYMBOL_GPL(smbrdma_netdev_capable);

/* Calls @visit for each device from *@index until it fails; *@index is then where to resume. */
int smbrdma_devices_visit(unsigned long *index, int (*visit)(struct ib_device *, void *),
			  void *context)
{
	struct smbrdma_device *device;
	unsigned long at;
	int err = 0;

	mutex_lock(&devices_lock);
	xa_for_each_start(&devices, at, device, *index) {
		err = visit(device->ib, context);
		if (err)
			break;
		*index = at + 1;
	}
	mutex_unlock(&devices_lock);
	return err;
}

static void announce(struct ib_device *ib, enum smbrdma_device_event event)
{
	static const enum smbrdma_event events[] = {
		[SMBRDMA_DEVICE_ADDED] = SMBRDMA_EVENT_DEVICE_ADDED,
		[SMBRDMA_DEVICE_REMOVED] = SMBRDMA_EVENT_DEVICE_REMOVED,
		[SMBRDMA_DEVICE_CHANGED] = SMBRDMA_EVENT_DEVICE_CHANGED,
	};

	trace_smbrdma_device(ib->index, event, ib->name);
	smbrdma_events_publish(events[event], NULL, ib);
}

static void change_work(struct work_struct *work)
{
	struct smbrdma_device *device = container_of(work, typeof(*device), change_work);

	announce(device->ib, SMBRDMA_DEVICE_CHANGED);
}

/* Defer to a work item: this may be called under the RTNL, which querying a port takes. */
static void device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct smbrdma_device *device = container_of(handler, typeof(*device), events);

	if (event->event == IB_EVENT_PORT_ACTIVE || event->event == IB_EVENT_PORT_ERR ||
	    event->event == IB_EVENT_GID_CHANGE)
		queue_work(smbrdma_mgmt_wq, &device->change_work);
}

static void rename_device(struct ib_device *ib, void *data)
{
	struct smbrdma_device *device = data;

	queue_work(smbrdma_mgmt_wq, &device->change_work);
}

static int add_device(struct ib_device *ib)
{
	struct smbrdma_device *device = kzalloc(sizeof(*device), GFP_KERNEL);
	int err;

	if (!device)
		return -ENOMEM;
	device->ib = ib;
	INIT_WORK(&device->change_work, change_work);
	INIT_IB_EVENT_HANDLER(&device->events, ib, device_event);

	err = xa_insert(&devices, ib->index, device, GFP_KERNEL);
	if (err) {
		kfree(device);
		return err;
	}
	smbrdma_hook_device_added(ib);
	ib_set_client_data(ib, &client, device);
	ib_register_event_handler(&device->events);
	announce(ib, SMBRDMA_DEVICE_ADDED);
	return 0;
}

static void remove_device(struct ib_device *ib, void *data)
{
	struct smbrdma_device *device = data;

	mutex_lock(&devices_lock);
	xa_erase(&devices, ib->index);
	mutex_unlock(&devices_lock);

	ib_unregister_event_handler(&device->events);
	cancel_work_sync(&device->change_work);
	announce(ib, SMBRDMA_DEVICE_REMOVED);
	smbrdma_hook_device_removed(ib);
	kfree(device);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = add_device,
	.remove = remove_device,
	.rename = rename_device,
};

int __init smbrdma_devices_init(void)
{
	return ib_register_client(&client);
}

void smbrdma_devices_exit(void)
{
	ib_unregister_client(&client);
}
