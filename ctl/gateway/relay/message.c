// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "gateway/relay/message.h"

/* Below this, a copy is cheaper than two more system calls. */
#define MIN_LOAN (64 * 1024)

struct region {
	struct chunk *chunk;
	uint8_t *data;
	uint32_t handle;
};

static int append(struct message *message, struct piece *piece)
{
	if (!piece)
		return -1;
	TAILQ_INSERT_TAIL(&message->pieces, piece, link);
	message->length += piece->length;
	return 0;
}

static int append_bytes(struct message *message, struct chunk *chunk, uint8_t *data,
			uint32_t length)
{
	return append(message, piece_create(PIECE_BYTES, chunk, data, length, NULL, 0));
}

/* Returns the new space, or NULL. */
static uint8_t *append_space(struct message *message, enum piece_kind kind, uint32_t length,
			     const void *descriptors, uint32_t count)
{
	uint8_t *data;
	struct chunk *chunk = pool_allocate(message->source->pool, length, &data);
	int err;

	if (!chunk)
		return NULL;
	err = append(message, piece_create(kind, chunk, data, length, descriptors, count));
	chunk_put(chunk);
	return err ? NULL : data;
}

int message_begin(struct message *message, struct chunk *source, uint8_t *prefix,
		  struct output *output, struct transfers *transfers)
{
	*message = (struct message){
		.source = source,
		.prefix = prefix,
		.output = output,
		.transfers = transfers,
	};
	TAILQ_INIT(&message->pieces);
	return append_bytes(message, source, prefix, SMBRDMA_PREFIX_SIZE);
}

void message_commit(struct message *message)
{
	uint32_t length = message_length(message);
	struct piece *piece = TAILQ_FIRST(&message->pieces), *next;

	message->prefix[1] = length >> 16;
	message->prefix[2] = length >> 8;
	message->prefix[3] = length;
	for (; piece; piece = next) {
		next = TAILQ_NEXT(piece, link);
		piece->ends_frame = !next;
		output_add(message->output, piece);
		if (piece->kind == PIECE_FETCH)
			transfers_queue_fetch(message->transfers, piece);
	}
}

void message_abandon(struct message *message)
{
	piece_list_destroy(&message->pieces);
}

uint32_t message_length(const struct message *message)
{
	return message->length - SMBRDMA_PREFIX_SIZE;
}

int message_keep(struct message *message, uint8_t *data, uint32_t length)
{
	struct piece *last = TAILQ_LAST(&message->pieces, piece_list);

	if (last->chunk != message->source || last->data + last->length != data)
		return append_bytes(message, message->source, data, length);
	last->length += length;
	message->length += length;
	return 0;
}

int message_pad(struct message *message, uint32_t length)
{
	uint8_t *space = append_space(message, PIECE_BYTES, length, NULL, 0);

	if (!space)
		return -1;
	memset(space, 0, length);
	return 0;
}

int message_fetch(struct message *message, const void *descriptors, uint32_t count, uint32_t length,
		  struct region **loan)
{
	const struct pool *pool = message->source->pool;
	struct piece *piece;

	if (!append_space(message, PIECE_FETCH, length, descriptors, count))
		return -1;
	/* Loans leave room to copy in, so that a server may hold back any number of replies. */
	if (length < MIN_LOAN || pool->busy > pool->limit / 4 * 3)
		return 0;
	*loan = malloc(sizeof(**loan));
	if (!*loan)
		return 0;
	piece = TAILQ_LAST(&message->pieces, piece_list);
	piece->lent = true;
	**loan = (struct region){ .chunk = chunk_get(piece->chunk) };
	return 0;
}

int message_place(struct message *message, const void *descriptors, uint32_t count, uint8_t *data,
		  uint32_t length)
{
	struct piece *piece;

	piece = piece_create(PIECE_PLACE, message->source, data, length, descriptors, count);
	if (!piece)
		return -1;
	output_add(message->output, piece);
	return 0;
}

void message_invalidate(struct message *message, uint32_t token)
{
	struct piece *first = TAILQ_FIRST(&message->pieces);

	if (first->invalidates)
		return;
	first->invalidates = true;
	first->token = token;
}

static int register_region(struct message *message, struct region *region, uint32_t length,
			   uint32_t access)
{
	struct smbrdma_descriptor descriptors[SMBRDMA_MAX_REGIONS];
	struct smbrdma_register_req request = {
		.flags = access,
		.offset = region->data - region->chunk->data,
		.length = length,
		.descriptors = (uintptr_t)descriptors,
		.count = SMBRDMA_MAX_REGIONS,
	};
	struct pool *pool = region->chunk->pool;
	uint8_t *space;
	int err;

	err = chunk_pin(region->chunk);
	request.buffer = region->chunk->handle;
	if (err || ioctl(*pool->rdma_fd, SMBRDMA_IOC_REGISTER, &request))
		return fault_set(pool->fault, GATEWAY_REASON_TRANSPORT_FAILED,
				 "cannot register %u bytes: %s", length, strerror(errno));
	region->handle = request.handle;

	length = request.count * sizeof(descriptors[0]);
	space = append_space(message, PIECE_BYTES, length, NULL, 0);
	if (!space)
		return -1;
	memcpy(space, descriptors, length);
	return 0;
}

struct region *message_expose(struct message *message, uint8_t *data, uint32_t length)
{
	struct region *region = malloc(sizeof(*region));
	struct pool *pool = message->source->pool;

	if (!region) {
		fault_no_memory(pool->fault);
		return NULL;
	}
	*region = (struct region){ .data = data };
	if (data)
		region->chunk = chunk_get(message->source);
	else
		region->chunk = pool_allocate(pool, length, &region->data);
	/* Nothing shows whether a server wrote all that it claims to have written. */
	if (!data && region->chunk)
		memset(region->data, 0, length);

	if (!region->chunk || register_region(message, region, length,
					      data ? SMBRDMA_REMOTE_READ : SMBRDMA_REMOTE_WRITE)) {
		region_close(region);
		return NULL;
	}
	return region;
}

int message_take(struct message *message, struct region *region, uint32_t length)
{
	return append_bytes(message, region->chunk, region->data, length);
}

void region_close(struct region *region)
{
	struct smbrdma_handle_req request = { .handle = region->handle };

	if (region->chunk) {
		int fd = *region->chunk->pool->rdma_fd;

		if (region->handle && fd >= 0)
			ioctl(fd, SMBRDMA_IOC_DEREGISTER, &request);
		chunk_put(region->chunk);
	}
	free(region);
}
