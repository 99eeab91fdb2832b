/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A received frame, before it is translated. Translation cannot stop half way to wait for memory,
 * so what it will take is worked out, and obtained, beforehand.
 */
#ifndef CTL_GATEWAY_RELAY_FRAME_H
#define CTL_GATEWAY_RELAY_FRAME_H

#include "gateway/relay/pool.h"
#include "gateway/smb2/translate.h"

/* More than a connector places of one compound */
#define FRAME_MAX_READS 10

struct frame {
	struct buffer *buffer;
	uint8_t *start; /* its prefix, in @buffer */
	uint32_t size; /* with the prefix */
	uint32_t held; /* bytes in @buffer: @size, or only a head */

	/* The memory for a connector's READs, in their order */
	unsigned int read_count;
	struct frame_read {
		struct buffer *buffer;
		uint8_t *data;
		uint32_t length;
	} reads[FRAME_MAX_READS];
};

static inline void frame_init(struct frame *frame, struct buffer *buffer, uint8_t *start,
			      uint32_t size, uint32_t held)
{
	frame->buffer = buffer;
	frame->start = start;
	frame->size = size;
	frame->held = held;
	frame->read_count = 0;
}

/* Whether translation will touch only the bytes that are held, and pass on or drop the rest. */
bool frame_head_suffices(const struct frame *frame, const struct translator *translator,
			 bool is_request);
/* The bytes of bookkeeping that a request's RDMA channels will take until they are answered */
size_t frame_cost(const struct frame *frame);

/* Obtains memory for all of the READs that a connector would place, or for none. */
bool frame_get_read_buffers(struct frame *frame, const struct translator *translator,
			    enum loan loan);
/* Hands over the reference to one of those buffers, and its range at *@data; or returns NULL. */
struct buffer *frame_take_read_buffer(struct frame *frame, uint32_t length, uint8_t **data);
void frame_put_read_buffers(struct frame *frame);

#endif
