/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The buffers of one direction of a connection.
 *
 * Data stays in the chunk that it was received into until it has been sent on,
 * by either socket. A chunk is pinned the first time that RDMA needs it, which
 * is dear, so free chunks are kept until the connection falls quiet.
 */
#ifndef CTL_GATEWAY_RELAY_POOL_H
#define CTL_GATEWAY_RELAY_POOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "gateway/smb2/end.h"

/* Sizes are 64 KiB to 16 MiB, by powers of two, plus a page for headers. */
#define BUFFER_CLASSES 9
#define BUFFER_SIZE(class) ((64U * 1024 << (class)) + 4096)

struct buffer {
	struct pool *pool;
	struct buffer *next_free;
	uint8_t *data;
	uint32_t size, class;
	uint32_t references;
	uint32_t handle; /* 0 until it is pinned */
};

struct pool {
	/* Its owner sets these, and zeroes the rest. */
	const int *rdma_fd; /* negative once closed */
	struct gateway_end *end;
	uint64_t *gauge; /* follows the bytes mapped */
	size_t limit; /* on @cached; see pool_allowance() for @busy */

	size_t busy, cached;
	bool low_memory; /* memory was short when it last grew, and still is */
	struct buffer *free[BUFFER_CLASSES];
	struct buffer *shared; /* small allocations are cut from it */
	uint32_t shared_used;
};

/* These return a reference, or record the fault and return NULL. */
struct buffer *pool_get(struct pool *pool, uint32_t size);
struct buffer *pool_allocate(struct pool *pool, uint32_t size, uint8_t **data);
/* The most that may be busy. A worker that waits for memory relays nothing meanwhile. */
size_t pool_allowance(const struct pool *pool);
/* Once a second */
void pool_tick(struct pool *pool);
/* Frees all that is not in use. */
void pool_trim(struct pool *pool);

static inline struct buffer *buffer_get(struct buffer *buffer)
{
	buffer->references++;
	return buffer;
}

void buffer_put(struct buffer *buffer);
/* Returns 0, or -1 with errno set; a lack of resources is also recorded as the fault. */
int buffer_pin(struct buffer *buffer);

#endif
