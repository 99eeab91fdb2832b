/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The outgoing message that translation builds from the received one. Its operations are all
 * that translation knows of sockets, buffers and RDMA. gateway/relay/message.c implements them,
 * and the unit tests have their own version.
 *
 * A function that fails has recorded why the connection ends, and returns -1 or NULL. Lists of
 * buffer descriptors are in wire format ([MS-SMBD] 2.2.3.1), at any alignment.
 */
#ifndef CTL_GATEWAY_SMB2_MESSAGE_H
#define CTL_GATEWAY_SMB2_MESSAGE_H

#include <stdint.h>

/* The implementation embeds struct message and struct payload in structures of its own. */
struct message {
	const struct message_ops *ops;
};

/* The data of a READ or WRITE, which the server may use until it replies. */
struct payload {
	void (*release)(struct payload *payload);
};

/* Each operation is described at its wrapper, message_NAME(). */
struct message_ops {
	uint32_t (*length)(const struct message *message);
	int (*keep)(struct message *message, uint8_t *data, uint32_t length);
	int (*pad)(struct message *message, uint32_t length);
	int (*rdma_read)(struct message *message, const void *descriptors, uint32_t count,
			 uint32_t length, struct payload **held);
	int (*rdma_write)(struct message *message, const void *descriptors, uint32_t count,
			  uint8_t *data, uint32_t length);
	void (*invalidate)(struct message *message, uint32_t rkey);
	struct payload *(*register_mr)(struct message *message, uint8_t *data, uint32_t length);
	int (*append_payload)(struct message *message, struct payload *payload, uint32_t length);
};

/* The bytes appended so far, without the frame's prefix. */
static inline uint32_t message_length(const struct message *message)
{
	return message->ops->length(message);
}

/*
 * Appends bytes of the received message without copying, so the caller may still edit
 * them until translation returns.
 */
static inline int message_keep(struct message *message, uint8_t *data, uint32_t length)
{
	return message->ops->keep(message, data, length);
}

/* Appends @length zero bytes. */
static inline int message_pad(struct message *message, uint32_t length)
{
	return message->ops->pad(message, length);
}

/*
 * Appends @length bytes that an RDMA read will fetch from the peer. If the server is to read
 * them in place, without a copy, this sets *@held, which must not be released until the server
 * has replied.
 */
static inline int message_rdma_read(struct message *message, const void *descriptors,
				    uint32_t count, uint32_t length, struct payload **held)
{
	return message->ops->rdma_read(message, descriptors, count, length, held);
}

/* Sends bytes of the received message to the peer by RDMA write, ahead of this message. */
static inline int message_rdma_write(struct message *message, const void *descriptors,
				     uint32_t count, uint8_t *data, uint32_t length)
{
	return message->ops->rdma_write(message, descriptors, count, data, length);
}

/*
 * Makes this message a Send with Invalidate of @rkey, which is a descriptor's Token
 * ([MS-SMBD] 3.1.4.2). A message carries only one, so the first call wins; the peer invalidates
 * its other rkeys itself.
 */
static inline void message_invalidate(struct message *message, uint32_t rkey)
{
	message->ops->invalidate(message, rkey);
}

/*
 * Registers an MR and appends its descriptors ([MS-SMBD] 3.1.4.3). The peer may read @data,
 * which is part of the received message, or if @data is NULL may write to a new buffer.
 */
static inline struct payload *message_register_mr(struct message *message, uint8_t *data,
						  uint32_t length)
{
	return message->ops->register_mr(message, data, length);
}

/* Appends the first @length bytes of @payload. */
static inline int message_append_payload(struct message *message, struct payload *payload,
					 uint32_t length)
{
	return message->ops->append_payload(message, payload, length);
}

/* Deregisters the payload's MR, if it has one ([MS-SMBD] 3.1.4.4), and lets go of its memory. */
static inline void payload_release(struct payload *payload)
{
	payload->release(payload);
}

#endif
