/* SPDX-License-Identifier: GPL-2.0 */
/* The processes that relay connections, one for each CPU that the daemon may use. */
#ifndef CTL_DAEMON_WORKERS_H
#define CTL_DAEMON_WORKERS_H

#include "daemon/state.h"

int workers_create(struct daemon *daemon, struct error *error);
void workers_destroy(struct daemon *daemon);
/* Starts the workers that are not running. Returns whether all are running now. */
bool workers_reconcile(struct daemon *daemon);

#endif
