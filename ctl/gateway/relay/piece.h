/* SPDX-License-Identifier: GPL-2.0 */
/* A range of a chunk on its way to a socket. */
#ifndef CTL_GATEWAY_RELAY_PIECE_H
#define CTL_GATEWAY_RELAY_PIECE_H

#include <linux/smbrdma.h>
#include <sys/queue.h>

#include "gateway/relay/pool.h"

enum piece_kind {
	PIECE_BYTES, /* part of the stream */
	PIECE_RDMA_READ, /* becomes PIECE_BYTES when an RDMA read has filled it */
	PIECE_RDMA_WRITE, /* goes by RDMA write, between two frames */
};

struct piece {
	TAILQ_ENTRY(piece) link;
	STAILQ_ENTRY(piece) read_link;
	enum piece_kind kind;
	struct buffer *buffer;
	uint8_t *data;
	uint32_t length;
	bool ends_frame;
	bool spliced; /* its chunk is kept until the receiver has read it: see lend.h */
	bool invalidates; /* it starts a frame, which invalidates @token */
	uint32_t rkey;
	uint32_t descriptor_count;
	struct smbrdma_descriptor descriptors[];
};

TAILQ_HEAD(piece_list, piece);

/* Takes its own reference to @chunk. Records the fault if it returns NULL. */
struct piece *piece_create(enum piece_kind kind, struct buffer *buffer, uint8_t *data,
			   uint32_t length, const void *descriptors, uint32_t descriptor_count);
void piece_destroy(struct piece *piece);
void piece_list_destroy(struct piece_list *list);

#endif
