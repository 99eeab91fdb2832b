/* SPDX-License-Identifier: GPL-2.0 */
/* Watches the live connections, and the counters of their ports, for a while. */
#ifndef CTL_COMMANDS_DOCTOR_WATCH_H
#define CTL_COMMANDS_DOCTOR_WATCH_H

#include "lib/netlink.h"
#include "verdict.h"

/*
 * Returns the number of established connections that it saw twice or more, in an array that the
 * caller frees; or a negative errno. It returns sooner than @nsec if all of them are idle.
 */
int watch_conns(struct netlink *nl, const struct device_record *devices, int device_count,
		uint64_t nsec, struct watched **watched);

#endif
