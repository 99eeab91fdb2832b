/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The listening sockets of the sections. The module expands an SMB Direct one into an endpoint
 * for every matching address, and follows addresses and devices by itself.
 */
#ifndef CTL_DAEMON_LISTEN_H
#define CTL_DAEMON_LISTEN_H

#include "daemon/state.h"
#include "lib/socket.h"

/* Opens and closes sockets, and sets each section's state. Returns whether all sections listen. */
bool listen_reconcile(struct daemon *daemon);
/* Fails if the module cannot yet listen on one of the addresses of a section that has started. */
int listen_check(const struct section *section, struct error *error);
/* Whether @section has a socket that it would keep for @binding */
bool listen_holds(struct section *section, const struct binding *binding);
/* Whether a socket of any section of that @role is in the way of @binding */
bool listen_overlaps(const struct daemon *daemon, enum relay_role role,
		     const struct binding *binding);
/* Closes the TCP sockets that have been made to stop listening, and returns how many. */
unsigned int listen_close_dead(struct daemon *daemon);
void listen_close_all(struct daemon *daemon);

#endif
