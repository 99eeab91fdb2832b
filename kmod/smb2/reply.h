/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_SMB2_REPLY_H
#define _SMBRDMA_SMB2_REPLY_H

#include "internal.h"

struct smb2_reply {
	struct smbrdma_smb2 *smb2;
	refcount_t refs; /* its writer's, its Send's, and one for each RDMA Write */
	bool lost; /* one of those failed */
	bool prepaid; /* the data that it still lacks has been charged */
	u32 length; /* of the message, or of the slice */
	u32 written; /* its part of out.unsent */
	u32 charge; /* memory charged for this structure, spliced pages and descriptors */
	u32 overhead; /* the part of that for its fragments, until they are charged themselves */
	u32 held; /* its part of out.held */

	/* The message is head, and then pages. */
	u8 *head;
	u32 head_size, head_filled;
	struct smbrdma_pages pages;
	u32 max_vecs;
	/* Ranges of head: those that are sent grow from the start, those placed from the end. */
	struct kvec *ranges;
	u32 max_ranges;
	struct bio_vec vecs[];
};

/* A reply that is being translated */
struct translation {
	struct smb2_message message;
	struct smb2_reply *reply;
	u32 nr_sent, nr_placed; /* ranges */
	bool sends_pages;
};

static inline u32 reply_missing(const struct smb2_reply *reply)
{
	return reply->length - reply->head_filled - reply->pages.length;
}

static inline void reply_charge(struct smb2_reply *reply, int bytes)
{
	reply->charge += bytes;
	smbrdma_conn_charge(reply->smb2->conn, bytes);
}

/* reply.c */
extern const struct smb2_message_ops smbrdma_reply_ops;
void smbrdma_reply_destroy(struct smb2_reply *reply);
void smbrdma_reply_put(void *context, int error);
size_t smbrdma_reply_size(u32 head_size, u32 vecs);
struct smb2_reply *smbrdma_reply_create(struct smbrdma_smb2 *smb2, u32 head_size, u32 paged);
int smbrdma_reply_keep(struct smb2_message *message, u8 *data, u32 length);
int smbrdma_reply_translate(struct smbrdma_smb2 *smb2, struct translation *translation, u32 length);
int smbrdma_reply_send(struct smbrdma_smb2 *smb2, const struct translation *translation);
void smbrdma_reply_launch(struct smb2_reply *reply);
int smbrdma_replies_fail(struct smbrdma_smb2 *smb2, enum smbrdma_reason reason);
int smbrdma_reply_fill(struct smbrdma_smb2 *smb2, struct iov_iter *from, bool splice);
bool smbrdma_replies_may_start(struct smbrdma_smb2 *smb2);

/* paced.c */
int smbrdma_paced_begin(struct smbrdma_smb2 *smb2);
int smbrdma_paced_write(struct smbrdma_smb2 *smb2, struct iov_iter *from, bool splice);
void smbrdma_paced_destroy(struct smbrdma_smb2 *smb2);

#endif /* _SMBRDMA_SMB2_REPLY_H */
