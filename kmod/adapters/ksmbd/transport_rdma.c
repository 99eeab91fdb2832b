// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for fs/smb/server/transport_rdma.c: ksmbd on smbrdma.
 *
 * A connection's thread receives, and disconnects as it ends. Open files and
 * lease breaks can hold on to the ksmbd_conn and send on it after that, so the
 * transport's handle is released only with the last reference.
 */
#include <linux/freezer.h>
#include <linux/inetdevice.h>
#include <linux/kthread.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include <net/smbrdma.h>

#include "glob.h"
#include "connection.h"
#include "smb_common.h"
#include "transfer.h"
#include "transport_rdma.h"
#include "transport_tcp.h"

/* Enough for the clients of a restarted server, which all come back at once. */
#define BACKLOG 1024

struct rdma_transport {
	struct ksmbd_transport base;
	struct smbrdma_conn *smbrdma;
};

/* ksmbd's init_lock guards listener and acceptor. */
static struct smbrdma_listener *listener;
static struct task_struct *acceptor;

/* "smbd max io size", or 0 to follow the host's max-read-write-size. */
static unsigned int max_io_size;

static struct smbrdma_conn *conn_of(struct ksmbd_transport *transport)
{
	return container_of(transport, struct rdma_transport, base)->smbrdma;
}

/* Reads @size bytes or fails. With a negative @retries it waits until ksmbd gives the client up. */
static int rdma_receive(struct ksmbd_transport *transport, char *buffer, unsigned int size,
			int retries)
{
	struct kvec vector = { .iov_base = buffer, .iov_len = size };
	struct iov_iter to;

	iov_iter_kvec(&to, ITER_DEST, &vector, 1, size);
	for (;;) {
		ssize_t result = smbrdma_recv(conn_of(transport), &to, NULL, MSG_WAITALL,
					      KSMBD_TCP_RECV_TIMEOUT);

		if (!iov_iter_count(&to))
			return size;
		if (result <= 0 && result != -EAGAIN && result != -ERESTARTSYS)
			return result ?: -ENOTCONN;

		try_to_freeze();
		if (!ksmbd_conn_alive(transport->conn) ||
		    ksmbd_conn_need_reconnect(transport->conn))
			return -ESHUTDOWN;
		if (result == -EAGAIN && retries >= 0 && !retries--)
			return -ETIMEDOUT;
	}
}

static int rdma_send(struct ksmbd_transport *transport, struct kvec *vector, int count, int size,
		     bool invalidate, unsigned int token)
{
	struct iov_iter from;
	struct smbrdma_message message = {
		.pieces = &from,
		.nr_pieces = 1,
		.flags = SMBRDMA_SEND_PACED | (invalidate ? SMBRDMA_SEND_INVALIDATE : 0),
		.token = invalidate ? token : 0,
		.gfp = GFP_KERNEL,
	};
	int error;

	iov_iter_kvec(&from, ITER_SOURCE, vector, count, size);
	iov_iter_advance(&from, SMBRDMA_PREFIX_SIZE);
	error = smbrdma_send(conn_of(transport), &message);
	if (!error)
		return size;

	if (error == -EMSGSIZE)
		pr_err_ratelimited("%pISc cannot take a reply of %d bytes: lower smb2 max read\n",
				   &transport->conn->peer_addr, size - SMBRDMA_PREFIX_SIZE);
	/* ksmbd drops the reply, and the client would wait for it for ever. */
	smbrdma_shutdown(conn_of(transport));
	return error;
}

static int rdma_fetch(struct ksmbd_transport *transport, void *buffer, unsigned int size,
		      struct smb2_buffer_desc_v1 *descriptors, unsigned int descriptors_size)
{
	return transfer_buffer(conn_of(transport), SMBRDMA_OP_READ, buffer, size, descriptors,
			       descriptors_size);
}

static int rdma_place(struct ksmbd_transport *transport, void *buffer, unsigned int size,
		      struct smb2_buffer_desc_v1 *descriptors, unsigned int descriptors_size)
{
	return transfer_buffer(conn_of(transport), SMBRDMA_OP_WRITE, buffer, size, descriptors,
			       descriptors_size);
}

static void rdma_shutdown(struct ksmbd_transport *transport)
{
	smbrdma_shutdown(conn_of(transport));
}

static void rdma_end(struct ksmbd_transport *transport)
{
	rdma_shutdown(transport);
	ksmbd_conn_free(transport->conn);
}

static void rdma_free(struct ksmbd_transport *transport)
{
	smbrdma_release(conn_of(transport));
	kfree(container_of(transport, struct rdma_transport, base));
}

static const struct ksmbd_transport_ops rdma_ops = {
	.read = rdma_receive,
	.writev = rdma_send,
	.rdma_read = rdma_fetch,
	.rdma_write = rdma_place,
	.shutdown = rdma_shutdown,
	.disconnect = rdma_end,
	.free_transport = rdma_free,
};

static struct net_device *interface_of(const struct smbrdma_address *address)
{
	struct net_device *scope = dev_get_by_index_rcu(&init_net, address->scope);
	struct in6_addr ip;

	lockdep_assert_in_rcu_read_lock();

	memcpy(&ip, address->addr, sizeof(ip));
	if (address->family == AF_INET)
		return __ip_dev_find(&init_net, ip.s6_addr32[0], false);

	return IS_REACHABLE(CONFIG_IPV6) ? ipv6_dev_find(&init_net, &ip, scope) : NULL;
}

/*
 * Serve RDMA on the same interfaces as TCP. Ask ksmbd's interface list, and not its
 * "bind interfaces only" flag, which older ksmbd-tools do not pass on.
 */
static bool is_served(const struct smbrdma_address *local)
{
	struct net_device *netdev;
	bool served;

	rtnl_lock();
	rcu_read_lock();
	netdev = interface_of(local);
	served = netdev && ksmbd_find_netdev_name_iface_list(netdev->name);
	rcu_read_unlock();
	rtnl_unlock();
	return served;
}

/* Takes over @conn, even if it fails. */
static int serve(struct smbrdma_conn *conn)
{
	struct rdma_transport *transport;
	struct task_struct *thread;
	struct ksmbd_conn *client;
	struct smbrdma_info info;

	smbrdma_get_info(conn, &info);
	if (!is_served(&info.local)) {
		smbrdma_release(conn);
		return -EADDRNOTAVAIL;
	}

	transport = kzalloc(sizeof(*transport), GFP_KERNEL);
	client = transport ? ksmbd_conn_alloc() : NULL;
	if (!client) {
		kfree(transport);
		smbrdma_release(conn);
		return -ENOMEM;
	}

	transport->smbrdma = conn;
	transport->base.conn = client;
	transport->base.ops = &rdma_ops;
	client->transport = &transport->base;
	/* For "hosts allow" and "hosts deny". */
	smbrdma_address_to_sockaddr(&client->peer_addr, &info.peer);

	down_write(&conn_list_lock);
	hash_add(conn_list, &client->hlist, info.id);
	up_write(&conn_list_lock);

	thread = kthread_run(ksmbd_conn_handler_loop, client, "ksmbd:r%llu", info.id);
	if (IS_ERR(thread))
		rdma_end(&transport->base);
	return PTR_ERR_OR_ZERO(thread);
}

static int accept_clients(void *unused)
{
	while (!kthread_should_stop()) {
		struct smbrdma_conn *conn = smbrdma_accept(listener, MAX_SCHEDULE_TIMEOUT);
		int error;

		if (IS_ERR(conn)) {
			/* The listener is shut down, and kthread_stop() is on its way. */
			schedule_timeout_interruptible(HZ / 10);
			continue;
		}

		error = serve(conn);
		if (error)
			pr_err_ratelimited("turned an SMB Direct client away: %pe\n",
					   ERR_PTR(error));
	}
	return 0;
}

static struct smbrdma_listener *listen_everywhere(void)
{
	struct smbrdma_params params = {
		.net = &init_net,
		.owner = KBUILD_MODNAME,
		.flags = SMBRDMA_STANDARD_PORT | SMBRDMA_FREEBIND,
		.local.family = ipv6_mod_enabled() ? AF_INET6 : AF_INET,
	};
	int error = 0;

	if (max_io_size)
		error = smbrdma_options_set(&params.options, SMBRDMA_SETTING_MAX_READ_WRITE_SIZE,
					    max_io_size);
	return error ? ERR_PTR(error) : smbrdma_listen(&params, NULL, 0, BACKLOG);
}

int ksmbd_rdma_init(void)
{
	struct smbrdma_listener *new_listener = listen_everywhere();
	struct task_struct *thread;

	if (IS_ERR(new_listener))
		return PTR_ERR(new_listener);

	thread = kthread_create(accept_clients, NULL, "ksmbd-rdma");
	if (IS_ERR(thread)) {
		smbrdma_listener_release(new_listener);
		return PTR_ERR(thread);
	}

	listener = new_listener;
	acceptor = thread;
	wake_up_process(thread);
	return 0;
}

/* ksmbd calls this whether or not it ever listened. */
void ksmbd_rdma_stop_listening(void)
{
	if (!listener)
		return;

	smbrdma_listener_shutdown(listener);
	kthread_stop(acceptor);
	smbrdma_listener_release(listener);
	listener = NULL;
}

void ksmbd_rdma_destroy(void)
{
	/* Reset it, since the next configuration may leave "smbd max io size" unset. */
	max_io_size = 0;
}

bool ksmbd_rdma_capable_netdev(struct net_device *netdev)
{
	return smbrdma_netdev_capable(netdev);
}

void init_smbd_max_io_size(unsigned int size)
{
	max_io_size = clamp_t(unsigned int, size, SMBD_MIN_IOSIZE, SMBD_MAX_IOSIZE);
}

/*
 * Clients keep the size that they negotiated when the host's setting falls, so
 * this is only an outer bound. The transport applies each connection's own.
 */
unsigned int get_smbd_max_read_write_size(void)
{
	return max_io_size ?: SMBD_MAX_IOSIZE;
}
