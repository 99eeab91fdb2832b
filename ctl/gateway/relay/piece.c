// SPDX-License-Identifier: GPL-2.0
/* Allocates and frees pieces, each of which holds a reference to its buffer. */
#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "gateway/relay/piece.h"

static size_t piece_size(uint32_t descriptor_count)
{
	return sizeof(struct piece) + descriptor_count * sizeof(struct smbrdma_descriptor);
}

struct piece *piece_create_gap(enum piece_kind kind, struct pool *pool, uint32_t length,
			       const void *descriptors, uint32_t descriptor_count)
{
	struct piece *piece = malloc(piece_size(descriptor_count));

	if (!piece) {
		gateway_end_no_memory(pool->end);
		return NULL;
	}
	*piece = (struct piece){
		.kind = kind,
		.pool = pool,
		.length = length,
		.descriptor_count = descriptor_count,
	};
	if (descriptor_count)
		memcpy(piece->descriptors, descriptors,
		       descriptor_count * sizeof(*piece->descriptors));
	pool->budget->bookkeeping += piece_size(descriptor_count);
	return piece;
}

struct piece *piece_create(enum piece_kind kind, struct buffer *buffer, uint8_t *data,
			   uint32_t length, const void *descriptors, uint32_t descriptor_count)
{
	struct piece *piece = piece_create_gap(kind, buffer->pool, length, descriptors,
					       descriptor_count);

	if (piece) {
		piece->buffer = buffer_get(buffer);
		piece->data = data;
	}
	return piece;
}

struct piece *piece_slice(struct piece *gap, struct buffer *buffer, uint8_t *data, uint32_t length)
{
	const struct smbrdma_descriptor *first = gap->descriptors, *last;
	const struct smbrdma_descriptor *end = first + gap->descriptor_count;
	uint32_t offset = gap->remote_offset;
	struct piece *slice;
	uint64_t covered = 0;

	/* A list can be larger than the slice, so copy only the descriptors that it needs. */
	for (; first < end && offset >= le32toh(first->length); first++)
		offset -= le32toh(first->length);
	for (last = first; last < end && covered < (uint64_t)offset + length; last++)
		covered += le32toh(last->length);

	slice = piece_create(gap->kind, buffer, data, length, first, last - first);
	if (!slice)
		return NULL;
	slice->remote_offset = offset;
	slice->ends_frame = gap->ends_frame && length == gap->length;
	gap->remote_offset += length;
	gap->length -= length;
	return slice;
}

void piece_destroy(struct piece *piece)
{
	piece->pool->budget->bookkeeping -= piece_size(piece->descriptor_count);
	if (piece->buffer)
		buffer_put(piece->buffer);
	free(piece);
}

void piece_list_destroy(struct piece_list *list)
{
	struct piece *piece = TAILQ_FIRST(list), *next;

	for (; piece; piece = next) {
		next = TAILQ_NEXT(piece, link);
		piece_destroy(piece);
	}
	TAILQ_INIT(list);
}
