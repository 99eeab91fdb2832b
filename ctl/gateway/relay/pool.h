/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The buffers of one direction of a connection.
 *
 * Data stays in the chunk that it was received into until it has been sent on,
 * by either socket. A chunk is pinned the first time that RDMA needs it, which
 * is dear, so free chunks are kept until the connection falls quiet.
 */
#ifndef CTL_GATEWAY_POOL_H
#define CTL_GATEWAY_POOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "gateway/smb2/end.h"

/* Sizes are 64 KiB to 16 MiB, by powers of two, plus a page for headers. */
#define CHUNK_CLASSES 9
#define CHUNK_SIZE(class) ((64U * 1024 << (class)) + 4096)

struct chunk {
	struct pool *pool;
	struct chunk *next_free;
	uint8_t *data;
	uint32_t size, class;
	uint32_t references;
	uint32_t handle; /* 0 until it is pinned */
};

struct pool {
	/* Its owner sets these, and zeroes the rest. */
	const int *rdma_fd; /* negative once closed */
	struct fault *fault;
	uint64_t *gauge; /* follows the bytes mapped */
	size_t limit; /* on @cached; see pool_allowance() for @busy */

	size_t busy, cached;
	bool cramped; /* memory was short when it last grew, and still is */
	struct chunk *free[CHUNK_CLASSES];
	struct chunk *shared; /* small allocations are cut from it */
	uint32_t shared_used;
};

/* These return a reference, or record the fault and return NULL. */
struct chunk *pool_get(struct pool *pool, uint32_t size);
struct chunk *pool_allocate(struct pool *pool, uint32_t size, uint8_t **data);
/* The most that may be busy. A worker that waits for memory relays nothing meanwhile. */
size_t pool_allowance(const struct pool *pool);
/* Once a second */
void pool_tick(struct pool *pool);
/* Frees all that is not in use. */
void pool_trim(struct pool *pool);

static inline struct chunk *chunk_get(struct chunk *chunk)
{
	chunk->references++;
	return chunk;
}

void chunk_put(struct chunk *chunk);
/* Returns 0, or -1 with errno set; a lack of resources is also recorded as the fault. */
int chunk_pin(struct chunk *chunk);

#endif
