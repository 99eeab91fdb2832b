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
	bool paused; /* it is at a limit, and whole frames may be waiting */
};

/* Translates the frames that have arrived, until a limit or a fault stops it. */
void flow_translate(struct flow *flow);
bool flow_is_full(const struct flow *flow);

/* Queues a message that did not come from the socket. */
void flow_inject(struct flow *flow, const uint8_t *message, uint32_t length);
/* Drops the replies that have arrived, but remembers their lease breaks. */
void flow_discard(struct flow *flow);

void flow_trim(struct flow *flow);

#endif
