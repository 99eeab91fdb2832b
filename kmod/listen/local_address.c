// SPDX-License-Identifier: GPL-2.0
/* Listing the host's IP addresses, and watching them for changes. */
#include <linux/inetdevice.h>
#include <linux/slab.h>
#include <net/addrconf.h>

#include "host/address.h"
#include "listener.h"

/* Counts every address, and stores those that it has room for. */
struct collector {
	struct smbrdma_ifaddr *list;
	int room;
	int count;
};

static void collect(struct collector *collector, const struct smbrdma_ifaddr *local)
{
	if (collector->count < collector->room)
		collector->list[collector->count] = *local;
	collector->count++;
}

static struct smbrdma_address ipv4_address(const struct in_ifaddr *entry)
{
	struct smbrdma_address address = { .family = AF_INET };

	memcpy(address.addr, &entry->ifa_local, sizeof(entry->ifa_local));
	return address;
}

static struct smbrdma_address ipv6_address(const struct inet6_ifaddr *entry)
{
	struct smbrdma_address address = { .family = AF_INET6 };

	memcpy(address.addr, &entry->addr, sizeof(entry->addr));
	if (ipv6_addr_type(&entry->addr) & IPV6_ADDR_LINKLOCAL)
		address.scope = entry->idev->dev->ifindex;
	return address;
}

static void collect_ipv4(struct collector *collector, struct net_device *netdev)
{
	struct smbrdma_ifaddr local = { .ifindex = netdev->ifindex };
	struct in_device *device = __in_dev_get_rcu(netdev);
	const struct in_ifaddr *entry;

	lockdep_assert(rcu_read_lock_held());

	if (!device)
		return;

	in_dev_for_each_ifa_rcu(entry, device) {
		local.address = ipv4_address(entry);
		collect(collector, &local);
	}
}

static void collect_ipv6(struct collector *collector, struct net_device *netdev)
{
#if IS_ENABLED(CONFIG_IPV6)
	struct smbrdma_ifaddr local = { .ifindex = netdev->ifindex };
	struct inet6_dev *device = __in6_dev_get(netdev);
	struct inet6_ifaddr *entry;

	if (!device)
		return;

	read_lock_bh(&device->lock);
	list_for_each_entry(entry, &device->addr_list, if_list) {
		/* A dead one can still be listed when its removal is announced. */
		if (entry->flags & IFA_F_DADFAILED ||
		    READ_ONCE(entry->state) == INET6_IFADDR_STATE_DEAD)
			continue;
		local.address = ipv6_address(entry);
		local.tentative = entry->flags & IFA_F_TENTATIVE;
		collect(collector, &local);
	}
	read_unlock_bh(&device->lock);
#endif
}

/* Lists the addresses of interfaces that are up, and returns their number. kvfree() *@list. */
int smbrdma_list_addresses(struct net *net, struct smbrdma_ifaddr **list)
{
	struct collector collector = { .count = 16 };
	struct net_device *netdev;

	do {
		kvfree(collector.list);
		collector.room = collector.count;
		collector.count = 0;
		collector.list = kvcalloc(collector.room, sizeof(**list), GFP_KERNEL);
		if (!collector.list)
			return -ENOMEM;

		rcu_read_lock();
		for_each_netdev_rcu(net, netdev) {
			if (!(netdev->flags & IFF_UP))
				continue;
			collect_ipv4(&collector, netdev);
			collect_ipv6(&collector, netdev);
		}
		rcu_read_unlock();
	} while (collector.count > collector.room);

	*list = collector.list;
	return collector.count;
}

/* Returns 0 if an interface that is up has @address, or else -EADDRNOTAVAIL or -ENOMEM. */
int smbrdma_check_local_address(struct net *net, const struct smbrdma_address *address)
{
	struct smbrdma_ifaddr *list = NULL;
	int count = smbrdma_list_addresses(net, &list);
	int i, err = count < 0 ? count : -EADDRNOTAVAIL;

	for (i = 0; i < count; i++)
		if (smbrdma_address_same_host(&list[i].address, address))
			err = 0;
	kvfree(list);
	return err;
}

static int link_changed(struct notifier_block *block, unsigned long event, void *subject)
{
	smbrdma_endpoints_refresh();
	return NOTIFY_DONE;
}

static int address_changed(struct net_device *netdev, struct smbrdma_address address,
			   unsigned long event)
{
	if (event == NETDEV_UP)
		smbrdma_address_added(dev_net(netdev), &address);
	else if (event == NETDEV_DOWN)
		smbrdma_address_removed(netdev, &address);
	smbrdma_endpoints_refresh();
	return NOTIFY_DONE;
}

static int ipv4_changed(struct notifier_block *block, unsigned long event, void *subject)
{
	const struct in_ifaddr *entry = subject;

	return address_changed(entry->ifa_dev->dev, ipv4_address(entry), event);
}

static int ipv6_changed(struct notifier_block *block, unsigned long event, void *subject)
{
	const struct inet6_ifaddr *entry = subject;

	return address_changed(entry->idev->dev, ipv6_address(entry), event);
}

static struct notifier_block link_events = { .notifier_call = link_changed };
static struct notifier_block ipv4_events = { .notifier_call = ipv4_changed };
static struct notifier_block ipv6_events = { .notifier_call = ipv6_changed };

int __init smbrdma_address_events_init(void)
{
	int err = register_netdevice_notifier(&link_events);

	if (err)
		return err;

	/* These two calls fail only for a block that is already registered. */
	register_inetaddr_notifier(&ipv4_events);
	register_inet6addr_notifier(&ipv6_events);
	return 0;
}

void smbrdma_address_events_exit(void)
{
	unregister_inet6addr_notifier(&ipv6_events);
	unregister_inetaddr_notifier(&ipv4_events);
	unregister_netdevice_notifier(&link_events);
}
