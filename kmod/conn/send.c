// SPDX-License-Identifier: GPL-2.0
/*
 * The sender's side: cutting a message into fragments ([MS-SMBD] 3.1.4.2, 3.1.5.4),
 * which tx.c then posts.
 *
 * Nothing may come between the fragments of a message, so they gather in a struct
 * smbrdma_send_ctx and join tx.queue together. A writer that stalls in mid-message
 * therefore holds up no grant or keepalive. Only a lack of memory makes a sender that
 * allows it commit a message in parts.
 */
#include "observe.h"
#include "send.h"
#include "tx.h"

/* Starts a message of @length bytes, which must fit the peer's MaxFragmentedSize. */
int smbrdma_send_ctx_init(struct smbrdma_conn *conn, struct smbrdma_send_ctx *ctx, size_t length,
			  gfp_t gfp)
{
	*ctx = (struct smbrdma_send_ctx){ .gfp = gfp };
	INIT_LIST_HEAD(&ctx->fragments);

	if (!length)
		return -EINVAL;
	if (length > conn->terms.max_send_message)
		return -EMSGSIZE;

	ctx->missing = length;
	return 0;
}

/* Queues the fragments that have been filled so far. If the connection has ended, they fail. */
void smbrdma_send_ctx_commit(struct smbrdma_conn *conn, struct smbrdma_send_ctx *ctx)
{
	struct smbrdma_fragment *fragment;

	spin_lock_bh(&conn->lock);
	list_for_each_entry(fragment, &ctx->fragments, chain.node) {
		fragment->after_write = conn->rw.writes_started;
		fragment->charge = max(fragment->buf.size, fragment->length);
		conn->tx.queued_bytes += fragment->charge;
		ctx->started = true;
		smbrdma_observe_queued(conn, fragment);
	}
	ctx->gathered = 0;

	/*
	 * After a close, fail the fragments here, unless earlier ones of this message may
	 * be queued: done() must not run until teardown has unmapped those too.
	 */
	if (unlikely(conn->state == SMBRDMA_STATE_CLOSED) && !ctx->may_commit_early) {
		smbrdma_fragments_fail(conn, &ctx->fragments);
	} else {
		list_splice_tail_init(&ctx->fragments, &conn->tx.queue);
		smbrdma_progress(conn);
	}
	spin_unlock_bh(&conn->lock);
}

/* Commits the end of the message. @done, if set, is called when that has been sent or has failed. */
void smbrdma_send_ctx_finish(struct smbrdma_conn *conn, struct smbrdma_send_ctx *ctx,
			     void (*done)(void *context, int error), void *context)
{
	struct smbrdma_fragment *last = list_last_entry(&ctx->fragments, typeof(*last), chain.node);

	last->done = done;
	last->context = context;
	smbrdma_send_ctx_commit(conn, ctx);
}

void smbrdma_send_ctx_discard(struct smbrdma_conn *conn, struct smbrdma_send_ctx *ctx)
{
	spin_lock_bh(&conn->lock);
	smbrdma_fragments_fail(conn, &ctx->fragments);
	spin_unlock_bh(&conn->lock);
	ctx->missing = 0;
	ctx->gathered = 0;
	ctx->room = 0;
}

/* Returns a cached full-size fragment; or NULL, and asks for a wake-up, while all are in flight. */
static struct smbrdma_fragment *take_reserve(struct smbrdma_conn *conn)
{
	struct smbrdma_fragment *fragment;

	spin_lock_bh(&conn->lock);
	if (conn->state == SMBRDMA_STATE_CLOSED)
		fragment = ERR_PTR(smbrdma_check_open(conn));
	else
		fragment = smbrdma_fragment_take(conn, SMBRDMA_FRAGMENT_FULL);
	if (!fragment)
		conn->tx.wants_room = true;
	spin_unlock_bh(&conn->lock);
	return fragment;
}

/*
 * If the allocation fails, send the fragments so far and wait to reuse one. That
 * depends only on the peer, so writeback over this connection makes progress with no
 * free memory.
 */
static struct smbrdma_fragment *get_in_reclaim(struct smbrdma_conn *conn,
					       struct smbrdma_send_ctx *ctx, u32 payload)
{
	gfp_t gfp = ctx->gfp | __GFP_NORETRY | __GFP_NOWARN;
	struct smbrdma_fragment *fragment = smbrdma_fragment_get(conn, payload, gfp);

	if (fragment != ERR_PTR(-ENOMEM))
		return fragment;

	smbrdma_send_ctx_commit(conn, ctx);
	smbrdma_wait_or_abort(conn, conn->tx.wait, (fragment = take_reserve(conn)));
	return fragment;
}

static u32 next_length(struct smbrdma_conn *conn, const struct smbrdma_send_ctx *ctx)
{
	return min(ctx->missing, conn->terms.send_size - SMBRDMA_DATA_OFFSET);
}

/* Returns whether the next fragment must wait until smbrdma_writable(). */
static bool must_wait(struct smbrdma_conn *conn, struct smbrdma_send_ctx *ctx)
{
	if (!ctx->paced && (ctx->gathered + READ_ONCE(conn->tx.queued_bytes) < SMBRDMA_TX_SHARE ||
			    smbrdma_tx_may_borrow(conn)))
		return false;

	ctx->paced = true;
	smbrdma_send_ctx_commit(conn, ctx);
	return !smbrdma_writable(conn);
}

/* Appends the next fragment, with buffer space for @copied bytes of its payload. */
static struct smbrdma_fragment *append_fragment(struct smbrdma_conn *conn,
						struct smbrdma_send_ctx *ctx, u32 copied)
{
	struct smbrdma_fragment *fragment;

	if (ctx->may_pace && must_wait(conn, ctx))
		return ERR_PTR(-EAGAIN);
	if (ctx->may_commit_early && conn->flags & SMBRDMA_RECLAIM)
		fragment = get_in_reclaim(conn, ctx, copied);
	else
		fragment = smbrdma_fragment_get(conn, copied, ctx->gfp);
	if (IS_ERR(fragment))
		return fragment;

	fragment->length = next_length(conn, ctx);
	fragment->remaining = ctx->missing - fragment->length;
	fragment->pid = task_pid_nr(current);
	ctx->gathered += fragment->length;
	/* Exactly one fragment carries the invalidation ([MS-SMBD] 3.1.5.4): the first. */
	if (ctx->invalidate) {
		fragment->invalidate = true;
		fragment->rkey = ctx->rkey;
		ctx->invalidate = false;
	}
	list_add_tail(&fragment->chain.node, &ctx->fragments);
	return fragment;
}

/* Copies from @from until it, or the fragment being filled, runs out. */
static int copy_some(struct smbrdma_conn *conn, struct smbrdma_send_ctx *ctx, struct iov_iter *from)
{
	struct smbrdma_fragment *fragment;
	size_t wanted, copied;
	u8 *end;

	if (ctx->room) {
		fragment = list_last_entry(&ctx->fragments, typeof(*fragment), chain.node);
	} else {
		fragment = append_fragment(conn, ctx, next_length(conn, ctx));
		if (IS_ERR(fragment))
			return PTR_ERR(fragment);
		ctx->room = fragment->length;
	}

	end = fragment->buf.data + SMBRDMA_DATA_OFFSET + fragment->length;
	wanted = min_t(size_t, ctx->room, iov_iter_count(from));
	copied = smbrdma_copy_from_iter(end - ctx->room, wanted, from);
	ctx->room -= copied;
	ctx->missing -= copied;
	return copied < wanted ? -EFAULT : 0;
}

/* Copies from @from until it or the message ends. Call it again for the rest of the message. */
int smbrdma_send_ctx_copy(struct smbrdma_conn *conn, struct smbrdma_send_ctx *ctx,
			  struct iov_iter *from)
{
	int err = 0;

	while (!err && ctx->missing && iov_iter_count(from))
		err = copy_some(conn, ctx, from);
	return err;
}

/* Finds the pages of the next @length bytes. Returns their number, or 0 if they must be copied. */
static u32 find_pages(struct smbrdma_conn *conn, struct iov_iter from, u32 length,
		      struct bio_vec *pages)
{
	u32 limit = min(conn->qp.max_sge, SMBRDMA_FRAGMENT_SGE) - 1;
	u32 count;

	if (length < SMBRDMA_MIN_ZERO_COPY || length > iov_iter_count(&from))
		return 0;

	for (count = 0; length && count < limit; count++, pages++) {
		size_t offset;
		ssize_t size = smbrdma_iter_take_page(&from, length, &pages->bv_page, &offset);

		if (size <= 0)
			return 0;
		pages->bv_offset = offset;
		pages->bv_len = size;
		length -= size;
	}
	return length ? 0 : count;
}

/* Makes @pages the rest of the fragment being filled, or else a new one. */
static int map_pages(struct smbrdma_conn *conn, struct smbrdma_send_ctx *ctx,
		     const struct bio_vec *pages, u32 count)
{
	struct ib_device *device = conn->qp.device;
	struct smbrdma_fragment *fragment;

	if (ctx->room)
		fragment = list_last_entry(&ctx->fragments, typeof(*fragment), chain.node);
	else
		fragment = append_fragment(conn, ctx, 0);
	if (IS_ERR(fragment))
		return PTR_ERR(fragment);

	for (; fragment->nr_mapped < count; fragment->nr_mapped++, pages++) {
		struct ib_sge *sge = &fragment->sge[1 + fragment->nr_mapped];

		if (smbrdma_dma_map(device, pages->bv_page, pages->bv_offset, pages->bv_len,
				    DMA_TO_DEVICE, &sge->addr))
			return -ENOMEM;
		sge->length = pages->bv_len;
		sge->lkey = conn->qp.pd->local_dma_lkey;
		fragment->pages[fragment->nr_mapped] = *pages;
		fragment->mapped_length += sge->length;
	}
	ctx->missing -= fragment->mapped_length;
	ctx->room = 0;
	return 0;
}

/*
 * As smbrdma_send_ctx_copy(), but with no copy for fragments whose pages fit the QP's
 * SGEs. The caller keeps its active reference until it has committed or discarded @ctx,
 * and discards it on failure.
 */
static int send_ctx_map(struct smbrdma_conn *conn, struct smbrdma_send_ctx *ctx,
			struct iov_iter *from)
{
	struct bio_vec pages[SMBRDMA_FRAGMENT_SGE - 1];
	int err = 0;

	smbrdma_assert_active(conn);

	while (!err && ctx->missing && iov_iter_count(from)) {
		u32 length = ctx->room ?: next_length(conn, ctx);
		u32 count = find_pages(conn, *from, length, pages);

		if (count) {
			err = map_pages(conn, ctx, pages, count);
			iov_iter_advance(from, length);
		} else {
			err = copy_some(conn, ctx, from);
		}
	}
	return err;
}

/* Whether a send would return without waiting, because there is room or because it would fail. */
bool smbrdma_writable(struct smbrdma_conn *conn)
{
	return smbrdma_poll(conn) & EPOLLOUT;
}

/* Returns what wait_event_interruptible_timeout() does. */
long smbrdma_wait_writable(struct smbrdma_conn *conn, long timeout)
{
	return wait_event_interruptible_timeout(conn->tx.wait, smbrdma_writable(conn), timeout);
}

static int wait_for_room(struct smbrdma_conn *conn, const struct smbrdma_message *message)
{
	int err = smbrdma_check_open(conn);

	if (err || READ_ONCE(conn->tx.queued_bytes) < SMBRDMA_TX_SHARE || smbrdma_writable(conn))
		return err;
	if (message->flags & SMBRDMA_SEND_DONTWAIT)
		return -EAGAIN;
	return wait_event_killable(conn->tx.wait, smbrdma_writable(conn)) ? -EINTR : 0;
}

/* On success the caller holds tx.mutex and an active reference. */
static int begin_send(struct smbrdma_conn *conn)
{
	if (mutex_lock_killable(&conn->tx.mutex))
		return -EINTR;
	if (smbrdma_is_established(conn) && smbrdma_conn_get_active(conn))
		return 0;

	mutex_unlock(&conn->tx.mutex);
	return smbrdma_check_open(conn);
}

static int copy_piece(struct smbrdma_conn *conn, struct smbrdma_send_ctx *ctx,
		      struct iov_iter *piece)
{
	int err;

	while ((err = smbrdma_send_ctx_copy(conn, ctx, piece)) == -EAGAIN)
		smbrdma_wait_or_abort(conn, conn->tx.wait, smbrdma_writable(conn));
	return err;
}

/* @alone is false if an RDMA Write must be queued before any fragment is. */
static int fill_send_ctx(struct smbrdma_conn *conn, struct smbrdma_send_ctx *ctx,
			 const struct smbrdma_message *message, bool alone)
{
	size_t length = 0;
	unsigned int i;
	int err;

	lockdep_assert_held(&conn->tx.mutex);

	for (i = 0; i < message->nr_pieces; i++)
		length = size_add(length, iov_iter_count(&message->pieces[i]));

	err = smbrdma_send_ctx_init(conn, ctx, length, message->gfp);
	ctx->invalidate = message->flags & SMBRDMA_SEND_INVALIDATE;
	ctx->rkey = message->token;
	ctx->may_pace = alone && !message->done && message->flags & SMBRDMA_SEND_PACED;
	ctx->may_commit_early = ctx->may_pace || (alone && conn->flags & SMBRDMA_RECLAIM);

	for (i = 0; !err && i < message->nr_pieces; i++) {
		struct iov_iter *piece = &message->pieces[i];

		if (user_backed_iter(piece))
			err = -EINVAL;
		else if (message->done)
			err = send_ctx_map(conn, ctx, piece);
		else
			err = copy_piece(conn, ctx, piece);
	}
	return err;
}

static int queue_message(struct smbrdma_conn *conn, const struct smbrdma_message *message,
			 const struct smbrdma_transfer *write)
{
	struct smbrdma_send_ctx ctx;
	int err;

	err = begin_send(conn);
	if (err)
		return err;

	err = fill_send_ctx(conn, &ctx, message, !write);
	if (!err && write)
		err = smbrdma_rw_add(conn, write, false);
	if (!err) {
		smbrdma_send_ctx_finish(conn, &ctx, message->done, message->context);
	} else {
		smbrdma_send_ctx_discard(conn, &ctx);
		/* The peer has part of a message that will never be whole. */
		if (ctx.started)
			smbrdma_conn_close(conn, SMBRDMA_REASON_NO_RESOURCES);
	}
	smbrdma_conn_put_active(conn);
	mutex_unlock(&conn->tx.mutex);

	/* done() will not be called, so the device must let go of the pages before we return. */
	if (err && ctx.started && message->done)
		smbrdma_wait_quiesced(conn);
	return err;
}

/* Sends @message behind the RDMA Write @write, if that is set. It accepts both or neither. */
int smbrdma_send_after_write(struct smbrdma_conn *conn, const struct smbrdma_message *message,
			     const struct smbrdma_transfer *write)
{
	return wait_for_room(conn, message) ?: queue_message(conn, message, write);
}

/* As smbrdma_send(), for a message that smbrdma_writable() admitted when it was begun. */
int smbrdma_send_admitted(struct smbrdma_conn *conn, const struct smbrdma_message *message)
{
	return queue_message(conn, message, NULL);
}

/**
 * smbrdma_send() - send one message
 * @conn: the connection
 * @message: what to send; its iterators are consumed
 *
 * It queues the whole message or none of it, and does not wait for the peer. It waits
 * only for room on the queue, and only a fatal signal ends that wait. Any number of
 * tasks may send at once.
 *
 * The exceptions are SMBRDMA_RECLAIM with no free memory, and a copy with
 * SMBRDMA_SEND_PACED when the connection cannot borrow. It then sends the first
 * fragments and waits to reuse their buffers, even with SMBRDMA_SEND_DONTWAIT, and a
 * failure after that ends the connection.
 *
 * Context: Process context. May sleep.
 * Return: 0; -EAGAIN if there is no room and SMBRDMA_SEND_DONTWAIT is set; -EINTR;
 *	-EMSGSIZE above the peer's MaxFragmentedSize; -EINVAL for an empty message or
 *	user memory; -ENOMEM; -ENOTCONN before the connection is established; -EPIPE or
 *	the errno of its reason afterwards.
 */
int smbrdma_send(struct smbrdma_conn *conn, const struct smbrdma_message *message)
{
	return smbrdma_send_after_write(conn, message, NULL);
}
EXPORT_SYMBOL_GPL(smbrdma_send);
