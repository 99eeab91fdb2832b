/* SPDX-License-Identifier: GPL-2.0 */
/* The relay's outgoing message: a list of pieces that refer to data, which is never copied. */
#ifndef CTL_GATEWAY_RELAY_MESSAGE_H
#define CTL_GATEWAY_RELAY_MESSAGE_H

#include "gateway/relay/frame.h"
#include "gateway/relay/output.h"

struct relay_message {
	struct smb2_message base;
	struct translator *translator;
	struct frame *frame; /* the received one, whose prefix is reused with the new length */
	struct output *output;
	struct rdma_queue *rdma_queue;

	struct piece_list pieces;
	struct piece *gap; /* where the bytes go that follow the frame's head, if anywhere */
};

/* Begins the outgoing message for @frame. Returns 0 or -1. */
int message_begin(struct relay_message *message, struct translator *translator, struct frame *frame,
		  struct output *output, struct rdma_queue *rdma_queue);
/* Every message that was begun is either committed to its output or abandoned. */
void message_commit(struct relay_message *message);
void message_abandon(struct relay_message *message);

#endif
