/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_HOST_QUOTA_H
#define _SMBRDMA_HOST_QUOTA_H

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

#endif /* _SMBRDMA_HOST_QUOTA_H */
