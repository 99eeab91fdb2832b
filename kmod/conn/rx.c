// SPDX-License-Identifier: GPL-2.0
/*
 * The pool of receive buffers. Nothing is reassembled: the reader copies
 * straight from each buffer, which is then granted again. So a message may be
 * larger than the window, and a slow reader stops the peer.
 */
#include <linux/slab.h>

#include "host/trace.h"
#include "mr.h"
#include "rx.h"
#include "testing/hooks.h"
#include "tx.h"

void smbrdma_receive_free(struct smbrdma_conn *conn, struct smbrdma_receive *receive)
{
	list_del(&receive->node);
	smbrdma_buffer_destroy(conn, &receive->buffer);
	kfree(receive);
}

static void free_list(struct smbrdma_conn *conn, struct list_head *list)
{
	struct smbrdma_receive *receive, *next;

	list_for_each_entry_safe(receive, next, list, node)
		smbrdma_receive_free(conn, receive);
}

/*
 * Adds up to @count buffers to the spare list, and returns how many. The caller
 * has entered the device, and tells the credits.
 */
u32 smbrdma_receive_alloc(struct smbrdma_conn *conn, u32 count, u32 size, gfp_t gfp)
{
	struct smbrdma_receive *receive;
	LIST_HEAD(list);
	u32 added;

	for (added = 0; added < count; added++) {
		receive = kzalloc(sizeof(*receive), gfp);
		if (!receive)
			break;
		if (smbrdma_buffer_init(conn, &receive->buffer, size, DMA_FROM_DEVICE, gfp)) {
			kfree(receive);
			break;
		}

		receive->sge.addr = receive->buffer.dma;
		receive->sge.length = size;
		receive->sge.lkey = conn->queue.pd->local_dma_lkey;
		receive->wr.wr_cqe = &conn->queue.receive_cqe;
		receive->wr.sg_list = &receive->sge;
		receive->wr.num_sge = 1;
		list_add(&receive->node, &list);
	}

	spin_lock_bh(&conn->lock);
	list_splice_tail(&list, &conn->rx.spare);
	spin_unlock_bh(&conn->lock);
	return added;
}

static struct smbrdma_receive *first_spare(struct smbrdma_conn *conn)
{
	return list_first_entry(&conn->rx.spare, struct smbrdma_receive, node);
}

/* Posts the spare buffers that the credits have just granted. */
void smbrdma_receive_post(struct smbrdma_conn *conn, u32 count)
{
	struct ib_recv_wr *first = NULL, **link = &first;
	int err;

	if (!count || conn->state == SMBRDMA_STATE_CLOSED)
		return;

	while (count--) {
		struct smbrdma_receive *receive = first_spare(conn);

		smbrdma_dma_for_device(conn->queue.device, receive->buffer.dma,
				       receive->buffer.size, DMA_FROM_DEVICE);
		list_move_tail(&receive->node, &conn->rx.posted);
		*link = &receive->wr;
		link = &receive->wr.next;
	}
	*link = NULL;

	err = smbrdma_hook_fail() ? -ENOMEM : ib_post_recv(conn->queue.qp, first, NULL);
	if (unlikely(err))
		smbrdma_queue_post_failed(conn, err);
}

static void shed(struct smbrdma_conn *conn)
{
	while (smbrdma_credits_shed(&conn->credits))
		smbrdma_receive_free(conn, first_spare(conn));
}

void smbrdma_receive_recycle(struct smbrdma_conn *conn, struct smbrdma_receive *receive)
{
	if (conn->state == SMBRDMA_STATE_CLOSED) {
		smbrdma_receive_free(conn, receive);
		return;
	}

	/* At the front, since its memory is still in the cache */
	list_move(&receive->node, &conn->rx.spare);
	smbrdma_credits_recycle(&conn->credits);
	shed(conn);
}

/* Widens the window if the peer presses; failing to is no error. */
void smbrdma_receive_grow(struct smbrdma_conn *conn)
{
	struct smbrdma_credits *credits = &conn->credits;
	bool pressed;
	u32 count;

	spin_lock_bh(&conn->lock);
	pressed = credits->pressed;
	count = smbrdma_credits_shortfall(credits);
	spin_unlock_bh(&conn->lock);
	if (!pressed)
		return;

	if (smbrdma_memory_exhausted())
		count = 0;
	count = smbrdma_receive_alloc(conn, count, conn->terms.receive_size,
				      GFP_NOIO | __GFP_NORETRY | __GFP_NOWARN);

	spin_lock_bh(&conn->lock);
	smbrdma_credits_grow(credits, count);
	trace_smbrdma_window(conn->id, credits->window);
	smbrdma_timer_plan_trim(conn);
	smbrdma_pump(conn);
	spin_unlock_bh(&conn->lock);
}

/* Returns whether there may be more to give back later. */
bool smbrdma_receive_trim(struct smbrdma_conn *conn)
{
	if (smbrdma_credits_decay(&conn->credits)) {
		trace_smbrdma_window(conn->id, conn->credits.window);
		shed(conn);
	}
	return conn->credits.window > SMBRDMA_FIRST_WINDOW;
}

/* The QP is gone: only what is still to be read is worth keeping. */
void smbrdma_receive_stop(struct smbrdma_conn *conn)
{
	conn->rx.stopped = true;
	conn->rx.first = NULL;
	free_list(conn, &conn->rx.spare);
	free_list(conn, &conn->rx.posted);
	wake_up_all(&conn->rx.wait);
	smbrdma_notify(conn, smbrdma_events(conn));
}

void smbrdma_receive_free_all(struct smbrdma_conn *conn)
{
	spin_lock_bh(&conn->lock);
	free_list(conn, &conn->rx.arrived);
	free_list(conn, &conn->rx.reading);
	spin_unlock_bh(&conn->lock);
}

/* What a message from the peer does, in softirq context and under the lock. */

static void reject(struct smbrdma_conn *conn, const struct smbrdma_receive *receive,
		   enum smbrdma_reason reason)
{
	trace_smbrdma_reject(conn->id, reason, receive->length, receive->buffer.data);
	conn->rx.stopped = true;
	smbrdma_close_locked(conn, reason);
}

static void deliver(struct smbrdma_conn *conn, struct smbrdma_receive *receive,
		    const struct smbrdma_header *header)
{
	struct smbrdma_rx *rx = &conn->rx;
	bool last = !header->remaining;

	receive->prefix = cpu_to_be32(header->length + header->remaining);
	receive->prefix_size = rx->prefixed ? 0 : SMBRDMA_PREFIX_SIZE;
	receive->offset = header->offset;
	receive->length = header->length;
	receive->consumed = 0;
	receive->has_token = last && rx->has_token;
	receive->token = rx->token;
	rx->prefixed = !last;

	smbrdma_count(conn, FRAGMENTS_RECEIVED, 1);
	smbrdma_count(conn, BYTES_RECEIVED, header->length);
	smbrdma_count(conn, MESSAGES_RECEIVED, last);
	if (unlikely(rx->discarding)) {
		smbrdma_receive_recycle(conn, receive);
		return;
	}

	list_move_tail(&receive->node, &rx->arrived);
	WRITE_ONCE(rx->unread, rx->unread + receive->prefix_size + receive->length);
	if (wq_has_sleeper(&rx->wait))
		wake_up_all(&rx->wait);
	smbrdma_notify(conn, EPOLLIN | EPOLLRDNORM);
}

static enum smbrdma_reason check(struct smbrdma_conn *conn, const struct smbrdma_receive *receive,
				 struct smbrdma_header *header)
{
	enum smbrdma_reason reason;

	reason = smbrdma_parse_header(receive->buffer.data, receive->length, &conn->terms, header);
	if (!reason)
		reason = smbrdma_reassemble(&conn->rx.missing, header);
	if (!reason && !smbrdma_credits_receive(&conn->credits, header->credits_requested,
						header->credits_granted))
		reason = SMBRDMA_REASON_CREDIT_OVERRUN;
	return reason;
}

static void take_data(struct smbrdma_conn *conn, struct smbrdma_receive *receive,
		      const struct ib_wc *wc)
{
	struct smbrdma_header header;
	enum smbrdma_reason reason = check(conn, receive, &header);

	if (unlikely(reason)) {
		reject(conn, receive, reason);
		return;
	}

	trace_smbrdma_receive(conn->id, header.length, header.remaining, header.credits_granted,
			      conn->credits.send, conn->credits.held);
	smbrdma_count(conn, CREDITS_RECEIVED, header.credits_granted);
	smbrdma_timer_heard(conn);

	if (wc->wc_flags & IB_WC_WITH_INVALIDATE) {
		conn->rx.has_token = true;
		conn->rx.token = wc->ex.invalidate_rkey;
		smbrdma_region_invalidated(conn, conn->rx.token);
	}
	if (unlikely(header.response_requested)) {
		trace_smbrdma_keepalive(conn->id, SMBRDMA_KEEPALIVE_PROBE_RECEIVED);
		smbrdma_count(conn, KEEPALIVES_RECEIVED, 1);
		conn->tx.answer_due = true;
	}

	if (header.length) {
		deliver(conn, receive, &header);
	} else {
		smbrdma_count(conn, EMPTY_RECEIVED, 1);
		smbrdma_receive_recycle(conn, receive);
	}
	if (!conn->rx.missing)
		conn->rx.has_token = false;

	if (unlikely(conn->credits.pressed))
		smbrdma_defer(conn);
	smbrdma_pump(conn);
}

/* Receives complete in the order of posting, so they share one ib_cqe. */
static void take_completion(struct smbrdma_conn *conn, const struct ib_wc *wc)
{
	struct smbrdma_receive *receive;

	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		conn->rx.stopped = true;
		smbrdma_queue_work_failed(conn, wc, true);
		return;
	}
	if (unlikely(conn->rx.stopped) || WARN_ON_ONCE(list_empty(&conn->rx.posted)))
		return;

	receive = list_first_entry(&conn->rx.posted, typeof(*receive), node);
	receive->length = 0;
	if (unlikely(wc->opcode != IB_WC_RECV || wc->wc_flags & IB_WC_WITH_IMM)) {
		reject(conn, receive, SMBRDMA_REASON_BAD_OPERATION);
		return;
	}
	if (unlikely(wc->byte_len > receive->buffer.size)) {
		reject(conn, receive, SMBRDMA_REASON_LONG_MESSAGE);
		return;
	}

	receive->length = wc->byte_len;
	smbrdma_dma_for_cpu(conn->queue.device, receive->buffer.dma, receive->buffer.size,
			    DMA_FROM_DEVICE);
	if (likely(conn->negotiated)) {
		take_data(conn, receive, wc);
	} else {
		conn->rx.first = receive;
		smbrdma_defer(conn);
	}
}

void smbrdma_receive_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct smbrdma_conn *conn = cq->cq_context;

	spin_lock(&conn->lock);
	take_completion(conn, wc);
	spin_unlock(&conn->lock);
}
