/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A piece is a range of a pool buffer that is queued for sending. A gap is a piece with no buffer:
 * it keeps the place of data that there was no memory for, and is replaced a slice at a time.
 */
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
	struct pool *pool;
	struct buffer *buffer; /* NULL for a gap */
	uint8_t *data;
	uint32_t length;
	bool ends_frame;
	bool spliced; /* send with splice_send(); a payload holds the buffer until the reply */
	bool invalidates; /* starts a frame that is a Send with Invalidate of @rkey */
	uint32_t rkey;
	uint32_t remote_offset; /* where it starts in the memory that @descriptors describe */
	uint32_t descriptor_count;
	struct smbrdma_descriptor descriptors[];
};

TAILQ_HEAD(piece_list, piece);

/*
 * On failure, these three end the connection and return NULL. A piece takes its own reference to
 * @buffer.
 */
struct piece *piece_create(enum piece_kind kind, struct buffer *buffer, uint8_t *data,
			   uint32_t length, const void *descriptors, uint32_t descriptor_count);
struct piece *piece_create_gap(enum piece_kind kind, struct pool *pool, uint32_t length,
			       const void *descriptors, uint32_t descriptor_count);
/* Returns a piece at @data for the first @length bytes of @gap, which shrinks by as much. */
struct piece *piece_slice(struct piece *gap, struct buffer *buffer, uint8_t *data, uint32_t length);

void piece_destroy(struct piece *piece);
void piece_list_destroy(struct piece_list *list);

#endif
