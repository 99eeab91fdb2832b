/* SPDX-License-Identifier: GPL-2.0 */
/* SMB Direct sockets for the commands that use one, with errors that say what to do. */
#ifndef CTL_LIB_SOCKET_H
#define CTL_LIB_SOCKET_H

#include "address.h"

#define MAX_RESOLVED_ADDRESSES 8

/* These return a descriptor or a negative errno. */
int socket_open_rdma(int family, struct error *error);
/* Port 0 means the device's standard port. */
int dial(const struct smbrdma_address *server, uint32_t timeout_msec, struct error *error);

/* Explains errno @code of a call on @fd by the connection's own reason, if it has ended. */
int socket_explain(int fd, int code, struct error *error);
int socket_read_info(int fd, struct smbrdma_info *info, struct error *error);

/* For a --timeout or --time, where people expect a bare number to be seconds. */
int seconds_parse(const char *text, uint64_t least_msec, uint64_t most_msec, uint64_t *msec,
		  struct error *error);

#endif
