/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_CONN_QP_H
#define _SMBRDMA_CONN_QP_H

#include "internal.h"
#include "timing.h"

/* An rdma_rw context may need a LOCAL_INV and a REG_MR besides its RDMA Read or Write. */
#define SMBRDMA_SLOTS_PER_RW_CTX 3U

/*
 * Work requests that are added to the send queue, and retired, together. retire() calls
 * both functions, under conn->lock.
 */
struct smbrdma_wr_chain {
	struct list_head node;
	struct ib_cqe cqe;
	/* Optional: frees what needs the QP. Called before done(), while the QP exists. */
	void (*detach)(struct smbrdma_conn *conn, struct smbrdma_wr_chain *chain);
	/* Returns the slots. The chain may be freed or added again. */
	void (*done)(struct smbrdma_conn *conn, struct smbrdma_wr_chain *chain, int error);
};

enum smbrdma_reason smbrdma_qp_create(struct smbrdma_conn *conn);
void smbrdma_qp_drain(struct smbrdma_conn *conn);
void smbrdma_qp_destroy(struct smbrdma_conn *conn);
void smbrdma_qp_dealloc_pd(struct smbrdma_conn *conn);

void smbrdma_sq_add(struct smbrdma_conn *conn, struct smbrdma_wr_chain *chain,
		    struct ib_send_wr *wr);
void smbrdma_sq_post(struct smbrdma_conn *conn);
void smbrdma_qp_post_error(struct smbrdma_conn *conn, int error);
void smbrdma_qp_wc_error(struct smbrdma_conn *conn, const struct ib_wc *wc, bool receive);
struct smbrdma_failure smbrdma_qp_failure(struct smbrdma_conn *conn);
void smbrdma_sq_abandon(struct smbrdma_conn *conn);
void smbrdma_sq_fail_all(struct smbrdma_conn *conn);

#endif /* _SMBRDMA_CONN_QP_H */
