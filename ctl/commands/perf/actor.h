/* SPDX-License-Identifier: GPL-2.0 */
/* One end of a selftest. The client and the server move and verify data with this same code. */
#ifndef CTL_COMMANDS_PERF_ACTOR_H
#define CTL_COMMANDS_PERF_ACTOR_H

#include "layout.h"
#include "orders.h"

/* struct perf_order, in host order */
struct order {
	uint32_t verb, access;
	struct layout layout;
	uint64_t number;
};

struct actor {
	struct perf_link *link;
	uint8_t *memory; /* pinned; it grows to fit each order */
	size_t room;
	uint32_t buffer;

	struct order offer;
	uint32_t registrations[LAYOUT_MAX_PIECES], registration_count;
	uint32_t token; /* of the offer's first descriptor */

	/* Those that PERF_DO_OFFER made, or the peer's for a transfer */
	struct smbrdma_descriptor descriptors[SMBRDMA_MAX_REGIONS];
	uint32_t descriptor_count;
};

/*
 * Checks and carries out an order from PERF_DO_SEND on. Returns 0, -EBADMSG for wrong data or
 * another negative errno, explained in the link. After a failure the link must be closed.
 */
int actor_do(struct actor *actor, const struct order *order);
/* Verifies that the latest offer holds its pattern. The peer must have lost its access. */
int actor_verify_offer(struct actor *actor);
/* Frees the memory, and makes the actor ready for another connection. */
void actor_reset(struct actor *actor);

#endif
