/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads a socket into pool buffers, so that each frame ends up contiguous in one of them. If
 * there is no memory for that, a large frame can be taken in parts, of which the first is its head.
 */
#ifndef CTL_GATEWAY_RELAY_INPUT_H
#define CTL_GATEWAY_RELAY_INPUT_H

#include "gateway/relay/pool.h"

#define INPUT_HEAD_SIZE 4096

struct input {
	struct buffer *buffer;
	uint32_t head, tail; /* offsets of the bytes received but not yet taken */
	uint32_t passing; /* bytes not yet taken of a frame that is being taken in parts */
	bool lacks_room; /* the last input_make_room() failed */
};

enum input_result {
	INPUT_DRAINED, /* a short read: the socket is probably empty */
	INPUT_FILLED, /* a full read: the socket probably has more */
	INPUT_NO_ROOM, /* input_make_room() failed */
	INPUT_ENDED, /* errno says why, or is 0 at end of file */
};

static inline uint8_t *input_data(const struct input *input)
{
	return input->buffer->data + input->head;
}

static inline uint32_t input_held(const struct input *input)
{
	return input->tail - input->head;
}

/* Calls recv() once. Every complete frame, and every part, must have been taken first. */
enum input_result input_read(struct input *input, struct pool *pool, int fd);
/* The size, with its prefix, of the frame that starts at input_data(); 0 if that is not known. */
uint32_t input_awaited(const struct input *input);
/* The bytes still to come of that frame, if its buffer has room for them; or 0. */
uint32_t input_missing(const struct input *input);
/* Whether the next input_read() will take a buffer from the pool. */
bool input_needs_buffer(const struct input *input);

/*
 * Finds room to read into. It fails while no loan is to be had, and either the share's buffer is
 * in use or input_has_head(). In the latter case, take the head or call input_insist().
 */
bool input_make_room(struct input *input, struct pool *pool);
/* Whether the frame is too large for the share, and INPUT_HEAD_SIZE bytes of it have come. */
bool input_has_head(const struct input *input);
/* Asks for room for the whole frame as a needed loan, of which a pool takes one at a time. */
bool input_insist(struct input *input, struct pool *pool);

/*
 * Returns the size, with its prefix, of the frame at input_data(); 0 if it is incomplete or is
 * being taken in parts; or -1 if the prefix is invalid.
 */
int input_peek(struct input *input);
/* Takes @length bytes that are held, of a frame that has @left bytes not yet taken. */
void input_take(struct input *input, uint32_t left, uint32_t length);

/* Returns the buffer to the pool, unless it holds part of a frame. */
void input_trim(struct input *input);
void input_destroy(struct input *input);

#endif
