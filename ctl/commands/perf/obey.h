/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CTL_COMMANDS_PERF_OBEY_H
#define CTL_COMMANDS_PERF_OBEY_H

#include "actor.h"

/* The most that one client holds: pinned memory, a message, a copy to compare with, and margins */
#define OBEY_MAX_MEMORY (3 * LAYOUT_MAX_SIZE + (1 << 20))

/* Serves "selftest" on a connection that has been welcomed. Returns 0 if the client ended it. */
int obey_orders(struct perf_link *link);

#endif
