/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The listening sockets of the sections. The module expands an SMB Direct one into an endpoint
 * for every matching address, and follows addresses and devices by itself.
 */
#ifndef CTL_DAEMON_LISTEN_H
#define CTL_DAEMON_LISTEN_H

#include "daemon/state.h"

/* Opens and closes sockets, and sets each section's state. Returns whether all sections listen. */
bool listen_reconcile(struct daemon *daemon);
/* Closes the TCP sockets that have been made to stop listening, and returns how many. */
unsigned int listen_close_dead(struct daemon *daemon);
void listen_close_all(struct daemon *daemon);

#endif
