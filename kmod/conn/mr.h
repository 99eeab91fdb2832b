/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_CONN_MR_H
#define _SMBRDMA_CONN_MR_H

#include "qp.h"

struct smbrdma_registration {
	struct smbrdma_conn *conn;
	struct list_head mrs;
	unsigned int count;
	struct smbrdma_descriptor *descriptors;
	struct smbrdma_descriptor only; /* spares the usual case an allocation */
};

/* One fast-registration MR. The connection's lock guards node, busy and open. */
struct smbrdma_mr {
	struct list_head node; /* free or active */
	struct ib_mr *ib_mr; /* NULL after teardown */
	u32 capacity; /* in pages */
	bool wr_pending; /* its request is on the send queue */
	bool valid; /* the peer can, or soon will be able to, use its key */

	struct list_head sibling;
	struct smbrdma_registration registration; /* if it is the first of one */
	struct smbrdma_wr_chain chain;
	struct smbrdma_timing timing;
	struct ib_reg_wr reg_wr;
	enum dma_data_direction direction;
	u32 nr_entries; /* as passed to the mapping, or 0 if unmapped */
	struct scatterlist sg[];
};

/* region.c: the pool */
int smbrdma_mr_reserve(struct smbrdma_conn *conn);
void smbrdma_mr_dereg_all(struct smbrdma_conn *conn);
void smbrdma_mr_free_all(struct smbrdma_conn *conn);
/* With the lock held */
void smbrdma_mr_remote_invalidated(struct smbrdma_conn *conn, u32 rkey);

#endif /* _SMBRDMA_CONN_MR_H */
