// SPDX-License-Identifier: GPL-2.0
/*
 * A listener admits or refuses connect requests ([MS-SMBD] 3.1.7.2), and owns each
 * connection until it is accepted. Connections that are still negotiating count against
 * max-handshakes and not against the backlog, so abandoned ones cannot shut out a good
 * client.
 */
#include <linux/slab.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cm.h>
#include <rdma/ib_sa.h>

#include "conn/netns.h"
#include "host/address.h"
#include "host/device.h"
#include "host/settings.h"
#include "listener.h"
#include "proto/wire.h"

static void wake(struct smbrdma_listener *listener, __poll_t events)
{
	lockdep_assert_held(&listener->lock);

	wake_up_all(&listener->wait);
	if (listener->params.notify)
		listener->params.notify(listener->params.context, events);
}

/* The caller takes over the listener's reference to the connection. */
static void unlist(struct smbrdma_listener *listener, struct smbrdma_child *child)
{
	lockdep_assert_held(&listener->lock);

	list_del_init(&child->node);
	listener->nr_queued -= child->queued;
}

static void child_established(struct smbrdma_child *child)
{
	struct smbrdma_listener *listener = child->parent;

	spin_lock(&listener->lock);
	if (!list_empty(&child->node)) {
		list_move_tail(&child->node, &listener->accept_queue);
		child->queued = true;
		listener->nr_queued++;
		wake(listener, EPOLLIN | EPOLLRDNORM);
	}
	spin_unlock(&listener->lock);
}

static void child_ended(struct smbrdma_child *child)
{
	struct smbrdma_listener *listener = child->parent;
	bool drop;

	spin_lock(&listener->lock);
	drop = !list_empty(&child->node) && !smbrdma_conn_worth_accepting(child->conn);
	if (drop)
		unlist(listener, child);
	spin_unlock(&listener->lock);

	if (drop)
		smbrdma_conn_put(child->conn);
}

static void child_release(struct smbrdma_child *child)
{
	smbrdma_listener_put(child->parent);
}

static const struct smbrdma_parent_ops parent_ops = {
	.established = child_established,
	.ended = child_ended,
	.release = child_release,
};

static void add_child(struct smbrdma_listener *listener, struct smbrdma_child *child)
{
	kref_get(&listener->refs);
	child->parent = listener;
	child->ops = &parent_ops;

	spin_lock(&listener->lock);
	list_add_tail(&child->node, &listener->handshaking);
	spin_unlock(&listener->lock);
}

/*
 * The source address in a connect request is only a claim. On RoCE it can be checked
 * against the GID from which the request came; other transports offer no such check.
 */
static bool address_matches_gid(struct rdma_cm_id *id)
{
	union ib_gid claimed;

	if (!rdma_protocol_roce(id->device, id->port_num))
		return true;
	return id->route.path_rec &&
	       !rdma_ip2gid((struct sockaddr *)&id->route.addr.dst_addr, &claimed) &&
	       !memcmp(&claimed, &id->route.path_rec->dgid, sizeof(claimed));
}

/*
 * On RoCE the connector alone chooses the path MTU, from its own interface. If ours is
 * smaller, the connection would come up and then fail at its first full packet.
 */
static bool path_mtu_fits(struct rdma_cm_id *id)
{
	const struct ib_gid_attr *gid = id->route.addr.dev_addr.sgid_attr;
	struct net_device *netdev;
	bool fits;

	if (!rdma_protocol_roce(id->device, id->port_num) || !gid || !id->route.path_rec)
		return true;

	rcu_read_lock();
	netdev = rcu_dereference(gid->ndev);
	fits = !netdev || id->route.path_rec->mtu <= iboe_get_mtu(READ_ONCE(netdev->mtu));
	rcu_read_unlock();
	return fits;
}

/* Decides whether to take a request, and copies the parameters for its connection to @params. */
static enum smbrdma_reason admit(struct smbrdma_listener *listener, struct rdma_cm_id *id,
				 const struct smbrdma_info *ends, struct smbrdma_params *params)
{
	const struct smbrdma_address *peer = &ends->peer;
	enum smbrdma_reason reason = SMBRDMA_REASON_NONE;

	spin_lock(&listener->lock);
	*params = listener->params;
	listener->requests++;
	if (!peer->family || !address_matches_gid(id))
		reason = SMBRDMA_REASON_ADDRESS_MISMATCH;
	else if (listener->nr_allow &&
		 !smbrdma_networks_contain(listener->allow, listener->nr_allow, peer))
		reason = SMBRDMA_REASON_NOT_ALLOWED;
	else if (smbrdma_address_is_released(params->net, &ends->local))
		reason = SMBRDMA_REASON_ADDRESS_RELEASED;
	else if (!path_mtu_fits(id))
		reason = SMBRDMA_REASON_MTU_MISMATCH;
	else if (listener->nr_queued > listener->backlog)
		reason = SMBRDMA_REASON_BACKLOG_FULL;
	spin_unlock(&listener->lock);
	return reason;
}

static noinline_for_stack struct smbrdma_conn *create_conn(struct smbrdma_listener *listener,
							   struct rdma_cm_id *id,
							   struct smbrdma_snapshot *origin,
							   enum smbrdma_reason *reason)
{
	struct smbrdma_params params;
	struct smbrdma_quota quota;

	*reason = admit(listener, id, &origin->info, &params);
	if (!*reason)
		*reason = smbrdma_quota_take(&quota, &origin->info.peer);
	if (*reason)
		return NULL;

	*reason = SMBRDMA_REASON_NO_RESOURCES;
	return smbrdma_conn_create(&params, origin, &quota);
}

/* Called by an endpoint's rdma_cm handler. On an error, rdma_cm rejects and destroys @id. */
int smbrdma_listener_connect_request(struct smbrdma_endpoint *endpoint, struct rdma_cm_id *id,
				     const struct rdma_conn_param *request)
{
	struct smbrdma_listener *listener = endpoint->listener;
	struct smbrdma_snapshot origin = {
		.info.role = SMBRDMA_ROLE_ACCEPTOR,
		.info.transport = endpoint->binding.transport,
		.owner = listener->owner,
		.listener = listener->id,
	};
	enum smbrdma_reason reason;
	struct smbrdma_conn *conn;

	smbrdma_addresses_of(id, &origin.info.local, &origin.info.peer);
	strscpy(origin.info.device, id->device->name, sizeof(origin.info.device));
	smbrdma_netns_new_id(listener->params.net, &origin);

	conn = create_conn(listener, id, &origin, &reason);
	if (!conn) {
		spin_lock(&listener->lock);
		listener->refused++;
		spin_unlock(&listener->lock);
		smbrdma_netns_refused(listener->params.net, &origin, reason);
		if (reason == SMBRDMA_REASON_MTU_MISMATCH)
			rdma_reject(id, NULL, 0, IB_CM_REJ_INVALID_MTU);
		else if (reason == SMBRDMA_REASON_ADDRESS_RELEASED)
			rdma_reject(id, SMBRDMA_REJECT_RELEASED, sizeof(SMBRDMA_REJECT_RELEASED),
				    IB_CM_REJ_CONSUMER_DEFINED);
		return -ECONNREFUSED;
	}

	add_child(listener, smbrdma_conn_child(conn));
	smbrdma_cm_accept(conn, id, request);
	smbrdma_conn_start(conn);
	return 0;
}

static struct smbrdma_conn *take_first(struct smbrdma_listener *listener, struct list_head *list)
{
	struct smbrdma_child *child;

	spin_lock(&listener->lock);
	child = list_first_entry_or_null(list, typeof(*child), node);
	if (child)
		unlist(listener, child);
	spin_unlock(&listener->lock);
	return child ? child->conn : NULL;
}

bool smbrdma_listener_readable(struct smbrdma_listener *listener)
{
	return READ_ONCE(listener->nr_queued) || READ_ONCE(listener->shut_down);
}

/**
 * smbrdma_accept() - take the next negotiated connection
 * @listener: from smbrdma_listen()
 * @timeout: in jiffies; 0 does not wait
 *
 * The connection may have ended already, if it left data to read. The caller must
 * release it.
 *
 * Context: Process context. May sleep.
 * Return: The connection, or an ERR_PTR(): -EAGAIN on time-out, -ERESTARTSYS on
 *	any signal, or -EINVAL after smbrdma_listener_shutdown().
 */
struct smbrdma_conn *smbrdma_accept(struct smbrdma_listener *listener, long timeout)
{
	struct smbrdma_conn *conn;

	while (!READ_ONCE(listener->shut_down)) {
		conn = take_first(listener, &listener->accept_queue);
		if (conn && smbrdma_conn_worth_accepting(conn)) {
			smbrdma_conn_set_owner(conn, listener->params.owner);
			return conn;
		}
		if (conn) {
			smbrdma_conn_put(conn);
			continue;
		}

		if (timeout)
			timeout = wait_event_interruptible_timeout(
				listener->wait, smbrdma_listener_readable(listener), timeout);
		if (timeout <= 0)
			return ERR_PTR(timeout ?: -EAGAIN);
	}
	return ERR_PTR(-EINVAL);
}
EXPORT_SYMBOL_GPL(smbrdma_accept);

/**
 * smbrdma_listener_allow() - replace the networks that may connect
 * @listener: from smbrdma_listen()
 * @allow: the networks; copied
 * @nr_allow: their number, up to SMBRDMA_MAX_NETWORKS; 0 admits every peer
 *
 * Connections that were admitted earlier are not affected.
 *
 * Context: Process context. May sleep.
 * Return: 0, -EINVAL or -ENOMEM.
 */
int smbrdma_listener_allow(struct smbrdma_listener *listener, const struct smbrdma_network *allow,
			   unsigned int nr_allow)
{
	struct smbrdma_network *copy;

	if (!smbrdma_networks_valid(allow, nr_allow))
		return -EINVAL;
	copy = kmemdup(allow, nr_allow * sizeof(*allow), GFP_KERNEL);
	if (!copy)
		return -ENOMEM;

	spin_lock(&listener->lock);
	swap(listener->allow, copy);
	listener->nr_allow = nr_allow;
	spin_unlock(&listener->lock);
	kfree(copy);
	return 0;
}
EXPORT_SYMBOL_GPL(smbrdma_listener_allow);

/* Changes the backlog, and the options that later connections get. */
void smbrdma_listener_update(struct smbrdma_listener *listener,
			     const struct smbrdma_options *options, unsigned int backlog)
{
	spin_lock(&listener->lock);
	listener->params.options = *options;
	WRITE_ONCE(listener->backlog, backlog);
	spin_unlock(&listener->lock);

	if (options->is_set & BIT_ULL(SMBRDMA_SETTING_TOS))
		smbrdma_endpoints_refresh();
}

static void free_listener(struct kref *refs)
{
	struct smbrdma_listener *listener = container_of(refs, typeof(*listener), refs);

	put_net(listener->params.net);
	kfree(listener->allow);
	kfree(listener);
}

void smbrdma_listener_put(struct smbrdma_listener *listener)
{
	kref_put(&listener->refs, free_listener);
}

/**
 * smbrdma_listen() - listen for connections
 * @params: the address, namespace, owner, options and callback; copied
 * @allow: the networks that may connect; copied
 * @nr_allow: their number; 0 admits every peer
 * @backlog: requests are refused while more connections than this wait to be
 *	accepted
 *
 * The listener follows the host's addresses and RDMA devices as they come and go.
 *
 * Context: Process context. May sleep.
 * Return: The listener, or an ERR_PTR(): -EAFNOSUPPORT, -EINVAL, -ENOMEM, or why
 *	it can listen on no address, such as -EADDRINUSE. That last is no error with
 *	SMBRDMA_FREEBIND, or for a wildcard that matches no address yet.
 */
struct smbrdma_listener *smbrdma_listen(const struct smbrdma_params *params,
					const struct smbrdma_network *allow, unsigned int nr_allow,
					unsigned int backlog)
{
	static atomic64_t last_id;
	struct smbrdma_listener *listener;
	int err = 0;

	if (params->local.family != AF_INET && params->local.family != AF_INET6)
		return ERR_PTR(-EAFNOSUPPORT);
	if (!params->local.port && !(params->flags & SMBRDMA_STANDARD_PORT))
		return ERR_PTR(-EINVAL);
	listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	if (!listener)
		return ERR_PTR(-ENOMEM);

	spin_lock_init(&listener->lock);
	INIT_LIST_HEAD(&listener->handshaking);
	INIT_LIST_HEAD(&listener->accept_queue);
	INIT_LIST_HEAD(&listener->endpoints);
	init_waitqueue_head(&listener->wait);
	kref_init(&listener->refs);
	listener->id = atomic64_inc_return(&last_id);
	listener->backlog = backlog;
	listener->params = *params;
	if (params->flags & SMBRDMA_STANDARD_PORT)
		listener->params.local.port = 0;
	listener->ports = params->options;
	smbrdma_options_resolve(&listener->ports);
	smbrdma_owner_init(&listener->owner, params->owner);
	get_net(params->net);

	if (nr_allow)
		err = smbrdma_listener_allow(listener, allow, nr_allow);
	if (!err)
		err = smbrdma_endpoints_open(listener);
	if (err) {
		smbrdma_listener_put(listener);
		return ERR_PTR(err);
	}
	return listener;
}
EXPORT_SYMBOL_GPL(smbrdma_listen);

/**
 * smbrdma_listener_shutdown() - stop listening
 * @listener: from smbrdma_listen(); it must still be released
 *
 * Connections that have not been accepted are closed, and smbrdma_accept() fails with
 * -EINVAL from now on. The notify callback is called one last time.
 *
 * Context: Process context. May sleep.
 */
void smbrdma_listener_shutdown(struct smbrdma_listener *listener)
{
	struct smbrdma_conn *conn;

	/* This waits for the rdma_cm handlers, so no request can arrive afterwards. */
	smbrdma_endpoints_close(listener);

	spin_lock(&listener->lock);
	WRITE_ONCE(listener->shut_down, true);
	wake(listener, EPOLLIN | EPOLLRDNORM | EPOLLHUP);
	listener->params.notify = NULL;
	spin_unlock(&listener->lock);

	while ((conn = take_first(listener, &listener->handshaking)) ||
	       (conn = take_first(listener, &listener->accept_queue))) {
		smbrdma_conn_close(conn, SMBRDMA_REASON_LISTENER_CLOSED);
		smbrdma_conn_put(conn);
	}
}
EXPORT_SYMBOL_GPL(smbrdma_listener_shutdown);

/**
 * smbrdma_listener_release() - shut a listener down and give up its handle
 * @listener: from smbrdma_listen(), on which no other call may be running
 *
 * Accepted connections are not affected.
 *
 * Context: Process context. May sleep.
 */
void smbrdma_listener_release(struct smbrdma_listener *listener)
{
	smbrdma_listener_shutdown(listener);
	smbrdma_listener_put(listener);
}
EXPORT_SYMBOL_GPL(smbrdma_listener_release);
