/* SPDX-License-Identifier: GPL-2.0 */
/* The pending READs and WRITEs whose replies need translating. */
#ifndef _SMBRDMA_PROTO_PENDING_H
#define _SMBRDMA_PROTO_PENDING_H

#include <linux/smbrdma.h>

#include "portable.h"

#define SMB2_PENDING_HASH_BITS 7

/* The data of a READ or WRITE, which the server may use until it replies */
struct smb2_payload {
	void (*release)(struct smb2_payload *payload);
};

struct smb2_pending {
	struct smb2_pending *next;
	u64 id;
	u64 session;
	u16 command;
	bool invalidate; /* the reply invalidates the first descriptor's rkey */
	bool shortened; /* a READ that stays inline, and now asks for only @length bytes */
	u32 length; /* bytes to move by RDMA; 0 if the server is to reject the request */
	struct smb2_payload *payload; /* set if the server reads or writes the data in place */
	u32 nr_descriptors;
	struct smbrdma_descriptor descriptors[]; /* the client's */
};

struct smb2_pending_table {
	struct smb2_pending *buckets[1 << SMB2_PENDING_HASH_BITS];
	u32 key; /* of the hash; chosen with the first entry */
	u32 count;
	u32 nr_descriptors;
};

struct smb2_pending *smbrdma_pending_find(struct smb2_pending_table *table, u64 id);
bool smbrdma_pending_has_session(const struct smb2_pending_table *table, u64 session);
struct smb2_pending *smbrdma_pending_add(struct smb2_pending_table *table, u64 id,
					 u32 nr_descriptors);
void smbrdma_pending_remove(struct smb2_pending_table *table, struct smb2_pending *request);
void smbrdma_pending_clear(struct smb2_pending_table *table);

/* The bytes that the table's entries take */
static inline size_t smbrdma_pending_size(const struct smb2_pending_table *table)
{
	return table->count * sizeof(struct smb2_pending) +
	       table->nr_descriptors * sizeof(struct smbrdma_descriptor);
}

#endif /* _SMBRDMA_PROTO_PENDING_H */
