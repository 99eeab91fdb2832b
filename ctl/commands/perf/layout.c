// SPDX-License-Identifier: GPL-2.0
/* Fills buffers with the test pattern and guard bytes, and says where one differs from that. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "layout.h"
#include "wire.h"

#define GAP 61 /* odd, so that each piece has another alignment */
#define SOURCE_GUARD 0xa5
#define SINK_GUARD (SOURCE_GUARD ^ 0xff)

bool layout_is_valid(const struct layout *layout)
{
	return layout->pieces && layout->pieces <= LAYOUT_MAX_PIECES &&
	       layout->size >= layout->pieces && layout->size <= LAYOUT_MAX_SIZE &&
	       layout->offset <= LAYOUT_MAX_OFFSET && layout->skip <= LAYOUT_MAX_SKIP;
}

/* How much of the data comes before @piece, which may be one past the last. */
static size_t data_before(const struct layout *layout, uint32_t piece)
{
	return (uint64_t)layout->size * piece / layout->pieces;
}

size_t layout_piece_start(const struct layout *layout, uint32_t piece)
{
	return getpagesize() + layout->offset + data_before(layout, piece) + piece * GAP;
}

uint32_t layout_piece_size(const struct layout *layout, uint32_t piece)
{
	return data_before(layout, piece + 1) - data_before(layout, piece);
}

size_t layout_span(const struct layout *layout)
{
	size_t page = getpagesize();

	return (howmany(layout_piece_start(layout, layout->pieces), page) + 1) * page;
}

void layout_paint(const struct layout *layout, uint8_t *buffer, enum layout_image image,
		  uint64_t seed)
{
	int guard = image == LAYOUT_FULL_SINK ? SINK_GUARD : SOURCE_GUARD;
	size_t span = layout_span(layout), guard_end = span;
	uint8_t *data = buffer + layout_piece_start(layout, 0);

	/* The pattern runs on across the gaps: write it whole, then move the pieces apart. */
	perf_fill(data, layout->size, seed);
	for (uint32_t piece = layout->pieces; piece--;) {
		size_t start = layout_piece_start(layout, piece);
		size_t size = layout_piece_size(layout, piece);

		memmove(buffer + start, data + data_before(layout, piece), size);
		memset(buffer + start + size, guard, guard_end - start - size);
		guard_end = start;
	}
	memset(buffer, guard, guard_end);

	for (size_t at = 0; image == LAYOUT_EMPTY_SINK && at < span; at += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, buffer + at, sizeof(word));
		memcpy(buffer + at, &(uint64_t){ ~word }, sizeof(word));
	}
}

/* Positions are reported from @origin, so one in the leading guard is negative. */
static int compare(const uint8_t *got, const uint8_t *wanted, size_t size, size_t origin,
		   struct error *error)
{
	size_t first = 0, wrong = 0;

	if (!memcmp(got, wanted, size))
		return 0;
	for (size_t at = 0; at < size; at++)
		if (got[at] != wanted[at] && !wrong++)
			first = at;
	return error_set(error, EBADMSG, "%zu wrong byte%s; byte %zd is 0x%02x, not 0x%02x", wrong,
			 wrong == 1 ? "" : "s", (ssize_t)(first - origin), got[first],
			 wanted[first]);
}

int layout_verify_sink(const struct layout *layout, const uint8_t *buffer, uint64_t seed,
		       struct error *error)
{
	uint8_t *wanted = malloc(layout_span(layout));
	int err;

	if (!wanted)
		return error_set(error, ENOMEM, "out of memory");
	layout_paint(layout, wanted, LAYOUT_FULL_SINK, seed);
	err = compare(buffer, wanted, layout_span(layout), layout_piece_start(layout, 0), error);
	free(wanted);
	return err;
}

int layout_verify_message(const uint8_t *data, size_t size, uint64_t seed, struct error *error)
{
	uint8_t *wanted;
	int err;

	if (perf_matches(data, size, seed))
		return 0;
	wanted = malloc(size);
	if (!wanted)
		return error_set(error, ENOMEM, "out of memory");
	perf_fill(wanted, size, seed);
	err = compare(data, wanted, size, 0, error);
	free(wanted);
	return err;
}
