/* SPDX-License-Identifier: GPL-2.0 */
/* Making sockets. Each call returns one that does not block, or a negative errno. */
#ifndef CTL_DAEMON_SOCKETS_H
#define CTL_DAEMON_SOCKETS_H

#include "daemon/routing.h"

/* What a listening socket is bound to. */
struct binding {
	struct smbrdma_address address; /* port 0: the standard ports */
	unsigned int ifindex;
	char device[SMBRDMA_DEVICE_NAME_SIZE];
	/* The settings then; a listener does not follow them by itself. */
	uint32_t port, iwarp_port;
};

/* These two fail with -EPROTONOSUPPORT while the module is not loaded. */
int socket_listen_rdma(const struct binding *binding, const struct smbrdma_network *allow,
		       size_t allow_count, struct error *error);
int socket_connect_rdma(const struct smbrdma_address *server, struct error *error);

int socket_listen_tcp(const struct smbrdma_address *address, struct error *error);
int socket_connect_tcp(const struct smbrdma_address *server, struct error *error);
/*
 * Dials from the host of @client, and fills in its port. On success the caller
 * must remove the routing rule later. -EPERM means that the address is the trouble.
 */
int transparent_connect(struct routing *routing, struct smbrdma_address *client,
			const struct smbrdma_address *server, struct error *error);

/* Returns 0 or a negative errno. */
int socket_set_allow(int fd, const struct smbrdma_network *allow, size_t count,
		     struct error *error);
void socket_tune_tcp(int fd);
/* The family is 0 if it is not known. */
struct smbrdma_address socket_local_address(int fd);
bool socket_host_is_local(const struct smbrdma_address *address);

#endif
