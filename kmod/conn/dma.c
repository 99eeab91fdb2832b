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
#define CONTAINER_SIZE 256

static void charge(struct smbrdma_conn *conn, long bytes)
{
	conn->memory += bytes;
	smbrdma_memory_charge(bytes);
}

static long footprint(const struct smbrdma_msgbuf *buf)
{
	return kmalloc_size_roundup(buf->size) + CONTAINER_SIZE;
}

int smbrdma_msgbuf_init(struct smbrdma_conn *conn, struct smbrdma_msgbuf *buf, u32 size,
			enum dma_data_direction direction, gfp_t gfp)
{
	struct ib_device *device = conn->qp.device;
	int err;

	buf->size = size;
	buf->direction = direction;
	buf->data = smbrdma_hook_fail() ? NULL : kmalloc(size, gfp);
	if (!buf->data)
		return -ENOMEM;

	if (!smbrdma_conn_get_active(conn)) {
		err = smbrdma_send_error(conn);
		goto free;
	}
	err = smbrdma_dma_map(device, virt_to_page(buf->data), offset_in_page(buf->data), size,
			      direction, &buf->dma);
	if (err)
		goto leave;

	spin_lock_bh(&conn->lock);
	list_add(&buf->mapped, &conn->msgbufs);
	charge(conn, footprint(buf));
	spin_unlock_bh(&conn->lock);
	smbrdma_conn_put_active(conn);
	return 0;

leave:
	smbrdma_conn_put_active(conn);
free:
	kfree(buf->data);
	return err;
}

static void msgbuf_unmap(struct smbrdma_conn *conn, struct smbrdma_msgbuf *buf)
{
	smbrdma_dma_unmap(conn->qp.device, buf->dma, buf->size, buf->direction);
	list_del_init(&buf->mapped);
}

/* With the lock held */
void smbrdma_msgbuf_destroy(struct smbrdma_conn *conn, struct smbrdma_msgbuf *buf)
{
	if (!list_empty(&buf->mapped))
		msgbuf_unmap(conn, buf);
	charge(conn, -footprint(buf));
	kfree(buf->data);
}

void smbrdma_msgbufs_unmap(struct smbrdma_conn *conn)
{
	struct smbrdma_msgbuf *buf;

	do {
		spin_lock_bh(&conn->lock);
		buf = list_first_entry_or_null(&conn->msgbufs, typeof(*buf), mapped);
		if (buf)
			msgbuf_unmap(conn, buf);
		spin_unlock_bh(&conn->lock);
		cond_resched();
	} while (buf);
}

/*
 * Turning kernel memory into a scatterlist that one memory region can cover.
 * The two usual kinds of iterator are walked directly: asking them for a page
 * at a time costs more than all else that the module does for a large transfer.
 */

/* Bounce buffers cannot take much larger entries. */
#define MAX_ENTRY SZ_64K

struct sg_builder {
	struct scatterlist *first, *last;
	unsigned int max_entry;
	unsigned int pages_left;
	unsigned long next_pfn; /* which would extend the last entry */
	size_t length;
};

/* Adds part of one page, unless it follows a gap. Returns whether more may come. */
static __always_inline bool add_page(struct sg_builder *builder, struct page *page, u32 offset,
				     u32 size)
{
	unsigned long pfn = page_to_pfn(page);
	struct scatterlist *last = builder->last;

	if (last && offset)
		return false;

	if (last && pfn == builder->next_pfn && last->length + PAGE_SIZE <= builder->max_entry &&
	    !is_zone_device_page(page) && !is_zone_device_page(sg_page(last))) {
		last->length += size;
	} else {
		builder->last = last ? last + 1 : builder->first;
		sg_set_page(builder->last, page, size, offset);
	}
	builder->next_pfn = pfn + 1;
	builder->length += size;
	return --builder->pages_left && offset + size == PAGE_SIZE;
}

static void add_bvecs(struct sg_builder *builder, const struct iov_iter *from)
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

			if (!add_page(builder, page++, offset, size))
				return;
			rest -= size;
			offset = 0;
		}
	}
}

static void add_kvecs(struct sg_builder *builder, const struct iov_iter *from)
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
		if (!add_page(builder, smbrdma_page_of(address), offset, size))
			return;
		done += size;
		left -= size;
	}
}

static void add_any(struct sg_builder *builder, struct iov_iter from)
{
	struct page *page;
	size_t offset;
	ssize_t size;

	do {
		size = smbrdma_iter_take_page(&from, PAGE_SIZE, &page, &offset);
	} while (size > 0 && add_page(builder, page, offset, size) && iov_iter_count(&from));
}

/*
 * Moves up to @max_pages of @from, which is not empty, into as many entries of
 * @sg or fewer. It stops at a gap: a piece that starts, or follows one that
 * ended, inside a page. Returns the number of entries.
 */
int smbrdma_iter_to_sg(struct ib_device *device, struct iov_iter *from, struct scatterlist *sg,
		       unsigned int max_pages)
{
	struct sg_builder builder = {
		.first = sg,
		.max_entry = min_t(unsigned int, ib_dma_max_seg_size(device), MAX_ENTRY),
		.pages_left = max_pages,
	};

	if (!max_pages)
		return -EFAULT;

	sg_init_table(sg, max_pages);
	if (iov_iter_is_bvec(from))
		add_bvecs(&builder, from);
	else if (iov_iter_is_kvec(from))
		add_kvecs(&builder, from);
	else
		add_any(&builder, *from);
	if (!builder.last)
		return -EFAULT;

	iov_iter_advance(from, builder.length);
	sg_mark_end(builder.last);
	return builder.last - sg + 1;
}
