// SPDX-License-Identifier: GPL-2.0
/* The ioctls, and the handles of buffers and registrations. */
#include <asm/ioctls.h>
#include <linux/slab.h>
#include <linux/sockios.h>

#include "conn/region.h"
#include "socket.h"

struct handle {
	struct smbrdma_registration *registration;
	struct smbrdma_pin *pin;
};

union request {
	struct smbrdma_buffer_req buffer;
	struct smbrdma_handle_req handle;
	struct smbrdma_register_req registration;
	struct smbrdma_transfer_req transfer;
	struct smbrdma_collect_req collect;
};

/* Going round all numbers keeps a stale handle from naming something new. */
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

/* Points @iter into a buffer, which stays until its users are lowered again. */
struct smbrdma_pin *smbrdma_buffer_use(struct smbrdma_sock *ssk, u32 handle, u32 offset, u32 length,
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

static void free_handle(struct handle *handle)
{
	if (!IS_ERR_OR_NULL(handle->registration))
		smbrdma_deregister(handle->registration);
	if (!IS_ERR(handle->pin))
		atomic_dec_return_release(&handle->pin->users);
	kfree(handle);
}

static int deregister(struct smbrdma_placement *placement, u32 number)
{
	struct handle *handle;

	mutex_lock(&placement->lock);
	handle = xa_erase(&placement->registrations, number);
	mutex_unlock(&placement->lock);
	if (!handle)
		return -ENOENT;

	free_handle(handle);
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
	struct handle *handle;
	int err;

	if (!conn)
		return -ENOTCONN;
	handle = kzalloc(sizeof(*handle), GFP_KERNEL_ACCOUNT);
	if (!handle)
		return -ENOMEM;

	handle->pin = smbrdma_buffer_use(ssk, request->buffer, request->offset, request->length,
					 request->flags & SMBRDMA_REMOTE_WRITE, &memory);
	err = PTR_ERR_OR_ZERO(handle->pin);
	if (err)
		goto free;
	handle->registration = smbrdma_register(conn, &memory, request->flags, GFP_KERNEL_ACCOUNT);
	err = PTR_ERR_OR_ZERO(handle->registration) ?:
		      give_descriptors(handle->registration, request, out);
	if (err)
		goto free;

	mutex_lock(&placement->lock);
	err = new_handle(&placement->registrations, &placement->next_registration, handle,
			 &request->handle);
	mutex_unlock(&placement->lock);
	if (err)
		goto free;

	err = put_user(request->handle, &out->handle);
	if (err)
		deregister(placement, request->handle);
	return err;

free:
	free_handle(handle);
	return err;
}

static int dispatch(struct smbrdma_sock *ssk, unsigned int command, union request *request,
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

/* The command of this release that @command is, whatever its size; or 0 */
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

int smbrdma_sock_ioctl(struct socket *sock, unsigned int command, unsigned long argument)
{
	struct smbrdma_sock *ssk = smbrdma_sk(sock->sk);
	struct smbrdma_conn *conn = smbrdma_sock_conn(ssk);
	void __user *pointer = (void __user *)argument;
	unsigned int known = known_command(command);
	union request request;
	int err;

	if (command == SIOCINQ)
		return put_user(conn ? READ_ONCE(conn->rx.unread) : 0, (int __user *)pointer);
	if (!known)
		return -ENOIOCTLCMD;
	if (_IOC_SIZE(command) < _IOC_SIZE(known))
		return -EINVAL;

	/* A later release's larger structure works if the new fields are 0. */
	err = copy_struct_from_user(&request, min_t(size_t, _IOC_SIZE(known), sizeof(request)),
				    pointer, _IOC_SIZE(command));
	return err ?: dispatch(ssk, known, &request, pointer);
}

/* Whether the device or the peer may still reach a buffer; for release only */
bool smbrdma_placement_in_use(struct smbrdma_sock *ssk)
{
	smbrdma_sock_drop_finished(ssk);
	return atomic_read(&ssk->placement.transfers) || !xa_empty(&ssk->placement.registrations);
}

/* Nothing is in use any more. */
void smbrdma_placement_destroy(struct smbrdma_sock *ssk)
{
	struct smbrdma_placement *placement = &ssk->placement;
	struct smbrdma_pin *pin;
	struct handle *handle;
	unsigned long index;

	smbrdma_sock_drop_finished(ssk);
	xa_for_each(&placement->registrations, index, handle)
		free_handle(handle);
	xa_for_each(&placement->buffers, index, pin)
		smbrdma_unpin(pin);
	xa_destroy(&placement->registrations);
	xa_destroy(&placement->buffers);
}
