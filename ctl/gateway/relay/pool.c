// SPDX-License-Identifier: GPL-2.0
/* Maps, caches and pins the buffers that hold messages and their data. */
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
/* The allowance when memory is short: input pauses while a buffer of 1 MiB or more is queued. */
#define LOW_MEMORY_LIMIT (1024 * 1024)

static struct buffer *buffer_create(struct pool *pool, unsigned int class)
{
	struct buffer *buffer = malloc(sizeof(*buffer));

	if (!buffer)
		return NULL;
	*buffer = (struct buffer){ .pool = pool, .size = BUFFER_SIZE(class), .class = class };
	buffer->data = mmap(NULL, buffer->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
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

	if (buffer->handle && *pool->rdma_fd >= 0)
		ioctl(*pool->rdma_fd, SMBRDMA_IOC_REMOVE_BUFFER, &request);
	*pool->gauge -= buffer->size;
	munmap(buffer->data, buffer->size);
	free(buffer);
}

static struct buffer *take_cached(struct pool *pool, unsigned int class)
{
	struct buffer *buffer = pool->free[class];

	if (buffer) {
		pool->free[class] = buffer->next_free;
		pool->cached -= buffer->size;
	}
	return buffer;
}

static void free_cached(struct pool *pool)
{
	for (unsigned int class = 0; class < BUFFER_CLASSES; class ++) {
		while (pool->free[class])
			buffer_destroy(take_cached(pool, class));
	}
}

struct buffer *pool_get(struct pool *pool, uint32_t size)
{
	unsigned int class = 0;
	struct buffer *buffer;

	while (BUFFER_SIZE(class) < size)
		class ++;
	buffer = take_cached(pool, class);
	if (!buffer) {
		/* At the limit with none of this size cached: the other sizes are stale. */
		if (pool->busy + pool->cached >= pool->limit)
			free_cached(pool);
		pool->low_memory = memory_is_short();
		buffer = buffer_create(pool, class);
	}
	if (!buffer) {
		gateway_end_no_memory(pool->end);
		return NULL;
	}
	pool->busy += buffer->size;
	return buffer_get(buffer);
}

void buffer_put(struct buffer *buffer)
{
	struct pool *pool = buffer->pool;

	if (--buffer->references)
		return;
	pool->busy -= buffer->size;
	buffer->next_free = pool->free[buffer->class];
	pool->free[buffer->class] = buffer;
	pool->cached += buffer->size;
}

static void drop_shared(struct pool *pool)
{
	if (pool->shared)
		buffer_put(pool->shared);
	pool->shared = NULL;
	pool->shared_used = 0;
}

struct buffer *pool_allocate(struct pool *pool, uint32_t size, uint8_t **data)
{
	struct buffer *buffer;

	if (size > MAX_SHARED_SIZE) {
		buffer = pool_get(pool, size);
		*data = buffer ? buffer->data : NULL;
		return buffer;
	}

	if (pool->shared && pool->shared_used + size > pool->shared->size)
		drop_shared(pool);
	if (!pool->shared)
		pool->shared = pool_get(pool, BUFFER_SIZE(0));
	if (!pool->shared)
		return NULL;
	*data = pool->shared->data + pool->shared_used;
	pool->shared_used += (size + SHARED_ALIGNMENT - 1) & -SHARED_ALIGNMENT;
	return buffer_get(pool->shared);
}

size_t pool_allowance(const struct pool *pool)
{
	return pool->low_memory ? LOW_MEMORY_LIMIT : pool->limit;
}

void pool_tick(struct pool *pool)
{
	pool->low_memory = pool->low_memory && memory_is_short();
}

void pool_trim(struct pool *pool)
{
	drop_shared(pool);
	free_cached(pool);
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
	if (!ioctl(*pool->rdma_fd, SMBRDMA_IOC_ADD_BUFFER, &request)) {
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
