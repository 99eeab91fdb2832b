/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CTL_GATEWAY_RELAY_PRESSURE_H
#define CTL_GATEWAY_RELAY_PRESSURE_H

#include <stdbool.h>

/* Whether allocating more could need writeback, which may itself pass through the gateway. */
bool memory_is_short(void);

#endif
