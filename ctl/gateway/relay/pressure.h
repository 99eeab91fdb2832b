/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CTL_GATEWAY_RELAY_PRESSURE_H
#define CTL_GATEWAY_RELAY_PRESSURE_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Whether the host and this process's cgroups can spare @size bytes, and keep a reserve. Memory
 * that is @needed may come out of that reserve.
 */
bool memory_has_room(size_t size, bool needed);
/* Whether one of those cgroups has a limit */
bool memory_is_limited(void);

#endif
