/* SPDX-License-Identifier: GPL-2.0 */
/* The first step for an accepted connection: it is served now, or after the back-off's wait. */
#ifndef CTL_DAEMON_ADMIT_H
#define CTL_DAEMON_ADMIT_H

#include "daemon/state.h"

/* Takes over @fd, which a listening socket of @section has accepted. */
void admit(struct section *section, int fd, const struct smbrdma_address *client);
/* Closes the connections that still wait. */
void admit_stop(struct daemon *daemon);
void admit_visit(struct daemon *daemon, route_visitor *visit, void *context);

#endif
