// SPDX-License-Identifier: GPL-2.0
/*
 * The socket's side of SMB2 mode: choosing it, waiting in sendmsg() and recvmsg(), and
 * the options that a server written for TCP expects.
 */
#include <linux/sched/signal.h>
#include <linux/tcp.h>
#include <net/tcp_states.h>

#include "socket.h"

/* Sets SMBRDMA_SO_SMB2 on a connection, which nobody may have read or written. */
static int choose_mode(struct smbrdma_sock *ssk, bool on)
{
	int mode = atomic_read(&ssk->mode);
	struct smbrdma_smb2 *smb2;

	if (on && !ssk->smb2 && !(mode & SMBRDMA_MODE_FIXED)) {
		smb2 = smbrdma_smb2_create(ssk->conn, &ssk->inet.sk, smbrdma_sock_wake);
		if (IS_ERR(smb2))
			return PTR_ERR(smb2);
		ssk->smb2 = smb2;
	}
	do {
		if (mode & SMBRDMA_MODE_FIXED)
			return on == !!(mode & SMBRDMA_MODE_SMB2) ? 0 : -EBUSY;
	} while (!atomic_try_cmpxchg(&ssk->mode, &mode, on ? SMBRDMA_MODE_SMB2 : 0));

	smbrdma_conn_set_smb2_mode(ssk->conn, on);
	return 0;
}

/* On a socket that is not connected, it applies to the connections that it will accept. */
int smbrdma_sock_set_smb2(struct smbrdma_sock *ssk, bool on)
{
	lockdep_assert_held(&ssk->inet.sk.sk_lock);

	if (ssk->conn)
		return choose_mode(ssk, on);
	WRITE_ONCE(ssk->accepts_smb2, on);
	return 0;
}

/* Comes before any I/O, and so fixes the mode. Returns whether that is SMB2 mode. */
bool smbrdma_sock_use_mode(struct smbrdma_sock *ssk)
{
	/* Pairs with choose_mode(). */
	int mode = atomic_read_acquire(&ssk->mode);

	if (unlikely(!(mode & SMBRDMA_MODE_FIXED)))
		mode = atomic_fetch_or(SMBRDMA_MODE_FIXED, &ssk->mode);
	if (mode & SMBRDMA_MODE_SMB2)
		smbrdma_smb2_start(ssk->smb2);
	return mode & SMBRDMA_MODE_SMB2;
}

static int wait_for(struct smbrdma_sock *ssk, __poll_t events, long *timeout)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);
	struct sock *sk = &ssk->inet.sk;
	int err = 0;

	if (!*timeout)
		return -EAGAIN;

	add_wait_queue(sk_sleep(sk), &wait);
	/* Pairs with skwq_has_sleeper() in smbrdma_sock_wake(). */
	smp_mb();
	while (!err && !(smbrdma_smb2_poll(ssk->smb2) & events)) {
		if (!*timeout)
			err = -EAGAIN;
		else if (signal_pending(current))
			err = sock_intr_errno(*timeout);
		else
			*timeout = wait_woken(&wait, TASK_INTERRUPTIBLE, *timeout);
	}
	remove_wait_queue(sk_sleep(sk), &wait);
	return err;
}

/* Returns what sendmsg() does, except that it leaves reporting an error to the caller. */
int smbrdma_sock_send_smb2(struct smbrdma_sock *ssk, struct msghdr *msg, bool splice)
{
	long timeout = sock_sndtimeo(&ssk->inet.sk, msg->msg_flags & MSG_DONTWAIT);
	size_t size = msg_data_left(msg);
	int err;

	do
		err = smbrdma_smb2_write(ssk->smb2, &msg->msg_iter, splice);
	while (err == -EAGAIN && !(err = wait_for(ssk, EPOLLOUT, &timeout)));

	return msg_data_left(msg) < size ? size - msg_data_left(msg) : err;
}

int smbrdma_sock_recv_smb2(struct smbrdma_sock *ssk, struct msghdr *msg, int flags)
{
	long timeout = sock_rcvtimeo(&ssk->inet.sk, flags & MSG_DONTWAIT);
	bool wait_all = flags & MSG_WAITALL && !(flags & MSG_PEEK);
	int copied = 0, result = 0;

	while (msg_data_left(msg) && (!copied || wait_all)) {
		result = smbrdma_smb2_read(ssk->smb2, &msg->msg_iter, flags & MSG_PEEK);
		if (result == -EAGAIN) {
			result = wait_for(ssk, EPOLLIN, &timeout);
			if (!result)
				continue;
		}
		if (result <= 0)
			break;
		copied += result;
	}
	return copied ?: result;
}

/* Whether servers set this option on a TCP socket, to an effect that we have no need of */
bool smbrdma_tcp_option_ignored(int level, int name)
{
	if (level == SOL_IP)
		return name == IP_TOS;
	if (level == SOL_IPV6)
		return name == IPV6_TCLASS;
	return level == SOL_TCP &&
	       (name == TCP_CORK || name == TCP_QUICKACK || name == TCP_KEEPIDLE ||
		name == TCP_KEEPINTVL || name == TCP_KEEPCNT || name == TCP_USER_TIMEOUT);
}

/* Samba moves a lease break to another channel if it is unsent after six times tcpi_rto. */
void smbrdma_sock_tcp_info(struct smbrdma_sock *ssk, struct tcp_info *info)
{
	memset(info, 0, sizeof(*info));
	info->tcpi_state = smbrdma_is_established(ssk->conn) ? TCP_ESTABLISHED : TCP_CLOSE;
	info->tcpi_rto = USEC_PER_SEC;
}
