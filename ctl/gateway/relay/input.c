// SPDX-License-Identifier: GPL-2.0
/*
 * Receives from a socket and finds the frames. Both kinds of socket use the Direct TCP framing
 * of [MS-SMB2] 2.1: a zero byte and a 24-bit length before each message.
 */
#include <errno.h>
#include <linux/smbrdma.h>
#include <string.h>
#include <sys/param.h>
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

uint32_t input_awaited(const struct input *input)
{
	if (input->passing || input_held(input) < SMBRDMA_PREFIX_SIZE)
		return 0;
	return frame_size(input_data(input));
}

uint32_t input_missing(const struct input *input)
{
	uint32_t size = input_awaited(input), held = input_held(input);

	return size > held && input->head + size <= input->buffer->size ? size - held : 0;
}

/* Such a buffer takes only the frame at its start, so that it is released sooner. */
static bool is_for_one_frame(const struct buffer *buffer)
{
	return buffer->class || buffer->kind == BUFFER_NEEDED;
}

static bool fits(const struct input *input, uint32_t size)
{
	return input->head + (size ?: MIN_ROOM) <= input->buffer->size;
}

bool input_needs_buffer(const struct input *input)
{
	const struct buffer *buffer = input->buffer;

	if (!buffer)
		return true;
	if (is_for_one_frame(buffer))
		return input->head;
	if (input->head == input->tail && buffer->references == 1)
		return false;
	return !fits(input, input_awaited(input));
}

/* Moves what is held to the start of @buffer, and takes over the caller's reference to that. */
static bool move_to(struct input *input, struct buffer *buffer)
{
	uint32_t held = input_held(input);

	if (!buffer)
		return false;
	if (input->buffer) {
		memmove(buffer->data, input_data(input), held);
		buffer_put(input->buffer);
	}
	*input = (struct input){ .buffer = buffer, .tail = held, .passing = input->passing };
	return true;
}

/* Light traffic stays within the share, and so borrows nothing. */
static struct buffer *next_buffer(struct pool *pool, uint32_t size)
{
	struct buffer *buffer = NULL;

	if (size <= SHARE_BUFFER_SIZE && !pool->free[0] && !pool->registers_input)
		buffer = pool_get_share(pool, SHARE_INPUT);
	return buffer ?: pool_get(pool, size, LOAN_WANTED);
}

bool input_has_head(const struct input *input)
{
	return input_awaited(input) > SHARE_BUFFER_SIZE && input_held(input) >= INPUT_HEAD_SIZE;
}

/* Without a loan, finds room for a small frame or for the head of a large one. */
static bool make_do(struct input *input, struct pool *pool)
{
	uint32_t size = input_awaited(input);
	struct buffer *buffer = input->buffer;

	if (input_has_head(input))
		return false;
	if (buffer && !is_for_one_frame(buffer)) {
		if (fits(input, size > SHARE_BUFFER_SIZE ? INPUT_HEAD_SIZE : size))
			return true;
		if (buffer->references == 1)
			return move_to(input, buffer_get(buffer));
	}
	return move_to(input, pool_get_share(pool, SHARE_INPUT));
}

bool input_make_room(struct input *input, struct pool *pool)
{
	bool has_room = true;

	if (input_needs_buffer(input))
		has_room = move_to(input, next_buffer(pool, input_awaited(input))) ||
			   make_do(input, pool);
	else if (input->head == input->tail && input->buffer->references == 1)
		input->head = input->tail = 0;
	input->lacks_room = !has_room;
	return has_room;
}

bool input_insist(struct input *input, struct pool *pool)
{
	return !pool->needed && move_to(input, pool_get(pool, input_awaited(input), LOAN_NEEDED));
}

enum input_result input_read(struct input *input, struct pool *pool, int fd)
{
	uint32_t end;
	ssize_t got;

	if (!input_make_room(input, pool))
		return INPUT_NO_ROOM;
	end = input->buffer->size;
	/* A needed buffer takes no byte of the next frame, which would delay its release. */
	if (input->buffer->kind == BUFFER_NEEDED)
		end = input_awaited(input);
	else if (input->buffer->class)
		end = MIN(end, input_awaited(input) + LOOKAHEAD);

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

int input_peek(struct input *input)
{
	for (;;) {
		uint32_t size = input_awaited(input);
		uint8_t type;

		if (!size)
			return 0;
		type = *input_data(input);
		/*
		 * Skip empty frames and NetBIOS keepalives: TCP may carry them, SMB Direct
		 * cannot.
		 */
		if (size == SMBRDMA_PREFIX_SIZE && (!type || type == NETBIOS_KEEPALIVE)) {
			input->head += size;
			continue;
		}
		if (type)
			return -1;
		return input_held(input) < size ? 0 : (int)size;
	}
}

void input_take(struct input *input, uint32_t left, uint32_t length)
{
	input->passing = left - length;
	input->head += length;
	if (input->buffer->kind == BUFFER_NEEDED)
		input_trim(input);
}

void input_trim(struct input *input)
{
	uint32_t passing = input->passing;

	if (input->head == input->tail)
		input_destroy(input);
	input->passing = passing;
}

void input_destroy(struct input *input)
{
	if (input->buffer)
		buffer_put(input->buffer);
	*input = (struct input){};
}
