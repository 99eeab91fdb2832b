/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the data of a transfer lies in a buffer:
 *
 *	| a page | offset | piece | gap | piece | gap | piece | a page or more |
 *
 * All but the pieces holds guard bytes, which show a write outside the range.
 */
#ifndef CTL_COMMANDS_PERF_LAYOUT_H
#define CTL_COMMANDS_PERF_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/error.h"

#define LAYOUT_MAX_SIZE (16U << 20)
#define LAYOUT_MAX_OFFSET 65535
#define LAYOUT_MAX_SKIP 4096
#define LAYOUT_MAX_PIECES 64

struct layout {
	uint32_t size; /* of the pieces together */
	uint32_t offset;
	uint32_t pieces;
	uint32_t skip; /* guard bytes that are registered with the first piece, ahead of it */
};

/* A source and a sink have different guards, and an empty sink differs in every byte of data. */
enum layout_image {
	LAYOUT_SOURCE,
	LAYOUT_EMPTY_SINK,
	LAYOUT_FULL_SINK,
};

/* The other functions need a layout for which this is true. */
bool layout_is_valid(const struct layout *layout);
/* The size of the whole buffer, in bytes: a number of pages. */
size_t layout_span(const struct layout *layout);
size_t layout_piece_start(const struct layout *layout, uint32_t piece);
uint32_t layout_piece_size(const struct layout *layout, uint32_t piece);

void layout_paint(const struct layout *layout, uint8_t *buffer, enum layout_image image,
		  uint64_t seed);

/* Both return 0, -ENOMEM, or -EBADMSG with the number of wrong bytes and the first one's place. */
int layout_verify_sink(const struct layout *layout, const uint8_t *buffer, uint64_t seed,
		       struct error *error);
int layout_verify_message(const uint8_t *data, size_t size, uint64_t seed, struct error *error);

#endif
