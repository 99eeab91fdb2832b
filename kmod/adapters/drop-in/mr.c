// SPDX-License-Identifier: GPL-2.0
/*
 * The MRs of cifs. It deregisters some after it has released their socket, and forgets those
 * of requests that it failed to send. So releasing a socket revokes them all, and leaves
 * their handles.
 */
#include <linux/mempool.h>

#include "internal.h"
#include "region.h"

#define RESERVED_HANDLES 64

struct smbdirect_mr_io {
	struct list_head node; /* on its socket's list while it is open, and then on "closed" */
	struct smbdirect_socket *socket;
	const struct task_struct *task; /* that registered it; only compared */
	struct region region;
};

/* A pool, so that writeback needs no free memory */
static mempool_t handles;
/* Guards "closed": the handles whose socket has been released. */
static DEFINE_SPINLOCK(closed_lock);
static LIST_HEAD(closed);

static void free_handle(struct smbdirect_mr_io *mr)
{
	socket_put(mr->socket);
	mempool_free(mr, &handles);
}

/* @need_invalidate is ignored: smbrdma_deregister() invalidates whatever the server did not. */
struct smbdirect_mr_io *smbdirect_connection_register_mr_io(struct smbdirect_socket *socket,
							    struct iov_iter *memory,
							    bool server_writes,
							    bool need_invalidate)
{
	struct smbdirect_mr_io *mr;
	int error = -ENOTCONN;

	/* Before anything sleeps; see finish_release(). */
	kref_get(&socket->refs);
	mr = mempool_alloc(&handles, GFP_NOFS);
	mr->socket = socket;
	mr->task = current;

	down_read(&socket->release_lock);
	if (!socket->released)
		error = region_open(&mr->region, socket->conn, memory, server_writes);
	if (!error) {
		spin_lock(&socket->mrs_lock);
		list_add_tail(&mr->node, &socket->mrs);
		spin_unlock(&socket->mrs_lock);
	}
	up_read(&socket->release_lock);

	if (!error)
		return mr;
	free_handle(mr);
	return NULL;
}
EXPORT_SYMBOL_NS_GPL(smbdirect_connection_register_mr_io, "SMBDIRECT");

void smbdirect_mr_io_fill_buffer_descriptor(struct smbdirect_mr_io *mr,
					    struct smbdirect_buffer_descriptor_v1 *descriptor)
{
	memcpy(descriptor, &mr->region.descriptor, sizeof(*descriptor));
}
EXPORT_SYMBOL_NS_GPL(smbdirect_mr_io_fill_buffer_descriptor, "SMBDIRECT");

void smbdirect_connection_deregister_mr_io(struct smbdirect_mr_io *mr)
{
	struct smbdirect_socket *socket = mr->socket;
	spinlock_t *lock; /* of the list that @mr is on */

	down_read(&socket->release_lock);
	lock = socket->released ? &closed_lock : &socket->mrs_lock;
	spin_lock(lock);
	list_del(&mr->node);
	spin_unlock(lock);
	region_close(&mr->region, true);
	up_read(&socket->release_lock);
	free_handle(mr);
}
EXPORT_SYMBOL_NS_GPL(smbdirect_connection_deregister_mr_io, "SMBDIRECT");

bool mrs_held_by_current(struct smbdirect_socket *socket)
{
	struct smbdirect_mr_io *mr;
	bool held = false;

	down_read(&socket->release_lock);
	spin_lock(&socket->mrs_lock);
	list_for_each_entry(mr, &socket->mrs, node)
		held |= mr->task == current;
	spin_unlock(&socket->mrs_lock);
	up_read(&socket->release_lock);
	return held;
}

/* Afterwards the server can reach no memory through @socket. */
void mrs_revoke_all(struct smbdirect_socket *socket)
{
	struct smbdirect_mr_io *mr;

	down_write(&socket->release_lock);
	socket->released = true;
	list_for_each_entry(mr, &socket->mrs, node)
		region_revoke(&mr->region);

	spin_lock(&closed_lock);
	list_splice_init(&socket->mrs, &closed);
	spin_unlock(&closed_lock);
	up_write(&socket->release_lock);
}

int __init mrs_init(void)
{
	return mempool_init_kmalloc_pool(&handles, RESERVED_HANDLES,
					 sizeof(struct smbdirect_mr_io));
}

/* cifs is gone, so it has forgotten the handles that are left. */
void mrs_exit(void)
{
	struct smbdirect_mr_io *mr, *next;

	list_for_each_entry_safe(mr, next, &closed, node) {
		region_close(&mr->region, false);
		free_handle(mr);
	}
	mempool_exit(&handles);
}
