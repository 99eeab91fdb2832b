// SPDX-License-Identifier: GPL-2.0
/* Listening, accepting, connecting and closing. */
#include <linux/sched/signal.h>
#include <linux/security.h>
#include <net/tcp_states.h>

#include "socket.h"

static void listener_changed(void *context, __poll_t events)
{
	smbrdma_sock_wake(context, events);
}

static int start_listening(struct smbrdma_sock *ssk)
{
	struct smbrdma_listener *listener;
	int err = smbrdma_sock_prepare_listen(ssk);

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
	/* A poller may have looked between the first request and that store. */
	smbrdma_sock_wake(&ssk->inet.sk, EPOLLIN | EPOLLRDNORM);
	return 0;
}

int smbrdma_sock_listen(struct socket *sock, int backlog)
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

static struct sock *create_child(struct sock *parent, struct socket *child, bool kern)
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
#if IS_ENABLED(CONFIG_IPV6)
	if (parent->sk_family == AF_INET6)
		inet_sk(sk)->pinet6 = (void *)sk +
				      ((void *)inet_sk(parent)->pinet6 - (void *)parent);
#endif
	smbrdma_sock_setup(sk);
	return sk;
}

int smbrdma_sock_accept(struct socket *sock, struct socket *child, int flags, bool kern)
{
	struct smbrdma_listener *listener = smbrdma_sock_listener(smbrdma_sk(sock->sk));
	long timeout = sock_rcvtimeo(sock->sk, flags & O_NONBLOCK);
	struct smbrdma_conn *conn;

	if (!listener)
		return -EINVAL;
	/* First, so that failing loses no connection. */
	if (!create_child(sock->sk, child, kern))
		return -ENOMEM;

	conn = smbrdma_accept(listener, timeout);
	if (IS_ERR(conn)) {
		smbrdma_sock_release(child);
		return PTR_ERR(conn) == -ERESTARTSYS ? sock_intr_errno(timeout) : PTR_ERR(conn);
	}

	child->state = SS_CONNECTED;
	smbrdma_sock_attach(smbrdma_sk(child->sk), conn);
	return 0;
}

static int start_connecting(struct socket *sock, struct sockaddr *sa, int length)
{
	struct smbrdma_sock *ssk = smbrdma_sk(sock->sk);
	struct smbrdma_address peer;
	struct smbrdma_conn *conn;
	int err = smbrdma_sock_address(sock->sk, sa, length, &peer);

	if (err)
		return err;
	conn = smbrdma_connect(&ssk->params, &peer);
	if (IS_ERR(conn))
		return PTR_ERR(conn);

	sock->state = SS_CONNECTING;
	smbrdma_sock_attach(ssk, conn);
	return 0;
}

/* A socket has one try: once that has failed, so does every later call. */
int smbrdma_sock_connect(struct socket *sock, struct sockaddr *sa, int length, int flags)
{
	struct smbrdma_sock *ssk = smbrdma_sk(sock->sk);
	long timeout = sock_sndtimeo(sock->sk, flags & O_NONBLOCK);
	bool first = false;
	int err = 0;

	lock_sock(sock->sk);
	if (ssk->listener || sock->state == SS_CONNECTED) {
		err = -EISCONN;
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
		/* Under the lock, since the error is posted after the wake-up */
		smbrdma_poll(ssk->conn);
		sock_error(sock->sk);
		return err;
	}

	lock_sock(sock->sk);
	sock->state = SS_CONNECTED;
	release_sock(sock->sk);
	return 0;
}

/* RDMA has no half-close, so every direction means both. */
int smbrdma_sock_shutdown(struct socket *sock, int how)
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

static void close_conn(struct smbrdma_sock *ssk)
{
	struct smbrdma_conn *conn = ssk->conn;
	struct sock *sk = &ssk->inet.sk;
	bool linger = sock_flag(sk, SOCK_LINGER);

	smbrdma_draft_discard(conn, &ssk->writer.draft);
	if (linger && !sk->sk_lingertime)
		smbrdma_abort(conn);
	smbrdma_orphan(conn);

	/* The caller's memory is its own again when close() returns. */
	if (smbrdma_placement_in_use(ssk))
		smbrdma_wait_quiesced(conn);
	else if (linger && !(current->flags & PF_EXITING))
		wait_event_interruptible_timeout(conn->rx.wait, smbrdma_is_closed(conn),
						 sk->sk_lingertime);
}

int smbrdma_sock_release(struct socket *sock)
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
