/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One connection through the gateway: an SMB Direct socket, a TCP socket, and a flow each way. A
 * listener and a connector differ only in which socket is the client's, and in their struct
 * translator_ops.
 */
#ifndef CTL_GATEWAY_RELAY_RELAY_H
#define CTL_GATEWAY_RELAY_RELAY_H

#include "gateway/relay/flow.h"
#include "gateway/relay/ipc.h"

enum relay_state {
	RELAY_CONNECTING, /* waiting for the server to accept */
	RELAY_RUNNING,
	RELAY_DRAINING, /* no new requests; those in flight may finish */
	RELAY_FLUSHING, /* the end is decided; what was translated is still being sent */
	RELAY_LINGERING, /* only TCP is open, until its peer closes too */
	RELAY_GONE,
};

/* One of the relay's two sockets. Its epoll events point to this structure. */
struct side {
	struct relay *relay;
	int fd;
	struct flow *from, *to;
	uint32_t events; /* the mask registered with epoll; 0 if the socket is not registered */
	int max_unsent; /* the limit last set on what waits in the socket; 0 before the first */
	bool hung_up; /* nothing more can be sent on the socket */
};

struct relay {
	LIST_ENTRY(relay) link;
	uint64_t tag;
	int epoll_fd, daemon_fd;

	enum relay_state state;
	unsigned int seconds_left; /* until this state's deadline; 0 if it has none */
	unsigned int seconds_idle;
	enum gateway_reason drain_reason;
	struct gateway_end end;
	bool identified; /* the daemon has been sent the client's GUID */
	bool watch_completions;
	int low_water; /* SO_RCVLOWAT of the TCP socket, or 0 for the default */

	struct side rdma, tcp;
	struct side *client, *server;
	struct budget budget;
	struct flow requests, replies;
	struct translator translator;
	struct rdma_queue rdma_queue;
};

/* Takes over both sockets, unless it returns NULL. */
struct relay *relay_create(const struct ipc_command *command, int client_fd, int server_fd,
			   struct section_stats *stats, int epoll_fd, int daemon_fd);
/* Frees a relay in RELAY_GONE. Check for that state after relay_handle() and relay_tick(). */
void relay_destroy(struct relay *relay);

void relay_handle(struct side *side, uint32_t events);
/* Call once a second. */
void relay_tick(struct relay *relay);
/* Call at short intervals while relay_awaits_memory(). */
void relay_retry(struct relay *relay);
void relay_drain(struct relay *relay, enum gateway_reason reason);
void relay_send_break(struct relay *relay, const uint8_t *lease_break);

static inline bool relay_awaits_memory(const struct relay *relay)
{
	return relay->budget.backoff;
}

#endif
