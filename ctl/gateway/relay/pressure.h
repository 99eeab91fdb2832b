/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CTL_GATEWAY_RELAY_PRESSURE_H
#define CTL_GATEWAY_RELAY_PRESSURE_H

#include <stdbool.h>

/* Whether more memory could be had only by writing pages back, perhaps through us. */
bool memory_is_short(void);

#endif
