/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CTL_DAEMON_STATUS_H
#define CTL_DAEMON_STATUS_H

#include "daemon/state.h"

/* Returns a new object, with the keys that control.h lists for control_status(). */
struct json_object *status_describe(struct daemon *daemon);

#endif
