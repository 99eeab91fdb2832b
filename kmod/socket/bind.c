// SPDX-License-Identifier: GPL-2.0
/*
 * A socket's local address. A bound socket holds no rdma_cm ID until it listens or
 * connects, since an ID would hold up its device's removal. A list of bound sockets
 * lets bind() report conflicts all the same, as it does for TCP.
 */
#include <net/ip.h>

#include "host/address.h"
#include "host/settings.h"
#include "socket.h"

#define EPHEMERAL_TRIES 16

/* Guards bound_socks. A socket on it never changes its address or flags. */
static DEFINE_MUTEX(bound_lock);
static LIST_HEAD(bound_socks);

int smbrdma_sock_address(struct sock *sk, const struct sockaddr *sa, int length,
			 struct smbrdma_address *address)
{
	int err = smbrdma_address_from_sockaddr(address, sa, length);

	lockdep_assert_held(&sk->sk_lock);

	if (err)
		return err;
	if (sa->sa_family != sk->sk_family)
		return -EAFNOSUPPORT;
	if (address->family == AF_INET && smbrdma_sk(sk)->params.flags & SMBRDMA_V6ONLY)
		return -EINVAL;
	return 0;
}

/* Whether @a's address is, or is a wildcard for, that of @b */
static bool includes(const struct smbrdma_params *a, const struct smbrdma_params *b)
{
	if (!smbrdma_address_is_any(&a->local))
		return smbrdma_address_same_host(&a->local, &b->local);
	return a->local.family == b->local.family ||
	       (a->local.family == AF_INET6 && !(a->flags & SMBRDMA_V6ONLY));
}

static bool conflict(struct smbrdma_sock *one, struct smbrdma_sock *other)
{
	const struct smbrdma_params *a = &one->params, *b = &other->params;

	lockdep_assert_held(&bound_lock);

	/*
	 * Standard ports (port 0 here) depend on the device, so listen() reports their
	 * conflicts.
	 */
	if (!net_eq(a->net, b->net) || !a->local.port || a->local.port != b->local.port)
		return false;
	if (a->ifindex && b->ifindex && a->ifindex != b->ifindex)
		return false;
	if (a->device[0] && b->device[0] && strcmp(a->device, b->device))
		return false;
	if (one->inet.sk.sk_reuse && other->inet.sk.sk_reuse && !smbrdma_sock_listener(other))
		return false;
	return includes(a, b) || includes(b, a);
}

static int claim(struct smbrdma_sock *ssk)
{
	struct smbrdma_sock *other;
	int err = 0;

	mutex_lock(&bound_lock);
	list_for_each_entry(other, &bound_socks, bound)
		if (conflict(ssk, other))
			err = -EADDRINUSE;
	if (!err)
		list_add(&ssk->bound, &bound_socks);
	mutex_unlock(&bound_lock);
	return err;
}

void smbrdma_sock_unbind(struct smbrdma_sock *ssk)
{
	mutex_lock(&bound_lock);
	list_del_init(&ssk->bound);
	mutex_unlock(&bound_lock);
}

static bool may_use_port(struct net *net, u16 port)
{
	return !port || !inet_port_requires_bind_service(net, port) ||
	       ns_capable(net->user_ns, CAP_NET_BIND_SERVICE);
}

/* Asks rdma_cm whether a device serves the address, and picks a free port for port 0. */
static int check_address(struct smbrdma_params *params)
{
	struct smbrdma_address address = params->local;
	struct smbrdma_binding binding;
	int err;

	if (params->flags & SMBRDMA_FREEBIND)
		address = (struct smbrdma_address){ .family = address.family };
	address.port = 0;

	err = smbrdma_trial_bind(params->net, &address, params->flags & SMBRDMA_V6ONLY, &binding);
	if (!err && !params->local.port && !(params->flags & SMBRDMA_STANDARD_PORT))
		params->local.port = binding.address.port;
	return err;
}

static int bind_locked(struct smbrdma_sock *ssk, struct smbrdma_address address)
{
	struct smbrdma_params *params = &ssk->params;
	struct smbrdma_address unbound = params->local;
	int err, tries;

	lockdep_assert_held(&ssk->inet.sk.sk_lock);

	if (!list_empty(&ssk->bound) || ssk->conn || ssk->listener)
		return -EINVAL;
	if (params->flags & SMBRDMA_STANDARD_PORT)
		address.port = 0;
	if (!may_use_port(params->net, address.port))
		return -EACCES;

	params->ifindex = READ_ONCE(ssk->inet.sk.sk_bound_dev_if);
	tries = address.port ? 1 : EPHEMERAL_TRIES;
	do {
		params->local = address;
		err = check_address(params) ?: claim(ssk);
	} while (err == -EADDRINUSE && --tries);
	if (err)
		params->local = unbound;
	return err;
}

int smbrdma_sock_bind(struct socket *sock, struct sockaddr *sa, int length)
{
	struct smbrdma_address address;
	int err;

	lock_sock(sock->sk);
	err = smbrdma_sock_address(sock->sk, sa, length, &address) ?:
		      bind_locked(smbrdma_sk(sock->sk), address);
	release_sock(sock->sk);
	return err;
}

/* Binds the socket if it is unbound, and checks the right to use the standard ports. */
int smbrdma_sock_prepare_listen(struct smbrdma_sock *ssk)
{
	struct smbrdma_params *params = &ssk->params;
	struct smbrdma_options *options = &params->options;

	lockdep_assert_held(&ssk->inet.sk.sk_lock);

	if (params->flags & SMBRDMA_STANDARD_PORT) {
		smbrdma_options_resolve(options);
		if (!may_use_port(params->net, options->value[SMBRDMA_SETTING_PORT]) ||
		    !may_use_port(params->net, options->value[SMBRDMA_SETTING_IWARP_PORT]))
			return -EACCES;
		/* Pin the ports that were checked, in case the host's settings change. */
		options->is_set |= BIT_ULL(SMBRDMA_SETTING_PORT) |
				   BIT_ULL(SMBRDMA_SETTING_IWARP_PORT);
	}
	if (list_empty(&ssk->bound))
		return bind_locked(ssk, params->local);

	mutex_lock(&bound_lock);
	params->ifindex = READ_ONCE(ssk->inet.sk.sk_bound_dev_if);
	mutex_unlock(&bound_lock);
	return 0;
}

int smbrdma_sock_getname(struct socket *sock, struct sockaddr *sa, int peer)
{
	struct smbrdma_sock *ssk = smbrdma_sk(sock->sk);
	struct smbrdma_conn *conn = smbrdma_sock_conn(ssk);
	struct smbrdma_address address;
	struct sockaddr_in6 name;
	bool negotiated = false;
	int length;

	if (conn) {
		struct smbrdma_address local, remote;

		negotiated = smbrdma_conn_addresses(conn, &local, &remote);
		address = peer ? remote : local;
	} else {
		lock_sock(sock->sk);
		address = ssk->params.local;
		release_sock(sock->sk);
	}
	if (peer && !negotiated)
		return -ENOTCONN;

	if (sock->sk->sk_family == AF_INET6)
		smbrdma_address_map_to_ipv6(&address);
	length = smbrdma_address_export(&name, &address);
	memcpy(sa, &name, length);
	return length;
}
