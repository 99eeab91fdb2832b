/* SPDX-License-Identifier: GPL-2.0 */
/* Follows links, addresses and the module, and has the daemon reconcile when they change. */
#ifndef CTL_DAEMON_WATCHERS_H
#define CTL_DAEMON_WATCHERS_H

#include "daemon/state.h"

int watchers_start(struct daemon *daemon, struct error *error);
void watchers_stop(struct daemon *daemon);

#endif
