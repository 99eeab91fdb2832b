// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "daemon/sockets.h"

/*
 * Below the ports that Linux and Windows choose, so that a connection made in a
 * client's name does not collide with one that the client itself has to the server.
 */
#define FIRST_SOURCE_PORT 16384
#define SOURCE_PORTS 16384

#define BACKLOG 1024

static int set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value));
}

static int bind_to(int fd, const struct smbrdma_address *address)
{
	struct sockaddr_storage storage;
	socklen_t size = address_to_sockaddr(address, &storage);

	return bind(fd, (struct sockaddr *)&storage, size);
}

static int connect_to(int fd, const struct smbrdma_address *address)
{
	struct sockaddr_storage storage;
	socklen_t size = address_to_sockaddr(address, &storage);

	return connect(fd, (struct sockaddr *)&storage, size) && errno != EINPROGRESS ? -1 : 0;
}

/* Describes errno and closes @fd. */
static int give_up(int fd, const char *action, const struct smbrdma_address *address,
		   struct error *error)
{
	const char *cure = "";
	int err = errno;

	if (err == EACCES)
		cure = "; ports below 1024 need CAP_NET_BIND_SERVICE";
	else if (err == EADDRINUSE)
		cure = "; another section or program has it";
	close(fd);
	return error_set(error, err, "cannot %s %s: %s%s", action, address_text(address),
			 strerror(err), cure);
}

static int open_socket(int family, int protocol, struct error *error)
{
	int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol);

	if (fd >= 0)
		return fd;
	if (protocol == IPPROTO_SMBRDMA && errno == EPROTONOSUPPORT)
		return error_set(error, errno,
				 "the module is not loaded; run \"modprobe smbrdma\"");
	if (protocol == IPPROTO_SMBRDMA && (errno == EPERM || errno == EACCES))
		return error_set(error, EACCES,
				 "SMB Direct sockets need CAP_NET_ADMIN, or the allowed-group");
	return error_set(error, errno, "cannot make a socket: %s", strerror(errno));
}

int socket_set_allow(int fd, const struct smbrdma_network *allow, size_t count, struct error *error)
{
	if (setsockopt(fd, SOL_SMBRDMA, SMBRDMA_SO_ALLOW, allow, count * sizeof(*allow)))
		return error_set(error, errno, "cannot set \"allow\": %s", strerror(errno));
	return 0;
}

static int apply_binding(int fd, const struct binding *binding)
{
	const struct smbrdma_address *address = &binding->address;

	if (set_option(fd, SOL_SMBRDMA, SMBRDMA_SO_FREEBIND, 1))
		return -1;
	if (address->family == AF_INET6 && set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1))
		return -1;
	if (!address->port && set_option(fd, SOL_SMBRDMA, SMBRDMA_SO_STANDARD_PORT, 1))
		return -1;
	if (binding->ifindex && set_option(fd, SOL_SOCKET, SO_BINDTOIFINDEX, binding->ifindex))
		return -1;
	if (*binding->device && setsockopt(fd, SOL_SMBRDMA, SMBRDMA_SO_DEVICE, binding->device,
					   strlen(binding->device)))
		return -1;
	return bind_to(fd, address);
}

int socket_listen_rdma(const struct binding *binding, const struct smbrdma_network *allow,
		       size_t allow_count, struct error *error)
{
	int fd = open_socket(binding->address.family, IPPROTO_SMBRDMA, error);

	if (fd < 0)
		return fd;
	if (socket_set_allow(fd, allow, allow_count, error)) {
		close(fd);
		return -EINVAL;
	}
	if (apply_binding(fd, binding) || listen(fd, BACKLOG))
		return give_up(fd, "listen on", &binding->address, error);
	return fd;
}

int socket_connect_rdma(const struct smbrdma_address *server, struct error *error)
{
	int fd = open_socket(server->family, IPPROTO_SMBRDMA, error);

	if (fd < 0)
		return fd;
	if (set_option(fd, SOL_SMBRDMA, SMBRDMA_SO_STANDARD_PORT, !server->port) ||
	    connect_to(fd, server))
		return give_up(fd, "connect to", server, error);
	return fd;
}

void socket_tune_tcp(int fd)
{
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
}

int socket_listen_tcp(const struct smbrdma_address *address, struct error *error)
{
	int fd = open_socket(address->family, IPPROTO_TCP, error);

	if (fd < 0)
		return fd;
	set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	if (bind_to(fd, address) || listen(fd, BACKLOG))
		return give_up(fd, "listen on TCP", address, error);
	return fd;
}

int socket_connect_tcp(const struct smbrdma_address *server, struct error *error)
{
	int fd = open_socket(server->family, IPPROTO_TCP, error);

	if (fd < 0)
		return fd;
	socket_tune_tcp(fd);
	return connect_to(fd, server) ? give_up(fd, "connect to", server, error) : fd;
}

static int bind_transparent(int fd, struct smbrdma_address *client)
{
	static unsigned int turn;

	if (client->family == AF_INET ? set_option(fd, IPPROTO_IP, IP_TRANSPARENT, 1) :
					set_option(fd, IPPROTO_IPV6, IPV6_TRANSPARENT, 1))
		return -1;
	for (int i = 0; i < SOURCE_PORTS; i++) {
		client->port = FIRST_SOURCE_PORT + turn++ % SOURCE_PORTS;
		if (!bind_to(fd, client))
			return 0;
		if (errno != EADDRINUSE)
			break;
	}
	return -1;
}

int transparent_connect(struct routing *routing, struct smbrdma_address *client,
			const struct smbrdma_address *server, struct error *error)
{
	int fd = open_socket(server->family, IPPROTO_TCP, error);

	if (fd < 0)
		return fd;
	socket_tune_tcp(fd);
	if (bind_transparent(fd, client)) {
		give_up(fd, "connect from", client, error);
		return -EPERM;
	}
	if (routing_add(routing, client, server, error)) {
		close(fd);
		return -EPERM;
	}
	if (!connect_to(fd, server))
		return fd;
	fd = give_up(fd, "connect to", server, error);
	routing_remove(routing, client, server);
	return fd;
}

struct smbrdma_address socket_local_address(int fd)
{
	struct smbrdma_address address = {};
	struct sockaddr_storage storage;
	socklen_t size = sizeof(storage);

	if (!getsockname(fd, (struct sockaddr *)&storage, &size))
		address_from_sockaddr(&address, (struct sockaddr *)&storage);
	return address;
}

bool socket_host_is_local(const struct smbrdma_address *address)
{
	int fd = socket(address->family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct smbrdma_address host = *address;
	bool local;

	if (fd < 0)
		return true;
	host.port = 0;
	local = !bind_to(fd, &host) || errno != EADDRNOTAVAIL;
	close(fd);
	return local;
}
