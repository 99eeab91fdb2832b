// SPDX-License-Identifier: GPL-2.0
/* Allocates and frees pieces, each of which holds a reference to its buffer. */
#include <stdlib.h>
#include <string.h>

#include "gateway/relay/piece.h"

struct piece *piece_create(enum piece_kind kind, struct buffer *buffer, uint8_t *data,
			   uint32_t length, const void *descriptors, uint32_t descriptor_count)
{
	size_t size = descriptor_count * sizeof(struct smbrdma_descriptor);
	struct piece *piece = malloc(sizeof(*piece) + size);

	if (!piece) {
		gateway_end_no_memory(buffer->pool->end);
		return NULL;
	}
	*piece = (struct piece){
		.kind = kind,
		.buffer = buffer_get(buffer),
		.data = data,
		.length = length,
		.descriptor_count = descriptor_count,
	};
	if (size)
		memcpy(piece->descriptors, descriptors, size);
	return piece;
}

void piece_destroy(struct piece *piece)
{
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
