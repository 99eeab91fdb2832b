/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Routes a local server's replies back to a gateway socket that is bound to the client's
 * address. Each such socket has a rule that matches both addresses and both ports, and leads to
 * a table in which every address is local.
 */
#ifndef CTL_DAEMON_ROUTING_H
#define CTL_DAEMON_ROUTING_H

#include "daemon/child.h"
#include "lib/address.h"

struct routing {
	struct nl_sock *socket;
	uint32_t table;
	int lock_fd;
	struct child sweeper; /* removes the rules if the daemon is killed */
};

/* Removes what an earlier daemon left. The sweeper holds @lock_fd until it has finished. */
int routing_open(struct routing *routing, int lock_fd, struct error *error);
void routing_close(struct routing *routing);

/*
 * Both return 0 or a negative errno. routing_prepare() adds the table's route and starts the
 * sweeper, and may be repeated; routing_add() adds one connection's rule.
 */
int routing_prepare(struct routing *routing, int family, struct error *error);
int routing_add(struct routing *routing, const struct smbrdma_address *client,
		const struct smbrdma_address *server, struct error *error);
void routing_remove(struct routing *routing, const struct smbrdma_address *client,
		    const struct smbrdma_address *server);

#endif
