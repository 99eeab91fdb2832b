/* SPDX-License-Identifier: GPL-2.0 */
/* The RDMA reads and writes of one connection. Calls return 0, or -1 with errno set. */
#ifndef CTL_GATEWAY_RELAY_RDMA_H
#define CTL_GATEWAY_RELAY_RDMA_H

#include "gateway/relay/piece.h"

struct rdma_queue {
	const int *fd;
	STAILQ_HEAD(, piece) unposted_reads; /* fetches, which belong to an output */
	struct piece_list posted_writes; /* started, and ours until collected */
	unsigned int reads_in_flight, in_flight; /* reads, and all, that are not yet collected */
};

void rdma_queue_init(struct rdma_queue *rdma_queue, const int *fd);
/* After the socket is closed. */
void rdma_queue_destroy(struct rdma_queue *rdma_queue);

static inline bool rdma_queue_is_full(const struct rdma_queue *rdma_queue)
{
	return rdma_queue->in_flight == SMBRDMA_MAX_TRANSFERS;
}

void rdma_queue_add_read(struct rdma_queue *rdma_queue, struct piece *piece);
/* Starts as many as there is room for. */
int rdma_queue_post_reads(struct rdma_queue *rdma_queue);

/* Posts @piece, and @frame unless NULL. On success, @piece is moved here from @list. */
int rdma_queue_post_write(struct rdma_queue *rdma_queue, struct piece_list *list,
			  struct piece *piece, const struct piece *frame);

int rdma_queue_collect(struct rdma_queue *rdma_queue);

#endif
