// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: busy_connections ADDRESS COUNT MILLISECONDS
 *
 * Keeps a few messages of 128 bytes going to and fro on each of COUNT
 * connections. Prints the round trips a second of them all, then the round
 * trips of the slowest and of the average one.
 */
#include <arpa/inet.h>
#include <err.h>
#include <linux/smbrdma.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <time.h>

#define MAX_CONNECTIONS 1000
#define MESSAGE_SIZE 128
#define DEPTH 4
#define WARM_UP_SECONDS 0.1

struct end {
	int fd;
	unsigned long received;
};

/* Each client has an even index, and its server the next one. */
static struct end ends[2 * MAX_CONNECTIONS];
static uint8_t frame[SMBRDMA_PREFIX_SIZE + MESSAGE_SIZE] = { 0, 0, 0, MESSAGE_SIZE };

static void check(bool ok, const char *what)
{
	if (!ok)
		err(1, "%s", what);
}

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void connect_all(struct sockaddr_in address, unsigned long count, int epoll)
{
	int listener = socket(AF_INET, SOCK_STREAM, IPPROTO_SMBRDMA);
	struct sockaddr *name = (struct sockaddr *)&address;
	socklen_t length = sizeof(address);

	check(!bind(listener, name, length) && !listen(listener, 1), "listening");
	check(!getsockname(listener, name, &length), "getsockname");
	for (struct end *end = ends; end < ends + 2 * count; end++) {
		struct epoll_event event = { .events = EPOLLIN, .data.ptr = end };

		if ((end - ends) % 2) {
			end->fd = accept(listener, NULL, NULL);
		} else {
			end->fd = socket(AF_INET, SOCK_STREAM, IPPROTO_SMBRDMA);
			check(!connect(end->fd, name, length), "connect");
		}
		check(!epoll_ctl(epoll, EPOLL_CTL_ADD, end->fd, &event), "epoll_ctl");
	}
}

static void send_frame(const struct end *end)
{
	check(send(end->fd, frame, sizeof(frame), 0) == sizeof(frame), "send");
}

/* Returns how long it really took. */
static double echo_for(int epoll, double duration)
{
	double start = seconds(), elapsed;

	do {
		struct epoll_event events[16];
		int ready = epoll_wait(epoll, events, 16, -1);

		for (int i = 0; i < ready; i++) {
			struct end *end = events[i].data.ptr;

			check(recv(end->fd, frame, sizeof(frame), MSG_WAITALL) == sizeof(frame),
			      "recv");
			end->received++;
			send_frame(end);
		}
		elapsed = seconds() - start;
	} while (elapsed < duration);
	return elapsed;
}

int main(int argc, char **argv)
{
	unsigned long count = argc == 4 ? strtoul(argv[2], NULL, 10) : 0, total = 0, slowest = -1;
	struct sockaddr_in address = { .sin_family = AF_INET };
	int epoll = epoll_create1(0);
	double elapsed;

	if (!count || count > MAX_CONNECTIONS || !inet_aton(argv[1], &address.sin_addr))
		errx(2, "usage: busy_connections ADDRESS COUNT MILLISECONDS");

	connect_all(address, count, epoll);
	for (unsigned long i = 0; i < count * DEPTH; i++)
		send_frame(&ends[2 * (i % count)]);
	echo_for(epoll, WARM_UP_SECONDS);
	for (unsigned long i = 0; i < count; i++)
		ends[2 * i].received = 0;

	elapsed = echo_for(epoll, strtod(argv[3], NULL) / 1000);
	for (unsigned long i = 0; i < count; i++) {
		total += ends[2 * i].received;
		if (ends[2 * i].received < slowest)
			slowest = ends[2 * i].received;
	}
	printf("%.0f %lu %lu\n", total / elapsed, slowest, total / count);
	return 0;
}
