/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_CONN_TX_H
#define _SMBRDMA_CONN_TX_H

#include "dma.h"
#include "qp.h"

/* The header, and a default-sized payload that straddles three pages */
#define SMBRDMA_FRAGMENT_SGE 4U

/* One RDMA Send. Its header is written last, when its grant is known. */
struct smbrdma_fragment {
	struct smbrdma_wr_chain chain; /* its node serves every list */
	struct smbrdma_msgbuf buf;
	enum smbrdma_fragment_kind kind;
	struct ib_send_wr wr;
	struct ib_sge sge[SMBRDMA_FRAGMENT_SGE];
	struct smbrdma_timing timing;

	/* The rest is cleared for each use. */
	u32 length;
	u32 remaining;
	u32 nr_mapped; /* pieces of the sender's pages, after sge[0] */
	u32 charge; /* against tx.queued */
	u32 after_write; /* waits until this many have been issued */
	u32 rkey;
	bool invalidate;
	pid_t pid;
	void (*done)(void *context, int error);
	void *context;
};

/* fragment.c */
struct smbrdma_fragment *smbrdma_fragment_get(struct smbrdma_conn *conn, u32 payload, gfp_t gfp);
int smbrdma_tx_reserve(struct smbrdma_conn *conn, enum smbrdma_fragment_kind kind, u32 count);
/* With the lock held */
struct smbrdma_fragment *smbrdma_fragment_take(struct smbrdma_conn *conn,
					       enum smbrdma_fragment_kind kind);
void smbrdma_fragments_put(struct smbrdma_conn *conn, struct list_head *list);
bool smbrdma_tx_trim(struct smbrdma_conn *conn);
void smbrdma_tx_fail_all(struct smbrdma_conn *conn);
bool smbrdma_tx_check_room(struct smbrdma_conn *conn);

/* pump.c, with the lock held */
void smbrdma_progress(struct smbrdma_conn *conn);
void smbrdma_tx_add_send(struct smbrdma_conn *conn, struct smbrdma_fragment *fragment,
			 u32 header_size);

#endif /* _SMBRDMA_CONN_TX_H */
