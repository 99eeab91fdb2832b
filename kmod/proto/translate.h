/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Translates one connection's SMB2 messages between RDMA channels and inline data, for
 * a server that knows only TCP. The socket's SMB2 mode and the daemon's relay both run
 * this code, which does no I/O: it describes each outgoing message through struct
 * smb2_message_ops.
 *
 * A function that returns -1 or NULL has failed, and the connection must end. Then
 * translator->reason says why, unless it was one of those operations that failed.
 * Wherever it can, translation instead makes one request fail, and says why in the
 * message's @refusal. It may then drop the end of the message, without looking at it.
 */
#ifndef _SMBRDMA_PROTO_TRANSLATE_H
#define _SMBRDMA_PROTO_TRANSLATE_H

#include "pending.h"
#include "smb2.h"

/* As many as the SMB2 credits that Samba and Windows grant a connection */
#define SMB2_MAX_PENDING 8192U

/* The outgoing message, which its implementation embeds in a structure of its own */
struct smb2_message {
	const struct smb2_message_ops *ops;
	u32 length; /* bytes appended so far, without a prefix; the operations count them */
	u32 invalid_requests; /* elements whose RDMA channel cannot be served */
	/* Why a legal request is made to fail, with translator->detail; or 0 */
	enum smbrdma_reason refusal;
	u32 rkey; /* a descriptor's Token, for a Send with Invalidate ([MS-SMBD] 3.1.4.2) */
	bool invalidate;
};

/* Lists of buffer descriptors are in wire format ([MS-SMBD] 2.2.3.1), at any alignment. */
struct smb2_message_ops {
	/*
	 * Appends bytes of the received message. They are not to be copied yet, since
	 * translation may edit them until it returns.
	 */
	int (*keep)(struct smb2_message *message, u8 *data, u32 length);
	/* Appends fewer than SMB2_ALIGNMENT zero bytes. */
	int (*pad)(struct smb2_message *message, u32 length);
	/*
	 * Appends @length bytes that an RDMA Read will fetch from the peer. It may set
	 * *@held, which is then released when the server has replied.
	 */
	int (*rdma_read)(struct smb2_message *message, const void *descriptors, u32 count,
			 u32 length, struct smb2_payload **held);
	/* Sends bytes of the received message by RDMA Write, ahead of this message. */
	int (*rdma_write)(struct smb2_message *message, const void *descriptors, u32 count,
			  u8 *data, u32 length);
};

/* What a server may do that cannot be translated without the session's keys */
enum smb2_obstacle {
	SMB2_OBSTACLE_NONE,
	SMB2_OBSTACLE_RDMA_TRANSFORM,
	SMB2_OBSTACLE_ENCRYPTED_REPLY,
};

struct smb2_translator {
	/* Set by the owner, who zeroes all other members */
	u32 max_transfer; /* the transport's negotiated MaxReadWriteSize */
	u32 max_request, max_reply; /* the largest messages that server and client accept */
	u32 max_pending; /* the owner takes no more requests while this many are pending */
	/* No request has been encrypted. An owner that sets it clears it for those it bypasses. */
	bool client_in_clear;

	/* Learnt from the server's replies; 0 until then */
	u16 dialect;
	u32 max_read, max_write;
	bool authenticated;
	bool encrypts_rdma; /* the RDMA transform for encryption was negotiated */

	struct smb2_pending_table pending;
	enum smbrdma_reason reason;
	enum smb2_obstacle obstacle; /* tells more than a @reason of SMBRDMA_REASON_BAD_REPLY */
	char detail[96];
};

/* Appends one element to @out, translated. */
typedef int smb2_element_fn(struct smb2_translator *translator, struct smb2_message *out,
			    const struct smb2_element *element);

/* translate.c */
int smbrdma_translate_request(struct smb2_translator *translator, struct smb2_message *out,
			      u8 *data, u32 length, smb2_element_fn *each);
int smbrdma_translate_reply(struct smb2_translator *translator, struct smb2_message *out, u8 *data,
			    u32 length, smb2_element_fn *each);
__printf(3, 4) int smbrdma_translator_fail(struct smb2_translator *translator,
					   enum smbrdma_reason reason, const char *format, ...);
__printf(4, 5) void smbrdma_translator_refuse(struct smb2_translator *translator,
					      struct smb2_message *out, enum smbrdma_reason reason,
					      const char *format, ...);
struct smb2_pending *smbrdma_translator_add(struct smb2_translator *translator,
					    const struct smb2_element *request, u32 length,
					    u32 nr_descriptors);
struct smb2_pending *smbrdma_translator_match(struct smb2_translator *translator,
					      const struct smb2_element *reply);
u32 smbrdma_translator_limit(const struct smb2_translator *translator,
			     const struct smb2_element *request);
bool smbrdma_translator_full(const struct smb2_translator *translator);
int smbrdma_reject_request(struct smb2_message *out, const struct smb2_element *request,
			   u32 length);
int smbrdma_fail_reply(struct smb2_message *out, const struct smb2_element *reply, u32 length);

/* rdma_channel.c */
smb2_element_fn smbrdma_channel_request, smbrdma_channel_reply;
bool smbrdma_channel_wants_request(u8 *head, u32 length);
u32 smbrdma_channel_reply_needs(u8 *head, u32 length);

static inline int smb2_keep_element(struct smb2_message *out, const struct smb2_element *element)
{
	return out->ops->keep(out, element->data, element->length);
}

#endif /* _SMBRDMA_PROTO_TRANSLATE_H */
