// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/smbrdma.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "gateway/relay/pool.h"
#include "gateway/relay/pressure.h"

#define MAX_SHARED_SIZE (32 * 1024)
#define SHARED_ALIGNMENT 64
/* Room for small messages, but for no large one beside the one that is arriving */
#define CRAMPED_LIMIT (1024 * 1024)

static struct chunk *chunk_create(struct pool *pool, unsigned int class)
{
	struct chunk *chunk = malloc(sizeof(*chunk));

	if (!chunk)
		return NULL;
	*chunk = (struct chunk){ .pool = pool, .size = CHUNK_SIZE(class), .class = class };
	chunk->data = mmap(NULL, chunk->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	if (chunk->data == MAP_FAILED) {
		free(chunk);
		return NULL;
	}
	*pool->gauge += chunk->size;
	return chunk;
}

static void chunk_destroy(struct chunk *chunk)
{
	struct smbrdma_handle_req request = { .handle = chunk->handle };
	struct pool *pool = chunk->pool;

	if (chunk->handle && *pool->rdma_fd >= 0)
		ioctl(*pool->rdma_fd, SMBRDMA_IOC_REMOVE_BUFFER, &request);
	*pool->gauge -= chunk->size;
	munmap(chunk->data, chunk->size);
	free(chunk);
}

static struct chunk *take_cached(struct pool *pool, unsigned int class)
{
	struct chunk *chunk = pool->free[class];

	if (chunk) {
		pool->free[class] = chunk->next_free;
		pool->cached -= chunk->size;
	}
	return chunk;
}

static void free_cached(struct pool *pool)
{
	for (unsigned int class = 0; class < CHUNK_CLASSES; class ++) {
		while (pool->free[class])
			chunk_destroy(take_cached(pool, class));
	}
}

struct chunk *pool_get(struct pool *pool, uint32_t size)
{
	unsigned int class = 0;
	struct chunk *chunk;

	while (CHUNK_SIZE(class) < size)
		class ++;
	chunk = take_cached(pool, class);
	if (!chunk) {
		/* The sizes in use have changed. */
		if (pool->busy + pool->cached >= pool->limit)
			free_cached(pool);
		pool->cramped = memory_is_short();
		chunk = chunk_create(pool, class);
	}
	if (!chunk) {
		fault_no_memory(pool->fault);
		return NULL;
	}
	pool->busy += chunk->size;
	return chunk_get(chunk);
}

void chunk_put(struct chunk *chunk)
{
	struct pool *pool = chunk->pool;

	if (--chunk->references)
		return;
	pool->busy -= chunk->size;
	chunk->next_free = pool->free[chunk->class];
	pool->free[chunk->class] = chunk;
	pool->cached += chunk->size;
}

static void drop_shared(struct pool *pool)
{
	if (pool->shared)
		chunk_put(pool->shared);
	pool->shared = NULL;
	pool->shared_used = 0;
}

struct chunk *pool_allocate(struct pool *pool, uint32_t size, uint8_t **data)
{
	struct chunk *chunk;

	if (size > MAX_SHARED_SIZE) {
		chunk = pool_get(pool, size);
		*data = chunk ? chunk->data : NULL;
		return chunk;
	}

	if (pool->shared && pool->shared_used + size > pool->shared->size)
		drop_shared(pool);
	if (!pool->shared)
		pool->shared = pool_get(pool, CHUNK_SIZE(0));
	if (!pool->shared)
		return NULL;
	*data = pool->shared->data + pool->shared_used;
	pool->shared_used += (size + SHARED_ALIGNMENT - 1) & -SHARED_ALIGNMENT;
	return chunk_get(pool->shared);
}

size_t pool_allowance(const struct pool *pool)
{
	return pool->cramped ? CRAMPED_LIMIT : pool->limit;
}

void pool_tick(struct pool *pool)
{
	pool->cramped = pool->cramped && memory_is_short();
}

void pool_trim(struct pool *pool)
{
	drop_shared(pool);
	free_cached(pool);
}

int chunk_pin(struct chunk *chunk)
{
	struct smbrdma_buffer_req request = {
		.address = (uintptr_t)chunk->data,
		.length = chunk->size,
	};
	struct pool *pool = chunk->pool;
	int err;

	if (chunk->handle)
		return 0;
	if (!ioctl(*pool->rdma_fd, SMBRDMA_IOC_ADD_BUFFER, &request)) {
		chunk->handle = request.handle;
		return 0;
	}

	err = errno;
	if (err == ENOMEM || err == EPERM)
		fault_set(pool->fault, GATEWAY_REASON_MEMORY_LOCK, "cannot pin %u more bytes: %s",
			  chunk->size, strerror(err));
	errno = err;
	return -1;
}
