// SPDX-License-Identifier: GPL-2.0
/*
 * Disconnects that the peer has yet to answer. On InfiniBand and RoCE a disconnect is a
 * datagram, which ib_cm repeats about every 4 s, but only while its rdma_cm ID exists.
 * So the ID outlives its connection here, and keeps the connection's quota. No worker
 * waits for it. On iWARP, TCP does the repeating.
 */
#include <linux/netdevice.h>
#include <linux/slab.h>

#include "disconnect.h"
#include "host/device.h"
#include "internal.h"

#define REPEAT_TIME (30 * HZ)
/* Long enough for one repeat */
#define UNLOAD_TIME (6 * HZ)
/*
 * Recent kernels hold back a port's connect requests while 128 of its
 * datagrams await an answer. Peers that had already fallen silent must not fill that.
 */
#define MAX_SILENT 32
/* Longer than a bond takes to notice that a link has failed */
#define LINK_WAIT HZ

struct disconnect {
	struct list_head node;
	struct rdma_cm_id *id;
	struct smbrdma_quota quota;
	struct delayed_work send_work;
	struct delayed_work end_work;
	bool needs_link;
	bool silent; /* it counts in nr_silent */
};

/* Guards the list, nr_silent and unloading. */
static DEFINE_SPINLOCK(disconnects_lock);
static LIST_HEAD(disconnects);
static unsigned int nr_silent;
static bool unloading;

/* Whether, after @event, there is no peer left to tell or no device to tell it with. */
bool smbrdma_disconnect_settled_by(const struct rdma_cm_event *event)
{
	return event->event == RDMA_CM_EVENT_DISCONNECTED ||
	       event->event == RDMA_CM_EVENT_REJECTED ||
	       event->event == RDMA_CM_EVENT_DEVICE_REMOVAL;
}

static bool link_is_down(struct rdma_cm_id *id)
{
	const struct ib_gid_attr *gid = id->route.addr.dev_addr.sgid_attr;
	struct net_device *netdev;
	bool down;

	rcu_read_lock();
	netdev = gid ? rcu_dereference(gid->ndev) : NULL;
	down = netdev && !(netif_running(netdev) && netif_carrier_ok(netdev));
	rcu_read_unlock();
	return down;
}

/* A RoCE address takes its GID with it. Nothing can be sent from that again, even if it returns. */
static bool gid_is_gone(struct rdma_cm_id *id)
{
	const struct ib_gid_attr *gid = id->route.addr.dev_addr.sgid_attr;

	return gid && rdma_protocol_roce(gid->device, gid->port_num) &&
	       !rcu_access_pointer(gid->ndev);
}

/*
 * Whether teardown must leave the disconnect to us. A queue error may be a failed link, and
 * an address goes a moment before its GID.
 */
bool smbrdma_disconnect_must_wait(struct smbrdma_conn *conn)
{
	return smbrdma_has_quirk(conn, FRAGILE_DATAGRAMS) && READ_ONCE(conn->peer_unaware) &&
	       (conn->reason == SMBRDMA_REASON_QUEUE_ERROR ||
		conn->reason == SMBRDMA_REASON_ADDRESS_CHANGED || link_is_down(conn->cm_id));
}

/*
 * rdma_disconnect() does nothing if teardown's call sent the disconnect. That call may
 * have been left out, have come before ESTABLISHED, or have failed on a broken QP.
 */
static void send_disconnect(struct work_struct *work)
{
	struct disconnect *disconnect = container_of(work, typeof(*disconnect), send_work.work);

	if (disconnect->needs_link && link_is_down(disconnect->id))
		queue_delayed_work(smbrdma_mgmt_wq, &disconnect->send_work, LINK_WAIT);
	else
		rdma_disconnect(disconnect->id);
}

static void end_disconnect(struct work_struct *work)
{
	struct disconnect *disconnect = container_of(work, typeof(*disconnect), end_work.work);

	spin_lock(&disconnects_lock);
	list_del(&disconnect->node);
	nr_silent -= disconnect->silent;
	spin_unlock(&disconnects_lock);

	cancel_delayed_work_sync(&disconnect->send_work);
	smbrdma_cm_id_destroy(disconnect->id);
	smbrdma_quota_return(&disconnect->quota);
	kfree(disconnect);
}

static int disconnect_cm_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct disconnect *disconnect = id->context;

	if (smbrdma_disconnect_settled_by(event))
		smbrdma_expedite_work(smbrdma_mgmt_wq, &disconnect->end_work);
	return 0;
}

static bool add_disconnect(struct disconnect *disconnect)
{
	bool added;

	spin_lock(&disconnects_lock);
	added = !unloading && nr_silent + disconnect->silent <= MAX_SILENT &&
		!gid_is_gone(disconnect->id);
	if (added) {
		nr_silent += disconnect->silent;
		list_add_tail(&disconnect->node, &disconnects);
		queue_delayed_work(smbrdma_mgmt_wq, &disconnect->send_work,
				   disconnect->needs_link ? LINK_WAIT : 0);
		queue_delayed_work(smbrdma_mgmt_wq, &disconnect->end_work, REPEAT_TIME);
	}
	spin_unlock(&disconnects_lock);
	return added;
}

/*
 * Takes over the rdma_cm ID and the quota of a connection that has no QP any more, if
 * its peer may not know of the end. Returns whether it did.
 */
bool smbrdma_disconnect_repeat(struct smbrdma_conn *conn)
{
	struct rdma_cm_id *id = conn->cm_id;
	struct disconnect *disconnect;
	bool taken;

	if (!READ_ONCE(conn->peer_unaware))
		return false;
	disconnect = kzalloc(sizeof(*disconnect), GFP_KERNEL);
	if (!disconnect)
		return false;

	smbrdma_quota_end_handshake(&conn->quota);
	disconnect->id = id;
	disconnect->quota = conn->quota;
	disconnect->silent = smbrdma_reason_errno(conn->reason) == -ETIMEDOUT;
	disconnect->needs_link = smbrdma_has_quirk(conn, FRAGILE_DATAGRAMS);
	INIT_DELAYED_WORK(&disconnect->send_work, send_disconnect);
	INIT_DELAYED_WORK(&disconnect->end_work, end_disconnect);

	/* With this lock, no event is lost between the handlers, and the ID cannot be destroyed. */
	rdma_lock_handler(id);
	taken = conn->peer_unaware && add_disconnect(disconnect);
	if (taken) {
		id->context = disconnect;
		id->event_handler = disconnect_cm_handler;
	}
	rdma_unlock_handler(id);

	if (taken)
		memset(&conn->quota, 0, sizeof(conn->quota));
	else
		kfree(disconnect);
	return taken;
}

/*
 * Called when GIDs have changed. A repeat from one that has gone would fail the management QP.
 * ib_core refuses a first disconnect from it by itself, if the path has a flow label.
 */
void smbrdma_disconnects_review(void)
{
	struct disconnect *disconnect;

	spin_lock(&disconnects_lock);
	list_for_each_entry(disconnect, &disconnects, node)
		if (gid_is_gone(disconnect->id))
			smbrdma_expedite_work(smbrdma_mgmt_wq, &disconnect->end_work);
	spin_unlock(&disconnects_lock);
}

static void end_all(struct work_struct *work)
{
	struct disconnect *disconnect;

	spin_lock(&disconnects_lock);
	unloading = true;
	list_for_each_entry(disconnect, &disconnects, node)
		smbrdma_expedite_work(smbrdma_mgmt_wq, &disconnect->end_work);
	spin_unlock(&disconnects_lock);
}

/* Waits for every connection to end, but only briefly for peers that do not answer. */
void smbrdma_disconnects_exit(void)
{
	static DECLARE_DELAYED_WORK(unload_work, end_all);

	queue_delayed_work(smbrdma_mgmt_wq, &unload_work, UNLOAD_TIME);
	smbrdma_quota_wait_unused();
	cancel_delayed_work_sync(&unload_work);
}
