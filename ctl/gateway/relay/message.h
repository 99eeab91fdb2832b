/* SPDX-License-Identifier: GPL-2.0 */
/* The relay's side of message.h: a message is a list of pieces, and its data is never copied. */
#ifndef CTL_GATEWAY_RELAY_MESSAGE_H
#define CTL_GATEWAY_RELAY_MESSAGE_H

#include "gateway/relay/output.h"
#include "gateway/smb2/message.h"

struct message {
	struct buffer *source;
	uint8_t *prefix; /* in @source; it is rewritten and sent with the message */
	struct output *output;
	struct rdma_queue *rdma_queue;

	struct piece_list pieces;
	uint32_t length;
};

/* Begins the translation of the frame at @prefix. Returns 0 or -1. */
int message_begin(struct message *message, struct buffer *source, uint8_t *prefix,
		  struct output *output, struct rdma_queue *rdma_queue);
/* One of these must follow. */
void message_commit(struct message *message);
void message_abandon(struct message *message);

#endif
