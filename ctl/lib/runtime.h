/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The runtime directory, where the daemon, the commands and the preload library meet. This uses
 * only the C library, since it is also part of that library.
 */
#ifndef CTL_LIB_RUNTIME_H
#define CTL_LIB_RUNTIME_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

#define RUNTIME_HAND_OFF "hand-off"
#define RUNTIME_TAGS 1000000

/* $SMBDIRECT_RUNTIME_DIR, or /run/smbdirect */
const char *runtime_directory(void);
/* A hash of that directory, below RUNTIME_TAGS. Only one daemon can lock it, so it names one. */
uint32_t runtime_tag(void);

/*
 * Sets @path to the Unix socket on which a server takes connections for its TCP listener at @tcp,
 * in the network namespace of the socket @fd. @both_versions is for an IPv6 listener that takes
 * IPv4 too. Returns 0, or -1 with errno set.
 *
 * The socket is a SOCK_SEQPACKET. On each connection to it root sends one byte with a descriptor,
 * and the server answers with an int: 0 if it has taken that, or else an errno.
 */
int runtime_hand_off_path(int fd, const struct sockaddr_storage *tcp, bool both_versions,
			  struct sockaddr_un *path);

#endif
