// SPDX-License-Identifier: GPL-2.0
/*
 * The pump posts whatever credits and slots allow. Whoever changes either runs
 * it, in their own context, so no thread stands between a sender and the wire.
 */
#include "receive.h"
#include "send.h"
#include "host/trace.h"

static void fragment_done(struct smbrdma_conn *conn, struct smbrdma_work *work, int error)
{
	struct smbrdma_fragment *fragment = container_of(work, typeof(*fragment), work);

	conn->queue.message_slots++;
	smbrdma_timing_end(conn, &fragment->timing, error);
	smbrdma_fragment_put(conn, fragment, error);
}

/* Puts @fragment, whose header is written, on the send queue. */
void smbrdma_pump_add(struct smbrdma_conn *conn, struct smbrdma_fragment *fragment, u32 header_size)
{
	enum smbrdma_op op = fragment->length ? SMBRDMA_OP_SEND : SMBRDMA_OP_CONTROL;
	struct ib_sge *own = &fragment->sge[0];

	own->addr = fragment->buffer.dma;
	own->length = header_size + (fragment->nr_lent ? 0 : fragment->length);
	own->lkey = conn->queue.pd->local_dma_lkey;
	smbrdma_dma_for_device(conn->queue.device, own->addr, own->length, DMA_TO_DEVICE);

	fragment->wr = (struct ib_send_wr){
		.sg_list = own,
		.num_sge = 1 + fragment->nr_lent,
		.opcode = fragment->invalidate ? IB_WR_SEND_WITH_INV : IB_WR_SEND,
		.ex.invalidate_rkey = fragment->token,
	};
	fragment->work.done = fragment_done;
	conn->queue.message_slots--;
	smbrdma_timing_begin(conn, &fragment->timing, op, fragment->length);
	smbrdma_queue_add(conn, &fragment->work, &fragment->wr);
}

static void count_send(struct smbrdma_conn *conn, const struct smbrdma_fragment *fragment,
		       const struct smbrdma_header *header)
{
	trace_smbrdma_send(conn->id, header->length, header->remaining, header->credits_granted,
			   conn->credits.send, conn->credits.held);
	smbrdma_count(conn, CREDITS_GRANTED, header->credits_granted);
	if (unlikely(header->response_requested)) {
		trace_smbrdma_keepalive(conn->id, SMBRDMA_KEEPALIVE_PROBE_SENT);
		smbrdma_count(conn, KEEPALIVES_SENT, 1);
	}
	if (!header->length) {
		smbrdma_count(conn, EMPTY_SENT, 1);
		return;
	}
	smbrdma_count(conn, FRAGMENTS_SENT, 1);
	smbrdma_count(conn, BYTES_SENT, header->length);
	smbrdma_count(conn, MESSAGES_SENT, !header->remaining);
	smbrdma_count(conn, INVALIDATIONS_SENT, fragment->invalidate);
}

/* Spends a credit on @fragment, and returns the number that it grants. */
static u32 spend(struct smbrdma_conn *conn, struct smbrdma_fragment *fragment)
{
	struct smbrdma_tx *tx = &conn->tx;
	struct smbrdma_header header = {
		.credits_requested = conn->terms.credits_requested,
		.credits_granted = smbrdma_credits_spend(&conn->credits, tx->answer_due),
		.response_requested = tx->probe_due,
		.remaining = fragment->remaining,
		.length = fragment->length,
	};

	tx->answer_due = false;
	tx->probe_due = false;
	tx->mid_message = fragment->remaining;

	count_send(conn, fragment, &header);
	smbrdma_pump_add(conn, fragment, smbrdma_build_header(fragment->buffer.data, &header));
	return header.credits_granted;
}

static bool can_send(const struct smbrdma_conn *conn)
{
	return conn->queue.message_slots && smbrdma_credits_can_send(&conn->credits);
}

/* The next fragment, unless an RDMA write must go first */
static struct smbrdma_fragment *next_fragment(struct smbrdma_conn *conn)
{
	struct smbrdma_fragment *fragment = list_first_entry_or_null(&conn->tx.queue,
								     typeof(*fragment), work.node);

	if (fragment && (s32)(conn->transfers.writes_issued - fragment->after_write) < 0)
		return NULL;
	return fragment;
}

static bool control_due(const struct smbrdma_conn *conn)
{
	/* Nothing may come between the fragments of a message. */
	return !conn->tx.mid_message && (conn->tx.answer_due || conn->tx.probe_due ||
					 smbrdma_credits_grant_due(&conn->credits));
}

static void note_stalls(struct smbrdma_conn *conn, const struct smbrdma_fragment *waiting)
{
	bool withheld = smbrdma_credits_withheld(&conn->credits);
	pid_t pid = waiting ? waiting->pid : 0;

	/* A peer that we have left without credits cannot grant us any. */
	smbrdma_stall(conn, SMBRDMA_STALL_PEER_CREDITS,
		      waiting && !withheld && !smbrdma_credits_can_send(&conn->credits), pid);
	smbrdma_stall(conn, SMBRDMA_STALL_SEND_QUEUE, waiting && !conn->queue.message_slots, pid);
	/* While the window is about to grow, it is not the reader's fault. */
	smbrdma_stall(conn, SMBRDMA_STALL_SLOW_READER, withheld && !conn->credits.pressed,
		      conn->rx.reader_pid);
}

static void send_all(struct smbrdma_conn *conn)
{
	struct smbrdma_fragment *fragment, *control;
	u32 granted = 0;

	while ((fragment = next_fragment(conn)) && can_send(conn)) {
		/* Any progress ends a stall, and so restarts credit-timeout. */
		smbrdma_stall(conn, SMBRDMA_STALL_PEER_CREDITS, false, 0);
		smbrdma_stall(conn, SMBRDMA_STALL_SEND_QUEUE, false, 0);
		list_del(&fragment->work.node);
		granted += spend(conn, fragment);
	}
	if (control_due(conn) && can_send(conn)) {
		control = smbrdma_fragment_take(conn, SMBRDMA_FRAGMENT_CONTROL);
		if (control)
			granted += spend(conn, control);
	}

	note_stalls(conn, fragment);
	smbrdma_receive_post(conn, granted);
}

static bool all_sent(const struct smbrdma_conn *conn)
{
	return list_empty(&conn->tx.queue) && !conn->tx.mid_message &&
	       list_empty(&conn->transfers.pending) && list_empty(&conn->queue.works);
}

void smbrdma_pump(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	if (unlikely(conn->state == SMBRDMA_STATE_CLOSED))
		return;

	if (likely(conn->negotiated))
		send_all(conn);
	smbrdma_queue_post(conn);

	if (unlikely(conn->state == SMBRDMA_STATE_CLOSING) && all_sent(conn))
		smbrdma_close_locked(conn, SMBRDMA_REASON_LOCAL_CLOSE);
}
