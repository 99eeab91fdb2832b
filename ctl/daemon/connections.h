/* SPDX-License-Identifier: GPL-2.0 */
/* The daemon's record of each relayed connection. The daemon never reads its data. */
#ifndef CTL_DAEMON_CONNECTIONS_H
#define CTL_DAEMON_CONNECTIONS_H

#include "daemon/state.h"

/* Counts and labels @fd, which a listening socket of @section has accepted, and finds its server. */
struct route connection_route(struct section *section, int fd,
			      const struct smbrdma_address *client);
/* Takes over @fd, which a listener has accepted. The route's section must still be configured. */
void connection_relay(const struct route *route, int fd);
/* Closes @fd, a client that has not reached its server, and records why. */
void connection_refuse(const struct route *route, int fd, enum gateway_reason reason,
		       const char *detail);
/* The reason to record when connecting to a server fails with @err, a negative errno */
enum gateway_reason connection_reason_of(int err);

/* Begins a connector's SMB Direct connection, and sets the route's ID. Returns as socket.h says. */
int connection_open_rdma(struct route *route, struct error *error);
/* Takes over a connector's sockets, the client's and then the server's, for a worker to relay. */
void connection_start(const struct route *route, const int fds[2], bool over_tcp);

void connections_handle_event(struct worker *worker, struct ipc_event *event);
/* Ends and frees the connections of a worker that has stopped or died. */
void connections_abandon(struct worker *worker);

/* Drains the connections that the configuration no longer admits, or all at shutdown. */
void connections_review(struct daemon *daemon);
/* Visits the connections that have not ended. */
void connections_visit(struct daemon *daemon, route_visitor *visit, void *context);

#endif
