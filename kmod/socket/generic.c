// SPDX-License-Identifier: GPL-2.0
/*
 * The options at SOL_SOCKET. The core stores them all for any protocol, so this file
 * refuses those that would promise what an RDMA connection does not do.
 */
#include "socket.h"

void smbrdma_sock_claim_generic(struct sock *sk)
{
#if SMBRDMA_HAS_CUSTOM_SOCKOPT
	set_bit(SOCK_CUSTOM_SOCKOPT, &sk->sk_socket->flags);
#endif
}

/* Gives an accepted socket those of its listener's options that have an effect on it. */
void smbrdma_sock_inherit_generic(struct sock *sk, struct sock *parent)
{
	sk->sk_rcvlowat = READ_ONCE(parent->sk_rcvlowat);
}

/* @number is the first int of the value. Turning something off is always allowed. */
static bool is_refused(struct smbrdma_sock *ssk, int name, int number)
{
	switch (name) {
	case SO_REUSEPORT:
		/* It means nothing on a connection, and Samba's options may include it. */
		return number && !smbrdma_sock_conn(ssk) && !READ_ONCE(ssk->accepts_smb2);
	case SO_MARK:
	case SO_PRIORITY:
	case SO_DONTROUTE:
	case SO_TIMESTAMP_OLD:
	case SO_TIMESTAMP_NEW:
	case SO_TIMESTAMPNS_OLD:
	case SO_TIMESTAMPNS_NEW:
	case SO_TIMESTAMPING_OLD:
	case SO_TIMESTAMPING_NEW:
		return number;
	case SO_MAX_PACING_RATE:
		return number != -1;
	case SO_TXTIME:
	case SO_ATTACH_FILTER:
	case SO_ATTACH_BPF:
	case SO_ATTACH_REUSEPORT_CBPF:
	case SO_ATTACH_REUSEPORT_EBPF:
		return true;
	default:
		return false;
	}
}

int smbrdma_sock_set_generic(struct socket *sock, int name, sockptr_t value, unsigned int length)
{
	int number;

	/* The core reports a value that is too short or unreadable. */
	if (length >= sizeof(number) && !copy_from_sockptr(&number, value, sizeof(number)) &&
	    is_refused(smbrdma_sk(sock->sk), name, number))
		return -EOPNOTSUPP;
	return sock_setsockopt(sock, SOL_SOCKET, name, value, length);
}

int smbrdma_sock_set_rcvlowat(struct sock *sk, int bytes)
{
	WRITE_ONCE(sk->sk_rcvlowat, bytes ?: 1);
	/* What has arrived may reach a lower mark, and epoll looks again only when woken. */
	smbrdma_sock_wake(sk, EPOLLIN | EPOLLRDNORM);
	return 0;
}
