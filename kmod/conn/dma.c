// SPDX-License-Identifier: GPL-2.0
/*
 * Preparing memory for DMA: message buffers, and scatterlists for MRs and transfers.
 *
 * A reader or writer may hold a message buffer indefinitely, and teardown must not wait
 * for it. So teardown only unmaps the buffers, and whoever holds one frees it.
 */
#include <linux/bvec.h>
#include <linux/slab.h>
#include <rdma/ib_verbs.h>

#include "compat/compat.h"
#include "dma.h"
#include "testing/hooks.h"

/* Counts @bytes, which may be negative, as the connection's memory and against max-memory. */
void smbrdma_conn_charge(struct smbrdma_conn *conn, long bytes)
{
	smbrdma_memory_charge(&conn->memory, bytes);
	if (unlikely(smbrdma_overdraft_held(&conn->memory)) && !READ_ONCE(conn->credits.lent))
		smbrdma_overdraft_settle(&conn->memory);
}

/* Charges @bytes beyond the connection's share, if the host can lend them. */
bool smbrdma_conn_borrow(struct smbrdma_conn *conn, size_t bytes, enum smbrdma_need need)
{
	/* Lent buffers are repaid when none is left, whatever else the connection then holds. */
	long repaid_at = LONG_MAX;
	bool granted;

	if (smbrdma_memory_has_room(bytes, need)) {
		smbrdma_conn_charge(conn, bytes);
		return true;
	}
	if (need < SMBRDMA_FOR_SENDING)
		return false;
	if (need == SMBRDMA_FOR_PROGRESS)
		repaid_at = max_t(long, atomic_long_read(&conn->memory),
				  smbrdma_memory_share(conn->terms.receive_size));

	/* The trim timer watches the overdraft, so a connection without one may not take it. */
	spin_lock_bh(&conn->lock);
	granted = conn->state != SMBRDMA_STATE_CLOSED &&
		  smbrdma_overdraft_take(&conn->memory, bytes, repaid_at);
	if (granted)
		smbrdma_timer_schedule_trim(conn);
	spin_unlock_bh(&conn->lock);
	return granted;
}

/* The NUMA node for memory that the device reads or writes, once the connection has one */
int smbrdma_conn_node(const struct smbrdma_conn *conn)
{
	return conn->qp.node;
}

static long footprint(const struct smbrdma_msgbuf *buf)
{
	return smbrdma_buffer_footprint(buf->size);
}

int smbrdma_msgbuf_init(struct smbrdma_conn *conn, struct smbrdma_msgbuf *buf, u32 size,
			enum dma_data_direction direction, gfp_t gfp)
{
	struct ib_device *device = conn->qp.device;
	int err;

	buf->size = size;
	buf->direction = direction;
	buf->data = smbrdma_hook_fail() ? NULL : kmalloc_node(size, gfp, conn->qp.node);
	if (!buf->data)
		return -ENOMEM;

	if (!smbrdma_conn_get_active(conn)) {
		err = smbrdma_check_open(conn);
		goto free;
	}
	err = smbrdma_dma_map(device, virt_to_page(buf->data), offset_in_page(buf->data), size,
			      direction, &buf->dma);
	if (err)
		goto put_active;

	spin_lock_bh(&conn->lock);
	list_add(&buf->mapped, &conn->msgbufs);
	smbrdma_conn_charge(conn, footprint(buf));
	spin_unlock_bh(&conn->lock);
	smbrdma_conn_put_active(conn);
	return 0;

put_active:
	smbrdma_conn_put_active(conn);
free:
	kfree(buf->data);
	return err;
}

static void msgbuf_unmap(struct smbrdma_conn *conn, struct smbrdma_msgbuf *buf)
{
	lockdep_assert_held(&conn->lock);

	smbrdma_dma_unmap(conn->qp.device, buf->dma, buf->size, buf->direction);
	list_del_init(&buf->mapped);
}

void smbrdma_msgbuf_destroy(struct smbrdma_conn *conn, struct smbrdma_msgbuf *buf)
{
	lockdep_assert_held(&conn->lock);

	if (!list_empty(&buf->mapped))
		msgbuf_unmap(conn, buf);
	smbrdma_conn_charge(conn, -footprint(buf));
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

/* swiotlb cannot bounce much larger scatterlist entries. */
#define MAX_ENTRY SZ_64K

struct sg_builder {
	struct scatterlist *first, *last;
	unsigned int max_entry;
	unsigned int pages_left;
	unsigned long next_pfn; /* the page that would extend the last entry */
	size_t length;
};

/* Adds part of one page, unless that would leave a gap. Returns whether more may follow. */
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
		/* The usual range of the page cache: one whole page. */
		if (likely(!start && rest == PAGE_SIZE)) {
			if (!add_page(builder, page, 0, PAGE_SIZE))
				return;
			continue;
		}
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
 * Fills @sg with up to @max_pages pages of @from, which is not empty, and advances
 * @from. It stops at a gap, which one MR could not cover: a piece that starts inside a
 * page, or follows one that ended inside a page. Returns the number of entries.
 *
 * bvec and kvec iterators are walked directly: extracting a page at a time would cost
 * more than all the rest of a large transfer.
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
