// SPDX-License-Identifier: GPL-2.0
/*
 * The receive path: the pool of receive buffers, and their completions ([MS-SMBD]
 * 3.1.5.5, 3.1.5.8).
 *
 * Messages are not reassembled. The reader (recv.c) copies straight from each buffer,
 * which can then be granted again. So a message may have more fragments than there are
 * credits, and a slow reader stops the peer.
 */
#include <linux/slab.h>

#include "host/trace.h"
#include "mr.h"
#include "observe.h"
#include "rx.h"
#include "testing/hooks.h"
#include "tx.h"

/* A prompt reader empties its queue within this time, even on a busy host. */
#define PATIENCE (HZ / 20)
/* In mid-message, so much is worth waking the reader for; it copies while the rest arrives. */
#define WAKE_BYTES SZ_32K

void smbrdma_rx_free(struct smbrdma_conn *conn, struct smbrdma_rx_buf *rxb)
{
	lockdep_assert_held(&conn->lock);

	list_del(&rxb->node);
	smbrdma_msgbuf_destroy(conn, &rxb->buf);
	kfree(rxb);
}

static void free_list(struct smbrdma_conn *conn, struct list_head *list)
{
	struct smbrdma_rx_buf *rxb, *next;

	list_for_each_entry_safe(rxb, next, list, node)
		smbrdma_rx_free(conn, rxb);
}

/*
 * Adds up to @count buffers to the spare list, and returns how many. The caller
 * accounts for them in conn->credits.
 */
u32 smbrdma_rx_alloc(struct smbrdma_conn *conn, u32 count, u32 size, gfp_t gfp)
{
	struct smbrdma_rx_buf *rxb;
	LIST_HEAD(list);
	u32 added;

	smbrdma_assert_active(conn);

	for (added = 0; added < count; added++) {
		rxb = kzalloc_node(sizeof(*rxb), gfp, conn->qp.node);
		if (!rxb)
			break;
		if (smbrdma_msgbuf_init(conn, &rxb->buf, size, DMA_FROM_DEVICE, gfp)) {
			kfree(rxb);
			break;
		}

		rxb->sge.addr = rxb->buf.dma;
		rxb->sge.length = size;
		rxb->sge.lkey = conn->qp.pd->local_dma_lkey;
		rxb->wr.wr_cqe = &conn->qp.recv_cqe;
		rxb->wr.sg_list = &rxb->sge;
		rxb->wr.num_sge = 1;
		list_add(&rxb->node, &list);
	}

	spin_lock_bh(&conn->lock);
	list_splice_tail(&list, &conn->rx.spare);
	spin_unlock_bh(&conn->lock);
	return added;
}

static struct smbrdma_rx_buf *first_spare(struct smbrdma_conn *conn)
{
	return list_first_entry(&conn->rx.spare, struct smbrdma_rx_buf, node);
}

/* Posts @count spare buffers, one for each credit that has just been granted. */
void smbrdma_rx_post(struct smbrdma_conn *conn, u32 count)
{
	struct ib_recv_wr *first = NULL, **link = &first;
	struct smbrdma_rx_buf *rxb;
	int err;

	lockdep_assert_held(&conn->lock);

	if (!count || conn->state == SMBRDMA_STATE_CLOSED)
		return;

	for (rxb = first_spare(conn);; rxb = list_next_entry(rxb, node)) {
		smbrdma_dma_sync_for_device(conn->qp.device, rxb->buf.dma, rxb->buf.size,
					    DMA_FROM_DEVICE);
		*link = &rxb->wr;
		link = &rxb->wr.next;
		if (!--count)
			break;
	}
	*link = NULL;
	list_bulk_move_tail(&conn->rx.posted, conn->rx.spare.next, &rxb->node);

	err = smbrdma_hook_fail() ? -ENOMEM : ib_post_recv(conn->qp.ib_qp, first, NULL);
	if (unlikely(err))
		smbrdma_qp_post_error(conn, err);
}

/* Frees the spare buffers that a narrowed window no longer needs. */
static void free_surplus(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	while (smbrdma_credits_shed(&conn->credits))
		smbrdma_rx_free(conn, first_spare(conn));
}

/* Makes the @count buffers on @list spare again. The next smbrdma_progress() may grant them. */
void smbrdma_rx_recycle(struct smbrdma_conn *conn, struct list_head *list, u32 count)
{
	lockdep_assert_held(&conn->lock);

	if (conn->state == SMBRDMA_STATE_CLOSED) {
		free_list(conn, list);
		return;
	}

	/* At the head, so that they are reused while they are still in the CPU cache */
	list_splice_init(list, &conn->rx.spare);
	smbrdma_credits_recycle(&conn->credits, count);
	free_surplus(conn);
}

/* Recycles a buffer that has just arrived, and is not for the reader. */
static noinline void drop(struct smbrdma_conn *conn, struct smbrdma_rx_buf *rxb)
{
	LIST_HEAD(list);

	list_move(&rxb->node, &list);
	smbrdma_rx_recycle(conn, &list, 1);
	conn->qp.progress_due = true;
}

/* Allocates up to @count buffers beyond the connection's share, and returns how many. */
static u32 borrow_buffers(struct smbrdma_conn *conn, u32 count, enum smbrdma_need need)
{
	long bytes = (long)count * smbrdma_buffer_footprint(conn->terms.receive_size);

	if (!smbrdma_conn_borrow(conn, bytes, need))
		return 0;
	count = smbrdma_rx_alloc(conn, count, conn->terms.receive_size,
				 GFP_NOIO | __GFP_NORETRY | __GFP_NOWARN);
	/* Each buffer has been charged for itself. */
	smbrdma_conn_charge(conn, -bytes);
	return count;
}

/* Widens the credit window, or lends a buffer, if that is due. A lack of memory is no error. */
void smbrdma_rx_grow(struct smbrdma_conn *conn)
{
	struct smbrdma_credits *credits = &conn->credits;
	enum smbrdma_need need = SMBRDMA_FOR_SPEED;
	bool pressed, sending, loan;
	u32 count;

	spin_lock_bh(&conn->lock);
	pressed = credits->pressed;
	sending = !list_empty(&conn->tx.queue);
	loan = smbrdma_credits_loan_due(credits, sending);
	count = loan ? 1 : smbrdma_credits_shortfall(credits);
	spin_unlock_bh(&conn->lock);
	if (!pressed && !loan)
		return;

	if (loan)
		need = sending ? SMBRDMA_FOR_SENDING : SMBRDMA_FOR_RELIEF;
	count = borrow_buffers(conn, count, need);

	spin_lock_bh(&conn->lock);
	if (loan) {
		smbrdma_credits_lend(credits, count);
	} else {
		smbrdma_credits_grow(credits, count);
		trace_smbrdma_window(conn->id, credits->window);
		smbrdma_timer_schedule_trim(conn);
	}
	smbrdma_progress(conn);
	spin_unlock_bh(&conn->lock);
}

/*
 * Narrows a credit window that is idle, or that the host cannot afford. Returns whether
 * to try again later.
 */
bool smbrdma_rx_trim(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	if (smbrdma_credits_decay(&conn->credits, !smbrdma_memory_has_room(0, SMBRDMA_FOR_SPEED))) {
		trace_smbrdma_window(conn->id, conn->credits.window);
		free_surplus(conn);
	}
	return smbrdma_credits_may_decay(&conn->credits);
}

/* For teardown, once the QP is gone: frees every buffer but those with unread data. */
void smbrdma_rx_stop(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	conn->rx.stopped = true;
	conn->rx.negotiate = NULL;
	free_list(conn, &conn->rx.spare);
	free_list(conn, &conn->rx.posted);
	wake_up_all(&conn->rx.wait);
	smbrdma_notify_owner(conn, smbrdma_poll_locked(conn));
}

void smbrdma_rx_free_all(struct smbrdma_conn *conn)
{
	spin_lock_bh(&conn->lock);
	free_list(conn, &conn->rx.completed);
	free_list(conn, &conn->rx.reading);
	spin_unlock_bh(&conn->lock);
}

/* Ends the connection for a malformed message. */
static void reject(struct smbrdma_conn *conn, const struct smbrdma_rx_buf *rxb,
		   enum smbrdma_reason reason)
{
	lockdep_assert_held(&conn->lock);

	trace_smbrdma_reject(conn->id, reason, rxb->length, rxb->buf.data);
	conn->rx.stopped = true;
	smbrdma_conn_close_locked(conn, reason);
}

/*
 * Hands the payload of @rxb to the reader. A frame prefix goes before the first
 * fragment of each message, as in Direct TCP ([MS-SMB2] 2.1).
 */
static void queue_payload(struct smbrdma_conn *conn, struct smbrdma_rx_buf *rxb,
			  const struct smbrdma_header *header)
{
	struct smbrdma_rx *rx = &conn->rx;

	lockdep_assert_held(&conn->lock);

	rxb->prefix_size = 0;
	rxb->offset = header->offset;
	rxb->length = header->length;
	rxb->consumed = 0;
	rxb->has_rkey = false;
	if (!rx->prefixed) {
		rxb->prefix = cpu_to_be32(header->length + header->remaining);
		rxb->prefix_size = SMBRDMA_PREFIX_SIZE;
		rx->prefixed = true;
	}
	if (!header->remaining) {
		rxb->has_rkey = rx->has_rkey;
		rxb->rkey = rx->rkey;
		rx->prefixed = false;
		rx->message_ended = true;
		smbrdma_count(conn, MESSAGES_RECEIVED, 1);
	}

	smbrdma_count(conn, FRAGMENTS_RECEIVED, 1);
	smbrdma_count(conn, BYTES_RECEIVED, header->length);
	smbrdma_observe_received(conn, rxb->buf.data + header->offset, header->length,
				 header->remaining);
	if (unlikely(rx->discarding)) {
		drop(conn, rxb);
		return;
	}

	if (!rx->unread)
		conn->deadlines.patience = jiffies + PATIENCE;
	list_move_tail(&rxb->node, &rx->completed);
	WRITE_ONCE(rx->unread, rx->unread + rxb->prefix_size + rxb->length);
	rx->unannounced += header->length;
}

/* Wakes the reader for what has arrived since it was last woken. */
void smbrdma_rx_announce(struct smbrdma_conn *conn)
{
	struct smbrdma_rx *rx = &conn->rx;

	lockdep_assert_held(&conn->lock);

	if (!rx->unannounced)
		return;

	rx->unannounced = 0;
	rx->message_ended = false;
	if (wq_has_sleeper(&rx->wait))
		wake_up_all(&rx->wait);
	smbrdma_notify_owner(conn, EPOLLIN | EPOLLRDNORM);
}

/*
 * Follows each batch of completions. A small part of a message is of no use to the reader,
 * and makes nothing due while the peer has credits for more. So it waits for company.
 */
void smbrdma_rx_end_batch(struct smbrdma_conn *conn)
{
	struct smbrdma_rx *rx = &conn->rx;

	lockdep_assert_held(&conn->lock);

	if (!rx->unannounced)
		return;

	if (unlikely(conn->credits.pressed))
		smbrdma_queue_io_work(conn);
	if (rx->message_ended || rx->unannounced >= WAKE_BYTES ||
	    !smbrdma_credits_plentiful(&conn->credits)) {
		smbrdma_rx_announce(conn);
		conn->qp.progress_due = true;
	} else if (!conn->deadlines.announcing) {
		smbrdma_timer_schedule_announcement(conn);
	}
}

/* Where no completion tells when a grant has arrived, take it that all have after a round trip. */
static noinline void estimate_delivery(struct smbrdma_conn *conn)
{
	if (time_is_after_jiffies(conn->deadlines.delivery))
		return;

	smbrdma_credits_delivered(&conn->credits, U32_MAX);
	conn->deadlines.delivery = jiffies + conn->deadlines.round_trip;
}

/* Validates a data transfer message, and accounts for the credit it spends and those it grants. */
static enum smbrdma_reason check_message(struct smbrdma_conn *conn,
					 const struct smbrdma_rx_buf *rxb,
					 struct smbrdma_header *header)
{
	enum smbrdma_reason reason;

	lockdep_assert_held(&conn->lock);

	if (smbrdma_has_quirk(conn, UNORDERED))
		estimate_delivery(conn);
	reason = smbrdma_parse_header(rxb->buf.data, rxb->length, &conn->terms, header);
	if (!reason)
		reason = smbrdma_check_fragment(&conn->rx.missing, header);
	if (!reason && !smbrdma_credits_receive(&conn->credits, header->credits_requested,
						header->credits_granted, header->length))
		reason = SMBRDMA_REASON_CREDIT_OVERRUN;
	return reason;
}

/* [MS-SMBD] 3.1.5.8 */
static void handle_data_transfer(struct smbrdma_conn *conn, struct smbrdma_rx_buf *rxb,
				 const struct ib_wc *wc)
{
	struct smbrdma_header header;
	enum smbrdma_reason reason = check_message(conn, rxb, &header);

	lockdep_assert_held(&conn->lock);

	if (unlikely(reason)) {
		reject(conn, rxb, reason);
		return;
	}

	trace_smbrdma_receive(conn->id, header.length, header.remaining, header.credits_granted,
			      conn->credits.send, conn->credits.held);
	if (header.credits_granted) {
		smbrdma_count(conn, CREDITS_RECEIVED, header.credits_granted);
		conn->qp.progress_due = true;
	}
	/* Any message restarts the idle timer and answers a keepalive ([MS-SMBD] 3.1.5.5). */
	conn->deadlines.idle_since = jiffies;
	if (unlikely(conn->deadlines.awaiting_response))
		smbrdma_timer_note_answer(conn);

	if (wc->wc_flags & IB_WC_WITH_INVALIDATE) {
		conn->rx.has_rkey = true;
		conn->rx.rkey = wc->ex.invalidate_rkey;
		smbrdma_mr_remote_invalidated(conn, conn->rx.rkey);
	}
	if (unlikely(header.response_requested)) {
		trace_smbrdma_keepalive(conn->id, SMBRDMA_KEEPALIVE_PROBE_RECEIVED);
		smbrdma_count(conn, KEEPALIVES_RECEIVED, 1);
		conn->tx.response_due = true;
		conn->qp.progress_due = true;
	}

	if (header.length) {
		queue_payload(conn, rxb, &header);
	} else {
		smbrdma_count(conn, EMPTY_RECEIVED, 1);
		drop(conn, rxb);
	}
	if (!conn->rx.missing)
		conn->rx.has_rkey = false;
}

/*
 * Receives complete in the order of posting, so they share one ib_cqe, and the buffer
 * is the first on the posted list.
 */
void smbrdma_rx_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct smbrdma_conn *conn = cq->cq_context;
	struct smbrdma_rx_buf *rxb;

	lockdep_assert_held(&conn->lock);

	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		conn->rx.stopped = true;
		smbrdma_qp_wc_error(conn, wc, true);
		return;
	}
	if (unlikely(conn->rx.stopped) || WARN_ON_ONCE(list_empty(&conn->rx.posted)))
		return;

	rxb = list_first_entry(&conn->rx.posted, typeof(*rxb), node);
	rxb->length = 0;
	if (unlikely(wc->opcode != IB_WC_RECV || wc->wc_flags & IB_WC_WITH_IMM)) {
		reject(conn, rxb, SMBRDMA_REASON_BAD_OPERATION);
		return;
	}
	if (unlikely(wc->byte_len > rxb->buf.size)) {
		reject(conn, rxb, SMBRDMA_REASON_LONG_MESSAGE);
		return;
	}

	rxb->length = wc->byte_len;
	smbrdma_dma_sync_for_cpu(conn->qp.device, rxb->buf.dma, rxb->buf.size, DMA_FROM_DEVICE);
	if (likely(conn->negotiated)) {
		handle_data_transfer(conn, rxb, wc);
	} else {
		conn->rx.negotiate = rxb;
		smbrdma_queue_io_work(conn);
	}
}
