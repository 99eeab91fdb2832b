/* SPDX-License-Identifier: GPL-2.0 */
/* Serves /metrics over HTTP, from a process without privileges. */
#ifndef CTL_DAEMON_HTTP_H
#define CTL_DAEMON_HTTP_H

#include "daemon/state.h"

/* Starts, moves or stops the server. Returns whether it now matches the configuration. */
bool http_reconcile(struct daemon *daemon);
/* Why the server is not running although it is configured, or NULL. */
const char *http_error(const struct daemon *daemon);
/* Returns 0 if the server could run as @config says, or is off there. It changes nothing. */
int http_foresee(const struct daemon *daemon, const struct config *config, struct error *error);
/* Stops a server whose socket no longer listens, and returns whether it did. */
bool http_stop_if_deaf(struct daemon *daemon);
void http_stop(struct daemon *daemon);

#endif
