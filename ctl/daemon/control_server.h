/* SPDX-License-Identifier: GPL-2.0 */
/* The daemon's side of the control socket; control.c has the protocol. */
#ifndef CTL_DAEMON_CONTROL_SERVER_H
#define CTL_DAEMON_CONTROL_SERVER_H

#include "daemon/state.h"

/* The caller must hold the lock on the runtime directory. */
int control_server_start(struct daemon *daemon, struct error *error);
/* Returns 1 if the socket's file had gone and is back, 0 if it had not, or a negative errno. */
int control_server_restore(struct daemon *daemon, struct error *error);
void control_server_stop(struct daemon *daemon);

#endif
