// SPDX-License-Identifier: GPL-2.0
/*
 * The send queue. Work is added to a chain that is posted in one call, with
 * only its end signalled; that completion retires all that came before. Failed
 * work is left for teardown, which retires it once the QP and the CQ are gone.
 */
#include "testing/hooks.h"
#include "queue.h"
#include "send.h"
#include "host/trace.h"

void smbrdma_timing_begin(struct smbrdma_conn *conn, struct smbrdma_timing *timing,
			  enum smbrdma_op op, u32 bytes)
{
	timing->op = op;
	timing->bytes = bytes;
	timing->serial = ++conn->queue.serial;
	timing->posted = trace_smbrdma_complete_enabled() ? ktime_get_ns() : 0;
	trace_smbrdma_post(conn->id, op, timing->serial, bytes);
}

void smbrdma_timing_end(struct smbrdma_conn *conn, const struct smbrdma_timing *timing, int error)
{
	u64 nsec;

	if (!trace_smbrdma_complete_enabled())
		return;

	nsec = timing->posted ? ktime_get_ns() - timing->posted : 0;
	trace_smbrdma_complete(conn->id, timing->op, timing->serial, timing->bytes, -error, nsec);
}

static enum smbrdma_reason flush_reason(struct smbrdma_conn *conn)
{
	/* Only on iWARP does the peer's disconnect itself stop the QP. */
	if (conn->transport == SMBRDMA_TRANSPORT_IWARP)
		return READ_ONCE(conn->queue.fault) ?: SMBRDMA_REASON_PEER_CLOSE;
	return SMBRDMA_REASON_QUEUE_ERROR;
}

static enum smbrdma_reason receive_reason(struct smbrdma_conn *conn, enum ib_wc_status status)
{
	/* rxe reports an overflow as one of these; siw means a bad key by them. */
	bool vague = status == IB_WC_LOC_QP_OP_ERR || status == IB_WC_REM_INV_REQ_ERR;

	if (status == IB_WC_LOC_LEN_ERR || (vague && conn->transport != SMBRDMA_TRANSPORT_IWARP))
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

/* Only the status of a failed completion means anything. */
void smbrdma_queue_work_failed(struct smbrdma_conn *conn, const struct ib_wc *wc, bool receive)
{
	if (wc->status != IB_WC_WR_FLUSH_ERR) {
		trace_smbrdma_work_error(conn->id, wc->status, wc->vendor_err);
		smbrdma_close_locked(conn, receive ? receive_reason(conn, wc->status) :
						     send_reason(wc->status));
	} else if (conn->state != SMBRDMA_STATE_CONNECTING) {
		/* Until then it is rdma_cm's doing, whose event says why. */
		smbrdma_close_locked(conn, flush_reason(conn));
	}
}

void smbrdma_queue_post_failed(struct smbrdma_conn *conn, int error)
{
	smbrdma_close_locked(conn,
			     error == -ENOMEM ? SMBRDMA_REASON_QUEUE_ERROR : flush_reason(conn));
}

void smbrdma_queue_passive_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct smbrdma_conn *conn = cq->cq_context;

	if (wc->status == IB_WC_SUCCESS)
		return;

	spin_lock(&conn->lock);
	smbrdma_queue_work_failed(conn, wc, false);
	spin_unlock(&conn->lock);
}

static void retire(struct smbrdma_conn *conn, struct smbrdma_work *work, int error)
{
	list_del(&work->node);
	if (work->detach && !conn->queue.abandoned)
		work->detach(conn, work);
	work->done(conn, work, error);
}

static struct smbrdma_work *oldest(struct smbrdma_conn *conn)
{
	return list_first_entry(&conn->queue.works, struct smbrdma_work, node);
}

static void work_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct smbrdma_work *work = container_of(wc->wr_cqe, typeof(*work), cqe);
	struct smbrdma_conn *conn = cq->cq_context;

	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		smbrdma_queue_passive_done(cq, wc);
		return;
	}

	spin_lock(&conn->lock);
	if (likely(!conn->queue.abandoned)) {
		while (!conn->queue.signal_all && oldest(conn) != work)
			retire(conn, oldest(conn), 0);
		retire(conn, work, 0);
		smbrdma_pump(conn);
	}
	spin_unlock(&conn->lock);
}

static void signal_last(struct smbrdma_queue *queue)
{
	struct smbrdma_work *work = list_last_entry(&queue->works, typeof(*work), node);

	work->cqe.done = work_done;
	queue->last->wr_cqe = &work->cqe;
	queue->last->send_flags |= IB_SEND_SIGNALED;
	queue->unsignalled = 0;
}

/*
 * cxgb4 reports a later request without waiting for an unsignalled read, whose
 * data may then still be on its way.
 */
static bool needs_own_completion(const struct ib_send_wr *request)
{
	return request->opcode == IB_WR_RDMA_READ || request->opcode == IB_WR_RDMA_READ_WITH_INV;
}

/* The caller has taken a slot for each request, and done() returns them. */
void smbrdma_queue_add(struct smbrdma_conn *conn, struct smbrdma_work *work,
		       struct ib_send_wr *chain)
{
	struct smbrdma_queue *queue = &conn->queue;
	bool signal = queue->signal_all;

	list_add_tail(&work->node, &queue->works);
	if (queue->first)
		queue->last->next = chain;
	else
		queue->first = chain;

	for (; chain; chain = chain->next) {
		chain->wr_cqe = &queue->passive_cqe;
		chain->send_flags = queue->signal_all ? IB_SEND_SIGNALED : 0;
		queue->last = chain;
		queue->unsignalled++;
		signal |= needs_own_completion(chain);
	}
	if (signal || queue->unsignalled >= queue->signal_interval)
		signal_last(queue);
}

void smbrdma_queue_post(struct smbrdma_conn *conn)
{
	struct smbrdma_queue *queue = &conn->queue;
	int err;

	if (!queue->first || conn->state == SMBRDMA_STATE_CLOSED)
		return;

	signal_last(queue);
	err = smbrdma_hook_fail() ? -ENOMEM : ib_post_send(queue->qp, queue->first, NULL);
	queue->first = NULL;
	if (unlikely(err))
		smbrdma_queue_post_failed(conn, err);
}

/*
 * Lets the QP be destroyed. The work itself must outlive the CQ: an adapter in
 * reset cannot be drained, and may yet produce a completion that points to it.
 */
void smbrdma_queue_abandon(struct smbrdma_conn *conn)
{
	struct smbrdma_work *work;

	conn->queue.abandoned = true;
	list_for_each_entry(work, &conn->queue.works, node)
		if (work->detach)
			work->detach(conn, work);
}

void smbrdma_queue_fail_all(struct smbrdma_conn *conn)
{
	conn->queue.first = NULL;
	while (!list_empty(&conn->queue.works))
		retire(conn, oldest(conn), smbrdma_send_error(conn));
}
