/* SPDX-License-Identifier: GPL-2.0 */
/* A listener's connections that its server holds, and that do not depend on the daemon. */
#ifndef CTL_DAEMON_HANDED_H
#define CTL_DAEMON_HANDED_H

#include "daemon/state.h"

int handed_start(struct daemon *daemon, struct error *error);
/* Forgets the connections, and leaves them open. */
void handed_stop(struct daemon *daemon);

/* Takes an accepted connection: hands it over or else, if its listener allows, has it relayed. */
void handed_open(const struct route *route, int fd);
/* Finds the connections that an earlier daemon handed over. The sections must exist. */
void handed_adopt(struct daemon *daemon);
/* Closes the connections that the configuration no longer admits; returns how many it cannot. */
unsigned int handed_review(struct daemon *daemon);
/* Brings each section's @handed_stats up to date. */
void handed_refresh(struct daemon *daemon);
void handed_visit(struct daemon *daemon, route_visitor *visit, void *context);

#endif
