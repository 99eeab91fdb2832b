// SPDX-License-Identifier: GPL-2.0
/*
 * sendmsg(), recvmsg() and poll(). The stream is made of frames as in Direct TCP
 * ([MS-SMB2] 2.1): a zero byte, a 24-bit big-endian length, and one message.
 */
#include <linux/sched/signal.h>

#include "socket.h"

/* Starts the message that @prefix announces. A first byte other than 0 gives -EINVAL. */
int smbrdma_frame_begin(struct smbrdma_conn *conn, struct smbrdma_send_ctx *ctx, const u8 *prefix)
{
	u32 length = prefix[1] << 16 | prefix[2] << 8 | prefix[3];

	return smbrdma_send_ctx_init(conn, ctx, prefix[0] ? 0 : length, GFP_KERNEL_ACCOUNT);
}

static int write_prefix(struct smbrdma_conn *conn, struct smbrdma_writer *writer,
			struct iov_iter *from)
{
	u8 bytes[SMBRDMA_PREFIX_SIZE]; /* hardened usercopy forbids copying to the socket's slab */
	size_t copied = copy_from_iter(bytes, sizeof(bytes) - writer->prefix_size, from);

	if (!copied)
		return -EFAULT;
	memcpy(writer->prefix + writer->prefix_size, bytes, copied);
	writer->mid_frame = true;
	WRITE_ONCE(writer->takes_rest, true);
	writer->prefix_size += copied;
	if (writer->prefix_size < sizeof(writer->prefix) && !writer->prefix[0])
		return 0;

	writer->error = smbrdma_frame_begin(conn, &writer->ctx, writer->prefix);
	writer->ctx.invalidate = writer->invalidate;
	writer->ctx.rkey = writer->rkey;
	writer->ctx.may_pace = READ_ONCE(writer->short_writes);
	writer->invalidate = false;
	return writer->error;
}

static int write_body(struct smbrdma_conn *conn, struct smbrdma_writer *writer,
		      struct iov_iter *from)
{
	int err = smbrdma_send_ctx_copy(conn, &writer->ctx, from);

	if (unlikely(writer->ctx.paced))
		WRITE_ONCE(writer->takes_rest, false);
	if (err || writer->ctx.missing)
		return err;

	smbrdma_send_ctx_commit(conn, &writer->ctx);
	writer->prefix_size = 0;
	writer->mid_frame = false;
	WRITE_ONCE(writer->takes_rest, false);
	return 0;
}

/*
 * Writes until @from is empty or it must wait for room. The first frame
 * invalidates *@rkey, if that is given.
 */
static int write_frames(struct smbrdma_conn *conn, struct smbrdma_writer *writer,
			struct iov_iter *from, const u32 *rkey)
{
	int err = writer->error ?: smbrdma_check_open(conn);

	lockdep_assert_held(&writer->lock);

	if (!err && rkey && (writer->mid_frame || !iov_iter_count(from)))
		return -EINVAL;

	while (!err && iov_iter_count(from)) {
		if (!writer->mid_frame) {
			if (!smbrdma_writable(conn))
				return -EAGAIN;
			writer->invalidate = rkey;
			writer->rkey = rkey ? *rkey : 0;
			rkey = NULL;
		}
		err = smbrdma_check_open(conn);
		if (!err && writer->prefix_size < sizeof(writer->prefix))
			err = write_prefix(conn, writer, from);
		else if (!err)
			err = write_body(conn, writer, from);
	}
	return err;
}

/* Returns 1 if @msg names an rkey to invalidate, 0 if not, or an error. */
static int parse_control(struct msghdr *msg, u32 *rkey)
{
	struct cmsghdr *cmsg;
	int found = 0;

	for_each_cmsghdr(cmsg, msg) {
		if (!CMSG_OK(msg, cmsg))
			return -EINVAL;
		if (cmsg->cmsg_level != SOL_SMBRDMA)
			continue;
		if (found || cmsg->cmsg_type != SMBRDMA_CM_INVALIDATE ||
		    cmsg->cmsg_len != CMSG_LEN(sizeof(*rkey)))
			return -EINVAL;

		memcpy(rkey, CMSG_DATA(cmsg), sizeof(*rkey));
		found = 1;
	}
	return found;
}

static int wait_writable(struct smbrdma_conn *conn, long *timeout)
{
	long left = *timeout;

	if (left)
		left = smbrdma_wait_writable(conn, left);
	if (left <= 0)
		return left ? sock_intr_errno(*timeout) : -EAGAIN;

	*timeout = left;
	return 0;
}

static int send_plain(struct smbrdma_sock *ssk, struct msghdr *msg, const u32 *rkey)
{
	long timeout = sock_sndtimeo(&ssk->inet.sk, msg->msg_flags & MSG_DONTWAIT);
	struct smbrdma_writer *writer = &ssk->writer;
	struct smbrdma_conn *conn = ssk->conn;
	size_t size = msg_data_left(msg);
	int err;

	do {
		bool first = msg_data_left(msg) == size;

		err = mutex_lock_killable(&writer->lock);
		if (err)
			break;
		err = write_frames(conn, writer, &msg->msg_iter, first ? rkey : NULL);
		if (err && err == writer->error)
			size = msg_data_left(msg); /* a bad frame fails the whole call */
		mutex_unlock(&writer->lock);
	} while ((err == -EAGAIN || err == -ENOTCONN) && !(err = wait_writable(conn, &timeout)));

	return msg_data_left(msg) < size ? size - msg_data_left(msg) : err;
}

/* Returns a call's @result. If that reports the connection's error, SO_ERROR no longer does. */
static int report(struct smbrdma_sock *ssk, int result)
{
	if (likely(result >= 0))
		return result;
	if (result == smbrdma_conn_error(ssk->conn))
		sock_error(&ssk->inet.sk);
	return smbrdma_sock_errno(ssk, result);
}

static int send_message(struct socket *sock, struct msghdr *msg, bool splice)
{
	struct smbrdma_sock *ssk = smbrdma_sk(sock->sk);
	int result, has_rkey;
	u32 rkey;

	if (msg->msg_flags & MSG_OOB)
		return -EOPNOTSUPP;
	if (!smbrdma_sock_conn(ssk))
		return -ENOTCONN;
	has_rkey = parse_control(msg, &rkey);
	if (has_rkey < 0)
		return has_rkey;

	if (smbrdma_sock_use_mode(ssk))
		result = has_rkey ? -EINVAL : smbrdma_sock_send_smb2(ssk, msg, splice);
	else
		result = send_plain(ssk, msg, has_rkey ? &rkey : NULL);
	if (result == -EPIPE && !(msg->msg_flags & MSG_NOSIGNAL))
		send_sig(SIGPIPE, current, 0);
	return report(ssk, result);
}

int smbrdma_sock_sendmsg(struct socket *sock, struct msghdr *msg, size_t size)
{
	return send_message(sock, msg, msg->msg_flags & SMBRDMA_MSG_SPLICE_PAGES);
}

#if SMBRDMA_HAS_SENDPAGE
ssize_t smbrdma_sock_sendpage(struct socket *sock, struct page *page, int offset, size_t size,
			      int flags)
{
	struct bio_vec vec = { .bv_page = page, .bv_offset = offset, .bv_len = size };
	struct msghdr msg = { .msg_flags = flags };

	iov_iter_bvec(&msg.msg_iter, ITER_SOURCE, &vec, 1, size);
	return send_message(sock, &msg, true);
}
#endif

/*
 * Having @copied bytes, reads on until SO_RCVLOWAT is met. It takes the data as it comes,
 * since the mark may be above what the receive buffers hold.
 */
static ssize_t recv_to_mark(struct smbrdma_sock *ssk, struct iov_iter *to,
			    struct smbrdma_received *received, ssize_t copied, long timeout,
			    unsigned long start)
{
	ssize_t more;
	long left;

	while (copied < READ_ONCE(ssk->inet.sk.sk_rcvlowat) && !received->invalidated) {
		left = timeout;
		if (timeout != MAX_SCHEDULE_TIMEOUT)
			left -= min_t(unsigned long, timeout, jiffies - start);
		more = smbrdma_recv(ssk->conn, to, received, 0, left);
		if (more <= 0)
			break;
		copied += more;
	}
	return copied;
}

static int recv_plain(struct smbrdma_sock *ssk, struct msghdr *msg, int flags)
{
	long timeout = sock_rcvtimeo(&ssk->inet.sk, flags & MSG_DONTWAIT);
	struct smbrdma_received received;
	unsigned long start = jiffies;
	ssize_t result = smbrdma_recv(ssk->conn, &msg->msg_iter, &received, flags, timeout);

	if (unlikely(result < READ_ONCE(ssk->inet.sk.sk_rcvlowat)) && result > 0 &&
	    !(flags & (MSG_PEEK | MSG_WAITALL)))
		result = recv_to_mark(ssk, &msg->msg_iter, &received, result, timeout, start);
	if (received.invalidated)
		put_cmsg(msg, SOL_SMBRDMA, SMBRDMA_CM_INVALIDATED, sizeof(received.token),
			 &received.token);
	return result == -ERESTARTSYS ? sock_intr_errno(timeout) : result;
}

int smbrdma_sock_recvmsg(struct socket *sock, struct msghdr *msg, size_t size, int flags)
{
	struct smbrdma_sock *ssk = smbrdma_sk(sock->sk);

	if (flags & (MSG_OOB | MSG_ERRQUEUE | MSG_TRUNC))
		return -EOPNOTSUPP;
	if (!smbrdma_sock_conn(ssk))
		return -ENOTCONN;

	return report(ssk, smbrdma_sock_use_mode(ssk) ? smbrdma_sock_recv_smb2(ssk, msg, flags) :
							recv_plain(ssk, msg, flags));
}

/* Whether less than SO_RCVLOWAT has arrived, and the peer has the credits to send more */
static bool below_mark(struct smbrdma_conn *conn, int mark)
{
	return smbrdma_conn_unread(conn) < mark && !smbrdma_conn_starves_peer(conn);
}

static __poll_t poll_plain(struct sock *sk, struct smbrdma_conn *conn)
{
	__poll_t events = smbrdma_poll(conn);
	int mark = READ_ONCE(sk->sk_rcvlowat);

	if (unlikely(mark > 1) && !(events & EPOLLRDHUP) && below_mark(conn, mark))
		events &= ~(EPOLLIN | EPOLLRDNORM);
	return events;
}

__poll_t smbrdma_sock_poll(struct file *file, struct socket *sock, poll_table *wait)
{
	struct smbrdma_sock *ssk = smbrdma_sk(sock->sk);
	struct smbrdma_listener *listener;
	struct smbrdma_conn *conn;
	__poll_t events;

	sock_poll_wait(file, sock, wait);

	listener = smbrdma_sock_listener(ssk);
	if (listener && READ_ONCE(listener->shut_down))
		return EPOLLHUP;
	if (listener)
		return smbrdma_listener_readable(listener) ? EPOLLIN | EPOLLRDNORM : 0;
	conn = smbrdma_sock_conn(ssk);
	if (!conn)
		return EPOLLOUT | EPOLLWRNORM | EPOLLHUP;

	/* In SMB2 mode polling reads ahead, and so counts as use. */
	if (smbrdma_sock_is_smb2(ssk) && smbrdma_sock_use_mode(ssk))
		events = smbrdma_smb2_poll(ssk->smb2);
	else
		events = poll_plain(sock->sk, conn);
	if (!READ_ONCE(sock->sk->sk_err))
		events &= ~EPOLLERR;
	if (READ_ONCE(ssk->writer.takes_rest))
		events |= EPOLLOUT | EPOLLWRNORM;
	if (!list_empty(&ssk->placement.completed))
		events |= EPOLLPRI;
	return events;
}
