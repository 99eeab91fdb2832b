// SPDX-License-Identifier: GPL-2.0
/*
 * The IPPROTO_SMBRDMA socket: registering the protocol, and creating, connecting,
 * accepting and closing sockets.
 */
#include <linux/compat.h>
#include <linux/cred.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/security.h>
#include <net/ipv6.h>
#include <net/protocol.h>
#include <net/tcp_states.h>

#include "socket.h"

void smbrdma_sock_wake(struct sock *sk, __poll_t events)
{
	struct socket_wq *wq;

	rcu_read_lock();
	wq = rcu_dereference(sk->sk_wq);
	if (skwq_has_sleeper(wq))
		wake_up_interruptible_poll(&wq->wait, events);
	sk_wake_async(sk, SOCK_WAKE_IO, events & EPOLLIN ? POLL_IN : POLL_OUT);
	rcu_read_unlock();
}

/* The connection's notify callback */
static void conn_changed(void *context, __poll_t events)
{
	struct smbrdma_sock *ssk = context;

	if (unlikely(events & EPOLLERR) && !ssk->error_posted) {
		ssk->error_posted = true;
		WRITE_ONCE(ssk->inet.sk.sk_err,
			   -smbrdma_sock_errno(ssk, smbrdma_conn_error(ssk->conn)));
	}
	if (smbrdma_sock_is_smb2(ssk))
		events = smbrdma_smb2_filter_events(ssk->smb2, events);
	if (events)
		smbrdma_sock_wake(&ssk->inet.sk, events);
}

static void smbrdma_sock_attach(struct smbrdma_sock *ssk, struct smbrdma_conn *conn)
{
	/* Pairs with smbrdma_sock_conn(). */
	smp_store_release(&ssk->conn, conn);
	smbrdma_set_notify(conn, conn_changed, ssk);
}

/* This must allocate nothing: the core may yet drop the socket without calling release. */
static void smbrdma_sock_setup(struct sock *sk)
{
	static struct lock_class_key spin_key, owner_key;
	struct smbrdma_sock *ssk = smbrdma_sk(sk);

	/* A lock class of its own, since siw takes a TCP socket's lock inside this one. */
	sock_lock_init_class_and_name(sk, "slock-SMBRDMA", &spin_key, "sk_lock-SMBRDMA",
				      &owner_key);
	ssk->params.net = sock_net(sk);
	ssk->params.local.family = sk->sk_family;
	INIT_LIST_HEAD(&ssk->bound);
	smbrdma_sock_claim_generic(sk);

	mutex_init(&ssk->writer.lock);
	INIT_LIST_HEAD(&ssk->writer.ctx.fragments);

	mutex_init(&ssk->placement.lock);
	xa_init_flags(&ssk->placement.buffers, XA_FLAGS_ALLOC1);
	xa_init_flags(&ssk->placement.registrations, XA_FLAGS_ALLOC1);
	spin_lock_init(&ssk->placement.completed_lock);
	INIT_LIST_HEAD(&ssk->placement.completed);
}

static void close_conn(struct smbrdma_sock *ssk)
{
	struct smbrdma_conn *conn = ssk->conn;
	struct sock *sk = &ssk->inet.sk;
	bool linger = sock_flag(sk, SOCK_LINGER);

	if (ssk->smb2)
		smbrdma_smb2_stop(ssk->smb2);
	smbrdma_send_ctx_discard(conn, &ssk->writer.ctx);
	smbrdma_conn_charge(conn, -ssk->charge);
	if (linger && !sk->sk_lingertime)
		smbrdma_abort(conn);
	smbrdma_conn_orphan(conn);

	/* When close() returns, neither the device nor the peer may reach the caller's memory. */
	if (smbrdma_placement_in_use(ssk))
		smbrdma_wait_quiesced(conn);
	else if (linger && !(current->flags & PF_EXITING))
		smbrdma_conn_wait_closed(conn, sk->sk_lingertime);
}

static int smbrdma_sock_release(struct socket *sock)
{
	struct smbrdma_sock *ssk;

	if (!sock->sk)
		return 0;
	ssk = smbrdma_sk(sock->sk);

	if (ssk->listener)
		smbrdma_listener_shutdown(ssk->listener);
	smbrdma_sock_unbind(ssk);
	if (ssk->conn)
		close_conn(ssk);
	smbrdma_placement_destroy(ssk);

	if (ssk->listener)
		smbrdma_listener_put(ssk->listener);
	if (ssk->conn)
		smbrdma_conn_put(ssk->conn);
	kfree(ssk->allow);

	ssk->inet.sk.sk_state = TCP_CLOSE;
	sk_common_release(&ssk->inet.sk);
	sock->sk = NULL;
	return 0;
}

static void listener_changed(void *context, __poll_t events)
{
	smbrdma_sock_wake(context, events);
}

static int start_listening(struct smbrdma_sock *ssk)
{
	struct smbrdma_listener *listener;
	int err = smbrdma_sock_prepare_listen(ssk);

	lockdep_assert_held(&ssk->inet.sk.sk_lock);

	if (err)
		return err;

	ssk->params.notify = listener_changed;
	ssk->params.context = &ssk->inet.sk;
	listener = smbrdma_listen(&ssk->params, ssk->allow, ssk->nr_allow, ssk->backlog);
	ssk->params.notify = NULL;
	if (IS_ERR(listener))
		return PTR_ERR(listener);

	ssk->inet.sk.sk_state = TCP_LISTEN; /* for SO_ACCEPTCONN */
	/* Pairs with smbrdma_sock_listener(). */
	smp_store_release(&ssk->listener, listener);
	/* A poller woken by the first request may have found no listener yet. */
	smbrdma_sock_wake(&ssk->inet.sk, EPOLLIN | EPOLLRDNORM);
	return 0;
}

static int smbrdma_sock_listen(struct socket *sock, int backlog)
{
	struct smbrdma_sock *ssk = smbrdma_sk(sock->sk);
	int err = 0;

	lock_sock(sock->sk);
	ssk->backlog = backlog;
	if (ssk->conn || (ssk->listener && sock->sk->sk_state != TCP_LISTEN))
		err = -EINVAL;
	else if (ssk->listener)
		smbrdma_listener_update(ssk->listener, &ssk->params.options, backlog);
	else
		err = start_listening(ssk);
	release_sock(sock->sk);
	return err;
}

static struct sock *create_accepted_sock(struct sock *parent, struct socket *child, bool kern)
{
	struct sock *sk = sk_alloc(sock_net(parent), parent->sk_family, GFP_KERNEL, parent->sk_prot,
				   kern);

	if (!sk)
		return NULL;

	sock_init_data(child, sk);
	security_sk_clone(parent, sk);
	sk->sk_protocol = parent->sk_protocol;
	sk->sk_destruct = parent->sk_destruct;
	sk->sk_rcvtimeo = READ_ONCE(parent->sk_rcvtimeo);
	sk->sk_sndtimeo = READ_ONCE(parent->sk_sndtimeo);
	sk->sk_lingertime = READ_ONCE(parent->sk_lingertime);
	sock_valbool_flag(sk, SOCK_LINGER, sock_flag(parent, SOCK_LINGER));
	smbrdma_sock_inherit_generic(sk, parent);
#if IS_ENABLED(CONFIG_IPV6)
	if (parent->sk_family == AF_INET6)
		inet_sk(sk)->pinet6 = (void *)sk +
				      ((void *)inet_sk(parent)->pinet6 - (void *)parent);
#endif
	smbrdma_sock_setup(sk);
	return sk;
}

static int smbrdma_sock_accept(struct socket *sock, struct socket *child, int flags, bool kern)
{
	struct smbrdma_listener *listener = smbrdma_sock_listener(smbrdma_sk(sock->sk));
	long timeout = sock_rcvtimeo(sock->sk, flags & O_NONBLOCK);
	struct smbrdma_conn *conn;
	int err;

	if (!listener)
		return -EINVAL;
	/* Allocate before accepting, so that a failure loses no connection. */
	if (!create_accepted_sock(sock->sk, child, kern))
		return -ENOMEM;

	conn = smbrdma_accept(listener, timeout);
	if (IS_ERR(conn)) {
		smbrdma_sock_release(child);
		return PTR_ERR(conn) == -ERESTARTSYS ? sock_intr_errno(timeout) : PTR_ERR(conn);
	}

	child->state = SS_CONNECTED;
	smbrdma_sock_attach(smbrdma_sk(child->sk), conn);
	if (!READ_ONCE(smbrdma_sk(sock->sk)->accepts_smb2))
		return 0;

	lock_sock(child->sk);
	err = smbrdma_sock_set_smb2(smbrdma_sk(child->sk), true);
	release_sock(child->sk);
	if (err)
		smbrdma_sock_release(child);
	return err;
}

static int start_connecting(struct socket *sock, struct sockaddr *sa, int length)
{
	struct smbrdma_sock *ssk = smbrdma_sk(sock->sk);
	struct smbrdma_params params = ssk->params;
	struct smbrdma_address peer;
	struct smbrdma_conn *conn;
	int err = smbrdma_sock_address(sock->sk, sa, length, &peer);

	lockdep_assert_held(&ssk->inet.sk.sk_lock);

	if (err)
		return err;
	params.ifindex = READ_ONCE(sock->sk->sk_bound_dev_if);
	conn = smbrdma_connect(&params, &peer);
	if (IS_ERR(conn))
		return PTR_ERR(conn);

	sock->state = SS_CONNECTING;
	smbrdma_sock_attach(ssk, conn);
	return 0;
}

/* A socket connects only once: after a failure, every later call fails too. */
static int smbrdma_sock_connect(struct socket *sock, struct sockaddr *sa, int length, int flags)
{
	struct smbrdma_sock *ssk = smbrdma_sk(sock->sk);
	long timeout = sock_sndtimeo(sock->sk, flags & O_NONBLOCK);
	bool first = false;
	int err = 0;

	lock_sock(sock->sk);
	if (ssk->listener || sock->state == SS_CONNECTED) {
		err = -EISCONN;
	} else if (ssk->accepts_smb2) {
		err = -EINVAL;
	} else if (!ssk->conn) {
		err = start_connecting(sock, sa, length);
		first = true;
	}
	release_sock(sock->sk);
	if (err)
		return err;
	if (first && !timeout)
		return -EINPROGRESS;

	err = smbrdma_wait_established(ssk->conn, timeout);
	if (err == -EAGAIN)
		return first ? -EINPROGRESS : -EALREADY;
	if (err == -ERESTARTSYS)
		return sock_intr_errno(timeout);
	if (err) {
		/*
		 * Clear sk_err. conn_changed() sets it after our wake-up but under the
		 * connection's lock, so take that first, through smbrdma_poll().
		 */
		smbrdma_poll(ssk->conn);
		sock_error(sock->sk);
		return err;
	}

	lock_sock(sock->sk);
	sock->state = SS_CONNECTED;
	release_sock(sock->sk);
	return 0;
}

/* RDMA has no half-close, so any value of @how shuts down both directions. */
static int smbrdma_sock_shutdown(struct socket *sock, int how)
{
	struct smbrdma_sock *ssk = smbrdma_sk(sock->sk);
	int err = 0;

	if (how < SHUT_RD || how > SHUT_RDWR)
		return -EINVAL;

	lock_sock(sock->sk);
	if (ssk->conn) {
		smbrdma_shutdown(ssk->conn);
	} else if (ssk->listener) {
		smbrdma_listener_shutdown(ssk->listener);
		sock->sk->sk_state = TCP_CLOSE;
	} else {
		err = -ENOTCONN;
	}
	release_sock(sock->sk);
	return err;
}

static bool may_create(void)
{
	u64 group = smbrdma_setting_get(SMBRDMA_SETTING_ALLOWED_GROUP);

	if (group != SMBRDMA_NO_GROUP && in_egroup_p(make_kgid(&init_user_ns, group)))
		return true;
	return capable(CAP_NET_ADMIN);
}

static int init_sock(struct sock *sk)
{
	if (!sk->sk_kern_sock && !may_create())
		return -EPERM;

	smbrdma_sock_setup(sk);
	if (ipv6_only_sock(sk))
		smbrdma_sk(sk)->params.flags |= SMBRDMA_V6ONLY;
	return 0;
}

/* The core calls this for every socket, but ours are in none of its hash tables. */
static void unhash_sock(struct sock *sk)
{
}

static int bind_op(struct socket *sock, SMBRDMA_BIND_ADDRESS *sa, int length)
{
	return smbrdma_sock_bind(sock, (struct sockaddr *)sa, length);
}

static int connect_op(struct socket *sock, SMBRDMA_CONNECT_ADDRESS *sa, int length, int flags)
{
	return smbrdma_sock_connect(sock, (struct sockaddr *)sa, length, flags);
}

static int accept_op(struct socket *sock, struct socket *child, SMBRDMA_ACCEPT_PARAMS)
{
	return smbrdma_sock_accept(sock, child, SMBRDMA_ACCEPT_FLAGS, SMBRDMA_ACCEPT_KERN);
}

#ifdef CONFIG_COMPAT
static int compat_ioctl(struct socket *sock, unsigned int command, unsigned long argument)
{
	return smbrdma_sock_ioctl(sock, command, (unsigned long)compat_ptr(argument));
}

#define COMPAT_OPS .compat_ioctl = compat_ioctl,
#else
#define COMPAT_OPS
#endif

/* clang-format off */
#define SOCKET_OPS(domain) {				\
	.family = domain,				\
	.owner = THIS_MODULE,				\
	.release = smbrdma_sock_release,		\
	.bind = bind_op,				\
	.connect = connect_op,				\
	.socketpair = sock_no_socketpair,		\
	.accept = accept_op,				\
	.getname = smbrdma_sock_getname,		\
	.poll = smbrdma_sock_poll,			\
	.ioctl = smbrdma_sock_ioctl,			\
	.listen = smbrdma_sock_listen,			\
	.shutdown = smbrdma_sock_shutdown,		\
	.setsockopt = smbrdma_sock_setsockopt,		\
	.getsockopt = smbrdma_sock_getsockopt,		\
	.set_rcvlowat = smbrdma_sock_set_rcvlowat,	\
	.sendmsg = smbrdma_sock_sendmsg,		\
	.recvmsg = smbrdma_sock_recvmsg,		\
	.mmap = sock_no_mmap,				\
	SMBRDMA_SENDPAGE_OP(smbrdma_sock_sendpage)	\
	COMPAT_OPS					\
}
/* clang-format on */

struct family {
	struct proto proto;
	struct inet_protosw protosw;
};

static const struct proto_ops ipv4_ops = SOCKET_OPS(AF_INET);
static struct family ipv4 = { .proto.name = "SMBRDMA" };

/* Registering would silently shadow another user of the protocol number, so look for one first. */
static int __init check_unclaimed(int domain)
{
	struct socket *sock;
	int err = sock_create_kern(&init_net, domain, SOCK_STREAM, IPPROTO_SMBRDMA, &sock);

	if (err == -EPROTONOSUPPORT || err == -EAFNOSUPPORT || err == -ESOCKTNOSUPPORT)
		return 0;
	if (!err)
		sock_release(sock);
	pr_err("IP protocol %d is taken by another module\n", IPPROTO_SMBRDMA);
	return -EEXIST;
}

static int __init prepare(struct family *family, const struct proto_ops *ops, size_t size)
{
	family->proto.owner = THIS_MODULE;
	family->proto.obj_size = size;
	family->proto.init = init_sock;
	family->proto.unhash = unhash_sock;
	family->protosw = (struct inet_protosw){
		.type = SOCK_STREAM,
		.protocol = IPPROTO_SMBRDMA,
		.prot = &family->proto,
		.ops = ops,
	};
	return check_unclaimed(ops->family) ?: proto_register(&family->proto, 1);
}

#if IS_ENABLED(CONFIG_IPV6)
static const struct proto_ops ipv6_ops = SOCKET_OPS(AF_INET6);
static struct family ipv6 = { .proto.name = "SMBRDMAv6" };

struct smbrdma_sock6 {
	struct smbrdma_sock ssk;
	struct ipv6_pinfo inet6;
};

static int __init register_ipv6(void)
{
	int err;

	smbrdma_set_ipv6_pinfo_offset(&ipv6.proto, offsetof(struct smbrdma_sock6, inet6));
	err = prepare(&ipv6, &ipv6_ops, sizeof(struct smbrdma_sock6));
	if (err)
		return err;

	err = inet6_register_protosw(&ipv6.protosw);
	if (err)
		proto_unregister(&ipv6.proto);
	return err;
}

static void unregister_ipv6(void)
{
	inet6_unregister_protosw(&ipv6.protosw);
	proto_unregister(&ipv6.proto);
}
#else
static int __init register_ipv6(void)
{
	return 0;
}

static void unregister_ipv6(void)
{
}
#endif

/* An open socket cannot be taken back, so no step may fail once one can be created. */
int __init smbrdma_socket_init(void)
{
	int err = prepare(&ipv4, &ipv4_ops, sizeof(struct smbrdma_sock));

	if (err)
		return err;

	err = register_ipv6();
	if (err)
		proto_unregister(&ipv4.proto);
	else
		inet_register_protosw(&ipv4.protosw);
	return err;
}

void smbrdma_socket_exit(void)
{
	inet_unregister_protosw(&ipv4.protosw);
	proto_unregister(&ipv4.proto);
	unregister_ipv6();
}
