/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_BUFFER_H
#define _SMBRDMA_BUFFER_H

#include "conn.h"
#include "dma.h"

struct smbrdma_buffer {
	struct list_head mapped; /* empty once teardown has unmapped it */
	u8 *data;
	u64 dma;
	u32 size;
	enum dma_data_direction direction;
};

int smbrdma_buffer_init(struct smbrdma_conn *conn, struct smbrdma_buffer *buffer, u32 size,
			enum dma_data_direction direction, gfp_t gfp);
void smbrdma_buffer_destroy(struct smbrdma_conn *conn, struct smbrdma_buffer *buffer);
void smbrdma_buffers_unmap(struct smbrdma_conn *conn);

#endif /* _SMBRDMA_BUFFER_H */
