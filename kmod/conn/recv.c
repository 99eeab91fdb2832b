// SPDX-License-Identifier: GPL-2.0
/*
 * The reader's side: copying received payloads out as a stream of frames, each a 4-byte
 * prefix and one message. rx.c fills the buffers.
 */
#include <linux/sched/signal.h>

#include "rx.h"
#include "tx.h"

/* Recycle buffers in batches of this many, so that the peer can send while we copy. */
#define RECYCLE_BATCH 32

/* It either copies to an iterator, or offers the bytes to take(). */
struct reader {
	struct iov_iter *to;
	size_t (*take)(void *context, const void *data, size_t size);
	void *context;
	struct smbrdma_received *received;
	bool peek;
	size_t copied;
	bool cut_short; /* by a fault, or because take() refused */
};

static bool satisfied(const struct reader *reader)
{
	return (reader->to && !iov_iter_count(reader->to)) || reader->cut_short ||
	       (reader->received && reader->received->invalidated);
}

/* Copies what it can of @size bytes, and returns how many. */
static __always_inline size_t copy_out(struct reader *reader, const void *from, size_t size)
{
	size_t copied;

	if (reader->to) {
		size = min(size, iov_iter_count(reader->to));
		copied = smbrdma_copy_to_iter(from, size, reader->to);
	} else {
		copied = reader->take(reader->context, from, size);
	}
	reader->copied += copied;
	reader->cut_short |= copied < size;
	return copied;
}

static noinline u32 read_prefix(struct reader *reader, const struct smbrdma_rx_buf *rxb)
{
	return copy_out(reader, (u8 *)&rxb->prefix + rxb->consumed,
			rxb->prefix_size - rxb->consumed);
}

/* Returns whether it has read to the end of @rxb. */
static bool read_one(struct reader *reader, struct smbrdma_rx_buf *rxb)
{
	const u8 *payload = rxb->buf.data + rxb->offset;
	u32 size = rxb->prefix_size + rxb->length;
	u32 at = rxb->consumed;

	if (at < rxb->prefix_size)
		at += read_prefix(reader, rxb);
	if (at >= rxb->prefix_size)
		at += copy_out(reader, payload + at - rxb->prefix_size, size - at);
	if (!reader->peek)
		rxb->consumed = at;
	if (at < size)
		return false;

	if (rxb->has_rkey && reader->received) {
		reader->received->invalidated = true;
		reader->received->token = rxb->rkey;
	}
	return true;
}

/* Counts @bytes as read, and recycles the @count buffers that come before @next. */
static void account_read(struct smbrdma_conn *conn, const struct reader *reader,
			 struct smbrdma_rx_buf *next, u32 count, size_t bytes)
{
	LIST_HEAD(finished);

	list_cut_before(&finished, &conn->rx.reading, &next->node);

	spin_lock_bh(&conn->lock);
	WRITE_ONCE(conn->rx.unread, conn->rx.unread - bytes);
	if (reader->to)
		conn->rx.reader_pid = task_pid_nr(current);
	if (count) {
		smbrdma_rx_recycle(conn, &finished, count);
		smbrdma_progress(conn);
	}
	spin_unlock_bh(&conn->lock);
}

/* cifs and ksmbd read each message in several parts, most of which need no later buffer. */
static bool first_is_enough(struct smbrdma_conn *conn, const struct reader *reader)
{
	struct smbrdma_rx_buf *rxb = list_first_entry_or_null(&conn->rx.reading, typeof(*rxb),
							      node);

	return rxb && reader->to &&
	       iov_iter_count(reader->to) <= rxb->prefix_size + rxb->length - rxb->consumed;
}

/* Copies what has arrived, without waiting. */
static void read_completed(struct smbrdma_conn *conn, struct reader *reader)
{
	struct smbrdma_rx_buf *rxb, *next;
	size_t reported = reader->copied;
	u32 count = 0;

	lockdep_assert_held(&conn->rx.mutex);

	if (!first_is_enough(conn, reader)) {
		spin_lock_bh(&conn->lock);
		list_splice_tail_init(&conn->rx.completed, &conn->rx.reading);
		spin_unlock_bh(&conn->lock);
	}

	list_for_each_entry_safe(rxb, next, &conn->rx.reading, node) {
		if (satisfied(reader) || !read_one(reader, rxb))
			break;
		if (++count == RECYCLE_BATCH && !reader->peek) {
			account_read(conn, reader, next, count, reader->copied - reported);
			reported = reader->copied;
			count = 0;
		}
	}
	if (!reader->peek && reader->copied != reported)
		account_read(conn, reader, rxb, count, reader->copied - reported);
}

/* Whether the connection has ended, and nothing more will arrive */
bool smbrdma_recv_ended(struct smbrdma_conn *conn)
{
	return READ_ONCE(conn->rx.stopped) && smbrdma_is_closed(conn);
}

static bool readable(struct smbrdma_conn *conn)
{
	return READ_ONCE(conn->rx.unread) || smbrdma_recv_ended(conn);
}

/* Returns 1 if there may be data, 0 at the end of the stream, or an error. */
static int wait_for_data(struct smbrdma_conn *conn, long *timeout)
{
	int result = 1;
	long left;

	if (!readable(conn)) {
		if (!*timeout)
			return -EAGAIN;
		left = wait_event_interruptible_timeout(conn->rx.wait, readable(conn), *timeout);
		if (left <= 0)
			return left ?: -EAGAIN;
		*timeout = left;
	}
	if (likely(READ_ONCE(conn->rx.unread)))
		return 1;

	spin_lock_bh(&conn->lock);
	if (!conn->rx.unread && smbrdma_recv_ended(conn))
		result = smbrdma_conn_error(conn) ?: (conn->rx.missing ? -ECONNRESET : 0);
	spin_unlock_bh(&conn->lock);
	return result;
}

/**
 * smbrdma_recv() - read from the stream of frames
 * @conn: the connection
 * @to: where to copy; a discarding iterator skips bytes
 * @received: optional; if set, the read stops after a frame that invalidated an
 *	rkey, and this reports it
 * @flags: MSG_DONTWAIT, MSG_WAITALL and MSG_PEEK; the last overrides MSG_WAITALL
 * @timeout: in jiffies; 0 does not wait
 *
 * Each frame is a 4-byte length prefix and one message. The read takes what has
 * arrived: at least a byte, or with MSG_WAITALL as much as @timeout allows.
 *
 * Context: Process context. May sleep.
 * Return: The number of bytes read; 0 after an orderly end, or -ECONNRESET if that
 *	cut a frame short; -EAGAIN on time-out; -ERESTARTSYS on any signal; -EINTR;
 *	-EFAULT; or the negative errno of the reason that the connection ended.
 */
ssize_t smbrdma_recv(struct smbrdma_conn *conn, struct iov_iter *to,
		     struct smbrdma_received *received, int flags, long timeout)
{
	struct reader reader = {
		.to = to,
		.received = received,
		.peek = flags & MSG_PEEK,
	};
	bool wait_all = flags & MSG_WAITALL && !reader.peek;
	int err = 0;

	if (received)
		memset(received, 0, sizeof(*received));
	if (flags & MSG_DONTWAIT)
		timeout = 0;

	while (!satisfied(&reader) && (!reader.copied || wait_all)) {
		err = wait_for_data(conn, &timeout);
		if (err <= 0)
			break;
		err = mutex_lock_killable(&conn->rx.mutex);
		if (err)
			break;
		read_completed(conn, &reader);
		mutex_unlock(&conn->rx.mutex);
	}

	if (reader.copied)
		return reader.copied;
	return reader.cut_short ? -EFAULT : err;
}
EXPORT_SYMBOL_GPL(smbrdma_recv);

/*
 * Offers the unread stream to @take, which returns how many bytes it has taken, until it
 * leaves some. It is never offered bytes of two frames at once. It may sleep.
 */
void smbrdma_recv_each(struct smbrdma_conn *conn,
		       size_t (*take)(void *context, const void *data, size_t size), void *context)
{
	struct reader reader = { .take = take, .context = context };

	mutex_lock(&conn->rx.mutex);
	read_completed(conn, &reader);
	mutex_unlock(&conn->rx.mutex);
}

/* Drops unread data, and all that arrives later. No reader may be running. */
void smbrdma_recv_discard(struct smbrdma_conn *conn)
{
	struct list_head *node;
	u32 count = 0;

	spin_lock_bh(&conn->lock);
	conn->rx.discarding = true;
	WRITE_ONCE(conn->rx.unread, 0);
	list_splice_tail_init(&conn->rx.completed, &conn->rx.reading);
	list_for_each(node, &conn->rx.reading)
		count++;
	if (count) {
		smbrdma_rx_recycle(conn, &conn->rx.reading, count);
		smbrdma_progress(conn);
	}
	spin_unlock_bh(&conn->lock);
}
