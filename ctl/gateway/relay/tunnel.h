/* SPDX-License-Identifier: GPL-2.0 */
/* The connections of "fallback = tcp": two TCP sockets, between which bytes pass unchanged. */
#ifndef CTL_GATEWAY_RELAY_TUNNEL_H
#define CTL_GATEWAY_RELAY_TUNNEL_H

#include <stdbool.h>
#include <sys/queue.h>

#include "gateway/relay/ipc.h"

/* All of a worker's tunnels. The owner sets both descriptors. */
struct tunnels {
	int epoll_fd; /* for them alone; call tunnels_handle() when it is readable */
	int daemon_fd;
	LIST_HEAD(, tunnel) all;
};

/* Takes over the client's and the server's connected sockets, unless it returns false. */
bool tunnel_create(struct tunnels *tunnels, uint64_t tag, const int fds[2],
		   struct section_stats *stats);
/* As relay_drain(). It does nothing if no tunnel has @tag. */
void tunnel_drain(struct tunnels *tunnels, uint64_t tag, enum gateway_reason reason);

void tunnels_handle(struct tunnels *tunnels);
/* Call once a second. */
void tunnels_tick(struct tunnels *tunnels);

#endif
