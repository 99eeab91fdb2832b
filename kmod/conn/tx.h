/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_CONN_TX_H
#define _SMBRDMA_CONN_TX_H

#include <linux/bvec.h>

#include "dma.h"
#include "qp.h"

/* SGEs for the header, and for a payload of the default size that straddles three pages */
#define SMBRDMA_FRAGMENT_SGE 4U

/* A shorter fragment, such as Windows's, is cheaper to copy than to DMA-map. */
#define SMBRDMA_MIN_ZERO_COPY 2048U
/* A connection may queue until this many bytes wait, however short the host is of memory. */
#define SMBRDMA_TX_SHARE (24U * SZ_1K)

/*
 * One RDMA Send, normally a data transfer message ([MS-SMBD] 2.2.3). Its header is
 * written just before it is posted, when the credits that it grants are known.
 */
struct smbrdma_fragment {
	struct smbrdma_wr_chain chain; /* chain.node also links it on tx.queue and the free lists */
	struct smbrdma_msgbuf buf;
	enum smbrdma_fragment_kind kind;
	struct ib_send_wr wr;
	struct ib_sge sge[SMBRDMA_FRAGMENT_SGE];
	struct bio_vec pages[SMBRDMA_FRAGMENT_SGE - 1]; /* what the later SGEs map */
	struct smbrdma_timing timing;

	/* fragment_put() clears the fields from length on. */
	u32 length; /* DataLength */
	u32 remaining; /* RemainingDataLength */
	u32 nr_mapped; /* SGEs after the first, which map the sender's own pages */
	u32 mapped_length; /* the payload's last bytes, which are in those pages */
	u32 granted; /* CreditsGranted */
	u32 replies; /* of SMB2 requests that end with its completion */
	u32 charge; /* its share of tx.queued_bytes */
	u32 after_write; /* not sent until rw.writes_issued has reached this */
	u32 rkey; /* the peer's, to invalidate */
	bool invalidate;
	pid_t pid;
	void (*done)(void *context, int error); /* only on the last fragment of a message */
	void *context;
};

struct smbrdma_fragment *smbrdma_fragment_get(struct smbrdma_conn *conn, u32 payload, gfp_t gfp);
int smbrdma_tx_reserve(struct smbrdma_conn *conn, enum smbrdma_fragment_kind kind, u32 count);
struct smbrdma_fragment *smbrdma_fragment_take(struct smbrdma_conn *conn,
					       enum smbrdma_fragment_kind kind);
void smbrdma_fragments_fail(struct smbrdma_conn *conn, struct list_head *list);
bool smbrdma_tx_trim(struct smbrdma_conn *conn);
void smbrdma_tx_fail_all(struct smbrdma_conn *conn);
bool smbrdma_tx_may_borrow(const struct smbrdma_conn *conn);
bool smbrdma_tx_check_room(struct smbrdma_conn *conn);

void smbrdma_progress(struct smbrdma_conn *conn);
void smbrdma_tx_add_send(struct smbrdma_conn *conn, struct smbrdma_fragment *fragment,
			 u32 header_size);

#endif /* _SMBRDMA_CONN_TX_H */
