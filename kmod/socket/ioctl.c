// SPDX-License-Identifier: GPL-2.0
/*
 * Direct placement from user space: the ioctls that pin buffers, register them, start
 * RDMA Reads and Writes and collect their completions.
 */
#include <asm/ioctls.h>
#include <linux/slab.h>
#include <linux/sockios.h>

#include "socket.h"

struct sock_registration {
	struct smbrdma_registration *registration;
	struct smbrdma_pin *pin;
};

union ioctl_request {
	struct smbrdma_buffer_req buffer;
	struct smbrdma_handle_req handle;
	struct smbrdma_register_req registration;
	struct smbrdma_transfer_req transfer;
	struct smbrdma_collect_req collect;
};

/* Handles are allocated cyclically, so that a stale one does not soon name a new object. */
static int new_handle(struct xarray *table, u32 *next, void *entry, u32 *handle)
{
	return min(xa_alloc_cyclic(table, handle, entry, xa_limit_31b, next, GFP_KERNEL_ACCOUNT),
		   0);
}

static int remove_buffer(struct smbrdma_placement *placement, u32 handle)
{
	struct smbrdma_pin *pin;
	int err = 0;

	mutex_lock(&placement->lock);
	pin = xa_load(&placement->buffers, handle);
	if (!pin) {
		err = -ENOENT;
	} else if (atomic_read_acquire(&pin->users)) {
		err = -EBUSY;
	} else {
		xa_erase(&placement->buffers, handle);
		placement->nr_buffers--;
	}
	mutex_unlock(&placement->lock);

	if (!err)
		smbrdma_unpin(pin);
	return err;
}

static int add_buffer(struct smbrdma_placement *placement, struct smbrdma_buffer_req *request,
		      struct smbrdma_buffer_req __user *out)
{
	struct smbrdma_pin *pin;
	int err = -ENOBUFS;

	if (request->flags & ~SMBRDMA_BUFFER_READ_ONLY)
		return -EINVAL;
	pin = smbrdma_pin(request->address, request->length,
			  !(request->flags & SMBRDMA_BUFFER_READ_ONLY));
	if (IS_ERR(pin))
		return PTR_ERR(pin);

	mutex_lock(&placement->lock);
	if (placement->nr_buffers < SMBRDMA_MAX_BUFFERS)
		err = new_handle(&placement->buffers, &placement->next_buffer, pin,
				 &request->handle);
	placement->nr_buffers += !err;
	mutex_unlock(&placement->lock);
	if (err) {
		smbrdma_unpin(pin);
		return err;
	}

	err = put_user(request->handle, &out->handle);
	if (err)
		remove_buffer(placement, request->handle);
	return err;
}

/* Points @iter into a buffer, which cannot be removed until the caller lowers pin->users. */
static struct smbrdma_pin *pin_get(struct smbrdma_sock *ssk, u32 handle, u32 offset, u32 length,
				   bool write, struct iov_iter *iter)
{
	struct smbrdma_pin *pin;
	int err;

	mutex_lock(&ssk->placement.lock);
	pin = xa_load(&ssk->placement.buffers, handle);
	err = pin ? smbrdma_pin_range(pin, offset, length, write, iter) : -ENOENT;
	if (!err)
		atomic_inc(&pin->users);
	mutex_unlock(&ssk->placement.lock);
	return err ? ERR_PTR(err) : pin;
}

static void free_registration(struct sock_registration *reg)
{
	if (!IS_ERR_OR_NULL(reg->registration))
		smbrdma_deregister(reg->registration);
	if (!IS_ERR(reg->pin))
		atomic_dec_return_release(&reg->pin->users);
	kfree(reg);
}

static int deregister(struct smbrdma_placement *placement, u32 number)
{
	struct sock_registration *reg;

	mutex_lock(&placement->lock);
	reg = xa_erase(&placement->registrations, number);
	mutex_unlock(&placement->lock);
	if (!reg)
		return -ENOENT;

	free_registration(reg);
	return 0;
}

static int give_descriptors(struct smbrdma_registration *registration,
			    const struct smbrdma_register_req *request,
			    struct smbrdma_register_req __user *out)
{
	unsigned int count;
	const struct smbrdma_descriptor *list = smbrdma_descriptors(registration, &count);

	if (put_user(count, &out->count))
		return -EFAULT;
	if (count > request->count)
		return -ENOSPC;
	if (copy_to_user(u64_to_user_ptr(request->descriptors), list, count * sizeof(*list)))
		return -EFAULT;
	return smbrdma_registration_wait(registration);
}

static int register_range(struct smbrdma_sock *ssk, struct smbrdma_register_req *request,
			  struct smbrdma_register_req __user *out)
{
	struct smbrdma_conn *conn = smbrdma_sock_conn(ssk);
	struct smbrdma_placement *placement = &ssk->placement;
	struct iov_iter memory;
	struct sock_registration *reg;
	int err;

	if (!conn)
		return -ENOTCONN;
	reg = kzalloc(sizeof(*reg), GFP_KERNEL_ACCOUNT);
	if (!reg)
		return -ENOMEM;

	reg->pin = pin_get(ssk, request->buffer, request->offset, request->length,
			   request->flags & SMBRDMA_REMOTE_WRITE, &memory);
	err = PTR_ERR_OR_ZERO(reg->pin);
	if (err)
		goto free;
	reg->registration = smbrdma_register(conn, &memory, request->flags, GFP_KERNEL_ACCOUNT);
	err = PTR_ERR_OR_ZERO(reg->registration) ?:
						   give_descriptors(reg->registration, request, out);
	if (err)
		goto free;

	mutex_lock(&placement->lock);
	err = new_handle(&placement->registrations, &placement->next_registration, reg,
			 &request->handle);
	mutex_unlock(&placement->lock);
	if (err)
		goto free;

	err = put_user(request->handle, &out->handle);
	if (err)
		deregister(placement, request->handle);
	return err;

free:
	free_registration(reg);
	return err;
}

/* A descriptor list up to this long is copied to the stack. */
#define FEW_DESCRIPTORS 4

struct sock_transfer {
	struct list_head node;
	struct smbrdma_sock *ssk;
	struct smbrdma_pin *pin;
	struct smbrdma_completion completion;
};

/* A callback of the connection, so softirqs are already off. */
static void transfer_done(void *context, int error)
{
	struct sock_transfer *transfer = context;
	struct smbrdma_sock *ssk = transfer->ssk;

	transfer->completion.error = -error;
	if (error)
		transfer->completion.length = 0;

	/* Wake under the lock: closing takes it too, so the socket cannot be freed meanwhile. */
	spin_lock(&ssk->placement.completed_lock);
	list_add_tail(&transfer->node, &ssk->placement.completed);
	smbrdma_sock_wake(&ssk->inet.sk, EPOLLPRI);
	spin_unlock(&ssk->placement.completed_lock);
}

static void free_transfer(struct sock_transfer *transfer)
{
	atomic_dec_return_release(&transfer->pin->users);
	atomic_dec(&transfer->ssk->placement.transfers);
	kfree(transfer);
}

/* Copies the request's frame into writer->ctx, which the caller discards on failure. */
static int take_frame(struct smbrdma_conn *conn, struct smbrdma_writer *writer,
		      const struct smbrdma_transfer_req *request)
{
	struct iovec vector = { u64_to_user_ptr(request->frame), request->frame_length };
	u8 prefix[SMBRDMA_PREFIX_SIZE];
	struct iov_iter from;
	int err;

	lockdep_assert_held(&writer->lock);

	if (request->frame_length < sizeof(prefix))
		return -EINVAL;
	iov_iter_init(&from, ITER_SOURCE, &vector, 1, vector.iov_len);
	if (!access_ok(vector.iov_base, vector.iov_len) ||
	    !copy_from_iter_full(prefix, sizeof(prefix), &from))
		return -EFAULT;

	err = smbrdma_frame_begin(conn, &writer->ctx, prefix);
	if (err)
		return err;
	if (writer->ctx.missing != iov_iter_count(&from))
		return -EINVAL;

	writer->ctx.invalidate = request->flags & SMBRDMA_TRANSFER_INVALIDATE;
	writer->ctx.rkey = request->token;
	return smbrdma_send_ctx_copy(conn, &writer->ctx, &from);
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
		err = take_frame(conn, writer, request) ?: smbrdma_rw_add(conn, write, false);
		if (err)
			smbrdma_send_ctx_discard(conn, &writer->ctx);
		else
			smbrdma_send_ctx_commit(conn, &writer->ctx);
	}
	mutex_unlock(&writer->lock);
	return err;
}

static int start_transfer(struct smbrdma_sock *ssk, const struct smbrdma_transfer_req *request,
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

static int smbrdma_sock_transfer(struct smbrdma_sock *ssk, enum smbrdma_op op,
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
	int err = conn ? smbrdma_check_open(conn) : -ENOTCONN;

	if (err)
		return err;
	if (!well_formed(op, request))
		return -EINVAL;
	record = kzalloc(sizeof(*record), GFP_KERNEL);
	if (!record)
		return -ENOMEM;

	record->pin = pin_get(ssk, request->buffer, request->offset, request->length,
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
		err = start_transfer(ssk, request, &transfer);
	if (err)
		free_transfer(record);
	return err;
}

static struct sock_transfer *take_completed(struct smbrdma_placement *placement)
{
	struct sock_transfer *transfer;

	spin_lock_bh(&placement->completed_lock);
	transfer = list_first_entry_or_null(&placement->completed, typeof(*transfer), node);
	if (transfer)
		list_del(&transfer->node);
	spin_unlock_bh(&placement->completed_lock);
	return transfer;
}

static int smbrdma_sock_collect(struct smbrdma_sock *ssk, const struct smbrdma_collect_req *request)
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

	for (taken = 0; taken < room && (transfer = take_completed(placement)); taken++) {
		if (copy_to_user(&out[taken], &transfer->completion, sizeof(*out))) {
			spin_lock_bh(&placement->completed_lock);
			list_add(&transfer->node, &placement->completed);
			spin_unlock_bh(&placement->completed_lock);
			return taken ?: -EFAULT;
		}
		free_transfer(transfer);
	}
	return taken;
}

static void smbrdma_sock_drop_completed(struct smbrdma_sock *ssk)
{
	struct sock_transfer *transfer;

	while ((transfer = take_completed(&ssk->placement)))
		free_transfer(transfer);
}

static int dispatch(struct smbrdma_sock *ssk, unsigned int command, union ioctl_request *request,
		    void __user *out)
{
	struct smbrdma_handle_req *handle = &request->handle;

	switch (command) {
	case SMBRDMA_IOC_ADD_BUFFER:
		return add_buffer(&ssk->placement, &request->buffer, out);
	case SMBRDMA_IOC_REMOVE_BUFFER:
		return handle->flags ? -EINVAL : remove_buffer(&ssk->placement, handle->handle);
	case SMBRDMA_IOC_REGISTER:
		return register_range(ssk, &request->registration, out);
	case SMBRDMA_IOC_DEREGISTER:
		return handle->flags ? -EINVAL : deregister(&ssk->placement, handle->handle);
	case SMBRDMA_IOC_READ:
		return smbrdma_sock_transfer(ssk, SMBRDMA_OP_READ, &request->transfer);
	case SMBRDMA_IOC_WRITE:
		return smbrdma_sock_transfer(ssk, SMBRDMA_OP_WRITE, &request->transfer);
	default:
		return smbrdma_sock_collect(ssk, &request->collect);
	}
}

/* Returns the ioctl that @command matches apart from its structure's size, or 0. */
static unsigned int known_command(unsigned int command)
{
	static const unsigned int commands[] = {
		SMBRDMA_IOC_WRITE,	   SMBRDMA_IOC_READ,	   SMBRDMA_IOC_COLLECT,
		SMBRDMA_IOC_REGISTER,	   SMBRDMA_IOC_DEREGISTER, SMBRDMA_IOC_ADD_BUFFER,
		SMBRDMA_IOC_REMOVE_BUFFER,
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(commands); i++)
		if (!((commands[i] ^ command) & ~IOCSIZE_MASK))
			return commands[i];
	return 0;
}

static int queued_bytes(struct smbrdma_sock *ssk, unsigned int command)
{
	struct smbrdma_conn *conn = smbrdma_sock_conn(ssk);

	if (!conn)
		return 0;
	if (command == SIOCOUTQ && smbrdma_sock_is_smb2(ssk))
		return smbrdma_smb2_unsent(ssk->smb2);
	if (command == SIOCOUTQ)
		return smbrdma_conn_unsent(conn);
	if (smbrdma_sock_is_smb2(ssk) && smbrdma_sock_use_mode(ssk))
		return smbrdma_smb2_unread(ssk->smb2);
	return smbrdma_conn_unread(conn);
}

int smbrdma_sock_ioctl(struct socket *sock, unsigned int command, unsigned long argument)
{
	struct smbrdma_sock *ssk = smbrdma_sk(sock->sk);
	void __user *pointer = (void __user *)argument;
	unsigned int known = known_command(command);
	union ioctl_request request;
	int err;

	if (command == SIOCINQ || command == SIOCOUTQ) {
		int bytes = queued_bytes(ssk, command);

		return bytes < 0 ? bytes : put_user(bytes, (int __user *)pointer);
	}
	if (!known)
		return -ENOIOCTLCMD;
	if (smbrdma_sock_conn(ssk) && smbrdma_sock_use_mode(ssk))
		return -EOPNOTSUPP;
	if (_IOC_SIZE(command) < _IOC_SIZE(known))
		return -EINVAL;

	/* A later release's larger structure works if the new fields are 0. */
	err = copy_struct_from_user(&request, min_t(size_t, _IOC_SIZE(known), sizeof(request)),
				    pointer, _IOC_SIZE(command));
	return err ?: dispatch(ssk, known, &request, pointer);
}

/* Whether the device or the peer may still reach a buffer. Only for closing the socket. */
bool smbrdma_placement_in_use(struct smbrdma_sock *ssk)
{
	smbrdma_sock_drop_completed(ssk);
	return atomic_read(&ssk->placement.transfers) || !xa_empty(&ssk->placement.registrations);
}

/* Frees every handle. No transfer is in flight any more. */
void smbrdma_placement_destroy(struct smbrdma_sock *ssk)
{
	struct smbrdma_placement *placement = &ssk->placement;
	struct smbrdma_pin *pin;
	struct sock_registration *reg;
	unsigned long index;

	smbrdma_sock_drop_completed(ssk);
	xa_for_each(&placement->registrations, index, reg)
		free_registration(reg);
	xa_for_each(&placement->buffers, index, pin)
		smbrdma_unpin(pin);
	xa_destroy(&placement->registrations);
	xa_destroy(&placement->buffers);
}
