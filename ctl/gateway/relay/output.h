/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What waits to be written to a socket. It goes strictly in order, so nothing,
 * such as its CANCEL, overtakes a WRITE whose data is still being fetched.
 */
#ifndef CTL_GATEWAY_RELAY_OUTPUT_H
#define CTL_GATEWAY_RELAY_OUTPUT_H

#include "gateway/relay/rdma.h"

struct output {
	struct piece_list queue;
	size_t count;
	bool blocked; /* until the socket is writable */
};

void output_init(struct output *output);
void output_destroy(struct output *output);
void output_add(struct output *output, struct piece *piece);

/* Writes all that it can, in few calls. Returns 0, or -1 with errno set. */
int output_flush(struct output *output, int fd, struct rdma_queue *rdma_queue);

#endif
