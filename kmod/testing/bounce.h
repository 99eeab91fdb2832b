/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_TESTING_BOUNCE_H
#define _SMBRDMA_TESTING_BOUNCE_H

#include <linux/dma-direction.h>
#include <linux/scatterlist.h>

u64 smbrdma_bounce_map(struct page *page, u32 offset, u32 size, enum dma_data_direction direction);
int smbrdma_bounce_map_sg(struct scatterlist *sg, int count, enum dma_data_direction direction);
void smbrdma_bounce_sync(u64 address, u32 size, enum dma_data_direction direction, bool for_cpu);
void smbrdma_bounce_unmap(u64 address, u32 size, enum dma_data_direction direction);
void smbrdma_bounce_unmap_sg(struct scatterlist *sg, int count, enum dma_data_direction direction);

#endif /* _SMBRDMA_TESTING_BOUNCE_H */
