/* SPDX-License-Identifier: GPL-2.0 */
/* One direction of a connection: frames are read, translated, and queued for the other socket. */
#ifndef CTL_GATEWAY_RELAY_FLOW_H
#define CTL_GATEWAY_RELAY_FLOW_H

#include "gateway/relay/input.h"
#include "gateway/relay/output.h"
#include "gateway/smb2/translate.h"

struct flow {
	bool is_requests;
	struct translator *translator;
	struct rdma_queue *rdma_queue;
	struct pool pool;
	struct input input;
	struct output output;
	bool paused; /* a limit stopped translation, so whole frames may be waiting in @input */
};

/* Translates the frames that have arrived, until a limit is reached or the connection ends. */
void flow_translate(struct flow *flow);
bool flow_is_full(const struct flow *flow);

/* Translates and queues a message as if it had arrived: a lease break from another channel. */
void flow_inject(struct flow *flow, const uint8_t *message, uint32_t length);
/* Drops the frames that have arrived, but remembers any lease breaks among them. */
void flow_discard(struct flow *flow);

/* Frees the buffers that are not in use. */
void flow_trim(struct flow *flow);

#endif
