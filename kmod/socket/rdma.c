// SPDX-License-Identifier: GPL-2.0
/* A socket's RDMA reads and writes, and the queue of their completions. */
#include <linux/slab.h>

#include "socket.h"
#include "conn/transfer.h"

/* Most lists are this short, and need no allocation. */
#define FEW_DESCRIPTORS 4

struct sock_transfer {
	struct list_head node;
	struct smbrdma_sock *ssk;
	struct smbrdma_pin *pin;
	struct smbrdma_completion completion;
};

static void transfer_done(void *context, int error)
{
	struct sock_transfer *transfer = context;
	struct smbrdma_sock *ssk = transfer->ssk;

	transfer->completion.error = -error;
	if (error)
		transfer->completion.length = 0;

	/* Release takes this lock, so the socket outlasts the wake-up. */
	spin_lock(&ssk->placement.finished_lock);
	list_add_tail(&transfer->node, &ssk->placement.finished);
	smbrdma_sock_wake(&ssk->inet.sk, EPOLLPRI);
	spin_unlock(&ssk->placement.finished_lock);
}

static void free_transfer(struct sock_transfer *transfer)
{
	atomic_dec_return_release(&transfer->pin->users);
	atomic_dec(&transfer->ssk->placement.transfers);
	kfree(transfer);
}

/* With the writer's lock held; the draft must be discarded on failure. */
static int take_frame(struct smbrdma_conn *conn, struct smbrdma_writer *writer,
		      const struct smbrdma_transfer_req *request)
{
	struct iovec vector = { u64_to_user_ptr(request->frame), request->frame_length };
	u8 prefix[SMBRDMA_PREFIX_SIZE];
	struct iov_iter from;
	int err;

	if (request->frame_length < sizeof(prefix))
		return -EINVAL;
	iov_iter_init(&from, ITER_SOURCE, &vector, 1, vector.iov_len);
	if (!access_ok(vector.iov_base, vector.iov_len) ||
	    !copy_from_iter_full(prefix, sizeof(prefix), &from))
		return -EFAULT;

	err = smbrdma_frame_begin(conn, &writer->draft, prefix);
	if (err)
		return err;
	if (writer->draft.missing != iov_iter_count(&from))
		return -EINVAL;

	writer->draft.invalidate = request->flags & SMBRDMA_TRANSFER_INVALIDATE;
	writer->draft.token = request->token;
	return smbrdma_draft_copy(conn, &writer->draft, &from);
}

static int start_with_frame(struct smbrdma_conn *conn, struct smbrdma_writer *writer,
			    const struct smbrdma_transfer_req *request,
			    const struct smbrdma_transfer *write)
{
	int err = mutex_lock_killable(&writer->lock);

	if (err)
		return err;

	if (writer->error || writer->mid_frame) {
		err = writer->error ?: -EBUSY;
	} else if (!smbrdma_writable(conn)) {
		err = -EAGAIN;
	} else {
		err = take_frame(conn, writer, request) ?: smbrdma_transfer_add(conn, write, false);
		if (err)
			smbrdma_draft_discard(conn, &writer->draft);
		else
			smbrdma_draft_commit(conn, &writer->draft);
	}
	mutex_unlock(&writer->lock);
	return err;
}

static int start(struct smbrdma_sock *ssk, const struct smbrdma_transfer_req *request,
		 struct smbrdma_transfer *transfer)
{
	size_t size = request->count * sizeof(struct smbrdma_descriptor);
	void __user *list = u64_to_user_ptr(request->descriptors);
	struct smbrdma_descriptor few[FEW_DESCRIPTORS];
	void *copy = few;
	int err;

	if (size > sizeof(few))
		copy = vmemdup_user(list, size);
	else if (copy_from_user(few, list, size))
		return -EFAULT;
	if (IS_ERR(copy))
		return PTR_ERR(copy);

	transfer->descriptors = copy;
	if (request->frame)
		err = start_with_frame(ssk->conn, &ssk->writer, request, transfer);
	else
		err = smbrdma_transfer_start(ssk->conn, transfer, NULL);
	transfer->descriptors = NULL;
	if (copy != few)
		kvfree(copy);
	return err;
}

static bool well_formed(enum smbrdma_op op, const struct smbrdma_transfer_req *request)
{
	if (request->reserved || request->count > SMBRDMA_MAX_DESCRIPTORS)
		return false;
	if (!request->frame)
		return !request->frame_length && !request->flags;
	return op == SMBRDMA_OP_WRITE && !(request->flags & ~SMBRDMA_TRANSFER_INVALIDATE);
}

int smbrdma_sock_transfer(struct smbrdma_sock *ssk, enum smbrdma_op op,
			  const struct smbrdma_transfer_req *request)
{
	struct smbrdma_conn *conn = smbrdma_sock_conn(ssk);
	struct iov_iter memory;
	struct smbrdma_transfer transfer = {
		.op = op,
		.memory = &memory,
		.nr_descriptors = request->count,
		.remote_offset = request->remote_offset,
		.gfp = GFP_KERNEL_ACCOUNT,
		.done = transfer_done,
	};
	struct sock_transfer *record;
	int err = conn ? smbrdma_send_error(conn) : -ENOTCONN;

	if (err)
		return err;
	if (!well_formed(op, request))
		return -EINVAL;
	record = kzalloc(sizeof(*record), GFP_KERNEL);
	if (!record)
		return -ENOMEM;

	record->pin = smbrdma_buffer_use(ssk, request->buffer, request->offset, request->length,
					 op == SMBRDMA_OP_READ, &memory);
	if (IS_ERR(record->pin)) {
		err = PTR_ERR(record->pin);
		kfree(record);
		return err;
	}
	record->ssk = ssk;
	record->completion.cookie = request->cookie;
	record->completion.length = request->length;
	transfer.context = record;

	if (atomic_inc_return(&ssk->placement.transfers) > SMBRDMA_MAX_TRANSFERS)
		err = -EAGAIN;
	else
		err = start(ssk, request, &transfer);
	if (err)
		free_transfer(record);
	return err;
}

static struct sock_transfer *take_finished(struct smbrdma_placement *placement)
{
	struct sock_transfer *transfer;

	spin_lock_bh(&placement->finished_lock);
	transfer = list_first_entry_or_null(&placement->finished, typeof(*transfer), node);
	if (transfer)
		list_del(&transfer->node);
	spin_unlock_bh(&placement->finished_lock);
	return transfer;
}

int smbrdma_sock_collect(struct smbrdma_sock *ssk, const struct smbrdma_collect_req *request)
{
	struct smbrdma_completion __user *out = u64_to_user_ptr(request->completions);
	struct smbrdma_placement *placement = &ssk->placement;
	u32 room = min_t(u32, request->count, SMBRDMA_MAX_TRANSFERS);
	struct sock_transfer *transfer;
	int taken;

	if (request->flags)
		return -EINVAL;
	if (!smbrdma_sock_conn(ssk))
		return -ENOTCONN;

	for (taken = 0; taken < room && (transfer = take_finished(placement)); taken++) {
		if (copy_to_user(&out[taken], &transfer->completion, sizeof(*out))) {
			spin_lock_bh(&placement->finished_lock);
			list_add(&transfer->node, &placement->finished);
			spin_unlock_bh(&placement->finished_lock);
			return taken ?: -EFAULT;
		}
		free_transfer(transfer);
	}
	return taken;
}

void smbrdma_sock_drop_finished(struct smbrdma_sock *ssk)
{
	struct sock_transfer *transfer;

	while ((transfer = take_finished(&ssk->placement)))
		free_transfer(transfer);
}
