/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_CONN_RX_H
#define _SMBRDMA_CONN_RX_H

#include "dma.h"

/* A receive buffer and its work request */
struct smbrdma_rx_buf {
	struct list_head node;
	struct smbrdma_msgbuf buf;
	struct ib_recv_wr wr;
	struct ib_sge sge;
	/* What the reader gets: a frame prefix, if this starts a message, then the payload */
	__be32 prefix;
	u32 prefix_size;
	u32 offset; /* of the payload in buf */
	u32 length;
	u32 consumed; /* bytes of prefix and payload that have been read */
	u32 rkey;
	bool has_rkey; /* this ends a message that invalidated rkey */
};

/* rx.c */
u32 smbrdma_rx_alloc(struct smbrdma_conn *conn, u32 count, u32 size, gfp_t gfp);
void smbrdma_rx_grow(struct smbrdma_conn *conn);
void smbrdma_rx_free_all(struct smbrdma_conn *conn);
void smbrdma_rx_post(struct smbrdma_conn *conn, u32 count);
void smbrdma_rx_free(struct smbrdma_conn *conn, struct smbrdma_rx_buf *rxb);
void smbrdma_rx_recycle(struct smbrdma_conn *conn, struct list_head *list, u32 count);
bool smbrdma_rx_trim(struct smbrdma_conn *conn);
void smbrdma_rx_stop(struct smbrdma_conn *conn);
void smbrdma_rx_done(struct ib_cq *cq, struct ib_wc *wc);
void smbrdma_rx_end_batch(struct smbrdma_conn *conn);
void smbrdma_rx_announce(struct smbrdma_conn *conn);

/* timer.c */
void smbrdma_timer_schedule_announcement(struct smbrdma_conn *conn);
void smbrdma_timer_schedule_relief(struct smbrdma_conn *conn);

/* recv.c */
void smbrdma_recv_discard(struct smbrdma_conn *conn);

#endif /* _SMBRDMA_CONN_RX_H */
