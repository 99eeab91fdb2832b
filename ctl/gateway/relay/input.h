/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a socket into chunks, so that each frame ends up whole in one of them. */
#ifndef CTL_GATEWAY_RELAY_INPUT_H
#define CTL_GATEWAY_RELAY_INPUT_H

#include "gateway/relay/pool.h"

struct input {
	struct buffer *buffer;
	uint32_t head, tail; /* the bytes not yet taken */
};

enum input_result {
	INPUT_DRAINED, /* there is probably no more */
	INPUT_FILLED, /* there is probably more */
	INPUT_ENDED, /* errno says why, or is 0 */
};

/* Call it only once every whole frame has been taken. */
enum input_result input_read(struct input *input, struct pool *pool, int fd);
/* The bytes still to come of the frame that is arriving; 0 if that is not known. */
uint32_t input_missing(const struct input *input);
/* Whether the next read will take a chunk from the pool. */
bool input_needs_buffer(const struct input *input);

/*
 * Points @frame at the next prefix, in @input->chunk. Returns the size of the
 * frame with its prefix and takes it; 0 if it is not whole; -1 if it is no frame.
 */
int input_take(struct input *input, uint8_t **frame);

/* Gives the chunk back, unless part of a frame is in it. */
void input_trim(struct input *input);
void input_destroy(struct input *input);

#endif
