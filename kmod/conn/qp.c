// SPDX-License-Identifier: GPL-2.0
/*
 * The send queue. Work is added to a chain that is posted in one call, with
 * only its end signalled; that completion retires all that came before. Failed
 * work is left for teardown, which retires it once the QP and the CQ are gone.
 */
#include <linux/delay.h>

#include "host/trace.h"
#include "qp.h"
#include "rx.h"
#include "testing/hooks.h"
#include "tx.h"

/* Sizing, creating and destroying a connection's verbs objects. */

/* With 255 credits, this queue and the CQ stay just below a power of two. */
#define SEND_DEPTH 253U
#define MIN_DEPTH 16U
/* Beyond this, larger queue entries cost more than longer requests save. */
#define MAX_SGE 16U
#define MAX_CONTEXTS 32U
/* A grant above the window, and the drain marker */
#define EXTRA_RECEIVES 2U
/* irdma may give a larger region two levels of page list, and register it as one. */
#define IRDMA_REGION_PAGES 512U

bool smbrdma_device_capable(struct ib_device *device)
{
	const struct ib_device_attr *attrs = &device->attrs;

	return attrs->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS &&
	       attrs->page_size_cap & PAGE_SIZE && attrs->max_fast_reg_page_list_len >= 2 &&
	       attrs->max_qp_wr >= MIN_DEPTH && attrs->max_cqe >= 2 * MIN_DEPTH &&
	       attrs->max_sge_rd > 0 && attrs->max_qp_rd_atom > 0 && attrs->max_qp_init_rd_atom > 0;
}

/* This may run in a hard interrupt, or under a lock that posting takes. */
static void qp_event(struct ib_event *event, void *context)
{
	struct smbrdma_conn *conn = context;

	trace_smbrdma_qp_event(conn->id, event->event, 0);
	switch (event->event) {
	case IB_EVENT_COMM_EST:
		/* Data has overtaken the last message of the handshake. */
		if (conn->transport != SMBRDMA_TRANSPORT_IWARP)
			rdma_notify(conn->cm_id, event->event);
		break;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		WRITE_ONCE(conn->queue.fault, SMBRDMA_REASON_QUEUE_ERROR);
		queue_work(smbrdma_io_wq, &conn->io_work);
		break;
	default:
		break;
	}
}

static void share_out(struct smbrdma_queue *queue, u32 send_depth)
{
	u32 slots = send_depth - 1; /* the drain marker */

	queue->region_slots = max(slots / 8, 2U);
	queue->transfer_slots = max(slots * 3 / 8, 2 * SMBRDMA_SLOTS_PER_CONTEXT);
	queue->message_slots = slots - queue->region_slots - queue->transfer_slots;
	queue->max_transfer_slots = queue->transfer_slots;
	/* Slots come back by the quarter, so that the queue never runs dry. */
	queue->signal_interval = max(queue->message_slots / 4, 1U);
}

static int create_qp(struct smbrdma_conn *conn, u32 send_depth, u32 receive_depth)
{
	struct smbrdma_queue *queue = &conn->queue;
	u32 contexts = min(MAX_CONTEXTS, send_depth / 6);
	struct ib_qp_init_attr attr = {
		.event_handler = qp_event,
		.qp_context = conn,
		.send_cq = queue->cq,
		.recv_cq = queue->cq,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
		.port_num = queue->port,
		/* The core adds a slot or more for each context. */
		.cap.max_send_wr = send_depth - contexts,
		.cap.max_rdma_ctxs = contexts,
		.cap.max_recv_wr = receive_depth,
		.cap.max_send_sge = queue->max_sge,
		.cap.max_recv_sge = 1,
	};
	u32 depth = max(send_depth, receive_depth);
	int err;

	if (smbrdma_hook_limit(SMBRDMA_HOOK_REFUSE_QP_ABOVE, depth) < depth || smbrdma_hook_fail())
		return -ENOMEM;

	err = rdma_create_qp(conn->cm_id, queue->pd, &attr);
	if (err)
		return err;

	queue->qp = conn->cm_id->qp;
	queue->max_receives = receive_depth - EXTRA_RECEIVES;
	share_out(queue, send_depth);
	return 0;
}

/*
 * The core's handler re-arms a CQ after it has let irq_poll_disable() return,
 * which is all that ib_free_cq() waits for. free_cq() waits for this count too.
 */
static int poll_cq(struct irq_poll *iop, int budget)
{
	struct smbrdma_conn *conn = container_of(iop, struct ib_cq, iop)->cq_context;
	struct smbrdma_queue *queue = &conn->queue;
	int done;

	/* irq_poll_complete() has the barrier that publishes this. */
	atomic_inc(&queue->pollers);
	done = queue->core_poll(iop, budget);
	atomic_dec_return_release(&queue->pollers);
	return done;
}

/* An adapter may refuse much less than it reports, so try smaller too. */
static int create_queues(struct smbrdma_conn *conn)
{
	struct smbrdma_queue *queue = &conn->queue;
	const struct ib_device_attr *attrs = &queue->device->attrs;
	u32 credits = max(smbrdma_option(conn, RECEIVE_CREDITS), SMBRDMA_MIN_WINDOW);
	u32 limit = min(attrs->max_qp_wr, attrs->max_cqe / 2);
	u32 send_depth, receive_depth;
	struct ib_cq *cq;
	int err;

	limit = max(smbrdma_hook_limit(SMBRDMA_HOOK_MAX_QP_WR, limit), MIN_DEPTH);
	send_depth = min(SEND_DEPTH, limit);
	receive_depth = min(credits + EXTRA_RECEIVES, limit);

	if (smbrdma_hook_fail())
		return -ENOMEM;
	/* On an error, unsignalled requests complete too. */
	cq = ib_alloc_cq_any(queue->device, conn, send_depth + receive_depth, IB_POLL_SOFTIRQ);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	queue->cq = cq;
	smbrdma_hook_delay_polling(cq);
	queue->core_poll = cq->iop.poll;
	cq->iop.poll = poll_cq;

	for (;;) {
		err = create_qp(conn, send_depth, receive_depth);
		limit = max(send_depth, receive_depth);
		if ((err != -ENOMEM && err != -EINVAL) || limit <= MIN_DEPTH)
			return err;

		limit = max(limit / 2, MIN_DEPTH);
		send_depth = min(send_depth, limit);
		receive_depth = min(receive_depth, limit);
	}
}

enum smbrdma_reason smbrdma_queue_create(struct smbrdma_conn *conn)
{
	u32 largest = smbrdma_option(conn, MAX_READ_WRITE_SIZE);
	struct ib_device *device = conn->cm_id->device;
	struct smbrdma_queue *queue = &conn->queue;
	struct ib_pd *pd;
	u32 pages, sge;

	if (!smbrdma_device_capable(device))
		return SMBRDMA_REASON_UNSUPPORTED_DEVICE;

	sge = min_t(u32, device->attrs.max_send_sge, MAX_SGE);
	pages = min_t(u32, device->attrs.max_fast_reg_page_list_len,
		      DIV_ROUND_UP(largest, PAGE_SIZE) + 1);
	if (device->ops.driver_id == RDMA_DRIVER_IRDMA)
		pages = min(pages, IRDMA_REGION_PAGES);

	queue->device = device;
	queue->port = conn->cm_id->port_num;
	queue->max_sge = smbrdma_hook_limit(SMBRDMA_HOOK_MAX_SGE, sge);
	queue->region_pages = smbrdma_hook_limit(SMBRDMA_HOOK_MAX_REGION_PAGES, pages);
	queue->receive_cqe.done = smbrdma_receive_done;
	queue->passive_cqe.done = smbrdma_queue_passive_done;
	/*
	 * On siw one completion says nothing of earlier requests: it finishes
	 * sends ahead of reads, and leaves the pages of an unsignalled request
	 * with TCP for as long as TCP likes.
	 */
	queue->signal_all = device->ops.driver_id == RDMA_DRIVER_SIW;
	/* It also lets a peer "invalidate" a key that is about to be registered. */
	queue->always_invalidate = device->ops.driver_id == RDMA_DRIVER_SIW;

	/* A domain of its own keeps one peer from another's keys. */
	pd = smbrdma_hook_fail() ? ERR_PTR(-ENOMEM) : ib_alloc_pd(device, 0);
	if (IS_ERR(pd))
		return SMBRDMA_REASON_NO_RESOURCES;
	queue->pd = pd;

	return create_queues(conn) ? SMBRDMA_REASON_NO_RESOURCES : SMBRDMA_REASON_NONE;
}

static int stop_qp(struct smbrdma_conn *conn)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	return ib_modify_qp(conn->queue.qp, &attr, IB_QP_STATE);
}

/*
 * rxe flushes no receives of a QP that ran out of memory while connecting. Other
 * drivers need the drain even then: their entries in the CQ point to the QP.
 */
static bool will_flush(const struct smbrdma_conn *conn)
{
	return conn->connected || conn->queue.device->ops.driver_id != RDMA_DRIVER_RXE;
}

/* Afterwards, if the adapter works, every completion that matters has been seen. */
void smbrdma_queue_drain(struct smbrdma_conn *conn)
{
	bool orderly = conn->reason == SMBRDMA_REASON_LOCAL_CLOSE ||
		       conn->reason == SMBRDMA_REASON_PEER_CLOSE;

	if (!conn->queue.qp)
		return;

	/* Reset the stream, or cxgb4 waits a minute for a dead peer to close it. */
	if (conn->transport == SMBRDMA_TRANSPORT_IWARP && conn->negotiated && !orderly)
		stop_qp(conn);
	/* This fails harmlessly if it never connected. */
	rdma_disconnect(conn->cm_id);
	/* cxgb4 refuses while it terminates the stream, and the drain would warn. */
	if (!stop_qp(conn) && will_flush(conn))
		ib_drain_qp(conn->queue.qp);
}

static void free_cq(struct smbrdma_queue *queue)
{
	irq_poll_disable(&queue->cq->iop);
	/* Pairs with poll_cq(). */
	while (atomic_read_acquire(&queue->pollers))
		usleep_range(50, 1000);
	/* ib_free_cq() would otherwise disable polling again, which never returns. */
	queue->cq->poll_ctx = IB_POLL_DIRECT;
	ib_free_cq(queue->cq);
}

void smbrdma_queue_destroy_qp(struct smbrdma_conn *conn)
{
	if (conn->queue.qp)
		rdma_destroy_qp(conn->cm_id);
	if (conn->queue.cq)
		free_cq(&conn->queue);
}

void smbrdma_queue_destroy_pd(struct smbrdma_conn *conn)
{
	if (conn->queue.pd)
		ib_dealloc_pd(conn->queue.pd);
}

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
