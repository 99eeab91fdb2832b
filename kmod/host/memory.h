/* SPDX-License-Identifier: GPL-2.0 */
/* An account is one connection's count of bytes. These functions never sleep. */
#ifndef _SMBRDMA_HOST_MEMORY_H
#define _SMBRDMA_HOST_MEMORY_H

#include <linux/atomic.h>
#include <linux/sizes.h>
#include <linux/smbrdma.h>

/*
 * What a connection may take at any time, besides its first receive buffers: the
 * buffers of its owner or of SMB2 mode, and a few fragments to send.
 */
#define SMBRDMA_ON_DEMAND (SMBRDMA_OWNER_SHARE + 48 * SZ_1K)

/* How badly a connection needs memory beyond its share */
enum smbrdma_need {
	SMBRDMA_FOR_SPEED, /* it can go on without */
	SMBRDMA_FOR_RELIEF, /* without it, a peer may give up on a stalled reader */
	/* The connection waits until it gets these, so they may overdraw. */
	SMBRDMA_FOR_SENDING, /* a receive buffer, for the grant that its sends need */
	SMBRDMA_FOR_PROGRESS, /* a message that must be whole */
};

u32 smbrdma_buffer_footprint(u32 size);
u32 smbrdma_memory_share(u32 receive_size);
bool smbrdma_memory_admits(u32 share, unsigned int connections, bool requested);
void smbrdma_memory_promise(long bytes);
void smbrdma_memory_charge(atomic_long_t *account, long bytes);
u64 smbrdma_memory_used(void);
bool smbrdma_memory_has_room(size_t bytes, enum smbrdma_need need);

bool smbrdma_overdraft_take(atomic_long_t *account, size_t bytes, long repaid_at);
void smbrdma_overdraft_settle(const atomic_long_t *account);
bool smbrdma_overdraft_held(const atomic_long_t *account);
bool smbrdma_overdraft_overdue(unsigned long patience);
void smbrdma_overdraft_end(const atomic_long_t *account);

#endif /* _SMBRDMA_HOST_MEMORY_H */
