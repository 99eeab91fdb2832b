/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_CONN_OBSERVE_H
#define _SMBRDMA_CONN_OBSERVE_H

#include "internal.h"

struct smbrdma_fragment;

void smbrdma_observe_init(struct smbrdma_conn *conn);
void smbrdma_observe_trim(struct smbrdma_conn *conn);
void smbrdma_observe_stop(struct smbrdma_conn *conn);

void smbrdma_observe_payload(struct smbrdma_conn *conn, const u8 *data, u32 size, u32 rest);
void smbrdma_observe_queued(struct smbrdma_conn *conn, struct smbrdma_fragment *fragment);
void smbrdma_observe_delivered(struct smbrdma_conn *conn, u32 replies);
void smbrdma_observe_transfer(struct smbrdma_conn *conn, enum smbrdma_op op, bool begins);

void smbrdma_observe_summarize(struct smbrdma_conn *conn, struct smbrdma_request_stats *stats);

/* A fragment's payload has arrived, and @rest bytes of its message are to follow. */
static inline void smbrdma_observe_received(struct smbrdma_conn *conn, const u8 *data, u32 size,
					    u32 rest)
{
	struct smbrdma_observer *observer = &conn->observer;
	bool server = conn->role == SMBRDMA_ROLE_ACCEPTOR;

	/* Most fragments of a long message hold only file data. */
	if (!smbrdma_scan_skips(server ? &observer->requests : &observer->replying, size, rest))
		smbrdma_observe_payload(conn, data, size, rest);
}

#endif /* _SMBRDMA_CONN_OBSERVE_H */
