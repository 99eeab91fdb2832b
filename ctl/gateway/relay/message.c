// SPDX-License-Identifier: GPL-2.0
/* Implements gateway/smb2/message.h with pieces of pool buffers, and registers MRs for it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "gateway/relay/message.h"

/* Below this size, a copy is cheaper than the two system calls of splicing. */
#define MIN_SPLICE_SIZE (64 * 1024)

struct payload {
	struct buffer *buffer;
	uint8_t *data;
	/* From SMBRDMA_IOC_REGISTER; 0 if the data is only held for splice_send(). */
	uint32_t mr_handle;
};

static int append(struct message *message, struct piece *piece)
{
	if (!piece)
		return -1;
	TAILQ_INSERT_TAIL(&message->pieces, piece, link);
	message->length += piece->length;
	return 0;
}

static int append_bytes(struct message *message, struct buffer *buffer, uint8_t *data,
			uint32_t length)
{
	return append(message, piece_create(PIECE_BYTES, buffer, data, length, NULL, 0));
}

/* Appends @length newly allocated bytes, and returns them or NULL. */
static uint8_t *append_space(struct message *message, enum piece_kind kind, uint32_t length,
			     const void *descriptors, uint32_t count)
{
	uint8_t *data;
	struct buffer *buffer = pool_allocate(message->source->pool, length, &data);
	int err;

	if (!buffer)
		return NULL;
	err = append(message, piece_create(kind, buffer, data, length, descriptors, count));
	buffer_put(buffer);
	return err ? NULL : data;
}

int message_begin(struct message *message, struct buffer *source, uint8_t *prefix,
		  struct output *output, struct rdma_queue *rdma_queue)
{
	*message = (struct message){
		.source = source,
		.prefix = prefix,
		.output = output,
		.rdma_queue = rdma_queue,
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
		if (piece->kind == PIECE_RDMA_READ)
			rdma_queue_add_read(message->rdma_queue, piece);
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

	if (last->buffer != message->source || last->data + last->length != data)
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

int message_rdma_read(struct message *message, const void *descriptors, uint32_t count,
		      uint32_t length, struct payload **held)
{
	const struct pool *pool = message->source->pool;
	struct piece *piece;

	if (!append_space(message, PIECE_RDMA_READ, length, descriptors, count))
		return -1;
	/*
	 * A spliced buffer is held until the server replies. Keep a quarter of the pool for
	 * WRITEs that are copied, so that a server may delay any number of replies.
	 */
	if (length < MIN_SPLICE_SIZE || pool->busy > pool->limit / 4 * 3)
		return 0;
	*held = malloc(sizeof(**held));
	if (!*held)
		return 0;
	piece = TAILQ_LAST(&message->pieces, piece_list);
	piece->spliced = true;
	**held = (struct payload){ .buffer = buffer_get(piece->buffer) };
	return 0;
}

int message_rdma_write(struct message *message, const void *descriptors, uint32_t count,
		       uint8_t *data, uint32_t length)
{
	struct piece *piece;

	piece = piece_create(PIECE_RDMA_WRITE, message->source, data, length, descriptors, count);
	if (!piece)
		return -1;
	output_add(message->output, piece);
	return 0;
}

void message_invalidate(struct message *message, uint32_t rkey)
{
	struct piece *first = TAILQ_FIRST(&message->pieces);

	if (first->invalidates)
		return;
	first->invalidates = true;
	first->rkey = rkey;
}

static int register_mr(struct message *message, struct payload *payload, uint32_t length,
		       uint32_t access)
{
	struct smbrdma_descriptor descriptors[SMBRDMA_MAX_REGIONS];
	struct smbrdma_register_req request = {
		.flags = access,
		.offset = payload->data - payload->buffer->data,
		.length = length,
		.descriptors = (uintptr_t)descriptors,
		.count = SMBRDMA_MAX_REGIONS,
	};
	struct pool *pool = payload->buffer->pool;
	uint8_t *space;
	int err;

	err = buffer_pin(payload->buffer);
	request.buffer = payload->buffer->handle;
	if (err || ioctl(*pool->rdma_fd, SMBRDMA_IOC_REGISTER, &request))
		return gateway_end_set(pool->end, GATEWAY_REASON_TRANSPORT_FAILED,
				       "cannot register %u bytes: %s", length, strerror(errno));
	payload->mr_handle = request.handle;

	length = request.count * sizeof(descriptors[0]);
	space = append_space(message, PIECE_BYTES, length, NULL, 0);
	if (!space)
		return -1;
	memcpy(space, descriptors, length);
	return 0;
}

struct payload *message_register_mr(struct message *message, uint8_t *data, uint32_t length)
{
	struct payload *payload = malloc(sizeof(*payload));
	struct pool *pool = message->source->pool;

	if (!payload) {
		gateway_end_no_memory(pool->end);
		return NULL;
	}
	*payload = (struct payload){ .data = data };
	if (data)
		payload->buffer = buffer_get(message->source);
	else
		payload->buffer = pool_allocate(pool, length, &payload->data);
	/* Clear stale data: we cannot tell whether the server wrote all that it claims. */
	if (!data && payload->buffer)
		memset(payload->data, 0, length);

	if (!payload->buffer || register_mr(message, payload, length,
					    data ? SMBRDMA_REMOTE_READ : SMBRDMA_REMOTE_WRITE)) {
		payload_release(payload);
		return NULL;
	}
	return payload;
}

int message_append_payload(struct message *message, struct payload *payload, uint32_t length)
{
	return append_bytes(message, payload->buffer, payload->data, length);
}

void payload_release(struct payload *payload)
{
	struct smbrdma_handle_req request = { .handle = payload->mr_handle };

	if (payload->buffer) {
		int fd = *payload->buffer->pool->rdma_fd;

		if (payload->mr_handle && fd >= 0)
			ioctl(fd, SMBRDMA_IOC_DEREGISTER, &request);
		buffer_put(payload->buffer);
	}
	free(payload);
}
