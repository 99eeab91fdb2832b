// SPDX-License-Identifier: GPL-2.0
/*
 * Emulates the least forgiving DMA that a real machine could have. The device sees only
 * bounce buffers, which are copied at a sync and no sooner; scatterlist entries are
 * merged; and a call that does not match its mapping warns.
 */
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "bounce.h"

/* Entries are merged up to this size, which keeps allocations small. */
#define MERGE_LIMIT SZ_64K

struct mapping {
	struct scatterlist *sg;
	int count;
	struct scatterlist only;
	u32 size;
	enum dma_data_direction direction;
	void *memory;
	void *copy; /* within memory, at the original's offset in its page */
};

/* Indexed by the bounce buffer's page. Its lock also guards dma_mappings. */
static DEFINE_XARRAY_FLAGS(mappings, XA_FLAGS_LOCK_BH);
static unsigned int dma_mappings;
module_param(dma_mappings, uint, 0444);
MODULE_PARM_DESC(dma_mappings, "Bounced mappings that exist now");

static size_t memory_size(const struct mapping *mapping)
{
	return mapping->sg->offset % PAGE_SIZE + mapping->size;
}

static void destroy(struct mapping *mapping)
{
	free_pages((unsigned long)mapping->memory, get_order(memory_size(mapping)));
	kfree(mapping);
}

/* Maps @count entries as one, and returns its address or 0. */
static u64 map(struct scatterlist *sg, int count, u32 size, enum dma_data_direction direction)
{
	struct mapping *mapping = kzalloc(sizeof(*mapping), GFP_NOIO);
	int err;

	if (!mapping)
		return 0;
	mapping->only = *sg;
	sg_mark_end(&mapping->only);
	mapping->sg = count == 1 ? &mapping->only : sg;
	mapping->count = count;
	mapping->size = size;
	mapping->direction = direction;
	mapping->memory = (void *)__get_free_pages(GFP_NOIO | __GFP_COMP,
						   get_order(memory_size(mapping)));
	if (!mapping->memory) {
		kfree(mapping);
		return 0;
	}
	mapping->copy = mapping->memory + sg->offset % PAGE_SIZE;
	sg_copy_to_buffer(mapping->sg, count, mapping->copy, size);

	xa_lock_bh(&mappings);
	err = __xa_insert(&mappings, PFN_DOWN((unsigned long)mapping->copy), mapping, GFP_NOIO);
	dma_mappings += !err;
	xa_unlock_bh(&mappings);
	if (err)
		destroy(mapping);
	return err ? 0 : (unsigned long)mapping->copy;
}

static struct mapping *find(u64 address, u32 size, enum dma_data_direction direction)
{
	struct mapping *mapping = xa_load(&mappings, PFN_DOWN(address));

	if (WARN(!mapping || (unsigned long)mapping->copy != address || size > mapping->size ||
			 direction != mapping->direction,
		 "no such DMA mapping\n"))
		return NULL;
	return mapping;
}

u64 smbrdma_bounce_map(struct page *page, u32 offset, u32 size, enum dma_data_direction direction)
{
	struct scatterlist sg;

	sg_init_table(&sg, 1);
	sg_set_page(&sg, page, size, offset);
	return map(&sg, 1, size, direction);
}

void smbrdma_bounce_sync(u64 address, u32 size, enum dma_data_direction direction, bool for_cpu)
{
	struct mapping *mapping = find(address, size, direction);

	if (mapping && direction != (for_cpu ? DMA_TO_DEVICE : DMA_FROM_DEVICE))
		sg_copy_buffer(mapping->sg, mapping->count, mapping->copy, size, 0, !for_cpu);
}

void smbrdma_bounce_unmap(u64 address, u32 size, enum dma_data_direction direction)
{
	struct mapping *mapping = find(address, size, direction);

	if (!mapping || WARN(size != mapping->size, "DMA unmapped with another size\n"))
		return;

	smbrdma_bounce_sync(address, size, direction, true);
	xa_lock_bh(&mappings);
	__xa_erase(&mappings, PFN_DOWN(address));
	dma_mappings--;
	xa_unlock_bh(&mappings);
	destroy(mapping);
}

/* Returns how many entries from @sg on merge into one. The module's lists are never chained. */
static int next_run(struct scatterlist *sg, int count, u32 *size)
{
	int run = 1;

	for (*size = sg->length; run < count && *size + sg[run].length <= MERGE_LIMIT; run++)
		*size += sg[run].length;
	return run;
}

void smbrdma_bounce_unmap_sg(struct scatterlist *sg, int count, enum dma_data_direction direction)
{
	struct scatterlist *mapped = sg;
	int done, run;
	u32 size;

	for (done = 0; done < count; done += run, mapped++) {
		run = next_run(sg + done, count - done, &size);
		smbrdma_bounce_unmap(sg_dma_address(mapped), size, direction);
	}
}

int smbrdma_bounce_map_sg(struct scatterlist *sg, int count, enum dma_data_direction direction)
{
	int done, run, mapped = 0;
	u32 size;

	for (done = 0; done < count; done += run, mapped++) {
		run = next_run(sg + done, count - done, &size);
		sg_dma_address(&sg[mapped]) = map(sg + done, run, size, direction);
		sg_dma_len(&sg[mapped]) = size;
		if (!sg_dma_address(&sg[mapped])) {
			smbrdma_bounce_unmap_sg(sg, done, direction);
			return 0;
		}
	}
	return mapped;
}
