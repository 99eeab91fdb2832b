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
/*
 * Replaces the start of @gap with @length bytes at @data, and frees @gap if that is all of it.
 * Returns the new piece, or ends the connection and returns NULL.
 */
struct piece *output_fill(struct output *output, struct piece *gap, struct buffer *buffer,
			  uint8_t *data, uint32_t length);
/* Whether nothing more can be sent until there is more input. */
bool output_awaits_input(const struct output *output);

/*
 * Sends all that it can, in few system calls, and may add reads to @rdma_queue. Returns whether
 * it got anywhere, or -1 with errno set.
 */
int output_flush(struct output *output, int fd, struct rdma_queue *rdma_queue);

#endif
