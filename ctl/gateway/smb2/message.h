/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The relay's outgoing message. It adds to struct smb2_message_ops what a connector needs, and
 * is all that translation knows of sockets, buffers and RDMA. gateway/relay/message.c implements
 * it, and the unit tests have their own version.
 *
 * An operation that fails has recorded why the connection ends, and returns -1 or NULL.
 */
#ifndef CTL_GATEWAY_SMB2_MESSAGE_H
#define CTL_GATEWAY_SMB2_MESSAGE_H

#include <stdint.h>

#include "lib/util.h"
#include "proto/translate.h"

struct message_ops {
	struct smb2_message_ops base;
	/*
	 * Registers an MR and appends its descriptors ([MS-SMBD] 3.1.4.3). The peer may read
	 * @data, which is part of the received message, or if @data is NULL may write to a new
	 * buffer. Releasing the payload deregisters the MR (3.1.4.4).
	 */
	struct smb2_payload *(*register_mr)(struct smb2_message *message, uint8_t *data,
					    uint32_t length);
	/* Appends the first @length bytes of @payload. */
	int (*append_payload)(struct smb2_message *message, struct smb2_payload *payload,
			      uint32_t length);
};

static inline const struct message_ops *message_ops(const struct smb2_message *message)
{
	return container_of(message->ops, struct message_ops, base);
}

#endif
