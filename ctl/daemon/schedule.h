/* SPDX-License-Identifier: GPL-2.0 */
/* Lets the files that reconcile.c calls ask for another pass, without depending on it. */
#ifndef CTL_DAEMON_SCHEDULE_H
#define CTL_DAEMON_SCHEDULE_H

#include "daemon/state.h"

/* Creates the timer, disarmed. @handler is given @daemon. Returns a negative errno on failure. */
int schedule_init(struct daemon *daemon, sd_event_time_handler_t handler);
/* Reconciles after a short delay, so that a burst of events costs one pass. */
void schedule_reconcile(struct daemon *daemon);
/* Reconciles in a second, to retry something that has just failed. */
void schedule_retry(struct daemon *daemon);

#endif
