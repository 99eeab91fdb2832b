// SPDX-License-Identifier: GPL-2.0
/* Sizing, creating and destroying a connection's verbs objects. */
#include <linux/delay.h>

#include "testing/hooks.h"
#include "queue.h"
#include "receive.h"
#include "host/trace.h"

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
