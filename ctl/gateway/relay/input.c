// SPDX-License-Identifier: GPL-2.0
/*
 * Receives from a socket and finds the frames. Both kinds of socket use the Direct TCP framing
 * of [MS-SMB2] 2.1: a zero byte and a 24-bit length before each message.
 */
#include <errno.h>
#include <linux/smbrdma.h>
#include <string.h>
#include <sys/socket.h>

#include "gateway/relay/input.h"

/* With less room than this left in a buffer, take a new one rather than make a tiny recv(). */
#define MIN_ROOM 4608
/* Bytes to read past a large frame: enough to learn the next frame's size, and cheap to copy. */
#define LOOKAHEAD 512

#define NETBIOS_KEEPALIVE 0x85

static uint32_t frame_size(const uint8_t *prefix)
{
	return SMBRDMA_PREFIX_SIZE + (prefix[1] << 16 | prefix[2] << 8 | prefix[3]);
}

/* The size, with its prefix, of the frame that is arriving; 0 until the prefix is in. */
static uint32_t awaited_size(const struct input *input)
{
	if (input->tail - input->head < SMBRDMA_PREFIX_SIZE)
		return 0;
	return frame_size(input->buffer->data + input->head);
}

uint32_t input_missing(const struct input *input)
{
	uint32_t size = awaited_size(input), held = input->tail - input->head;

	return size > held ? size - held : 0;
}

bool input_needs_buffer(const struct input *input)
{
	const struct buffer *buffer = input->buffer;
	uint32_t size;

	if (!buffer)
		return true;
	/* A large buffer takes only the frame at its start, so that it is released sooner. */
	if (buffer->class)
		return input->head;
	if (input->head == input->tail && buffer->references == 1)
		return false;
	size = awaited_size(input);
	return input->head + (size ?: MIN_ROOM) > buffer->size;
}

static int make_room(struct input *input, struct pool *pool)
{
	uint32_t held = input->tail - input->head;
	struct buffer *buffer;

	if (!input_needs_buffer(input)) {
		if (!held && input->buffer->references == 1)
			input->head = input->tail = 0;
		return 0;
	}
	buffer = pool_get(pool, awaited_size(input));
	if (!buffer)
		return -1;
	if (input->buffer) {
		memcpy(buffer->data, input->buffer->data + input->head, held);
		buffer_put(input->buffer);
	}
	*input = (struct input){ .buffer = buffer, .tail = held };
	return 0;
}

enum input_result input_read(struct input *input, struct pool *pool, int fd)
{
	uint32_t end;
	ssize_t got;

	if (make_room(input, pool))
		return INPUT_ENDED;
	end = input->buffer->size;
	if (input->buffer->class && awaited_size(input) + LOOKAHEAD < end)
		end = awaited_size(input) + LOOKAHEAD;

	got = recv(fd, input->buffer->data + input->tail, end - input->tail, MSG_DONTWAIT);
	if (got < 0)
		return errno == EAGAIN || errno == EINTR ? INPUT_DRAINED : INPUT_ENDED;
	if (!got) {
		errno = 0;
		return INPUT_ENDED;
	}
	input->tail += got;
	return input->tail == end ? INPUT_FILLED : INPUT_DRAINED;
}

int input_take(struct input *input, uint8_t **frame)
{
	for (;;) {
		uint32_t size = awaited_size(input);

		if (!size)
			return 0;
		*frame = input->buffer->data + input->head;
		/*
		 * Skip empty frames and NetBIOS keepalives: TCP may carry them, SMB Direct
		 * cannot.
		 */
		if (size == SMBRDMA_PREFIX_SIZE && (!**frame || **frame == NETBIOS_KEEPALIVE)) {
			input->head += size;
			continue;
		}
		if (**frame)
			return -1;
		if (input->tail - input->head < size)
			return 0;
		input->head += size;
		return size;
	}
}

void input_trim(struct input *input)
{
	if (input->head == input->tail)
		input_destroy(input);
}

void input_destroy(struct input *input)
{
	if (input->buffer)
		buffer_put(input->buffer);
	*input = (struct input){};
}
