/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Routes a local server's replies back to a gateway socket that is bound to the client's
 * address. Each such socket has a rule that matches both addresses and both ports, and leads to
 * a table in which every address is local.
 */
#ifndef CTL_DAEMON_ROUTING_H
#define CTL_DAEMON_ROUTING_H

#include "daemon/child.h"
#include "daemon/repairs.h"
#include "lib/address.h"

struct nlmsghdr;

/* A route that the table must have */
struct table_route {
	int family, ifindex;
};

struct routing {
	struct nl_sock *socket;
	uint32_t table;
	int lock_fd;
	struct table_route *routes;
	size_t route_count;
	struct repair *repairs; /* the daemon's, for a route that a new connection finds gone */
	struct child sweeper; /* removes the rules if the daemon is killed */
};

/* Removes what an earlier daemon left. The sweeper holds @lock_fd until it has finished. */
int routing_open(struct routing *routing, int lock_fd, struct repair *repairs, struct error *error);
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

/* Whether an rtnetlink notification says that another program deleted a rule or route of ours */
bool routing_reports_loss(const struct routing *routing, const struct nlmsghdr *message);
/* Adds the routes that are missing, and counts them in *@restored. Returns 0 or a negative errno. */
int routing_restore_routes(struct routing *routing, unsigned int *restored, struct error *error);
/* Both return 1 if it had gone and is back, 0 if it had not, or a negative errno. */
int routing_restore_rule(struct routing *routing, const struct smbrdma_address *client,
			 const struct smbrdma_address *server, struct error *error);
int routing_restore_sweeper(struct routing *routing, struct error *error);
/* Replaces the sweeper with one that holds @lock_fd. */
void routing_change_lock(struct routing *routing, int lock_fd);

#endif
