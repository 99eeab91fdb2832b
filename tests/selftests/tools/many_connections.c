// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: many_connections serve ADDRESS PORT
 *        many_connections hold ADDRESS PORT COUNT
 *
 * The server accepts for ever, and closes a connection only once its peer has ended
 * it. The client connects COUNT times, prints "holding", and waits to be killed.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "check.h"
#include "sock.h"

static void watch(int epoll, int fd)
{
	MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN, { .fd = fd } }));
}

static void __attribute__((noreturn)) serve(union address address)
{
	int listener = listen_on(address, NULL), epoll = MUST(epoll_create1(0));
	struct epoll_event event;

	watch(epoll, listener);
	puts("listening");
	for (;;) {
		MUST(epoll_wait(epoll, &event, 1, -1));
		if (event.data.fd == listener)
			watch(epoll, sock_accept(listener));
		else
			close(event.data.fd);
	}
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	if (argc == 4 && !strcmp(argv[1], "serve"))
		serve(address_of(argv[2], strtol(argv[3], NULL, 10)));
	if (argc != 5 || strcmp(argv[1], "hold"))
		die("usage: many_connections serve ADDRESS PORT | hold ADDRESS PORT COUNT");

	for (long left = strtol(argv[4], NULL, 10); left > 0; left--)
		connect_to(address_of(argv[2], strtol(argv[3], NULL, 10)), NULL);
	puts("holding");
	pause();
	return 0;
}
