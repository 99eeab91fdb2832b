// SPDX-License-Identifier: GPL-2.0
/* Opens every SMB Direct and TCP socket, so that each error has one wording and names its cure. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "names.h"
#include "socket.h"

#define BACKLOG 1024

int socket_open(int family, int protocol, int flags, struct error *error)
{
	int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | flags, protocol);

	if (fd >= 0)
		return fd;
	/* Kernels before 5.6 know no protocol number above 255, and say EINVAL. */
	if (protocol == IPPROTO_SMBRDMA && (errno == EPROTONOSUPPORT || errno == EINVAL))
		return error_set(error, EPROTONOSUPPORT, MODULE_NOT_LOADED);
	if (protocol == IPPROTO_SMBRDMA && (errno == EPERM || errno == EACCES))
		return error_set(
			error, EACCES,
			"not permitted: SMB Direct sockets need CAP_NET_ADMIN; run this as root, or as a member of the group in the setting allowed-group");
	return error_set(error, errno, "cannot create a socket: %s", strerror(errno));
}

int socket_set_nonblocking(int fd)
{
	return fcntl(fd, F_SETFL, O_NONBLOCK);
}

int socket_pass(int fd, const void *data, size_t size, const int *fds, size_t count)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(2 * sizeof(*fds))];
	} control = {};
	struct iovec vector = { (void *)data, size };
	struct msghdr message = { .msg_iov = &vector, .msg_iovlen = 1 };

	if (count) {
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(count * sizeof(*fds));
		memcpy(CMSG_DATA(&control.header), fds, count * sizeof(*fds));
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(count * sizeof(*fds));
	}
	return sendmsg(fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -1 : 0;
}

bool socket_is_listening(int fd)
{
	socklen_t size = sizeof(int);
	int listening;

	return !getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) && listening;
}

int socket_set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value));
}

int socket_bind(int fd, const struct smbrdma_address *address)
{
	struct sockaddr_storage storage;
	socklen_t size = address_to_sockaddr(address, &storage);

	return bind(fd, (struct sockaddr *)&storage, size);
}

int socket_connect(int fd, const struct smbrdma_address *address)
{
	struct sockaddr_storage storage;
	socklen_t size = address_to_sockaddr(address, &storage);

	return connect(fd, (struct sockaddr *)&storage, size) && errno != EINPROGRESS ? -1 : 0;
}

int socket_fail(int fd, const char *action, const struct smbrdma_address *address,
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

int socket_get_info(int fd, struct smbrdma_info *info)
{
	socklen_t size = sizeof(*info);

	*info = (struct smbrdma_info){};
	return getsockopt(fd, SOL_SMBRDMA, SMBRDMA_SO_INFO, info, &size);
}

int socket_read_info(int fd, struct smbrdma_info *info, struct error *error)
{
	if (socket_get_info(fd, info))
		return error_set(error, errno, "cannot read the connection's state: %s",
				 strerror(errno));
	return 0;
}

int socket_explain(int fd, int code, struct error *error)
{
	struct smbrdma_info info;

	if (!socket_get_info(fd, &info) && info.reason)
		return error_set(error, code, "%s (%s)", reason_meaning(info.reason),
				 reason_name(info.reason));
	return error_set(error, code, "%s",
			 code == EAGAIN ? "the peer does not answer" : strerror(code));
}

int socket_set_allow(int fd, const struct smbrdma_network *allow, size_t count, struct error *error)
{
	if (setsockopt(fd, SOL_SMBRDMA, SMBRDMA_SO_ALLOW, allow, count * sizeof(*allow)))
		return error_set(error, errno, "cannot set \"allow\": %s", strerror(errno));
	return 0;
}

int socket_set_settings(int fd, const struct settings *settings, struct error *error)
{
	for (int id = 1; id < SMBRDMA_NR_SETTINGS; id++)
		if (settings->present[id] &&
		    socket_set_option(fd, SOL_SMBRDMA, id, settings->value[id]))
			return error_set(error, errno, "cannot set \"%s\": %s",
					 setting_specs[id].name, strerror(errno));
	return 0;
}

static int apply_binding(int fd, const struct binding *binding)
{
	const struct smbrdma_address *address = &binding->address;

	if (socket_set_option(fd, SOL_SMBRDMA, SMBRDMA_SO_FREEBIND, 1))
		return -1;
	if (address->family == AF_INET6 && socket_set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1))
		return -1;
	if (!address->port && socket_set_option(fd, SOL_SMBRDMA, SMBRDMA_SO_STANDARD_PORT, 1))
		return -1;
	if (binding->ifindex &&
	    socket_set_option(fd, SOL_SOCKET, SO_BINDTOIFINDEX, binding->ifindex))
		return -1;
	if (*binding->device && setsockopt(fd, SOL_SMBRDMA, SMBRDMA_SO_DEVICE, binding->device,
					   strlen(binding->device)))
		return -1;
	return socket_bind(fd, address);
}

int socket_listen_rdma(const struct binding *binding, const struct smbrdma_network *allow,
		       size_t allow_count, struct error *error)
{
	int fd = socket_open(binding->address.family, IPPROTO_SMBRDMA, SOCK_NONBLOCK, error);

	if (fd < 0)
		return fd;
	if (socket_set_allow(fd, allow, allow_count, error) ||
	    socket_set_settings(fd, &binding->settings, error)) {
		close(fd);
		return -EINVAL;
	}
	if (apply_binding(fd, binding) || listen(fd, BACKLOG))
		return socket_fail(fd, "listen on", &binding->address, error);
	return fd;
}

int socket_try_bind(const struct binding *binding, int protocol, struct error *error)
{
	int fd = socket_open(binding->address.family, protocol, 0, error);
	bool is_tcp = protocol == IPPROTO_TCP;

	if (fd < 0)
		return fd;
	if (is_tcp)
		socket_set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	if (is_tcp ? socket_bind(fd, &binding->address) : apply_binding(fd, binding))
		return socket_fail(fd, is_tcp ? "listen on TCP" : "listen on", &binding->address,
				   error);
	close(fd);
	return 0;
}

int socket_connect_rdma(const struct smbrdma_address *server, uint32_t timeout_msec,
			struct error *error)
{
	int flags = timeout_msec == SOCKET_NO_WAIT ? SOCK_NONBLOCK : 0;
	int fd = socket_open(server->family, IPPROTO_SMBRDMA, flags, error), err;

	if (fd < 0)
		return fd;
	err = socket_set_option(fd, SOL_SMBRDMA, SMBRDMA_SO_STANDARD_PORT, !server->port);
	if (!err && timeout_msec != SOCKET_NO_WAIT)
		err = socket_set_option(fd, SOL_SMBRDMA, SMBRDMA_SETTING_CONNECT_TIMEOUT,
					timeout_msec);
	if (!err && !socket_connect(fd, server))
		return fd;

	if (errno == ENETUNREACH)
		err = error_set(error, errno, "%s", reason_meaning(SMBRDMA_REASON_NO_ROUTE));
	else
		err = socket_explain(fd, errno, error);
	close(fd);
	return error_set(error, -err, "%s: %s", address_text(server), error->text);
}

void socket_tune_tcp(int fd)
{
	socket_set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	socket_set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
}

int socket_listen_tcp(const struct smbrdma_address *address, struct error *error)
{
	int fd = socket_open(address->family, IPPROTO_TCP, SOCK_NONBLOCK, error);

	if (fd < 0)
		return fd;
	socket_set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	if (socket_bind(fd, address) || listen(fd, BACKLOG))
		return socket_fail(fd, "listen on TCP", address, error);
	return fd;
}

int socket_connect_tcp(const struct smbrdma_address *server, struct error *error)
{
	int fd = socket_open(server->family, IPPROTO_TCP, SOCK_NONBLOCK, error);

	if (fd < 0)
		return fd;
	socket_tune_tcp(fd);
	return socket_connect(fd, server) ? socket_fail(fd, "connect to", server, error) : fd;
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
	local = !socket_bind(fd, &host) || errno != EADDRNOTAVAIL;
	close(fd);
	return local;
}
