// SPDX-License-Identifier: GPL-2.0
/*
 * The negotiate request and response ([MS-SMBD] 3.1.5.2, 3.1.5.3, 3.1.5.6 and 3.1.5.7).
 * The peer's message may complete before rdma_cm reports ESTABLISHED, so it is parsed
 * only once both have happened.
 */
#include "host/trace.h"
#include "netns.h"
#include "rx.h"
#include "tx.h"

/* Empty messages that can be in flight at once; one more waits for a completion. */
#define CONTROL_FRAGMENTS 4

/*
 * Posts the receive for the peer's negotiate message. That precedes rdma_connect() and
 * rdma_accept(), so the message can never come too early ([MS-SMBD] 3.1.4.1, 3.1.7.2).
 */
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

/* This cannot fail: the negotiate message is the first to use a control fragment. */
static struct smbrdma_fragment *take_fragment(struct smbrdma_conn *conn)
{
	return smbrdma_fragment_take(conn, SMBRDMA_FRAGMENT_CONTROL);
}

static void note_path(struct smbrdma_conn *conn)
{
	const struct sa_path_rec *record = conn->cm_id->route.path_rec;
	struct smbrdma_path *path = &conn->path;

	path->port = conn->qp.port;
	path->qp_number = conn->qp.ib_qp->qp_num;
	/* iWARP has no path record. */
	if (record) {
		path->mtu = max(ib_mtu_enum_to_int(record->mtu), 0);
		path->traffic_class = record->traffic_class;
	} else {
		path->traffic_class = smbrdma_option(conn, TOS) ?: -1;
	}
}

/* rdma_cm has reported ESTABLISHED. A connector sends its request ([MS-SMBD] 3.1.5.2). */
void smbrdma_negotiate_begin(struct smbrdma_conn *conn)
{
	struct smbrdma_fragment *request;
	u32 size;

	lockdep_assert_held(&conn->lock);

	conn->connected = true;
	note_path(conn);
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

/*
 * An acceptor answers a wrong version or a lack of memory with a failure response, and
 * then closes in order. Any other failure just disconnects ([MS-SMBD] 3.1.5.6,
 * 3.1.5.7).
 */
static void refuse(struct smbrdma_conn *conn, enum smbrdma_reason reason)
{
	u32 status = reason == SMBRDMA_REASON_BAD_VERSION ? SMBRDMA_STATUS_NOT_SUPPORTED :
							    SMBRDMA_STATUS_NO_RESOURCES;
	struct smbrdma_fragment *response;

	lockdep_assert_held(&conn->lock);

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

/* Returns whether the peer's negotiate message has arrived and is valid. */
static bool parse_negotiate(struct smbrdma_conn *conn)
{
	struct smbrdma_rx_buf *rxb = conn->rx.negotiate;
	struct smbrdma_terms *terms = &conn->terms;
	enum smbrdma_reason reason;
	u32 limit;

	lockdep_assert_held(&conn->lock);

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

/* Allocates the first receive buffers and, for SMBRDMA_RECLAIM, one to send from. */
static bool allocate_buffers(struct smbrdma_conn *conn)
{
	u32 count = conn->credits.buffers;

	if (smbrdma_rx_alloc(conn, count, conn->terms.receive_size, GFP_KERNEL) < count)
		return false;
	return !(conn->flags & SMBRDMA_RECLAIM) ||
	       !smbrdma_tx_reserve(conn, SMBRDMA_FRAGMENT_FULL, 1);
}

/* Queues the negotiate response, and posts the receives that it grants ([MS-SMBD] 3.1.5.3). */
static void respond(struct smbrdma_conn *conn)
{
	u32 granted = smbrdma_credits_first_grant(&conn->credits);
	struct smbrdma_fragment *response = take_fragment(conn);
	u32 size = smbrdma_build_response(response->buf.data, &conn->terms, granted);

	lockdep_assert_held(&conn->lock);

	smbrdma_count(conn, CREDITS_GRANTED, granted);
	smbrdma_tx_add_send(conn, response, size);
	smbrdma_rx_post(conn, granted);
}

static void establish(struct smbrdma_conn *conn)
{
	struct smbrdma_info info;

	lockdep_assert_held(&conn->lock);

	if (conn->role == SMBRDMA_ROLE_ACCEPTOR)
		respond(conn);
	if (conn->state == SMBRDMA_STATE_CLOSED)
		return;

	conn->negotiated = true;
	conn->deadlines.idle_since = jiffies;
	conn->deadlines.delivery = jiffies;
	conn->deadlines.round_trip = nsecs_to_jiffies(ktime_get_ns() - conn->started) + 1;
	smbrdma_count(conn, CREDITS_RECEIVED, conn->terms.credits_granted);
	smbrdma_conn_set_state(conn, SMBRDMA_STATE_ESTABLISHED);
	if (trace_smbrdma_negotiated_enabled()) {
		smbrdma_get_info_locked(conn, &info);
		trace_smbrdma_negotiated(&info);
	}
	/* This sends the response, or the connector's first grant. */
	smbrdma_progress(conn);
}

/* Called by io_work(). Does nothing until rdma_cm has connected and the peer's message is in. */
void smbrdma_negotiate_finish(struct smbrdma_conn *conn)
{
	bool agreed, allocated;

	smbrdma_assert_active(conn);

	spin_lock_bh(&conn->lock);
	agreed = parse_negotiate(conn);
	spin_unlock_bh(&conn->lock);
	if (!agreed)
		return;

	allocated = allocate_buffers(conn);
	/* Before responding, or the next request of this peer could still hit max-handshakes. */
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
