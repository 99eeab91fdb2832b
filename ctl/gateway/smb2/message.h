/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The message that a translation builds from the one that arrived. This is all
 * that translation knows of sockets and buffers, so tests can stand in for it.
 *
 * Whatever fails has recorded the fault, and returns -1 or NULL. Descriptor
 * lists are as on the wire, at any alignment.
 */
#ifndef CTL_GATEWAY_SMB2_MESSAGE_H
#define CTL_GATEWAY_SMB2_MESSAGE_H

#include <stdint.h>

struct message;
struct payload; /* memory that a peer may be using */

uint32_t message_length(const struct message *message);

/* Appends bytes of the arrived message, which may be edited until the translation returns. */
int message_keep(struct message *message, uint8_t *data, uint32_t length);
int message_pad(struct message *message, uint32_t length);

/*
 * Appends what an RDMA read will bring. If the server is to read that in place,
 * *@loan is set, and must stay open until the server has answered.
 */
int message_rdma_read(struct message *message, const void *descriptors, uint32_t count,
		      uint32_t length, struct payload **held);
/* Has an RDMA write place bytes of the arrived message, ahead of this one. */
int message_rdma_write(struct message *message, const void *descriptors, uint32_t count,
		       uint8_t *data, uint32_t length);
/* Only one token fits a message, and the first wins: its owner invalidates the others. */
void message_invalidate(struct message *message, uint32_t rkey);

/*
 * Lets the peer read @data, which is part of the arrived message, or with NULL
 * write to new space, and appends the descriptors.
 */
struct payload *message_register_mr(struct message *message, uint8_t *data, uint32_t length);
/* Appends the first @length bytes of @region. */
int message_append_payload(struct message *message, struct payload *payload, uint32_t length);
/* Ends the peer's access. */
void payload_release(struct payload *payload);

#endif
