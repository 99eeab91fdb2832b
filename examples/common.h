/* SPDX-License-Identifier: GPL-2.0 */
/* Opening SMB Direct sockets, and moving whole frames. Any error ends the program. */
#ifndef EXAMPLES_COMMON_H
#define EXAMPLES_COMMON_H

#include <arpa/inet.h>
#include <err.h>
#include <netdb.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/smbrdma.h>

static inline int check(int result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static inline struct addrinfo *resolve(const char *host, const char *port)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *address;
	int error = getaddrinfo(host, port, &hints, &address);

	if (error)
		errx(1, "%s port %s: %s", host, port, gai_strerror(error));
	return address;
}

static inline int connect_to(const char *host, const char *port)
{
	struct addrinfo *address = resolve(host, port);
	int fd = check(socket(address->ai_family, SOCK_STREAM, IPPROTO_SMBRDMA), "socket");

	check(connect(fd, address->ai_addr, address->ai_addrlen), "connect");
	freeaddrinfo(address);
	return fd;
}

static inline int accept_one(const char *host, const char *port)
{
	struct addrinfo *address = resolve(host, port);
	int listener = check(socket(address->ai_family, SOCK_STREAM, IPPROTO_SMBRDMA), "socket");
	int fd;

	check(bind(listener, address->ai_addr, address->ai_addrlen), "bind");
	freeaddrinfo(address);
	check(listen(listener, 1), "listen");
	fd = check(accept(listener, NULL, NULL), "accept");
	close(listener);
	return fd;
}

static inline void send_all(int fd, const void *bytes, size_t length)
{
	for (size_t sent = 0; sent < length;)
		sent += check((int)send(fd, (const char *)bytes + sent, length - sent, 0), "send");
}

/* The prefix is a zero byte and a 24-bit length: a big-endian word. */
static inline void send_message(int fd, const void *message, size_t length)
{
	uint32_t prefix = htonl(length);

	send_all(fd, &prefix, sizeof(prefix));
	send_all(fd, message, length);
}

/* Returns the message's length, or 0 once the peer has closed. */
static inline size_t receive_message(int fd, void *message, size_t room)
{
	uint32_t prefix, length;

	if (!check((int)recv(fd, &prefix, sizeof(prefix), MSG_WAITALL), "recv"))
		return 0;
	length = ntohl(prefix);
	if (length > room)
		errx(1, "a message of %u bytes is too long", length);
	if (recv(fd, message, length, MSG_WAITALL) != length)
		errx(1, "a message was cut short");
	return length;
}

#endif /* EXAMPLES_COMMON_H */
