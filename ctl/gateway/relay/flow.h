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
	struct piece *gap; /* where the rest of a frame that passes in parts goes; NULL drops it */
	bool paused; /* a limit stopped translation, so whole frames may be waiting in @input */
	bool starved; /* that limit is a lack of memory */
	unsigned int
		seconds_needed; /* for which the frame that is arriving has had a needed loan */
};

/* Translates what has arrived, until a limit is reached or the connection ends. */
void flow_translate(struct flow *flow);
bool flow_is_full(const struct flow *flow);
/* The bytes that both directions hold in small allocations. */
size_t flow_bookkeeping(const struct flow *flow);

/* Translates and queues a message as if it had arrived: a lease break from another channel. */
void flow_inject(struct flow *flow, const uint8_t *message, uint32_t length);
/* Drops the frames that have arrived, but remembers any lease breaks among them. */
void flow_discard(struct flow *flow);

/* Call once a second. */
void flow_tick(struct flow *flow);

#endif
