// SPDX-License-Identifier: GPL-2.0
/*
 * Addresses that leave the host, as a cluster's public ones do. The connections that
 * were accepted on one end with it.
 *
 * On RoCE the address is also the GID, without which no disconnect can be sent, and
 * nothing lets us act before its removal. So whoever is about to remove an address can
 * release it first: requests for it are refused, and its connections end while their
 * peers can still be told.
 */
#include <linux/slab.h>

#include "conn/netns.h"
#include "host/address.h"
#include "host/workqueue.h"
#include "listener.h"

/* An address that is still there by then is served again. */
#define RELEASE_TIME (30 * HZ)

struct release {
	struct list_head node;
	u64 net_cookie;
	struct smbrdma_address address;
	u64 expires; /* in jiffies */
};

struct removal {
	struct work_struct work;
	struct net *net;
	struct smbrdma_address address;
	int ifindex;
};

static DEFINE_SPINLOCK(releases_lock);
static LIST_HEAD(releases);

static bool is_for(const struct release *release, struct net *net,
		   const struct smbrdma_address *address)
{
	return release->net_cookie == net->net_cookie &&
	       smbrdma_address_same_host(&release->address, address);
}

static bool has_expired(const struct release *release)
{
	return time_is_before_eq_jiffies64(release->expires);
}

bool smbrdma_address_is_released(struct net *net, const struct smbrdma_address *address)
{
	struct release *release;
	bool released = false;

	spin_lock_bh(&releases_lock);
	list_for_each_entry(release, &releases, node)
		released |= is_for(release, net, address) && !has_expired(release);
	spin_unlock_bh(&releases_lock);
	return released;
}

/* Puts @new, unless it is NULL, in the place of any release of @address. Expired ones go too. */
static void replace_release(struct net *net, const struct smbrdma_address *address,
			    struct release *new)
{
	struct release *release, *next;

	spin_lock_bh(&releases_lock);
	list_for_each_entry_safe(release, next, &releases, node) {
		if (is_for(release, net, address) || has_expired(release)) {
			list_del(&release->node);
			kfree(release);
		}
	}
	if (new)
		list_add(&new->node, &releases);
	spin_unlock_bh(&releases_lock);
}

static void await_handler(struct smbrdma_endpoint *endpoint)
{
	if (!endpoint->cm_id)
		return;
	rdma_lock_handler(endpoint->cm_id);
	rdma_unlock_handler(endpoint->cm_id);
}

static void visit_endpoints(struct net *net, const struct smbrdma_address *address,
			    void (*visit)(struct smbrdma_endpoint *endpoint))
{
	struct smbrdma_endpoint *endpoint, *next;
	struct smbrdma_listener *listener;
	unsigned long id;

	mutex_lock(&smbrdma_listeners_lock);
	xa_for_each(&smbrdma_listeners, id, listener) {
		if (!net_eq(listener->params.net, net))
			continue;
		list_for_each_entry_safe(endpoint, next, &listener->endpoints, node)
			if (smbrdma_address_same_host(&endpoint->binding.address, address))
				visit(endpoint);
	}
	mutex_unlock(&smbrdma_listeners_lock);
}

/* Returns 0, -EADDRNOTAVAIL if the host does not have @address, or -ENOMEM. */
int smbrdma_release_address(struct net *net, const struct smbrdma_address *address)
{
	int err = smbrdma_check_local_address(net, address);
	struct release *release;

	if (err)
		return err;
	release = kmalloc(sizeof(*release), GFP_KERNEL);
	if (!release)
		return -ENOMEM;

	release->net_cookie = net->net_cookie;
	release->address = *address;
	release->expires = get_jiffies_64() + RELEASE_TIME;
	replace_release(net, address, release);
	/* After this, each request that was admitted is a listed connection. */
	visit_endpoints(net, address, await_handler);
	smbrdma_netns_close_acceptors(net, address, 0, SMBRDMA_REASON_ADDRESS_RELEASED);
	return 0;
}

/* It may be called in process or softirq context. */
void smbrdma_address_added(struct net *net, const struct smbrdma_address *address)
{
	replace_release(net, address, NULL);
}

static void handle_removal(struct work_struct *work)
{
	struct removal *removal = container_of(work, typeof(*removal), work);
	/* If the host still has the address, only the connections of that interface end. */
	bool gone = smbrdma_check_local_address(removal->net, &removal->address) == -EADDRNOTAVAIL;

	/* The endpoints go first: on InfiniBand they would admit the clients that come back. */
	if (gone) {
		visit_endpoints(removal->net, &removal->address, smbrdma_endpoint_remove);
		/* The address may have returned meanwhile. */
		smbrdma_endpoints_refresh();
	}
	smbrdma_netns_close_acceptors(removal->net, &removal->address, gone ? 0 : removal->ifindex,
				      SMBRDMA_REASON_ADDRESS_CHANGED);
	put_net(removal->net);
	kfree(removal);
}

/* It may be called in any context. Without memory, keepalives end the connections. */
void smbrdma_address_removed(struct net_device *netdev, const struct smbrdma_address *address)
{
	struct removal *removal = kmalloc(sizeof(*removal), GFP_ATOMIC | __GFP_NOWARN);
	struct net *net = dev_net(netdev);

	/* A namespace that is being destroyed has no connection. */
	if (!removal || !maybe_get_net(net)) {
		kfree(removal);
		return;
	}
	removal->net = net;
	removal->address = *address;
	removal->ifindex = netdev->ifindex;
	INIT_WORK(&removal->work, handle_removal);
	queue_work(smbrdma_mgmt_wq, &removal->work);
}

/* No address can come, go or be released any more. */
void smbrdma_departures_exit(void)
{
	struct release *release, *next;

	flush_workqueue(smbrdma_mgmt_wq);
	list_for_each_entry_safe(release, next, &releases, node)
		kfree(release);
}
