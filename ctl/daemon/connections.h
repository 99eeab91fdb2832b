/* SPDX-License-Identifier: GPL-2.0 */
/* The daemon's record of each relayed connection. The daemon never reads its data. */
#ifndef CTL_DAEMON_CONNECTIONS_H
#define CTL_DAEMON_CONNECTIONS_H

#include "daemon/state.h"

/* Counts and labels @fd, which a listening socket of @section has accepted, and finds its server. */
struct route connection_route(struct section *section, int fd,
			      const struct smbrdma_address *client);
/* Takes over @fd. The route's section must still be configured. */
void connection_relay(const struct route *route, int fd);

void connections_handle_event(struct worker *worker, struct ipc_event *event);
/* Ends and frees the connections of a worker that has stopped or died. */
void connections_abandon(struct worker *worker);

/* Drains the connections that the configuration no longer admits, or all at shutdown. */
void connections_review(struct daemon *daemon);

#endif
