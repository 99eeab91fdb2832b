// SPDX-License-Identifier: GPL-2.0
/*
 * The first message each way. The peer's may arrive before rdma_cm reports the
 * connection, so it is parsed only once both have happened.
 */
#include "host/trace.h"
#include "mr.h"
#include "netns.h"
#include "rx.h"
#include "tx.h"

/* Grants in flight at once; the next waits for a completion. */
#define CONTROL_FRAGMENTS 4

/* Before connecting or accepting, so that the peer can never be too early */
int smbrdma_negotiate_prepare(struct smbrdma_conn *conn)
{
	struct smbrdma_terms offer = {
		.credits_requested = smbrdma_option(conn, SEND_CREDITS),
		.send_size = smbrdma_option(conn, MAX_SEND_SIZE),
		.receive_size = smbrdma_option(conn, MAX_RECEIVE_SIZE),
		.max_receive_message = smbrdma_option(conn, MAX_FRAGMENTED_SIZE),
		.max_read_write_size = smbrdma_option(conn, MAX_READ_WRITE_SIZE),
	};

	if (smbrdma_tx_reserve(conn, SMBRDMA_FRAGMENT_CONTROL, CONTROL_FRAGMENTS) ||
	    !smbrdma_rx_alloc(conn, 1, SMBRDMA_FIRST_RECEIVE_SIZE, GFP_KERNEL))
		return -ENOMEM;

	spin_lock_bh(&conn->lock);
	conn->terms = offer;
	conn->qp_ready = true;
	smbrdma_rx_post(conn, 1);
	spin_unlock_bh(&conn->lock);
	return 0;
}

/* Each end sends one negotiate message, so a fragment is always free. */
static struct smbrdma_fragment *take_fragment(struct smbrdma_conn *conn)
{
	return smbrdma_fragment_take(conn, SMBRDMA_FRAGMENT_CONTROL);
}

/* With the lock held: rdma_cm has established the connection. */
void smbrdma_negotiate_begin(struct smbrdma_conn *conn)
{
	struct smbrdma_fragment *request;
	u32 size;

	conn->connected = true;
	smbrdma_conn_set_state(conn, SMBRDMA_STATE_NEGOTIATING);
	if (conn->role == SMBRDMA_ROLE_CONNECTOR) {
		request = take_fragment(conn);
		size = smbrdma_build_request(request->buf.data, &conn->terms);
		smbrdma_tx_add_send(conn, request, size);
		smbrdma_progress(conn);
	}
	if (conn->rx.negotiate)
		smbrdma_queue_io_work(conn);
}

/* With the lock held. Only these two failures are explained to the peer. */
static void refuse(struct smbrdma_conn *conn, enum smbrdma_reason reason)
{
	u32 status = reason == SMBRDMA_REASON_BAD_VERSION ? SMBRDMA_STATUS_NOT_SUPPORTED :
							    SMBRDMA_STATUS_NO_RESOURCES;
	struct smbrdma_fragment *response;

	if (conn->role == SMBRDMA_ROLE_CONNECTOR ||
	    (reason != SMBRDMA_REASON_BAD_VERSION && reason != SMBRDMA_REASON_NO_RESOURCES)) {
		smbrdma_conn_close_locked(conn, reason);
		return;
	}

	response = take_fragment(conn);
	smbrdma_tx_add_send(conn, response, smbrdma_build_refusal(response->buf.data, status));
	conn->reason = reason;
	smbrdma_conn_begin_closing(conn);
}

/* With the lock held: returns whether the peer's message is there and good. */
static bool parse_negotiate(struct smbrdma_conn *conn)
{
	struct smbrdma_rx_buf *rxb = conn->rx.negotiate;
	struct smbrdma_terms *terms = &conn->terms;
	enum smbrdma_reason reason;
	u32 limit;

	if (conn->state != SMBRDMA_STATE_NEGOTIATING || !rxb)
		return false;

	if (conn->role == SMBRDMA_ROLE_ACCEPTOR)
		reason = smbrdma_parse_request(rxb->buf.data, rxb->length, terms);
	else
		reason = smbrdma_parse_response(rxb->buf.data, rxb->length, terms);
	if (reason) {
		trace_smbrdma_reject(conn->id, reason, rxb->length, rxb->buf.data);
		refuse(conn, reason);
		return false;
	}

	smbrdma_rx_free(conn, rxb);
	conn->rx.negotiate = NULL;
	limit = min(smbrdma_option(conn, RECEIVE_CREDITS), conn->qp.max_receives);
	smbrdma_credits_init(&conn->credits, limit, terms->peer_credit_target,
			     terms->credits_granted);
	return true;
}

static bool allocate_buffers(struct smbrdma_conn *conn)
{
	u32 count = conn->credits.buffers;

	if (smbrdma_rx_alloc(conn, count, conn->terms.receive_size, GFP_KERNEL) < count)
		return false;
	if (!(conn->flags & SMBRDMA_RECLAIM))
		return true;
	return !smbrdma_tx_reserve(conn, SMBRDMA_FRAGMENT_FULL, 1) && !smbrdma_mr_reserve(conn);
}

static void respond(struct smbrdma_conn *conn)
{
	u32 granted = smbrdma_credits_first_grant(&conn->credits);
	struct smbrdma_fragment *response = take_fragment(conn);
	u32 size = smbrdma_build_response(response->buf.data, &conn->terms, granted);

	smbrdma_count(conn, CREDITS_GRANTED, granted);
	smbrdma_tx_add_send(conn, response, size);
	smbrdma_rx_post(conn, granted);
}

/* With the lock held */
static void establish(struct smbrdma_conn *conn)
{
	struct smbrdma_info info;

	if (conn->role == SMBRDMA_ROLE_ACCEPTOR)
		respond(conn);
	if (conn->state == SMBRDMA_STATE_CLOSED)
		return;

	conn->negotiated = true;
	conn->deadlines.last_rx = jiffies;
	smbrdma_count(conn, CREDITS_RECEIVED, conn->terms.credits_granted);
	smbrdma_conn_set_state(conn, SMBRDMA_STATE_ESTABLISHED);
	if (trace_smbrdma_negotiated_enabled()) {
		smbrdma_get_info_locked(conn, &info);
		trace_smbrdma_negotiated(&info);
	}
	/* This sends the response, or the connector's first grant. */
	smbrdma_progress(conn);
}

/* From io_work(), inside the device; it does nothing if it is too early. */
void smbrdma_negotiate_finish(struct smbrdma_conn *conn)
{
	bool agreed, allocated;

	spin_lock_bh(&conn->lock);
	agreed = parse_negotiate(conn);
	spin_unlock_bh(&conn->lock);
	if (!agreed)
		return;

	allocated = allocate_buffers(conn);
	/* Early, so that a peer's next request never finds this one counted */
	smbrdma_quota_end_handshake(&conn->quota);

	spin_lock_bh(&conn->lock);
	if (conn->state == SMBRDMA_STATE_NEGOTIATING && allocated)
		establish(conn);
	else if (conn->state == SMBRDMA_STATE_NEGOTIATING)
		refuse(conn, SMBRDMA_REASON_NO_RESOURCES);
	spin_unlock_bh(&conn->lock);
	if (!conn->negotiated)
		return;

	if (conn->child.ops)
		conn->child.ops->established(&conn->child);
	smbrdma_netns_established(conn);
}
