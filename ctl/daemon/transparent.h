/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CTL_DAEMON_TRANSPARENT_H
#define CTL_DAEMON_TRANSPARENT_H

#include "daemon/routing.h"

/*
 * Starts a TCP connection to @server from the IP address of @client, and stores the source port
 * in @client. Returns a non-blocking socket, whose routing rule the caller must later remove with
 * routing_remove(), or a negative errno: -EPERM if the client's address could not be used.
 */
int transparent_connect(struct routing *routing, struct smbrdma_address *client,
			const struct smbrdma_address *server, struct error *error);

#endif
