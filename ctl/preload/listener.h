/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A TCP listener that also takes connections from the daemon. The program's descriptor becomes an
 * epoll instance over two hidden sockets, so it polls as readable when either has a connection.
 */
#ifndef CTL_PRELOAD_LISTENER_H
#define CTL_PRELOAD_LISTENER_H

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/types.h>

struct listener {
	int tcp, local; /* the program's own socket, and the Unix socket */
	ino_t tcp_inode, local_inode; /* 0 if this entry was never used */
};

/* Returns NULL unless @fd is such a listener. It keeps errno, and is async-signal-safe. */
const struct listener *listener_find(int fd);

/* These work as listen() and accept4() do. */
int listener_listen(int fd, int backlog);
int listener_accept(int fd, const struct listener *listener, struct sockaddr *address,
		    socklen_t *size, int flags);

/* interpose.c: the functions that the library's own hide */
int next_listen(int fd, int backlog);
int next_accept4(int fd, struct sockaddr *address, socklen_t *size, int flags);

#endif
