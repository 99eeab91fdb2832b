// SPDX-License-Identifier: GPL-2.0
/*
 * Transfers: RDMA Write to and RDMA Read from the peer's buffers ([MS-SMBD] 3.1.4.5,
 * 3.1.4.6).
 *
 * A transfer is cut into chunks, each of which lies within one of the peer's
 * descriptors and is one rdma_rw context. The caller issues as many chunks as the send
 * queue takes; io_work() issues the rest as those complete. A transfer that cannot be
 * finished ends the connection, since a message queued behind it may already tell the
 * peer that it succeeded.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <rdma/mr_pool.h>
#include <rdma/rw.h>

#include "dma.h"
#include "observe.h"
#include "rw.h"
#include "send.h"
#include "testing/hooks.h"
#include "tx.h"

/* The most that one of rdma_rw's own MRs holds; a chunk must not need a second. */
#define MAX_CHUNK_PAGES 256U
#define MAX_MRS 32U
/* A longer Write costs more to copy than to sleep for. */
#define MAX_COPIED SZ_16K

struct rw_transfer {
	struct list_head node;
	enum smbrdma_op op;
	u32 length;
	u32 refs; /* one for each chunk in flight, and one while it is pending */
	int error;
	bool begun; /* its first chunk has been added */
	bool awaited; /* no message is queued behind it, so its owner waits for it */
	pid_t pid;
	struct smbrdma_timing timing;
	void (*done)(void *context, int error);
	void *context;
	struct kvec copy; /* if set, the transfer's own memory; it then has no callback */

	/* What is still to be issued; guarded by rw.mutex */
	struct iov_iter memory;
	const struct smbrdma_descriptor *descriptor;
	u32 skip; /* bytes of that descriptor already used */
	struct smbrdma_descriptor descriptors[];
};

struct rw_chunk {
	struct smbrdma_wr_chain chain;
	struct rw_transfer *transfer;
	struct rdma_rw_ctx ctx;
	u32 slots;
	u32 nr_entries;
	struct scatterlist sg[];
};

static bool is_read(const struct rw_transfer *transfer)
{
	return transfer->op == SMBRDMA_OP_READ;
}

static enum dma_data_direction direction_of(const struct rw_transfer *transfer)
{
	return is_read(transfer) ? DMA_FROM_DEVICE : DMA_TO_DEVICE;
}

static long copy_footprint(const struct rw_transfer *transfer)
{
	return smbrdma_buffer_footprint(transfer->length);
}

static void transfer_free(struct smbrdma_conn *conn, struct rw_transfer *transfer)
{
	if (transfer->copy.iov_base) {
		smbrdma_conn_charge(conn, -copy_footprint(transfer));
		kfree(transfer->copy.iov_base);
	}
	kvfree(transfer);
}

/* The last reference completes the transfer, with the first error that it had. */
static void put_transfer(struct smbrdma_conn *conn, struct rw_transfer *transfer, int error)
{
	lockdep_assert_held(&conn->lock);

	transfer->error = transfer->error ?: error;
	if (--transfer->refs)
		return;

	if (!transfer->error && is_read(transfer)) {
		smbrdma_count(conn, RDMA_READS, 1);
		smbrdma_count(conn, RDMA_READ_BYTES, transfer->length);
	} else if (!transfer->error) {
		smbrdma_count(conn, RDMA_WRITES, 1);
		smbrdma_count(conn, RDMA_WRITE_BYTES, transfer->length);
	}
	if (transfer->begun)
		smbrdma_timing_end(conn, &transfer->timing, transfer->error);
	if (transfer->awaited)
		smbrdma_observe_transfer(conn, transfer->op, false);
	if (transfer->done)
		transfer->done(transfer->context, transfer->error);
	transfer_free(conn, transfer);
}

static void chunk_detach(struct smbrdma_conn *conn, struct smbrdma_wr_chain *chain)
{
	struct rw_chunk *chunk = container_of(chain, typeof(*chunk), chain);

	rdma_rw_ctx_destroy(&chunk->ctx, conn->qp.ib_qp, conn->qp.port, chunk->sg,
			    chunk->nr_entries, direction_of(chunk->transfer));
}

static void chunk_done(struct smbrdma_conn *conn, struct smbrdma_wr_chain *chain, int error)
{
	struct rw_chunk *chunk = container_of(chain, typeof(*chunk), chain);
	struct rw_transfer *transfer = chunk->transfer;

	lockdep_assert_held(&conn->lock);

	conn->qp.rw_slots += chunk->slots;
	conn->rw.reads -= is_read(transfer);
	kfree(chunk);

	put_transfer(conn, transfer, error);
	conn->rw.chunks_done++;
	/* Unless there was no room, whoever has added a transfer is about to issue it. */
	if (conn->stalled & BIT(SMBRDMA_STALL_RDMA_CONTEXTS))
		smbrdma_queue_io_work(conn);
}

/* The pages that one work request of this transfer can always cover */
static u32 pages_per_wr(struct smbrdma_conn *conn, const struct rw_transfer *transfer)
{
	if (!is_read(transfer))
		return conn->qp.ib_qp->max_write_sge;
	if (conn->transport == SMBRDMA_TRANSPORT_IWARP)
		return MAX_CHUNK_PAGES; /* an iWARP Read always lands in an MR */
	return conn->qp.ib_qp->max_read_sge;
}

/* Sets @piece to what fits the current descriptor. Returns the most pages of the next chunk. */
static u32 plan_chunk(struct smbrdma_conn *conn, struct rw_transfer *transfer,
		      struct iov_iter *piece)
{
	/* Two chunks must fit the send queue, so that one runs while the next is mapped. */
	u32 pages = pages_per_wr(conn, transfer) * (conn->qp.max_rw_slots / 2);

	lockdep_assert_held(&conn->rw.mutex);

	while (transfer->skip == le32_to_cpu(transfer->descriptor->length)) {
		transfer->descriptor++;
		transfer->skip = 0;
	}
	*piece = transfer->memory;
	iov_iter_truncate(piece, le32_to_cpu(transfer->descriptor->length) - transfer->skip);

	/* A chunk has no gap, so this bounds its pages without a walk over them. */
	return min3(min(pages, MAX_CHUNK_PAGES), conn->qp.max_mr_pages,
		    (u32)PFN_UP(iov_iter_count(piece) - 1) + 1);
}

/* Only the holder of rw.mutex takes slots or adds Reads, so the room cannot vanish. */
static bool has_room(struct smbrdma_conn *conn, const struct rw_transfer *transfer, u32 pages)
{
	u32 wrs = DIV_ROUND_UP(pages, pages_per_wr(conn, transfer));

	lockdep_assert_held(&conn->rw.mutex);

	/* Enforce the ORD here: one lowered by the IRD/ORD header comes too late for the QP. */
	if (is_read(transfer) && conn->transport == SMBRDMA_TRANSPORT_IWARP &&
	    READ_ONCE(conn->rw.reads) >= conn->depths.ord)
		return false;
	return READ_ONCE(conn->qp.rw_slots) >= max(wrs, SMBRDMA_SLOTS_PER_RW_CTX);
}

/* Gives rdma_rw one more MR. -EAGAIN means that it must wait for one that is in use. */
static int add_mr(struct smbrdma_conn *conn)
{
	u32 pages = min_t(u32, conn->qp.device->attrs.max_fast_reg_page_list_len, MAX_CHUNK_PAGES);
	struct ib_qp *qp = conn->qp.ib_qp;
	LIST_HEAD(fresh); /* since a failure would empty the list */

	lockdep_assert_held(&conn->rw.mutex);

	if (conn->rw.nr_mrs == MAX_MRS || smbrdma_hook_fail() ||
	    ib_mr_pool_init(qp, &fresh, 1, IB_MR_TYPE_MEM_REG, pages, 0))
		return conn->rw.nr_mrs ? -EAGAIN : -ENOMEM;

	ib_mr_pool_put(qp, &qp->rdma_mrs, ib_mr_pool_get(qp, &fresh));
	conn->rw.nr_mrs++;
	return 0;
}

/* Whether the device is faster with an MR for this chunk, which rdma_rw would not ask for. */
static bool lacks_optional_mr(struct smbrdma_conn *conn, const struct rw_transfer *transfer,
			      const struct rw_chunk *chunk)
{
	u32 limit = conn->qp.device->attrs.max_sgl_rd;

	return limit && chunk->nr_entries > limit && is_read(transfer) &&
	       list_empty(&conn->qp.ib_qp->rdma_mrs);
}

/*
 * swiotlb can leave a gap in a list that had none, and rdma_rw then refuses to register it;
 * a single entry never has a gap. And only iWARP needs an MR for a short list.
 */
static bool less_may_fit(const struct smbrdma_conn *conn, int error)
{
	return error == -EINVAL || (error == -ENOMEM && conn->transport != SMBRDMA_TRANSPORT_IWARP);
}

/*
 * Sets up the rdma_rw context for as much of the chunk as it takes, and moves @piece back
 * over the rest.
 */
static int init_context(struct smbrdma_conn *conn, struct rw_transfer *transfer,
			struct rw_chunk *chunk, struct iov_iter *piece)
{
	const struct smbrdma_descriptor *descriptor = transfer->descriptor;
	u32 keep;
	int result;

	if (lacks_optional_mr(conn, transfer, chunk))
		add_mr(conn);

	for (;;) {
		result = rdma_rw_ctx_init(&chunk->ctx, conn->qp.ib_qp, conn->qp.port, chunk->sg,
					  chunk->nr_entries, 0,
					  le64_to_cpu(descriptor->offset) + transfer->skip,
					  le32_to_cpu(descriptor->token), direction_of(transfer));
		if (unlikely(result == -EAGAIN)) {
			result = add_mr(conn);
			if (!result)
				continue;
		}
		if (likely(result >= 0) || chunk->nr_entries == 1 || !less_may_fit(conn, result))
			return result;

		for (keep = chunk->nr_entries / 2; chunk->nr_entries > keep;)
			iov_iter_revert(piece, chunk->sg[--chunk->nr_entries].length);
		sg_mark_end(&chunk->sg[keep - 1]);
	}
}

/* DMA-maps the next chunk. -EAGAIN means no room until a chunk completes. */
static struct rw_chunk *map_chunk(struct smbrdma_conn *conn, struct rw_transfer *transfer)
{
	struct iov_iter piece;
	u32 pages = plan_chunk(conn, transfer, &piece);
	size_t length = iov_iter_count(&piece);
	struct rw_chunk *chunk;
	int result;

	lockdep_assert_held(&conn->rw.mutex);
	smbrdma_assert_active(conn);

	if (!has_room(conn, transfer, pages))
		return ERR_PTR(-EAGAIN);
	chunk = smbrdma_hook_fail() ? NULL : kmalloc(struct_size(chunk, sg, pages), GFP_NOIO);
	if (!chunk)
		return ERR_PTR(-ENOMEM);

	result = smbrdma_iter_to_sg(conn->qp.device, &piece, chunk->sg, pages);
	if (result < 0)
		goto free;
	chunk->nr_entries = result;

	result = init_context(conn, transfer, chunk, &piece);
	if (result < 0)
		goto free;
	chunk->slots = result;
	chunk->transfer = transfer;
	chunk->chain.detach = chunk_detach;
	chunk->chain.done = chunk_done;

	length -= iov_iter_count(&piece);
	iov_iter_reexpand(&piece, iov_iter_count(&transfer->memory) - length);
	transfer->memory = piece;
	transfer->skip += length;
	return chunk;

free:
	kfree(chunk);
	return ERR_PTR(result);
}

/*
 * This is safe after a close too: the caller's active reference holds off teardown,
 * which will retire the chunk.
 */
static void add_chunk(struct smbrdma_conn *conn, struct rw_chunk *chunk)
{
	struct rw_transfer *transfer = chunk->transfer;
	struct smbrdma_qp *qp = &conn->qp;

	lockdep_assert_held(&conn->lock);
	smbrdma_assert_active(conn);

	if (!transfer->begun)
		smbrdma_timing_begin(conn, &transfer->timing, transfer->op, transfer->length);
	transfer->begun = true;
	transfer->refs++;
	qp->rw_slots -= chunk->slots;
	conn->rw.reads += is_read(transfer);
	smbrdma_sq_add(conn, &chunk->chain,
		       rdma_rw_ctx_wrs(&chunk->ctx, qp->ib_qp, qp->port, NULL, NULL));

	if (iov_iter_count(&transfer->memory)) {
		smbrdma_sq_post(conn);
		return;
	}
	list_del(&transfer->node);
	conn->rw.writes_issued += !is_read(transfer);
	put_transfer(conn, transfer, 0);
}

/* Issues pending transfers in order, while the send queue has room. */
static void issue(struct smbrdma_conn *conn, bool post)
{
	struct smbrdma_rw *rw = &conn->rw;
	unsigned int noio = memalloc_noio_save();
	struct rw_transfer *transfer;
	struct rw_chunk *chunk;

	smbrdma_assert_active(conn);

	mutex_lock(&rw->mutex);
	spin_lock_bh(&conn->lock);
	while ((transfer = list_first_entry_or_null(&rw->pending, typeof(*transfer), node)) &&
	       conn->state != SMBRDMA_STATE_CLOSED) {
		u32 done = rw->chunks_done;

		spin_unlock_bh(&conn->lock);
		chunk = map_chunk(conn, transfer);
		spin_lock_bh(&conn->lock);

		if (!IS_ERR(chunk))
			add_chunk(conn, chunk);
		else if (chunk != ERR_PTR(-EAGAIN))
			smbrdma_conn_close_locked(conn, SMBRDMA_REASON_NO_RESOURCES);
		else if (done == rw->chunks_done) /* no room was made meanwhile */
			break;
	}
	smbrdma_stall(conn, SMBRDMA_STALL_RDMA_CONTEXTS, transfer, transfer ? transfer->pid : 0);
	/* Another sender's message, or a close, may be waiting for the Write. */
	if (post || !list_empty(&conn->tx.queue) || conn->state != SMBRDMA_STATE_ESTABLISHED)
		smbrdma_progress(conn);
	spin_unlock_bh(&conn->lock);
	mutex_unlock(&rw->mutex);
	memalloc_noio_restore(noio);
}

void smbrdma_rw_resume(struct smbrdma_conn *conn)
{
	issue(conn, true);
}

static struct rw_transfer *transfer_create(struct smbrdma_conn *conn,
					   const struct smbrdma_transfer *request)
{
	size_t length = iov_iter_count(request->memory);
	struct rw_transfer *transfer;
	int err = smbrdma_check_open(conn);
	struct smbrdma_span span;

	if (err)
		return ERR_PTR(err);
	if ((request->op != SMBRDMA_OP_READ && request->op != SMBRDMA_OP_WRITE) || !length ||
	    user_backed_iter(request->memory))
		return ERR_PTR(-EINVAL);
	if (length > conn->terms.max_read_write_size)
		return ERR_PTR(-EMSGSIZE);
	if (!smbrdma_locate(request->descriptors, request->nr_descriptors, request->remote_offset,
			    length, &span))
		return ERR_PTR(-EINVAL);

	transfer = kvmalloc(struct_size(transfer, descriptors, span.count), request->gfp);
	if (!transfer)
		return ERR_PTR(-ENOMEM);

	*transfer = (struct rw_transfer){
		.op = request->op,
		.length = length,
		.refs = 1,
		.pid = task_pid_nr(current),
		.done = request->done,
		.context = request->context,
		.memory = *request->memory,
		.descriptor = transfer->descriptors,
		.skip = span.skip,
	};
	memcpy(transfer->descriptors, &request->descriptors[span.first],
	       flex_array_size(transfer, descriptors, span.count));
	return transfer;
}

/* Takes over @transfer, even if it fails. */
static int transfer_add(struct smbrdma_conn *conn, struct rw_transfer *transfer, bool post)
{
	if (!smbrdma_conn_get_active(conn)) {
		transfer_free(conn, transfer);
		return smbrdma_check_open(conn);
	}

	spin_lock_bh(&conn->lock);
	list_add_tail(&transfer->node, &conn->rw.pending);
	conn->rw.writes_started += !is_read(transfer);
	transfer->awaited = post;
	if (post)
		smbrdma_observe_transfer(conn, transfer->op, true);
	spin_unlock_bh(&conn->lock);

	issue(conn, post);
	smbrdma_conn_put_active(conn);
	return 0;
}

/*
 * Starts a transfer. If @post is false, the caller must commit a message next, so that
 * both are posted in one call.
 */
int smbrdma_rw_add(struct smbrdma_conn *conn, const struct smbrdma_transfer *request, bool post)
{
	struct rw_transfer *transfer;

	if (!request->done)
		return smbrdma_check_open(conn) ?: -EINVAL;
	transfer = transfer_create(conn, request);
	return IS_ERR(transfer) ? PTR_ERR(transfer) : transfer_add(conn, transfer, post);
}

/**
 * smbrdma_transfer_start() - start an RDMA Read or Write
 * @conn: the connection
 * @transfer: what to move; its @done is called once if this returns 0
 * @then: optional, for a Write: a message to send behind it
 *
 * With @then, both are accepted or neither, and they are posted together if credits and
 * slots allow. A transfer that fails after it has started ends the connection.
 *
 * Context: Process context. May sleep.
 * Return: 0; -EINVAL if @transfer is malformed, the descriptors are too short or
 *	@then follows a Read; -EMSGSIZE above MaxReadWriteSize; -ENOMEM; or an error of
 *	smbrdma_send().
 */
int smbrdma_transfer_start(struct smbrdma_conn *conn, const struct smbrdma_transfer *transfer,
			   const struct smbrdma_message *then)
{
	if (!then)
		return smbrdma_rw_add(conn, transfer, true);
	if (transfer->op != SMBRDMA_OP_WRITE)
		return -EINVAL;
	return smbrdma_send_after_write(conn, then, transfer);
}
EXPORT_SYMBOL_GPL(smbrdma_transfer_start);

struct waiter {
	wait_queue_head_t wait;
	int result; /* 1 until the transfer has completed */
};

static void wake_waiter(void *context, int error)
{
	struct waiter *waiter = context;

	WRITE_ONCE(waiter->result, error);
	wake_up(&waiter->wait);
}

/**
 * smbrdma_transfer_wait() - do an RDMA Read or Write and wait for it
 * @conn: the connection
 * @transfer: what to move; its callback is ignored
 *
 * It never returns while the device can touch the memory. A fatal signal aborts the
 * connection after a few seconds.
 *
 * Context: Process context. May sleep.
 * Return: 0, an error of smbrdma_transfer_start(), or the negative errno with
 *	which the connection ended.
 */
int smbrdma_transfer_wait(struct smbrdma_conn *conn, const struct smbrdma_transfer *transfer)
{
	struct smbrdma_transfer request = *transfer;
	struct waiter waiter = { .result = 1 };
	int err;

	init_waitqueue_head(&waiter.wait);
	request.done = wake_waiter;
	request.context = &waiter;
	err = smbrdma_rw_add(conn, &request, true);
	if (err)
		return err;

	smbrdma_wait_or_abort(conn, waiter.wait, READ_ONCE(waiter.result) <= 0);
	/* wake_waiter() runs under conn->lock, and must be done with our stack before we return. */
	spin_lock_bh(&conn->lock);
	err = waiter.result;
	spin_unlock_bh(&conn->lock);
	return err;
}
EXPORT_SYMBOL_GPL(smbrdma_transfer_wait);

/* Gives @transfer a copy of its memory, if the host can spare that. */
static bool take_copy(struct smbrdma_conn *conn, struct rw_transfer *transfer, gfp_t gfp)
{
	struct kvec *copy = &transfer->copy;

	if (!smbrdma_conn_borrow(conn, copy_footprint(transfer), SMBRDMA_FOR_SPEED))
		return false;
	copy->iov_len = transfer->length;
	copy->iov_base = kmalloc_node(copy->iov_len, gfp | __GFP_NORETRY | __GFP_NOWARN,
				      conn->qp.node);
	if (!copy->iov_base) {
		smbrdma_conn_charge(conn, -copy_footprint(transfer));
		return false;
	}
	if (!copy_from_iter_full(copy->iov_base, copy->iov_len, &transfer->memory))
		return false;

	iov_iter_kvec(&transfer->memory, ITER_SOURCE, copy, 1, copy->iov_len);
	transfer->done = NULL;
	return true;
}

/**
 * smbrdma_write_ahead() - do an RDMA Write ahead of the message that will tell of it
 * @conn: the connection
 * @write: what to move; its callback is ignored
 *
 * The memory is the caller's again when this returns, but the data may not have left.
 * A short Write is copied, and is posted with the next message, which saves a round trip.
 * Any other is waited for, as by smbrdma_transfer_wait().
 *
 * Context: Process context. May sleep.
 * Return: As for smbrdma_transfer_wait(). A Write that fails later ends the connection,
 *	and no later message reaches the peer.
 */
int smbrdma_write_ahead(struct smbrdma_conn *conn, const struct smbrdma_transfer *write)
{
	struct rw_transfer *transfer;

	if (write->op != SMBRDMA_OP_WRITE)
		return -EINVAL;

	/* Copy only what the send queue can take, so that a stalled peer holds few copies. */
	if (iov_iter_count(write->memory) <= MAX_COPIED && list_empty(&conn->rw.pending)) {
		transfer = transfer_create(conn, write);
		if (IS_ERR(transfer))
			return PTR_ERR(transfer);
		if (take_copy(conn, transfer, write->gfp))
			return transfer_add(conn, transfer, false);
		transfer_free(conn, transfer);
	}
	return smbrdma_transfer_wait(conn, write);
}
EXPORT_SYMBOL_GPL(smbrdma_write_ahead);

/* For teardown: fails the transfers that were never wholly issued. */
void smbrdma_rw_fail_all(struct smbrdma_conn *conn)
{
	struct rw_transfer *transfer, *next;

	lockdep_assert_held(&conn->lock);

	list_for_each_entry_safe(transfer, next, &conn->rw.pending, node) {
		list_del(&transfer->node);
		put_transfer(conn, transfer, smbrdma_check_open(conn));
	}
}
