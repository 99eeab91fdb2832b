/* SPDX-License-Identifier: GPL-2.0 */
/* Puts back what the daemon has set up, if something else removes it. */
#ifndef CTL_DAEMON_UPKEEP_H
#define CTL_DAEMON_UPKEEP_H

#include "daemon/state.h"

/* Starts a round of checks each second, for the losses of which the kernel sends no word. */
int upkeep_start(struct daemon *daemon, struct error *error);
void upkeep_stop(struct daemon *daemon);

/* For when a route or a rule may have gone. The second takes a request for each connection. */
void upkeep_routes(struct daemon *daemon);
void upkeep_rules(struct daemon *daemon);

#endif
