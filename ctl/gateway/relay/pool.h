/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The buffers of one direction of a connection.
 *
 * Data stays in the buffer that received it until it has been sent on, by either socket. A
 * buffer is pinned the first time that RDMA needs it. Pinning is expensive, so free buffers are
 * cached until the connection goes idle.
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
	uint32_t handle; /* from SMBRDMA_IOC_ADD_BUFFER; 0 until the buffer is pinned */
};

struct pool {
	/* Set by the owner, who zeroes all other members. */
	const int *rdma_fd; /* the SMB Direct socket; negative once it is closed */
	struct gateway_end *end;
	uint64_t *gauge; /* a statistic of the bytes mapped, which the pool keeps up to date */
	/* Growing empties the cache if @busy + @cached has reached this; see pool_allowance(). */
	size_t limit;

	size_t busy, cached;
	bool low_memory; /* memory was short when the pool last grew, and still is */
	struct buffer *free[BUFFER_CLASSES];
	struct buffer *shared; /* small allocations are cut from it */
	uint32_t shared_used;
};

/*
 * Both return a reference to a buffer, or end the connection and return NULL. pool_get() gives a
 * whole buffer of at least @size bytes; pool_allocate() gives the range at *@data in one that
 * may be shared.
 */
struct buffer *pool_get(struct pool *pool, uint32_t size);
struct buffer *pool_allocate(struct pool *pool, uint32_t size, uint8_t **data);
/*
 * How many bytes may be in use before input pauses. It is low while memory is short, because a
 * worker that blocks in reclaim relays nothing meanwhile.
 */
size_t pool_allowance(const struct pool *pool);
/* Call once a second, to notice that memory is no longer short. */
void pool_tick(struct pool *pool);
/* Unmaps every buffer that is not in use. */
void pool_trim(struct pool *pool);

static inline struct buffer *buffer_get(struct buffer *buffer)
{
	buffer->references++;
	return buffer;
}

void buffer_put(struct buffer *buffer);
/*
 * Pins the buffer for RDMA, unless it is pinned already. Returns 0, or -1 with errno set. ENOMEM
 * and EPERM also end the connection, as "memory-lock".
 */
int buffer_pin(struct buffer *buffer);

#endif
