/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The buffers of one direction of a connection.
 *
 * Data stays in the buffer that received it until it has been sent on, by either socket. A
 * buffer is pinned the first time that RDMA needs it. Pinning is expensive, so a free buffer is
 * cached until it has gone unused for a second or two.
 */
#ifndef CTL_GATEWAY_RELAY_POOL_H
#define CTL_GATEWAY_RELAY_POOL_H

#include <stdint.h>

#include "gateway/relay/budget.h"
#include "gateway/smb2/end.h"

/* Borrowed buffers are 64 KiB to 16 MiB, by powers of two, plus a page for headers. */
#define BUFFER_CLASSES 9
#define BUFFER_SIZE(class) ((64U * 1024 << (class)) + 4096)

enum buffer_kind {
	BUFFER_WANTED, /* a LOAN_WANTED */
	BUFFER_NEEDED, /* a LOAN_NEEDED; never cached, since others may be waiting for it */
	BUFFER_SHARE, /* part of the connection's share */
	BUFFER_SCRAP, /* a few bytes of the heap, which count as bookkeeping */
};

/* Each use has a buffer of its own in the share, so that neither can wait for the other. */
enum share_use {
	SHARE_INPUT,
	SHARE_FETCH,
	SHARE_USES
};

struct buffer {
	struct pool *pool;
	struct buffer *next_free;
	uint8_t *data;
	enum buffer_kind kind;
	uint32_t size, class;
	uint32_t references;
	uint32_t handle; /* from SMBRDMA_IOC_ADD_BUFFER; 0 until the buffer is pinned */
	uint32_t idle_ticks;
};

struct pool {
	/* Set by the owner, who zeroes all other members. */
	struct budget *budget;
	struct gateway_end *end;
	uint64_t *gauge; /* a statistic of the bytes mapped, which the pool keeps up to date */
	/* Input pauses once @busy reaches this. Growing empties the cache once @cached adds up to it. */
	size_t limit;
	bool registers_input; /* a connector's requests: WRITEs are registered where they arrived */

	size_t busy, cached; /* bytes of borrowed buffers */
	unsigned int needed; /* the number of BUFFER_NEEDED */
	struct buffer *free[BUFFER_CLASSES];
	struct buffer *share[SHARE_USES];
	struct buffer *shared; /* small allocations are cut from it */
	uint32_t shared_used;
};

/*
 * Both return a reference to a borrowed buffer, or NULL if the loan is refused. pool_get() gives
 * a whole buffer of at least @size bytes; pool_allocate() gives the range at *@data in one that
 * may be shared.
 */
struct buffer *pool_get(struct pool *pool, uint32_t size, enum loan loan);
struct buffer *pool_allocate(struct pool *pool, uint32_t size, enum loan loan, uint8_t **data);
/* Returns a buffer of SHARE_BUFFER_SIZE; or NULL if it is in use, or the connection must end. */
struct buffer *pool_get_share(struct pool *pool, enum share_use use);
/* Returns a buffer of exactly @size bytes, or ends the connection and returns NULL. */
struct buffer *pool_get_scrap(struct pool *pool, uint32_t size);

/* Call once a second, to unmap the buffers that have gone unused. */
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
