/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a socket into pool buffers, so that each frame ends up contiguous in one of them. */
#ifndef CTL_GATEWAY_RELAY_INPUT_H
#define CTL_GATEWAY_RELAY_INPUT_H

#include "gateway/relay/pool.h"

struct input {
	struct buffer *buffer;
	uint32_t head, tail; /* offsets of the bytes received but not yet taken */
};

enum input_result {
	INPUT_DRAINED, /* a short read: the socket is probably empty */
	INPUT_FILLED, /* a full read: the socket probably has more */
	INPUT_ENDED, /* errno says why, or is 0 at end of file */
};

/* Calls recv() once. Every complete frame must have been taken first. */
enum input_result input_read(struct input *input, struct pool *pool, int fd);
/* The bytes still to come of the frame that is arriving; 0 if that is not known. */
uint32_t input_missing(const struct input *input);
/* Whether the next input_read() will take a buffer from the pool. */
bool input_needs_buffer(const struct input *input);

/*
 * Takes the next frame, and points @frame at its prefix, in @input->buffer. Returns its size
 * with the prefix, 0 if it is incomplete, or -1 if the prefix is invalid.
 */
int input_take(struct input *input, uint8_t **frame);

/* Returns the buffer to the pool, unless it holds part of a frame. */
void input_trim(struct input *input);
void input_destroy(struct input *input);

#endif
