/* SPDX-License-Identifier: GPL-2.0 */
/* The daemon's side of a connection: dialling the server, and accounting for the end. */
#ifndef CTL_DAEMON_CONNECTIONS_H
#define CTL_DAEMON_CONNECTIONS_H

#include "daemon/state.h"

/* Takes over @fd, which a door of @section has accepted. */
void connection_open(struct section *section, int fd, const struct smbrdma_address *client);

void connections_handle_event(struct worker *worker, struct ipc_event *event);
/* For a worker that has died. */
void connections_abandon(struct worker *worker);

/* Drains those that the configuration no longer admits, or all if the daemon is draining. */
void connections_review(struct daemon *daemon);

#endif
