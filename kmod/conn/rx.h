/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_CONN_RX_H
#define _SMBRDMA_CONN_RX_H

#include "dma.h"

struct smbrdma_rx_buf {
	struct list_head node;
	struct smbrdma_msgbuf buf;
	struct ib_recv_wr wr;
	struct ib_sge sge;
	/* As the reader sees it: the prefix if a frame starts, then payload */
	__be32 prefix;
	u32 prefix_size;
	u32 offset;
	u32 length;
	u32 consumed;
	u32 rkey;
	bool has_rkey;
};

/* receive.c */
u32 smbrdma_rx_alloc(struct smbrdma_conn *conn, u32 count, u32 size, gfp_t gfp);
void smbrdma_rx_grow(struct smbrdma_conn *conn);
void smbrdma_rx_free_all(struct smbrdma_conn *conn);
/* With the lock held */
void smbrdma_rx_post(struct smbrdma_conn *conn, u32 count);
void smbrdma_rx_free(struct smbrdma_conn *conn, struct smbrdma_rx_buf *rxb);
void smbrdma_rx_recycle(struct smbrdma_conn *conn, struct smbrdma_rx_buf *rxb);
bool smbrdma_rx_trim(struct smbrdma_conn *conn);
void smbrdma_rx_stop(struct smbrdma_conn *conn);

/* arrival.c */
void smbrdma_rx_done(struct ib_cq *cq, struct ib_wc *wc);

/* read.c */
void smbrdma_recv_discard(struct smbrdma_conn *conn);

#endif /* _SMBRDMA_CONN_RX_H */
