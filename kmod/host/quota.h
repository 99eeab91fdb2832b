/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_HOST_QUOTA_H
#define _SMBRDMA_HOST_QUOTA_H

#include <linux/atomic.h>
#include <linux/sizes.h>
#include <linux/smbrdma.h>

struct smbrdma_peer_quota;

/* What one connection has taken from the host's limits */
struct smbrdma_quota {
	struct smbrdma_peer_quota *peer;
	bool handshaking;
	u32 promised; /* memory that is kept free for it */
};

enum smbrdma_reason smbrdma_quota_take(struct smbrdma_quota *quota,
				       const struct smbrdma_address *requester);
void smbrdma_quota_end_handshake(struct smbrdma_quota *quota);
void smbrdma_quota_return(struct smbrdma_quota *quota);
void smbrdma_quota_wait_unused(void);
unsigned int smbrdma_quota_handshakes(void);

/*
 * What a connection may take at any time, besides its first receive buffers: the
 * buffers of its owner or of SMB2 mode, and a few fragments to send.
 */
#define SMBRDMA_ON_DEMAND (SMBRDMA_OWNER_SHARE + 48 * SZ_1K)

/* How badly a connection needs memory beyond its share */
enum smbrdma_need {
	SMBRDMA_FOR_SPEED, /* it can go on without */
	SMBRDMA_FOR_RELIEF, /* without it, a peer may give up on a stalled reader */
	SMBRDMA_FOR_PROGRESS, /* it waits until it gets it */
};

u32 smbrdma_buffer_footprint(u32 size);
void smbrdma_memory_charge(atomic_long_t *account, long bytes);
bool smbrdma_memory_has_room(size_t bytes, enum smbrdma_need need);
bool smbrdma_memory_overdraw(atomic_long_t *account, size_t bytes, u32 receive_size);
u64 smbrdma_memory_used(void);

#endif /* _SMBRDMA_HOST_QUOTA_H */
