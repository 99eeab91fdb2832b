/* SPDX-License-Identifier: GPL-2.0 */
/* An SMB Direct socket listens even if its port is taken: the module keeps trying for it. */
#ifndef CTL_DAEMON_ENDPOINTS_H
#define CTL_DAEMON_ENDPOINTS_H

#include "lib/netlink.h"
#include "lib/socket.h"

/* Fails with -EADDRNOTAVAIL if the daemon's socket for @binding is still trying on any address. */
int endpoints_check(struct netlink *nl, const struct binding *binding, struct error *error);

#endif
