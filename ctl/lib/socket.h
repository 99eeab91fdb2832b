/* SPDX-License-Identifier: GPL-2.0 */
/*
 * SMB Direct and TCP sockets. A function that takes @error returns a negative errno on failure,
 * and fills it in. Those that open a socket return its descriptor.
 */
#ifndef CTL_LIB_SOCKET_H
#define CTL_LIB_SOCKET_H

#include <netinet/in.h>

#include "address.h"
#include "settings.h"

/* In place of a timeout: return a non-blocking socket that is still connecting. */
#define SOCKET_NO_WAIT 0

/* What a listening socket is bound to. */
struct binding {
	struct smbrdma_address address; /* port 0 means the standard ports */
	unsigned int ifindex;
	char device[SMBRDMA_DEVICE_NAME_SIZE];
	/* The standard ports at bind time: a socket does not follow a change of those settings. */
	uint32_t port, iwarp_port;
	struct settings settings; /* those in which its connections differ from the host's */
};

/*
 * @flags is 0 or SOCK_NONBLOCK. With IPPROTO_SMBRDMA, this and the functions built on it fail
 * with -EPROTONOSUPPORT if the module is not loaded, and -EACCES if the caller may not use it.
 */
int socket_open(int family, int protocol, int flags, struct error *error);

/* The socket is non-blocking. An empty @allow admits every client. */
int socket_listen_rdma(const struct binding *binding, const struct smbrdma_network *allow,
		       size_t allow_count, struct error *error);
/* Binds as socket_listen_rdma() or socket_listen_tcp() would, and closes again. Returns 0 if it can. */
int socket_try_bind(const struct binding *binding, int protocol, struct error *error);
/* Waits up to @timeout_msec for negotiation to finish. Port 0 means the device's standard port. */
int socket_connect_rdma(const struct smbrdma_address *server, uint32_t timeout_msec,
			struct error *error);

/* Both sockets are non-blocking, so a connection may still be in progress. */
int socket_listen_tcp(const struct smbrdma_address *address, struct error *error);
int socket_connect_tcp(const struct smbrdma_address *server, struct error *error);

/* Wrappers of system calls: 0, or -1 with errno set. A connect in progress counts as success. */
bool socket_is_listening(int fd);
int socket_set_option(int fd, int level, int name, int value);
int socket_bind(int fd, const struct smbrdma_address *address);
int socket_connect(int fd, const struct smbrdma_address *address);
int socket_get_info(int fd, struct smbrdma_info *info);
int socket_set_nonblocking(int fd);
/* Sends one message on a Unix socket, with up to two descriptors, and does not wait. */
int socket_pass(int fd, const void *data, size_t size, const int *fds, size_t count);

/* Closes @fd, and describes errno as "cannot @action @address". */
int socket_fail(int fd, const char *action, const struct smbrdma_address *address,
		struct error *error);
/* Describes errno @code of a call on @fd, by the transport's reason if the connection has ended. */
int socket_explain(int fd, int code, struct error *error);
/* As socket_get_info(), with a message. */
int socket_read_info(int fd, struct smbrdma_info *info, struct error *error);

int socket_set_allow(int fd, const struct smbrdma_network *allow, size_t count,
		     struct error *error);
/* A setting that a socket has been given cannot be handed back to the host. */
int socket_set_settings(int fd, const struct settings *settings, struct error *error);
/* Turns on TCP_NODELAY and SO_KEEPALIVE. */
void socket_tune_tcp(int fd);
/* The family is 0 if getsockname() fails. */
struct smbrdma_address socket_local_address(int fd);
/* Whether this host has @address, as a trial bind shows. Returns true if it cannot tell. */
bool socket_host_is_local(const struct smbrdma_address *address);

#endif
