/* SPDX-License-Identifier: GPL-2.0 */
/* Makes what runs agree with the configuration and with the state of the host. */
#ifndef CTL_DAEMON_RECONCILE_H
#define CTL_DAEMON_RECONCILE_H

#include "daemon/state.h"

/* Starts and stops whatever differs. What cannot start is retried every second. */
void reconcile(struct daemon *daemon);

#endif
