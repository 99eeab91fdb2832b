/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The queue of pieces to send on one socket. It is strictly ordered, so a WRITE that waits for
 * its RDMA read is not overtaken, even by its own CANCEL.
 */
#ifndef CTL_GATEWAY_RELAY_OUTPUT_H
#define CTL_GATEWAY_RELAY_OUTPUT_H

#include "gateway/relay/rdma.h"

struct output {
	struct piece_list queue;
	size_t count;
	bool blocked; /* the socket is full; wait for EPOLLOUT */
};

void output_init(struct output *output);
void output_destroy(struct output *output);
void output_add(struct output *output, struct piece *piece);

/* Sends all that it can, in few system calls. Returns 0, or -1 with errno set. */
int output_flush(struct output *output, int fd, struct rdma_queue *rdma_queue);

#endif
