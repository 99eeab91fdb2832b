// SPDX-License-Identifier: GPL-2.0
/* Turning kernel memory into a scatterlist that one memory region can cover. */
#include <rdma/ib_verbs.h>

#include "compat/compat.h"
#include "pages.h"

/* Bounce buffers cannot take much larger entries. */
#define MAX_ENTRY SZ_64K

static bool extends(struct scatterlist *entry, struct page *page, unsigned int limit)
{
	return entry->length + PAGE_SIZE <= limit &&
	       page_to_pfn(sg_page(entry)) + PFN_DOWN(entry->offset + entry->length) ==
		       page_to_pfn(page) &&
	       !is_zone_device_page(page) && !is_zone_device_page(sg_page(entry));
}

/*
 * Moves up to @max_pages of @from, which is not empty, into as many entries of
 * @sg or fewer. It stops at a gap: a piece that starts, or follows one that
 * ended, inside a page. Returns the number of entries.
 */
int smbrdma_gather(struct ib_device *device, struct iov_iter *from, struct scatterlist *sg,
		   unsigned int max_pages)
{
	unsigned int limit = min_t(unsigned int, ib_dma_max_seg_size(device), MAX_ENTRY);
	struct scatterlist *last = NULL;
	unsigned int pages;

	sg_init_table(sg, max_pages);
	for (pages = 0; pages < max_pages && iov_iter_count(from); pages++) {
		struct page *page;
		size_t offset;
		ssize_t size = smbrdma_iter_take_page(from, PAGE_SIZE, &page, &offset);

		if (size <= 0)
			return -EFAULT;
		if (last && offset) {
			iov_iter_revert(from, size);
			break;
		}

		if (last && extends(last, page, limit)) {
			last->length += size;
		} else {
			last = last ? last + 1 : sg;
			sg_set_page(last, page, size, offset);
		}
		if (offset + size < PAGE_SIZE)
			break;
	}
	if (!last)
		return -EFAULT;

	sg_mark_end(last);
	return last - sg + 1;
}
