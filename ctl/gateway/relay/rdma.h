/* SPDX-License-Identifier: GPL-2.0 */
/* The RDMA reads and writes of one connection. Calls return 0, or -1 with errno set. */
#ifndef CTL_GATEWAY_TRANSFERS_H
#define CTL_GATEWAY_TRANSFERS_H

#include "gateway/relay/piece.h"

struct transfers {
	const int *fd;
	STAILQ_HEAD(, piece) unstarted; /* fetches, which belong to an output */
	struct piece_list placing; /* started, and ours until collected */
	unsigned int fetching, started; /* reads, and all, that are not yet collected */
};

void transfers_init(struct transfers *transfers, const int *fd);
/* After the socket is closed. */
void transfers_destroy(struct transfers *transfers);

static inline bool transfers_are_full(const struct transfers *transfers)
{
	return transfers->started == SMBRDMA_MAX_TRANSFERS;
}

void transfers_queue_fetch(struct transfers *transfers, struct piece *piece);
/* Starts as many as there is room for. */
int transfers_start_fetches(struct transfers *transfers);

/* Posts @piece, and @frame unless NULL. On success, @piece is moved here from @list. */
int transfers_place(struct transfers *transfers, struct piece_list *list, struct piece *piece,
		    const struct piece *frame);

int transfers_collect(struct transfers *transfers);

#endif
