/* SPDX-License-Identifier: GPL-2.0 */
/* The RDMA reads and writes of one connection. Calls return 0, or -1 with errno set. */
#ifndef CTL_GATEWAY_RELAY_RDMA_H
#define CTL_GATEWAY_RELAY_RDMA_H

#include "gateway/relay/piece.h"

struct rdma_queue {
	const int *fd;
	STAILQ_HEAD(, piece) unposted_reads; /* these pieces belong to an output */
	struct piece_list posted_writes; /* these pieces are freed on completion */
	/* Posted and not yet collected: reads alone, and reads plus writes. */
	unsigned int reads_in_flight, in_flight;
};

void rdma_queue_init(struct rdma_queue *queue, const int *fd);
/* Call only after closing the socket, which stops the RDMA writes that use the pieces. */
void rdma_queue_destroy(struct rdma_queue *queue);

static inline bool rdma_queue_is_full(const struct rdma_queue *queue)
{
	return queue->in_flight == SMBRDMA_MAX_TRANSFERS;
}

void rdma_queue_add_read(struct rdma_queue *queue, struct piece *piece);
/* Posts the queued reads, as far as SMBRDMA_MAX_TRANSFERS allows. */
int rdma_queue_post_reads(struct rdma_queue *queue);

/*
 * Posts @piece as an RDMA write, followed by the message @frame unless that is NULL. On success,
 * @piece moves from @list to @queue.
 */
int rdma_queue_post_write(struct rdma_queue *queue, struct piece_list *list, struct piece *piece,
			  const struct piece *frame);

/* Handles all completions: a finished read becomes PIECE_BYTES, and a finished write is freed. */
int rdma_queue_collect(struct rdma_queue *queue);

#endif
