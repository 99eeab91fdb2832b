// SPDX-License-Identifier: GPL-2.0
/* What a message from the peer does, in softirq context and under the lock. */
#include "receive.h"
#include "region.h"
#include "send.h"
#include "host/trace.h"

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
