/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The memory that one connection may use, which counts against the module's max-memory.
 *
 * A connection always has its share, SMBRDMA_OWNER_SHARE, which is enough to pass on a message of
 * any size in parts. More is borrowed, and the module, the host or a cgroup may refuse that.
 */
#ifndef CTL_GATEWAY_RELAY_BUDGET_H
#define CTL_GATEWAY_RELAY_BUDGET_H

#include <stdbool.h>
#include <stddef.h>

/* The share is three buffers, the bookkeeping, and one request's addition to that. */
#define SHARE_BUFFER_SIZE (36 * 1024)
#define SHARE_BOOKKEEPING (12 * 1024)
#define SHARE_ONE_REQUEST (8 * 1024)

enum loan {
	LOAN_WANTED, /* for speed only */
	LOAN_NEEDED, /* for a message that cannot pass in parts */
};

struct budget {
	/* Set by the owner, who zeroes all other members. */
	const int *fd; /* the SMB Direct socket; negative once it is closed */

	unsigned int share_buffers;
	size_t borrowed, charged;
	size_t bookkeeping; /* bytes of pieces and scraps, which their files keep up to date */
	size_t cover; /* the part of @borrowed that is for bookkeeping */
	size_t peak; /* the most that budget_cover() has granted since the last tick */

	size_t refused; /* the smallest wanted loan that was refused since the last tick, or 0 */
	unsigned int backoff; /* calls of budget_retry() until a needed loan is asked for again */
	bool had_turn, must_yield;
};

/* Adds @change to the number of buffers that the share holds. */
void budget_use_share(struct budget *budget, int change);
bool budget_borrow(struct budget *budget, size_t size, enum loan loan);
void budget_repay(struct budget *budget, size_t size);
/* Whether there may be @size bytes of bookkeeping in all. It borrows for that if it must. */
bool budget_cover(struct budget *budget, size_t size, enum loan loan);

/* Call once a second, with the bytes of bookkeeping that there are. */
void budget_tick(struct budget *budget, size_t bookkeeping);
/* Nothing announces that memory has come free, so call this at short intervals while @backoff. */
void budget_retry(struct budget *budget);

/* Whether memory was short at budgets_tick(), or any connection has been refused a loan since. */
bool budgets_are_tight(void);
/* Call once a second for the whole process. */
void budgets_tick(void);

#endif
