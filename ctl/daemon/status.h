/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CTL_DAEMON_STATUS_H
#define CTL_DAEMON_STATUS_H

#include "daemon/state.h"

/* The object that control.h describes. */
struct json_object *status_describe(struct daemon *daemon);

#endif
