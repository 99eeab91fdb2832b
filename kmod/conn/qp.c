// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's QP, CQ and PD: sizing, creating and destroying them, and the send
 * queue.
 *
 * Work requests are linked by smbrdma_sq_add() and posted together by
 * smbrdma_sq_post(). Mostly only the last is signalled, and its completion retires
 * every chain before it. A chain that fails stays listed until teardown retires it,
 * after the QP and the CQ are gone.
 */
#include "disconnect.h"
#include "host/device.h"
#include "host/trace.h"
#include "probe.h"
#include "qp.h"
#include "rx.h"
#include "testing/hooks.h"
#include "tx.h"

/* With 255 credits, the send queue and the CQ each stay just below a power of two. */
#define SEND_DEPTH 253U
/* More SGEs would enlarge every queue entry, and save few work requests. */
#define MAX_SGE 16U
/* A longer Send would take more of the CPU to copy than the device takes to fetch it. */
#define MAX_INLINE 256U
/* The most completions for one hold of conn->lock */
#define POLL_BATCH 32
/* One for a grant above the window, and one for ib_drain_qp()'s marker */
#define EXTRA_RECEIVES 2U

/* Why the QP is flushing, when no earlier error has said. */
static enum smbrdma_reason flush_reason(struct smbrdma_conn *conn)
{
	/* On iWARP the peer's disconnect itself flushes the QP; elsewhere only an error does. */
	if (conn->transport == SMBRDMA_TRANSPORT_IWARP)
		return READ_ONCE(conn->qp.async_error) ?: SMBRDMA_REASON_PEER_CLOSE;
	return SMBRDMA_REASON_QUEUE_ERROR;
}

static enum smbrdma_reason recv_reason(struct smbrdma_conn *conn, enum ib_wc_status status)
{
	/* By these, rxe means that the message overflowed the buffer, and siw a bad rkey. */
	bool ambiguous = status == IB_WC_LOC_QP_OP_ERR || status == IB_WC_REM_INV_REQ_ERR;

	if (status == IB_WC_LOC_LEN_ERR ||
	    (ambiguous && conn->transport != SMBRDMA_TRANSPORT_IWARP))
		return SMBRDMA_REASON_LONG_MESSAGE;
	return SMBRDMA_REASON_QUEUE_ERROR;
}

static enum smbrdma_reason send_reason(enum ib_wc_status status)
{
	switch (status) {
	case IB_WC_REM_INV_REQ_ERR:
	case IB_WC_REM_ACCESS_ERR:
	case IB_WC_REM_OP_ERR:
		return SMBRDMA_REASON_REMOTE_ERROR;
	case IB_WC_RETRY_EXC_ERR:
		return SMBRDMA_REASON_PEER_LOST;
	case IB_WC_RNR_RETRY_EXC_ERR:
		return SMBRDMA_REASON_PEER_NOT_READY;
	default:
		return SMBRDMA_REASON_QUEUE_ERROR;
	}
}

/* A flush only follows from a failure, so the failure's own completion replaces it. */
static void record_failure(struct smbrdma_conn *conn, const struct ib_wc *wc)
{
	struct smbrdma_failure *failure = &conn->qp.failure;
	bool flush = wc->status == IB_WC_WR_FLUSH_ERR;

	if (flush ? conn->state == SMBRDMA_STATE_CLOSED :
		    failure->text && failure->status != IB_WC_WR_FLUSH_ERR)
		return;

	failure->text = ib_wc_status_msg(wc->status);
	failure->status = wc->status;
	failure->vendor_error = wc->vendor_err;
}

/* Ends the connection for a failed completion, whose opcode is not valid; hence @receive. */
void smbrdma_qp_wc_error(struct smbrdma_conn *conn, const struct ib_wc *wc, bool receive)
{
	lockdep_assert_held(&conn->lock);

	if (wc->status != IB_WC_WR_FLUSH_ERR) {
		trace_smbrdma_work_error(conn->id, wc->status, wc->vendor_err);
		record_failure(conn, wc);
		smbrdma_conn_close_locked(conn, receive ? recv_reason(conn, wc->status) :
							  send_reason(wc->status));
	} else if (conn->state != SMBRDMA_STATE_CONNECTING) {
		/*
		 * While CONNECTING a flush is rdma_cm's doing, and its event has the better
		 * reason.
		 */
		record_failure(conn, wc);
		smbrdma_conn_close_locked(conn, flush_reason(conn));
	}
}

/* What the adapter said about the fault that ended the connection, if it said anything */
struct smbrdma_failure smbrdma_qp_failure(struct smbrdma_conn *conn)
{
	const char *event = READ_ONCE(conn->qp.async_text);
	struct smbrdma_failure failure = conn->qp.failure;

	lockdep_assert_held(&conn->lock);

	/* siw disconnects before it raises its event, so the end may pass for the peer's doing. */
	if (!smbrdma_reason_is_fault(conn->reason))
		return (struct smbrdma_failure){
			.text = conn->reason == SMBRDMA_REASON_PEER_CLOSE ? event : NULL,
		};
	if (event && (!failure.text || failure.status == IB_WC_WR_FLUSH_ERR))
		return (struct smbrdma_failure){ .text = event };
	return failure;
}

/* Ends the connection after ib_post_send() or ib_post_recv() has failed. */
void smbrdma_qp_post_error(struct smbrdma_conn *conn, int error)
{
	lockdep_assert_held(&conn->lock);

	if (conn->state != SMBRDMA_STATE_CLOSED)
		conn->qp.failure.text = "work request not posted";
	smbrdma_conn_close_locked(conn, error == -ENOMEM ? SMBRDMA_REASON_QUEUE_ERROR :
							   flush_reason(conn));
}

static void sq_error_done(struct ib_cq *cq, struct ib_wc *wc)
{
	if (wc->status != IB_WC_SUCCESS)
		smbrdma_qp_wc_error(cq->cq_context, wc, false);
}

/*
 * This may run in a hard interrupt, or under a driver lock that posting takes, so it
 * cannot take conn->lock.
 */
static void qp_event(struct ib_event *event, void *context)
{
	struct smbrdma_conn *conn = context;

	trace_smbrdma_qp_event(conn->id, event->event, 0);
	switch (event->event) {
	case IB_EVENT_COMM_EST:
		/* A message has overtaken the CM's ready-to-use, which may have been lost. */
		if (conn->transport != SMBRDMA_TRANSPORT_IWARP)
			rdma_notify(conn->cm_id, event->event);
		break;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		WRITE_ONCE(conn->qp.async_text, ib_event_msg(event->event));
		WRITE_ONCE(conn->qp.async_error, SMBRDMA_REASON_QUEUE_ERROR);
		queue_work(smbrdma_io_wq, &conn->io_work);
		break;
	default:
		break;
	}
}

static void partition_sq(struct smbrdma_qp *qp, u32 send_depth)
{
	u32 slots = send_depth - 1; /* less ib_drain_qp()'s marker */

	qp->mr_slots = max(slots / 8, 2U);
	qp->rw_slots = max(slots * 3 / 8, 2 * SMBRDMA_SLOTS_PER_RW_CTX);
	qp->send_slots = slots - qp->mr_slots - qp->rw_slots;
	qp->max_rw_slots = qp->rw_slots;
	/* Get slots back a quarter at a time, so that a long burst never drains the queue. */
	qp->signal_interval = max(qp->send_slots / 4, 1U);
}

static int create_qp(struct smbrdma_conn *conn, u32 send_depth, u32 receive_depth)
{
	struct smbrdma_qp *qp = &conn->qp;
	struct ib_qp_init_attr attr = {
		.event_handler = qp_event,
		.qp_context = conn,
		.send_cq = qp->cq,
		.recv_cq = qp->cq,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
		.port_num = qp->port,
		/* With max_rdma_ctxs, ib_core would allocate MRs that rw.c may never need. */
		.cap.max_send_wr = send_depth,
		.cap.max_recv_wr = receive_depth,
		.cap.max_send_sge = qp->max_sge,
		.cap.max_recv_sge = 1,
	};
	u32 depth = max(send_depth, receive_depth);
	int err;

	if (smbrdma_hook_limit(SMBRDMA_HOOK_REFUSE_QP_ABOVE, depth) < depth || smbrdma_hook_fail())
		return -ENOMEM;

	err = rdma_create_qp(conn->cm_id, qp->pd, &attr);
	if (err)
		return err;

	qp->ib_qp = conn->cm_id->qp;
	/* Ask for none, which could enlarge the entries, and take the room that the SGEs leave. */
	if (!smbrdma_has_quirk(conn, BROKEN_INLINE))
		qp->max_inline = min(attr.cap.max_inline_data, MAX_INLINE);
	qp->max_receives = receive_depth - EXTRA_RECEIVES;
	partition_sq(qp, send_depth);
	return 0;
}

/*
 * Wraps ib_core's poll handler, so that a batch of completions shares one hold of conn->lock,
 * one wake-up of the reader and one smbrdma_progress(). That handler has finished, and
 * re-armed the CQ, when it returns less than it was allowed.
 */
static int poll_cq(struct irq_poll *iop, int budget)
{
	struct smbrdma_conn *conn = container_of(iop, struct ib_cq, iop)->cq_context;
	int left = budget, allowed, polled;

	do {
		allowed = min(left, POLL_BATCH);
		spin_lock(&conn->lock);
		polled = conn->qp.core_poll(iop, allowed);
		smbrdma_rx_end_batch(conn);
		if (conn->qp.progress_due) {
			conn->qp.progress_due = false;
			smbrdma_progress(conn);
		}
		spin_unlock(&conn->lock);
		left -= polled;
	} while (polled == allowed && left);
	return budget - left;
}

/* Once the peer has withdrawn its request, rdma_cm fails every QP with -EINVAL. */
static bool is_withdrawn(struct smbrdma_conn *conn)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_INIT };
	int mask = 0;

	return smbrdma_is_closed(conn) || rdma_init_qp_attr(conn->cm_id, &attr, &mask);
}

/* An adapter may refuse a QP far shallower than its stated limit, so halve the depth and retry. */
static int create_queues(struct smbrdma_conn *conn)
{
	struct smbrdma_qp *qp = &conn->qp;
	const struct ib_device_attr *attrs = &qp->device->attrs;
	u32 credits = max(smbrdma_option(conn, RECEIVE_CREDITS), SMBRDMA_MIN_WINDOW);
	u32 limit = min(attrs->max_qp_wr, attrs->max_cqe / 2);
	u32 send_depth, receive_depth;
	struct ib_cq *cq;
	int err;

	limit = max(smbrdma_hook_limit(SMBRDMA_HOOK_MAX_QP_WR, limit), SMBRDMA_MIN_QP_DEPTH);
	send_depth = min(SEND_DEPTH, limit);
	receive_depth = min(credits + EXTRA_RECEIVES, limit);

	if (smbrdma_hook_fail())
		return -ENOMEM;
	/* Room for every work request: when the QP fails, unsignalled ones complete too. */
	cq = ib_alloc_cq(qp->device, conn, send_depth + receive_depth,
			 smbrdma_device_next_vector(qp->device), IB_POLL_SOFTIRQ);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	qp->cq = cq;
	smbrdma_hook_delay_polling(cq);
	qp->core_poll = cq->iop.poll;
	cq->iop.poll = poll_cq;

	for (;;) {
		err = create_qp(conn, send_depth, receive_depth);
		if (err && is_withdrawn(conn))
			return -ECONNRESET;
		limit = max(send_depth, receive_depth);
		if ((err != -ENOMEM && err != -EINVAL) || limit <= SMBRDMA_MIN_QP_DEPTH)
			return err;

		limit = max(limit / 2, SMBRDMA_MIN_QP_DEPTH);
		send_depth = min(send_depth, limit);
		receive_depth = min(receive_depth, limit);
	}
}

enum smbrdma_reason smbrdma_qp_create(struct smbrdma_conn *conn)
{
	u32 largest = smbrdma_option(conn, MAX_READ_WRITE_SIZE);
	struct ib_device *device = conn->cm_id->device;
	struct smbrdma_qp *qp = &conn->qp;
	struct ib_pd *pd;
	u32 pages, sge;
	int err;

	smbrdma_assert_active(conn);

	if (!smbrdma_device_capable(device))
		return SMBRDMA_REASON_UNSUPPORTED_DEVICE;

	sge = min_t(u32, device->attrs.max_send_sge, MAX_SGE);
	pages = min_t(u32, smbrdma_mr_max_pages(device), DIV_ROUND_UP(largest, PAGE_SIZE) + 1);

	qp->device = device;
	qp->port = conn->cm_id->port_num;
	qp->node = smbrdma_device_node(device);
	qp->max_sge = smbrdma_hook_limit(SMBRDMA_HOOK_MAX_SGE, sge);
	qp->max_mr_pages = smbrdma_hook_limit(SMBRDMA_HOOK_MAX_MR_PAGES, pages);
	qp->mr_page_size = smbrdma_mr_page_size(device);
	qp->recv_cqe.done = smbrdma_rx_done;
	qp->error_cqe.done = sq_error_done;

	/* A PD for each connection keeps one peer from using another's rkeys. */
	pd = smbrdma_hook_fail() ? ERR_PTR(-ENOMEM) : ib_alloc_pd(device, 0);
	if (IS_ERR(pd))
		return SMBRDMA_REASON_NO_RESOURCES;
	qp->pd = pd;

	err = create_queues(conn);
	if (err == -ECONNRESET)
		return SMBRDMA_REASON_CONNECT_FAILED;
	return err ? SMBRDMA_REASON_NO_RESOURCES : SMBRDMA_REASON_NONE;
}

static int move_qp_to_error(struct smbrdma_conn *conn)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	return ib_modify_qp(conn->qp.ib_qp, &attr, IB_QP_STATE);
}

/* Disconnects, and handles every outstanding completion unless the adapter has failed. */
void smbrdma_qp_drain(struct smbrdma_conn *conn)
{
	bool orderly = conn->sent_all || conn->reason == SMBRDMA_REASON_PEER_CLOSE;
	bool will_flush = conn->connected || !smbrdma_has_quirk(conn, NO_EARLY_FLUSH);

	if (!conn->qp.ib_qp)
		return;

	/* This resets the TCP stream, so that the driver does not wait for a dead peer. */
	if (conn->transport == SMBRDMA_TRANSPORT_IWARP && conn->negotiated && !orderly &&
	    smbrdma_has_quirk(conn, SLOW_CLOSE))
		move_qp_to_error(conn);
	/* rdma_disconnect() fails harmlessly if the QP never connected. */
	if (!smbrdma_disconnect_must_wait(conn))
		rdma_disconnect(conn->cm_id);
	/* cxgb4 refuses the move while it terminates the stream; ib_drain_qp() would warn. */
	if (!move_qp_to_error(conn) && will_flush)
		ib_drain_qp(conn->qp.ib_qp);
}

/*
 * ib_core's poll handler re-arms the CQ after it has let irq_poll_disable() return, and
 * that is all that ib_free_cq() waits for. The lock waits for the rest of the handler.
 */
static void stop_polling(struct smbrdma_conn *conn)
{
	irq_poll_disable(&conn->qp.cq->iop);
	spin_lock_bh(&conn->lock);
	/* ib_free_cq() would otherwise disable polling again, which never returns. */
	conn->qp.cq->poll_ctx = IB_POLL_DIRECT;
	spin_unlock_bh(&conn->lock);
}

void smbrdma_qp_destroy(struct smbrdma_conn *conn)
{
	if (!conn->qp.cq)
		return;

	/* A QP that was not drained may leave CQ entries, which on some drivers point to it. */
	stop_polling(conn);
	if (conn->qp.ib_qp)
		rdma_destroy_qp(conn->cm_id);
	ib_free_cq(conn->qp.cq);
}

void smbrdma_qp_dealloc_pd(struct smbrdma_conn *conn)
{
	if (conn->qp.pd)
		ib_dealloc_pd(conn->qp.pd);
}

static void retire(struct smbrdma_conn *conn, struct smbrdma_wr_chain *chain, int error)
{
	lockdep_assert_held(&conn->lock);

	list_del(&chain->node);
	if (chain->detach && !conn->qp.abandoned)
		chain->detach(conn, chain);
	chain->done(conn, chain, error);
}

static struct smbrdma_wr_chain *oldest(struct smbrdma_conn *conn)
{
	return list_first_entry(&conn->qp.chains, struct smbrdma_wr_chain, node);
}

static void chain_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct smbrdma_wr_chain *chain = container_of(wc->wr_cqe, typeof(*chain), cqe);
	struct smbrdma_conn *conn = cq->cq_context;
	unsigned long now = jiffies;

	lockdep_assert_held(&conn->lock);

	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		smbrdma_qp_wc_error(conn, wc, false);
		return;
	}
	if (unlikely(conn->qp.abandoned))
		return;

	conn->qp.busy += now - conn->qp.moved;
	conn->qp.moved = now;
	while (!smbrdma_has_quirk(conn, UNORDERED) && oldest(conn) != chain)
		retire(conn, oldest(conn), 0);
	retire(conn, chain, 0);
	conn->qp.progress_due = true;
}

static void signal_last(struct smbrdma_qp *qp)
{
	struct smbrdma_wr_chain *chain = list_last_entry(&qp->chains, typeof(*chain), node);

	chain->cqe.done = chain_done;
	qp->last_wr->wr_cqe = &chain->cqe;
	qp->last_wr->send_flags |= IB_SEND_SIGNALED;
	qp->unsignalled = 0;
}

static bool is_read(const struct ib_send_wr *wr)
{
	return wr->opcode == IB_WR_RDMA_READ || wr->opcode == IB_WR_RDMA_READ_WITH_INV;
}

/*
 * Appends the list @wr to what smbrdma_sq_post() will post. The caller has taken a slot
 * for each work request, and chain->done() returns them. Of their flags, only
 * IB_SEND_INLINE is kept.
 */
void smbrdma_sq_add(struct smbrdma_conn *conn, struct smbrdma_wr_chain *chain,
		    struct ib_send_wr *wr)
{
	bool signal_all = smbrdma_has_quirk(conn, UNORDERED);
	struct smbrdma_qp *qp = &conn->qp;
	bool signal = signal_all;

	lockdep_assert_held(&conn->lock);

	if (list_empty(&qp->chains))
		qp->moved = jiffies;
	list_add_tail(&chain->node, &qp->chains);
	if (qp->first_wr)
		qp->last_wr->next = wr;
	else
		qp->first_wr = wr;

	for (; wr; wr = wr->next) {
		wr->wr_cqe = &qp->error_cqe;
		wr->send_flags &= IB_SEND_INLINE;
		wr->send_flags |= signal_all ? IB_SEND_SIGNALED : 0;
		qp->last_wr = wr;
		qp->unsignalled++;
		signal |= is_read(wr) && smbrdma_has_quirk(conn, READS_OVERTAKEN);
	}
	if (signal || qp->unsignalled >= qp->signal_interval)
		signal_last(qp);
}

void smbrdma_sq_post(struct smbrdma_conn *conn)
{
	struct smbrdma_qp *qp = &conn->qp;
	int err;

	lockdep_assert_held(&conn->lock);

	if (!qp->first_wr || conn->state == SMBRDMA_STATE_CLOSED)
		return;

	signal_last(qp);
	err = smbrdma_hook_fail() ? -ENOMEM : ib_post_send(qp->ib_qp, qp->first_wr, NULL);
	qp->first_wr = NULL;
	if (unlikely(err))
		smbrdma_qp_post_error(conn, err);
	else if (unlikely(conn->probe.asleep))
		smbrdma_probe_watch(conn);
}

/*
 * Detaches every chain from the QP, so that it can be destroyed. The chains must
 * outlive the CQ: an adapter in reset cannot be drained, and may yet produce a
 * completion that points to one.
 */
void smbrdma_sq_abandon(struct smbrdma_conn *conn)
{
	struct smbrdma_wr_chain *chain;

	lockdep_assert_held(&conn->lock);

	conn->qp.abandoned = true;
	list_for_each_entry(chain, &conn->qp.chains, node)
		if (chain->detach)
			chain->detach(conn, chain);
}

/* Retires the abandoned chains with an error, once the CQ is gone. */
void smbrdma_sq_fail_all(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	conn->qp.first_wr = NULL;
	while (!list_empty(&conn->qp.chains))
		retire(conn, oldest(conn), smbrdma_check_open(conn));
}
