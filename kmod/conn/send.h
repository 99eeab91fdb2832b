/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_CONN_SEND_H
#define _SMBRDMA_CONN_SEND_H

#include <net/smbrdma.h>

/* A message that is being cut into fragments. It belongs to its sender, and has no lock. */
struct smbrdma_send_ctx {
	struct list_head fragments; /* not yet committed to tx.queue */
	u32 missing; /* bytes of the message that the sender has yet to supply */
	u32 gathered; /* the payload for which the fragments on the list are made */
	u32 room; /* bytes still free in the last fragment */
	u32 rkey; /* the peer's, to invalidate */
	bool invalidate;
	gfp_t gfp;
	/*
	 * Short of memory, it may commit part of the message. That is only for a sender
	 * that never stalls, since a partial message blocks grants and keepalives.
	 */
	bool may_commit_early;
	/* Rather than borrow memory that the host is short of, it commits and returns -EAGAIN. */
	bool may_pace;
	bool paced; /* it has come to that, and so the rest is sent as it is supplied */
	bool started; /* at least one fragment has been committed */
};

int smbrdma_send_ctx_init(struct smbrdma_conn *conn, struct smbrdma_send_ctx *ctx, size_t length,
			  gfp_t gfp);
int smbrdma_send_ctx_copy(struct smbrdma_conn *conn, struct smbrdma_send_ctx *ctx,
			  struct iov_iter *from);
void smbrdma_send_ctx_commit(struct smbrdma_conn *conn, struct smbrdma_send_ctx *ctx);
void smbrdma_send_ctx_finish(struct smbrdma_conn *conn, struct smbrdma_send_ctx *ctx,
			     void (*done)(void *context, int error), void *context);
void smbrdma_send_ctx_discard(struct smbrdma_conn *conn, struct smbrdma_send_ctx *ctx);

bool smbrdma_writable(struct smbrdma_conn *conn);
long smbrdma_wait_writable(struct smbrdma_conn *conn, long timeout);
int smbrdma_send_after_write(struct smbrdma_conn *conn, const struct smbrdma_message *message,
			     const struct smbrdma_transfer *write);
int smbrdma_send_admitted(struct smbrdma_conn *conn, const struct smbrdma_message *message);

#endif /* _SMBRDMA_CONN_SEND_H */
