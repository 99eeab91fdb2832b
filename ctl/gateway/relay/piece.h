/* SPDX-License-Identifier: GPL-2.0 */
/* A piece is a range of a pool buffer that is queued for sending. */
#ifndef CTL_GATEWAY_RELAY_PIECE_H
#define CTL_GATEWAY_RELAY_PIECE_H

#include <linux/smbrdma.h>
#include <sys/queue.h>

#include "gateway/relay/pool.h"

enum piece_kind {
	PIECE_BYTES, /* bytes for the socket's stream */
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
	bool spliced; /* send with splice_send(); a payload holds the buffer until the reply */
	bool invalidates; /* starts a frame that is a Send with Invalidate of @rkey */
	uint32_t rkey;
	uint32_t descriptor_count;
	struct smbrdma_descriptor descriptors[];
};

TAILQ_HEAD(piece_list, piece);

/* Takes its own reference to @buffer. On failure, ends the connection and returns NULL. */
struct piece *piece_create(enum piece_kind kind, struct buffer *buffer, uint8_t *data,
			   uint32_t length, const void *descriptors, uint32_t descriptor_count);
void piece_destroy(struct piece *piece);
void piece_list_destroy(struct piece_list *list);

#endif
