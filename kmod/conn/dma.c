// SPDX-License-Identifier: GPL-2.0
/*
 * Message buffers, which stay mapped all their life. A reader or writer may sit
 * on one for ever, so teardown unmaps them all and their holders free them.
 */
#include <linux/bvec.h>
#include <linux/slab.h>
#include <rdma/ib_verbs.h>

#include "compat/compat.h"
#include "dma.h"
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

/*
 * Turning kernel memory into a scatterlist that one memory region can cover.
 * The two usual kinds of iterator are walked directly: asking them for a page
 * at a time costs more than all else that the module does for a large transfer.
 */

/* Bounce buffers cannot take much larger entries. */
#define MAX_ENTRY SZ_64K

struct gathering {
	struct scatterlist *first, *last;
	unsigned int max_entry;
	unsigned int pages_left;
	unsigned long next_pfn; /* which would extend the last entry */
	size_t length;
};

/* Adds part of one page, unless it follows a gap. Returns whether more may come. */
static __always_inline bool add(struct gathering *list, struct page *page, u32 offset, u32 size)
{
	unsigned long pfn = page_to_pfn(page);
	struct scatterlist *last = list->last;

	if (last && offset)
		return false;

	if (last && pfn == list->next_pfn && last->length + PAGE_SIZE <= list->max_entry &&
	    !is_zone_device_page(page) && !is_zone_device_page(sg_page(last))) {
		last->length += size;
	} else {
		list->last = last ? last + 1 : list->first;
		sg_set_page(list->last, page, size, offset);
	}
	list->next_pfn = pfn + 1;
	list->length += size;
	return --list->pages_left && offset + size == PAGE_SIZE;
}

static void add_bvecs(struct gathering *list, const struct iov_iter *from)
{
	size_t done = from->iov_offset, left = iov_iter_count(from);
	const struct bio_vec *vector;

	for (vector = from->bvec; left; vector++, done = 0) {
		size_t start = vector->bv_offset + done, offset = offset_in_page(start);
		size_t rest = min(left, vector->bv_len - done);
		struct page *page = vector->bv_page + PFN_DOWN(start);

		left -= rest;
		while (rest) {
			size_t size = min_t(size_t, rest, PAGE_SIZE - offset);

			if (!add(list, page++, offset, size))
				return;
			rest -= size;
			offset = 0;
		}
	}
}

static void add_kvecs(struct gathering *list, const struct iov_iter *from)
{
	size_t done = from->iov_offset, left = iov_iter_count(from);
	const struct kvec *vector = from->kvec;

	while (left) {
		void *address = vector->iov_base + done;
		size_t offset = offset_in_page(address);
		size_t size = min3(left, vector->iov_len - done, (size_t)PAGE_SIZE - offset);

		if (!size) {
			vector++;
			done = 0;
			continue;
		}
		if (!add(list, smbrdma_page_of(address), offset, size))
			return;
		done += size;
		left -= size;
	}
}

static void add_any(struct gathering *list, struct iov_iter from)
{
	struct page *page;
	size_t offset;
	ssize_t size;

	do {
		size = smbrdma_iter_take_page(&from, PAGE_SIZE, &page, &offset);
	} while (size > 0 && add(list, page, offset, size) && iov_iter_count(&from));
}

/*
 * Moves up to @max_pages of @from, which is not empty, into as many entries of
 * @sg or fewer. It stops at a gap: a piece that starts, or follows one that
 * ended, inside a page. Returns the number of entries.
 */
int smbrdma_gather(struct ib_device *device, struct iov_iter *from, struct scatterlist *sg,
		   unsigned int max_pages)
{
	struct gathering list = {
		.first = sg,
		.max_entry = min_t(unsigned int, ib_dma_max_seg_size(device), MAX_ENTRY),
		.pages_left = max_pages,
	};

	if (!max_pages)
		return -EFAULT;

	sg_init_table(sg, max_pages);
	if (iov_iter_is_bvec(from))
		add_bvecs(&list, from);
	else if (iov_iter_is_kvec(from))
		add_kvecs(&list, from);
	else
		add_any(&list, *from);
	if (!list.last)
		return -EFAULT;

	iov_iter_advance(from, list.length);
	sg_mark_end(list.last);
	return list.last - sg + 1;
}
