// SPDX-License-Identifier: GPL-2.0
/* Implements gateway/smb2/message.h with pieces of pool buffers, and registers MRs for it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "gateway/relay/message.h"
#include "lib/util.h"

/* Below this size, a copy is cheaper than the two system calls of splicing. */
#define MIN_SPLICE_SIZE (64 * 1024)

struct relay_payload {
	struct smb2_payload base;
	struct buffer *buffer;
	uint8_t *data;
	/* From SMBRDMA_IOC_REGISTER; 0 if the data is only held for splice_send(). */
	uint32_t mr_handle;
};

static int append(struct relay_message *message, struct piece *piece)
{
	if (!piece)
		return -1;
	TAILQ_INSERT_TAIL(&message->pieces, piece, link);
	message->base.length += piece->length;
	return 0;
}

static int append_bytes(struct relay_message *message, struct buffer *buffer, uint8_t *data,
			uint32_t length)
{
	return append(message, piece_create(PIECE_BYTES, buffer, data, length, NULL, 0));
}

static int append_copy(struct relay_message *message, const void *data, uint32_t length)
{
	struct buffer *scrap = pool_get_scrap(message->frame->buffer->pool, length);
	int err;

	if (!scrap)
		return -1;
	memcpy(scrap->data, data, length);
	err = append_bytes(message, scrap, scrap->data, length);
	buffer_put(scrap);
	return err;
}

/* How many bytes of the frame are in its buffer from @data on. Negative if @data is past them. */
static ptrdiff_t held_from(const struct relay_message *message, const uint8_t *data)
{
	return message->frame->start + message->frame->held - data;
}

/* Translation wants something that frame.c did not foresee. */
static int fail_unprepared(struct relay_message *message)
{
	return gateway_end_set(message->translator->end, GATEWAY_REASON_NO_RESOURCES,
			       "no memory to translate a message of %u bytes",
			       message->frame->size);
}

static void relay_release(struct smb2_payload *base)
{
	struct relay_payload *payload = container_of(base, struct relay_payload, base);
	struct smbrdma_handle_req request = { .handle = payload->mr_handle };

	if (payload->buffer) {
		int fd = *payload->buffer->pool->budget->fd;

		if (payload->mr_handle && fd >= 0)
			ioctl(fd, SMBRDMA_IOC_DEREGISTER, &request);
		buffer_put(payload->buffer);
	}
	free(payload);
}

static int keep_held(struct relay_message *message, uint8_t *data, uint32_t length)
{
	struct piece *last = TAILQ_LAST(&message->pieces, piece_list);

	if (last->buffer != message->frame->buffer || last->data + last->length != data)
		return append_bytes(message, message->frame->buffer, data, length);
	last->length += length;
	message->base.length += length;
	return 0;
}

static int relay_keep(struct smb2_message *base, uint8_t *data, uint32_t length)
{
	struct relay_message *message = container_of(base, struct relay_message, base);
	ptrdiff_t held = held_from(message, data);

	if (length <= held)
		return keep_held(message, data, length);
	if (held <= 0 || message->gap)
		return fail_unprepared(message);
	if (keep_held(message, data, held))
		return -1;
	message->gap = piece_create_gap(PIECE_BYTES, message->frame->buffer->pool, length - held,
					NULL, 0);
	return append(message, message->gap);
}

static int relay_pad(struct smb2_message *base, uint32_t length)
{
	static const uint8_t zeros[SMB2_ALIGNMENT];

	return append_copy(container_of(base, struct relay_message, base), zeros, length);
}

static int relay_rdma_read(struct smb2_message *base, const void *descriptors, uint32_t count,
			   uint32_t length, struct smb2_payload **held)
{
	struct relay_message *message = container_of(base, struct relay_message, base);
	struct pool *pool = message->frame->buffer->pool;
	struct relay_payload *payload;
	struct buffer *buffer;
	struct piece *piece;
	uint8_t *data;

	translator_count_placement(message->translator, SMB2_WRITE, length);
	buffer = pool_allocate(pool, length, LOAN_WANTED, &data);
	if (!buffer)
		return append(message,
			      piece_create_gap(PIECE_RDMA_READ, pool, length, descriptors, count));
	piece = piece_create(PIECE_RDMA_READ, buffer, data, length, descriptors, count);
	buffer_put(buffer);
	if (append(message, piece))
		return -1;
	/*
	 * A spliced buffer is held until the server replies. Keep a quarter of the pool for
	 * WRITEs that are copied, so that a server may delay any number of replies.
	 */
	if (length < MIN_SPLICE_SIZE || pool->busy > pool->limit / 4 * 3)
		return 0;
	payload = malloc(sizeof(*payload));
	if (!payload)
		return 0;
	piece->spliced = true;
	*payload = (struct relay_payload){
		.base.release = relay_release,
		.buffer = buffer_get(piece->buffer),
	};
	*held = &payload->base;
	return 0;
}

static int relay_rdma_write(struct smb2_message *base, const void *descriptors, uint32_t count,
			    uint8_t *data, uint32_t length)
{
	struct relay_message *message = container_of(base, struct relay_message, base);
	struct buffer *source = message->frame->buffer;
	ptrdiff_t held = held_from(message, data);
	struct piece *piece;

	if (length <= held)
		piece = piece_create(PIECE_RDMA_WRITE, source, data, length, descriptors, count);
	else if (held > 0 && !message->gap)
		piece = message->gap = piece_create_gap(PIECE_RDMA_WRITE, source->pool, length,
							descriptors, count);
	else
		return fail_unprepared(message);
	if (!piece)
		return -1;
	output_add(message->output, piece);
	if (!piece->buffer && !output_fill(message->output, piece, source, data, held))
		return -1;
	translator_count_placement(message->translator, SMB2_READ, length);
	return 0;
}

static int register_mr(struct relay_message *message, struct relay_payload *payload,
		       uint32_t length, uint32_t access)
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
	int err;

	err = buffer_pin(payload->buffer);
	request.buffer = payload->buffer->handle;
	if (err || ioctl(*pool->budget->fd, SMBRDMA_IOC_REGISTER, &request))
		return gateway_end_set(pool->end, GATEWAY_REASON_TRANSPORT_FAILED,
				       "cannot register %u bytes: %s", length, strerror(errno));
	payload->mr_handle = request.handle;

	return append_copy(message, descriptors, request.count * sizeof(descriptors[0]));
}

static struct smb2_payload *relay_register_mr(struct smb2_message *base, uint8_t *data,
					      uint32_t length)
{
	struct relay_message *message = container_of(base, struct relay_message, base);
	struct relay_payload *payload = malloc(sizeof(*payload));

	if (!payload) {
		gateway_end_no_memory(message->translator->end);
		return NULL;
	}
	*payload = (struct relay_payload){ .base.release = relay_release, .data = data };
	if (!data)
		payload->buffer = frame_take_read_buffer(message->frame, length, &payload->data);
	else if (length <= held_from(message, data))
		payload->buffer = buffer_get(message->frame->buffer);
	if (!payload->buffer)
		fail_unprepared(message);
	/* Clear stale data: we cannot tell whether the server wrote all that it claims. */
	if (!data && payload->buffer)
		memset(payload->data, 0, length);

	if (!payload->buffer || register_mr(message, payload, length,
					    data ? SMBRDMA_REMOTE_READ : SMBRDMA_REMOTE_WRITE)) {
		relay_release(&payload->base);
		return NULL;
	}
	return &payload->base;
}

static int relay_append_payload(struct smb2_message *base, struct smb2_payload *held,
				uint32_t length)
{
	struct relay_payload *payload = container_of(held, struct relay_payload, base);
	struct relay_message *message = container_of(base, struct relay_message, base);

	return append_bytes(message, payload->buffer, payload->data, length);
}

static const struct message_ops relay_message_ops = {
	.base.keep = relay_keep,
	.base.pad = relay_pad,
	.base.rdma_read = relay_rdma_read,
	.base.rdma_write = relay_rdma_write,
	.register_mr = relay_register_mr,
	.append_payload = relay_append_payload,
};

int message_begin(struct relay_message *message, struct translator *translator, struct frame *frame,
		  struct output *output, struct rdma_queue *rdma_queue)
{
	int err;

	*message = (struct relay_message){
		.base.ops = &relay_message_ops.base,
		.translator = translator,
		.frame = frame,
		.output = output,
		.rdma_queue = rdma_queue,
	};
	TAILQ_INIT(&message->pieces);
	err = append_bytes(message, frame->buffer, frame->start, SMBRDMA_PREFIX_SIZE);
	message->base.length = 0; /* it does not count the prefix */
	return err;
}

void message_commit(struct relay_message *message)
{
	uint32_t length = message->base.length;
	uint8_t *prefix = message->frame->start;
	struct piece *piece = TAILQ_FIRST(&message->pieces), *next;

	prefix[1] = length >> 16;
	prefix[2] = length >> 8;
	prefix[3] = length;
	piece->invalidates = message->base.invalidate;
	piece->rkey = message->base.rkey;
	for (; piece; piece = next) {
		next = TAILQ_NEXT(piece, link);
		piece->ends_frame = !next;
		output_add(message->output, piece);
		if (piece->kind == PIECE_RDMA_READ && piece->buffer)
			rdma_queue_add_read(message->rdma_queue, piece);
	}
}

void message_abandon(struct relay_message *message)
{
	piece_list_destroy(&message->pieces);
}
