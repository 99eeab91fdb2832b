/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_CONN_MR_H
#define _SMBRDMA_CONN_MR_H

#include "qp.h"

/* The MRs that together cover one buffer, and their descriptors */
struct smbrdma_registration {
	struct smbrdma_conn *conn;
	struct list_head mrs;
	unsigned int count;
	struct smbrdma_descriptor *descriptors;
	struct smbrdma_descriptor only; /* the descriptor of a single MR, with no allocation */
};

/* One fast-registration MR. conn->lock guards node, wr_pending and valid. */
struct smbrdma_mr {
	struct list_head node; /* on the pool's free or in_use list */
	struct ib_mr *ib_mr; /* NULL after teardown, or if deregistering stood in for LOCAL_INV */
	u32 capacity; /* in pages */
	u8 key; /* the low byte of its latest rkey, which outlasts a deregistration */
	bool wr_pending; /* its REG_MR or LOCAL_INV has yet to complete */
	bool valid; /* the peer can use its rkey, or can once the REG_MR has run */

	struct list_head sibling; /* on its registration's list */
	struct smbrdma_registration registration; /* used if this is its first MR */
	struct smbrdma_wr_chain chain;
	struct smbrdma_timing timing;
	struct ib_reg_wr reg_wr; /* reg_wr.wr also serves the LOCAL_INV */
	enum dma_data_direction direction;
	u32 nr_entries; /* of sg before DMA mapping, or 0 if unmapped */
	struct scatterlist sg[];
};

void smbrdma_mr_trim(struct work_struct *work);
void smbrdma_mr_dereg_all(struct smbrdma_conn *conn);
void smbrdma_mr_free_all(struct smbrdma_conn *conn);
void smbrdma_mr_remote_invalidated(struct smbrdma_conn *conn, u32 rkey);

#endif /* _SMBRDMA_CONN_MR_H */
