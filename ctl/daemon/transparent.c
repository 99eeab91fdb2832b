// SPDX-License-Identifier: GPL-2.0
/* Connects to the server from the client's own address (IP_TRANSPARENT), for preserve-address. */
#include <errno.h>
#include <unistd.h>

#include "daemon/transparent.h"
#include "lib/socket.h"

/*
 * Source ports lie below the ephemeral ranges of Linux and Windows, so that they cannot collide
 * with a connection that the client itself has to the server.
 */
#define FIRST_SOURCE_PORT 16384
#define SOURCE_PORTS 16384

static int bind_transparent(int fd, struct smbrdma_address *client)
{
	static unsigned int turn;

	if (client->family == AF_INET ? socket_set_option(fd, IPPROTO_IP, IP_TRANSPARENT, 1) :
					socket_set_option(fd, IPPROTO_IPV6, IPV6_TRANSPARENT, 1))
		return -1;
	for (int i = 0; i < SOURCE_PORTS; i++) {
		client->port = FIRST_SOURCE_PORT + turn++ % SOURCE_PORTS;
		if (!socket_bind(fd, client))
			return 0;
		if (errno != EADDRINUSE)
			break;
	}
	return -1;
}

int transparent_connect(struct routing *routing, struct smbrdma_address *client,
			const struct smbrdma_address *server, struct error *error)
{
	int fd = socket_open(server->family, IPPROTO_TCP, SOCK_NONBLOCK, error);

	if (fd < 0)
		return fd;
	socket_tune_tcp(fd);
	if (bind_transparent(fd, client)) {
		socket_fail(fd, "connect from", client, error);
		return -EPERM;
	}
	if (routing_add(routing, client, server, error)) {
		close(fd);
		return -EPERM;
	}
	if (!socket_connect(fd, server))
		return fd;
	fd = socket_fail(fd, "connect to", server, error);
	routing_remove(routing, client, server);
	return fd;
}
