/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every DMA mapping that the module makes itself goes through these wrappers. Soft
 * devices need no mapping and so hide mistakes; a build with test hooks can divert them
 * to the strict emulation in testing/bounce.c.
 */
#ifndef _SMBRDMA_CONN_DMA_H
#define _SMBRDMA_CONN_DMA_H

#include <rdma/ib_verbs.h>

#include "internal.h"
#include "testing/bounce.h"
#include "testing/hooks.h"

/* The memory of one Send or Receive, DMA-mapped until it is freed or teardown runs */
struct smbrdma_msgbuf {
	struct list_head mapped; /* on conn->msgbufs, until teardown has unmapped it */
	u8 *data;
	u64 dma;
	u32 size;
	enum dma_data_direction direction;
};

int smbrdma_msgbuf_init(struct smbrdma_conn *conn, struct smbrdma_msgbuf *buf, u32 size,
			enum dma_data_direction direction, gfp_t gfp);
void smbrdma_msgbuf_destroy(struct smbrdma_conn *conn, struct smbrdma_msgbuf *buf);
void smbrdma_msgbufs_unmap(struct smbrdma_conn *conn);
int smbrdma_iter_to_sg(struct ib_device *device, struct iov_iter *from, struct scatterlist *sg,
		       unsigned int max_pages);

/*
 * These copy from and to a message buffer. The checks of hardened usercopy cost as much as
 * a short copy, and guard user space, so kernel memory does without them.
 */
static inline size_t smbrdma_copy_to_iter(const void *from, size_t size, struct iov_iter *to)
{
	return user_backed_iter(to) ? copy_to_iter(from, size, to) : _copy_to_iter(from, size, to);
}

static inline size_t smbrdma_copy_from_iter(void *to, size_t size, struct iov_iter *from)
{
	return user_backed_iter(from) ? copy_from_iter(to, size, from) :
					_copy_from_iter(to, size, from);
}

static inline bool smbrdma_bouncing(struct ib_device *device)
{
	return smbrdma_hook_bounce() && ib_uses_virt_dma(device);
}

static inline int smbrdma_dma_map(struct ib_device *device, struct page *page, u32 offset, u32 size,
				  enum dma_data_direction direction, u64 *address)
{
	if (smbrdma_hook_fail())
		return -ENOMEM;
	if (smbrdma_bouncing(device)) {
		*address = smbrdma_bounce_map(page, offset, size, direction);
		return *address ? 0 : -ENOMEM;
	}
	*address = ib_dma_map_page(device, page, offset, size, direction);
	return ib_dma_mapping_error(device, *address) ? -ENOMEM : 0;
}

static inline void smbrdma_dma_unmap(struct ib_device *device, u64 address, u32 size,
				     enum dma_data_direction direction)
{
	if (smbrdma_bouncing(device))
		smbrdma_bounce_unmap(address, size, direction);
	else
		ib_dma_unmap_page(device, address, size, direction);
}

static inline void smbrdma_dma_sync_for_device(struct ib_device *device, u64 address, u32 size,
					       enum dma_data_direction direction)
{
	if (smbrdma_bouncing(device))
		smbrdma_bounce_sync(address, size, direction, false);
	else
		ib_dma_sync_single_for_device(device, address, size, direction);
}

static inline void smbrdma_dma_sync_for_cpu(struct ib_device *device, u64 address, u32 size,
					    enum dma_data_direction direction)
{
	if (smbrdma_bouncing(device))
		smbrdma_bounce_sync(address, size, direction, true);
	else
		ib_dma_sync_single_for_cpu(device, address, size, direction);
}

/* Returns the number of mapped entries, or 0. Unmap with the original @count. */
static inline int smbrdma_dma_map_sg(struct ib_device *device, struct scatterlist *sg, int count,
				     enum dma_data_direction direction)
{
	if (smbrdma_hook_fail())
		return 0;
	if (smbrdma_bouncing(device))
		return smbrdma_bounce_map_sg(sg, count, direction);
	return ib_dma_map_sg(device, sg, count, direction);
}

static inline void smbrdma_dma_unmap_sg(struct ib_device *device, struct scatterlist *sg, int count,
					enum dma_data_direction direction)
{
	if (smbrdma_bouncing(device))
		smbrdma_bounce_unmap_sg(sg, count, direction);
	else
		ib_dma_unmap_sg(device, sg, count, direction);
}

#endif /* _SMBRDMA_CONN_DMA_H */
