// SPDX-License-Identifier: GPL-2.0
/*
 * Message buffers, which stay mapped all their life. A reader or writer may sit
 * on one for ever, so teardown unmaps them all and their holders free them.
 */
#include <linux/slab.h>

#include "buffer.h"
#include "testing/hooks.h"

/* About that of the structure around a buffer, which outweighs a tiny one */
#define HOLDER_SIZE 256

static void charge(struct smbrdma_conn *conn, long bytes)
{
	conn->memory += bytes;
	smbrdma_memory_charge(bytes);
}

static long footprint(const struct smbrdma_buffer *buffer)
{
	return kmalloc_size_roundup(buffer->size) + HOLDER_SIZE;
}

int smbrdma_buffer_init(struct smbrdma_conn *conn, struct smbrdma_buffer *buffer, u32 size,
			enum dma_data_direction direction, gfp_t gfp)
{
	struct ib_device *device = conn->queue.device;
	int err;

	buffer->size = size;
	buffer->direction = direction;
	buffer->data = smbrdma_hook_fail() ? NULL : kmalloc(size, gfp);
	if (!buffer->data)
		return -ENOMEM;

	if (!smbrdma_device_enter(conn)) {
		err = smbrdma_send_error(conn);
		goto free;
	}
	err = smbrdma_dma_map(device, virt_to_page(buffer->data), offset_in_page(buffer->data),
			      size, direction, &buffer->dma);
	if (err)
		goto leave;

	spin_lock_bh(&conn->lock);
	list_add(&buffer->mapped, &conn->buffers);
	charge(conn, footprint(buffer));
	spin_unlock_bh(&conn->lock);
	smbrdma_device_leave(conn);
	return 0;

leave:
	smbrdma_device_leave(conn);
free:
	kfree(buffer->data);
	return err;
}

static void unmap(struct smbrdma_conn *conn, struct smbrdma_buffer *buffer)
{
	smbrdma_dma_unmap(conn->queue.device, buffer->dma, buffer->size, buffer->direction);
	list_del_init(&buffer->mapped);
}

/* With the lock held */
void smbrdma_buffer_destroy(struct smbrdma_conn *conn, struct smbrdma_buffer *buffer)
{
	if (!list_empty(&buffer->mapped))
		unmap(conn, buffer);
	charge(conn, -footprint(buffer));
	kfree(buffer->data);
}

void smbrdma_buffers_unmap(struct smbrdma_conn *conn)
{
	struct smbrdma_buffer *buffer;

	do {
		spin_lock_bh(&conn->lock);
		buffer = list_first_entry_or_null(&conn->buffers, typeof(*buffer), mapped);
		if (buffer)
			unmap(conn, buffer);
		spin_unlock_bh(&conn->lock);
		cond_resched();
	} while (buffer);
}
