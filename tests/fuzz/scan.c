// SPDX-License-Identifier: GPL-2.0
/*
 * libFuzzer target: the scanner finds the same in a message however that is cut, reads
 * nothing outside a piece, and is then ready for the next message.
 *
 * An input is 8 sizes of piece, used in turn, and then the message.
 *
 * sources: kmod/proto/scan.c
 */
#include <assert.h>
#include <stdint.h>

#include "proto/scan.h"

#define NR_SIZES 8

/* Returns the number of @sights; without @sizes, the message is one piece. */
static u32 scan_message(struct smbrdma_scan *scan, const u8 *message, u32 length, const u8 *sizes,
			struct smbrdma_sight *sights)
{
	u32 count = 0;

	for (u32 turn = 0; length; turn++) {
		/* A piece may be empty, but not all of them. */
		u32 size = sizes ? min(sizes[turn % NR_SIZES] + turn % 2, length) : length;
		u8 *copy = malloc(size ?: 1);
		struct smbrdma_piece piece = { memcpy(copy, message, size), size, length - size };

		while (smbrdma_scan_next(scan, &piece, &sights[count]))
			count++;
		assert(!piece.size);
		free(copy);
		message += size;
		length -= size;
	}
	return count;
}

int LLVMFuzzerTestOneInput(const u8 *in, size_t size)
{
	struct smbrdma_sight *whole = calloc(size / 64 + 2, sizeof(*whole));
	struct smbrdma_sight *cut = calloc(size / 64 + 2, sizeof(*cut));
	struct smbrdma_scan scan = {};

	if (size > NR_SIZES) {
		u32 count = scan_message(&scan, in + NR_SIZES, size - NR_SIZES, in, cut);

		assert(count);
		assert(count == scan_message(&scan, in + NR_SIZES, size - NR_SIZES, NULL, whole));
		for (const struct smbrdma_sight *a = whole, *b = cut; count--; a++, b++)
			assert(a->kind == b->kind && a->id == b->id && a->status == b->status &&
			       a->bytes == b->bytes && a->command == b->command &&
			       a->waits == b->waits);
	}
	free(whole);
	free(cut);
	return 0;
}
