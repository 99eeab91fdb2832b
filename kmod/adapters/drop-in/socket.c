// SPDX-License-Identifier: GPL-2.0
/* A socket's life: creating, connecting, listening, accepting and releasing. */
#include <linux/kthread.h>
#include <net/ipv6.h>

#include "dial.h"
#include "internal.h"

/* The ports of [MS-SMBD] 1.9, which stand for the host's settings */
#define DEFAULT_PORT 445
#define DEFAULT_IWARP_PORT 5445
/* Enough for the clients of a restarted server, which all come back at once. */
#define MIN_BACKLOG 1024

static struct workqueue_struct *release_queue;

static void free_socket(struct kref *refs)
{
	kfree(container_of(refs, struct smbdirect_socket, refs));
}

void socket_put(struct smbdirect_socket *socket)
{
	kref_put(&socket->refs, free_socket);
}

/*
 * While cifsd releases a socket to reconnect, other tasks of cifs may have fetched the
 * pointer, with no lock. None sleeps before it has used that or taken a reference.
 */
static void finish_release(struct work_struct *work)
{
	struct smbdirect_socket *socket = container_of(work, typeof(*socket), release_work);

	synchronize_rcu_tasks();
	smbrdma_release(socket->conn);
	socket_put(socket);
}

int smbdirect_socket_create_kern(struct net *net, struct smbdirect_socket **result)
{
	struct smbdirect_socket *socket;

	/* Refused here and not at loading, which would keep cifs from mounting over TCP too. */
	if (smbrdma_api_layout() != SMBRDMA_API_LAYOUT) {
		pr_err_ratelimited(
			"built for another smbrdma: install both from one release, and reload them\n");
		return -EPROTO;
	}

	socket = kzalloc(sizeof(*socket), GFP_KERNEL);
	if (!socket)
		return -ENOMEM;

	socket->params.net = net;
	kref_init(&socket->refs);
	INIT_WORK(&socket->release_work, finish_release);
	init_rwsem(&socket->release_lock);
	spin_lock_init(&socket->mrs_lock);
	INIT_LIST_HEAD(&socket->mrs);
	mutex_init(&socket->pieces_lock);
	*result = socket;
	return 0;
}
EXPORT_SYMBOL_NS_GPL(smbdirect_socket_create_kern, "SMBDIRECT");

void smbdirect_socket_shutdown(struct smbdirect_socket *socket)
{
	if (socket->listener)
		smbrdma_listener_shutdown(socket->listener);
	if (socket->conn)
		smbrdma_shutdown(socket->conn);
}
EXPORT_SYMBOL_NS_GPL(smbdirect_socket_shutdown, "SMBDIRECT");

static void release_client(struct smbdirect_socket *socket)
{
	/* What is not sent yet must never be: cifs sends it again on its next connection. */
	smbrdma_shutdown(socket->conn);
	smbrdma_abort(socket->conn);
	mrs_revoke_all(socket);
	queue_work(release_queue, &socket->release_work);
}

void smbdirect_socket_release(struct smbdirect_socket *socket)
{
	if (socket->is_client) {
		release_client(socket);
		return;
	}

	if (socket->listener)
		smbrdma_listener_release(socket->listener);
	if (socket->conn)
		smbrdma_release(socket->conn);
	socket_put(socket);
}
EXPORT_SYMBOL_NS_GPL(smbdirect_socket_release, "SMBDIRECT");

static bool is_unused(const struct smbdirect_socket *socket)
{
	return !socket->conn && !socket->listener;
}

/* Converts @from, and has the host's settings and the kind of device replace a default port. */
static int import_address(struct smbdirect_socket *socket, struct smbrdma_address *address,
			  const struct sockaddr *from)
{
	int error = smbrdma_address_from_sockaddr(address, from, sizeof(struct sockaddr_in6));

	if (!error && (address->port == DEFAULT_PORT || address->port == DEFAULT_IWARP_PORT))
		socket->params.flags |= SMBRDMA_STANDARD_PORT;
	return error;
}

/*
 * cifs dials the port of iWARP and, if that fails, the other. Either reaches whatever device
 * has the route, so a mount that works leaves no failed connection in the counters.
 */
int smbdirect_connect_sync(struct smbdirect_socket *socket, const struct sockaddr *address)
{
	struct smbrdma_address peer;
	struct smbrdma_conn *conn;
	struct smbrdma_info info;
	int error;

	error = is_unused(socket) ? import_address(socket, &peer, address) : -EINVAL;
	if (error)
		return error;

	socket->params.owner = "cifs";
	socket->params.flags |= SMBRDMA_RECLAIM;
	conn = dial(&socket->params, &peer, &info);
	if (IS_ERR(conn)) {
		if (info.reason)
			pr_err_ratelimited("no SMB Direct connection to %pISc: %s\n", address,
					   smbrdma_reason_name(info.reason));
		return PTR_ERR(conn);
	}

	socket->conn = conn;
	socket->is_client = true;
	limits_update(socket);
	return 0;
}
EXPORT_SYMBOL_NS_GPL(smbdirect_connect_sync, "SMBDIRECT");

/* ksmbd names only the wildcard of IPv4, though over TCP it serves both families. */
int smbdirect_socket_bind(struct smbdirect_socket *socket, struct sockaddr *address)
{
	struct smbrdma_address *local = &socket->params.local;
	int error = is_unused(socket) ? import_address(socket, local, address) : -EINVAL;

	if (!error && ipv6_mod_enabled() && !memchr_inv(local->addr, 0, sizeof(local->addr)))
		local->family = AF_INET6;
	return error;
}
EXPORT_SYMBOL_NS_GPL(smbdirect_socket_bind, "SMBDIRECT");

int smbdirect_socket_listen(struct smbdirect_socket *socket, int backlog)
{
	struct smbrdma_listener *listener;

	if (!is_unused(socket))
		return -EINVAL;

	socket->params.owner = "ksmbd";
	socket->params.flags |= SMBRDMA_FREEBIND;
	listener = smbrdma_listen(&socket->params, NULL, 0, max(backlog, MIN_BACKLOG));
	if (IS_ERR(listener))
		return PTR_ERR(listener);

	socket->listener = listener;
	return 0;
}
EXPORT_SYMBOL_NS_GPL(smbdirect_socket_listen, "SMBDIRECT");

/* ksmbd holds no reference to its thread, which must therefore outlive kthread_stop(). */
static void wait_for_stop(void)
{
	for (;;) {
		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		schedule();
	}
	__set_current_state(TASK_RUNNING);
}

/* ksmbd's thread ends on -EINVAL, which is also what a listener gives once it is shut down. */
struct smbdirect_socket *smbdirect_socket_accept(struct smbdirect_socket *parent, long timeout,
						 struct proto_accept_arg *arg)
{
	struct smbrdma_conn *conn = ERR_PTR(-EINVAL);
	struct smbdirect_socket *socket;

	if (parent->listener)
		conn = smbrdma_accept(parent->listener, timeout);
	if (IS_ERR(conn)) {
		arg->err = PTR_ERR(conn);
		if (arg->err == -EINVAL && current->flags & PF_KTHREAD)
			wait_for_stop();
		return NULL;
	}

	arg->err = smbdirect_socket_create_kern(parent->params.net, &socket);
	if (arg->err) {
		smbrdma_release(conn);
		return NULL;
	}

	socket->conn = conn;
	socket->limits = parent->limits;
	limits_update(socket);
	return socket;
}
EXPORT_SYMBOL_NS_GPL(smbdirect_socket_accept, "SMBDIRECT");

bool smbdirect_connection_is_connected(struct smbdirect_socket *socket)
{
	return socket && socket->conn && smbrdma_is_established(socket->conn);
}
EXPORT_SYMBOL_NS_GPL(smbdirect_connection_is_connected, "SMBDIRECT");

/* ksmbd asks only whether there is a type, so iWARP is not told from the rest. */
u8 smbdirect_netdev_rdma_capable_node_type(struct net_device *netdev)
{
	return smbrdma_netdev_capable(netdev) ? RDMA_NODE_IB_CA : RDMA_NODE_UNSPECIFIED;
}
EXPORT_SYMBOL_NS_GPL(smbdirect_netdev_rdma_capable_node_type, "SMBDIRECT");

static int __init drop_in_init(void)
{
	int error;

	release_queue = alloc_workqueue("smbdirect_release", WQ_UNBOUND, 0);
	if (!release_queue)
		return -ENOMEM;

	error = mrs_init();
	if (error)
		destroy_workqueue(release_queue);
	return error;
}

static void __exit drop_in_exit(void)
{
	destroy_workqueue(release_queue);
	mrs_exit();
}

module_init(drop_in_init);
module_exit(drop_in_exit);
MODULE_DESCRIPTION("Linux's SMB Direct interface, on smbrdma");
MODULE_VERSION(SMBRDMA_RELEASE);
MODULE_LICENSE("GPL");
