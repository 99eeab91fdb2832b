/* SPDX-License-Identifier: GPL-2.0 */
/* Finds a way from a connector's client to its server. */
#ifndef CTL_DAEMON_DIAL_H
#define CTL_DAEMON_DIAL_H

#include "daemon/state.h"

/* Takes over @fd, which a connector has accepted. The route's section must still be configured. */
void dial_start(const struct route *route, int fd);
/* Closes the clients whose connector has gone, or all at shutdown. The caller reaps the sections. */
void dials_review(struct daemon *daemon);
void dials_visit(struct daemon *daemon, route_visitor *visit, void *context);

#endif
