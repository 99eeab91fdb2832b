// SPDX-License-Identifier: GPL-2.0
/* Maps, caches and pins the buffers that hold messages and their data. */
#include <errno.h>
#include <linux/smbrdma.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "gateway/relay/pool.h"

#define MAX_SHARED_SIZE (32 * 1024)
#define SHARED_ALIGNMENT 64
#define IDLE_TICKS 2

static struct buffer *buffer_map(struct pool *pool, enum buffer_kind kind, unsigned int class)
{
	/* The next loan is judged by the memory in use, in which untouched pages do not show. */
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | (class ? MAP_POPULATE : 0);
	struct buffer *buffer = malloc(sizeof(*buffer));

	if (!buffer)
		return NULL;
	*buffer = (struct buffer){
		.pool = pool,
		.kind = kind,
		.size = kind == BUFFER_SHARE ? SHARE_BUFFER_SIZE : BUFFER_SIZE(class),
		.class = class,
	};
	buffer->data = mmap(NULL, buffer->size, PROT_READ | PROT_WRITE, flags, -1, 0);
	if (buffer->data == MAP_FAILED) {
		free(buffer);
		return NULL;
	}
	*pool->gauge += buffer->size;
	return buffer;
}

static void buffer_destroy(struct buffer *buffer)
{
	struct smbrdma_handle_req request = { .handle = buffer->handle };
	struct pool *pool = buffer->pool;
	struct budget *budget = pool->budget;

	if (buffer->handle && *budget->fd >= 0)
		ioctl(*budget->fd, SMBRDMA_IOC_REMOVE_BUFFER, &request);
	if (buffer->kind == BUFFER_SCRAP) {
		budget->bookkeeping -= sizeof(*buffer) + buffer->size;
		free(buffer);
		return;
	}

	*pool->gauge -= buffer->size;
	munmap(buffer->data, buffer->size);
	if (buffer->kind == BUFFER_SHARE)
		budget_use_share(budget, -1);
	else
		budget_repay(budget, buffer->size);
	free(buffer);
}

static struct buffer *take_cached(struct pool *pool, struct buffer **link)
{
	struct buffer *buffer = *link;

	*link = buffer->next_free;
	pool->cached -= buffer->size;
	return buffer;
}

/* Ages the cached buffers, and frees those that have been unused for @ticks. */
static void free_cached(struct pool *pool, uint32_t ticks)
{
	for (unsigned int i = 0; i < BUFFER_CLASSES; i++) {
		for (struct buffer **link = &pool->free[i]; *link;) {
			if (++(*link)->idle_ticks >= ticks)
				buffer_destroy(take_cached(pool, link));
			else
				link = &(*link)->next_free;
		}
	}
}

static struct buffer *borrow(struct pool *pool, unsigned int class, enum loan loan)
{
	struct buffer *buffer;

	if (!budget_borrow(pool->budget, BUFFER_SIZE(class), loan))
		return NULL;
	buffer = buffer_map(pool, loan == LOAN_NEEDED ? BUFFER_NEEDED : BUFFER_WANTED, class);
	if (buffer)
		pool->needed += loan == LOAN_NEEDED;
	else
		budget_repay(pool->budget, BUFFER_SIZE(class));
	return buffer;
}

struct buffer *pool_get(struct pool *pool, uint32_t size, enum loan loan)
{
	struct buffer *buffer = NULL;
	unsigned int class = 0;

	while (BUFFER_SIZE(class) < size)
		class ++;
	if (pool->free[class])
		buffer = take_cached(pool, &pool->free[class]);
	else if (!pool->cached || pool->busy + pool->cached < pool->limit)
		buffer = borrow(pool, class, LOAN_WANTED);
	/* At a limit with none of this size cached: the other sizes are stale. */
	if (!buffer && pool->cached) {
		free_cached(pool, 0);
		buffer = borrow(pool, class, LOAN_WANTED);
	}
	if (!buffer && loan == LOAN_NEEDED)
		buffer = borrow(pool, class, loan);
	if (!buffer)
		return NULL;
	pool->busy += buffer->size;
	return buffer_get(buffer);
}

struct buffer *pool_get_share(struct pool *pool, enum share_use use)
{
	if (pool->share[use])
		return pool->share[use]->references ? NULL : buffer_get(pool->share[use]);

	pool->share[use] = buffer_map(pool, BUFFER_SHARE, 0);
	if (!pool->share[use]) {
		gateway_end_no_memory(pool->end);
		return NULL;
	}
	budget_use_share(pool->budget, 1);
	return buffer_get(pool->share[use]);
}

struct buffer *pool_get_scrap(struct pool *pool, uint32_t size)
{
	struct buffer *buffer = malloc(sizeof(*buffer) + size);

	if (!buffer) {
		gateway_end_no_memory(pool->end);
		return NULL;
	}
	*buffer = (struct buffer){
		.pool = pool,
		.data = (uint8_t *)(buffer + 1),
		.kind = BUFFER_SCRAP,
		.size = size,
	};
	pool->budget->bookkeeping += sizeof(*buffer) + size;
	return buffer_get(buffer);
}

void buffer_put(struct buffer *buffer)
{
	struct pool *pool = buffer->pool;

	if (--buffer->references)
		return;
	buffer->idle_ticks = 0;
	switch (buffer->kind) {
	case BUFFER_WANTED:
		pool->busy -= buffer->size;
		buffer->next_free = pool->free[buffer->class];
		pool->free[buffer->class] = buffer;
		pool->cached += buffer->size;
		break;
	case BUFFER_NEEDED:
		pool->busy -= buffer->size;
		pool->needed--;
		buffer_destroy(buffer);
		break;
	case BUFFER_SHARE:
		break;
	case BUFFER_SCRAP:
		buffer_destroy(buffer);
		break;
	}
}

static void drop_shared(struct pool *pool)
{
	if (pool->shared)
		buffer_put(pool->shared);
	pool->shared = NULL;
	pool->shared_used = 0;
}

struct buffer *pool_allocate(struct pool *pool, uint32_t size, enum loan loan, uint8_t **data)
{
	struct buffer *buffer;

	if (size > MAX_SHARED_SIZE || loan == LOAN_NEEDED) {
		buffer = pool_get(pool, size, loan);
		*data = buffer ? buffer->data : NULL;
		return buffer;
	}

	if (pool->shared && pool->shared_used + size > pool->shared->size)
		drop_shared(pool);
	if (!pool->shared)
		pool->shared = pool_get(pool, BUFFER_SIZE(0), loan);
	if (!pool->shared)
		return NULL;
	*data = pool->shared->data + pool->shared_used;
	pool->shared_used += (size + SHARED_ALIGNMENT - 1) & -SHARED_ALIGNMENT;
	return buffer_get(pool->shared);
}

static void free_unused(struct pool *pool, uint32_t ticks)
{
	drop_shared(pool);
	free_cached(pool, ticks);
	for (int use = 0; use < SHARE_USES; use++) {
		struct buffer *buffer = pool->share[use];

		if (buffer && !buffer->references && ++buffer->idle_ticks >= ticks) {
			pool->share[use] = NULL;
			buffer_destroy(buffer);
		}
	}
}

void pool_tick(struct pool *pool)
{
	free_unused(pool, IDLE_TICKS);
}

void pool_trim(struct pool *pool)
{
	free_unused(pool, 0);
}

int buffer_pin(struct buffer *buffer)
{
	struct smbrdma_buffer_req request = {
		.address = (uintptr_t)buffer->data,
		.length = buffer->size,
	};
	struct pool *pool = buffer->pool;
	int err;

	if (buffer->handle)
		return 0;
	if (!ioctl(*pool->budget->fd, SMBRDMA_IOC_ADD_BUFFER, &request)) {
		buffer->handle = request.handle;
		return 0;
	}

	err = errno;
	if (err == ENOMEM || err == EPERM)
		gateway_end_set(pool->end, GATEWAY_REASON_MEMORY_LOCK,
				"cannot pin %u more bytes: %s", buffer->size, strerror(err));
	errno = err;
	return -1;
}
