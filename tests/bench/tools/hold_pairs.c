// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: hold_pairs IPV4_ADDRESS COUNT
 *
 * Connects pairs of sockets, makes one small exchange on each and prints a
 * line. For each line of input it sends a burst both ways on every pair and
 * prints another. The pairs last until the input ends.
 */
#include <arpa/inet.h>
#include <err.h>
#include <linux/smbrdma.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#define PORT 4450
#define MAX_PAIRS 1000
#define SMALL_MESSAGE 128
#define BURST_MESSAGE (1 << 20)

static int pairs[MAX_PAIRS][2];

static void pass_message(int from, int to, size_t length)
{
	static uint32_t frame[1 + BURST_MESSAGE / sizeof(uint32_t)];
	ssize_t size = SMBRDMA_PREFIX_SIZE + length;

	frame[0] = htonl(length);
	if (send(from, frame, size, 0) != size)
		err(1, "send");
	if (recv(to, frame, size, MSG_WAITALL) != size)
		err(1, "recv");
}

static void exchange_on_all(long count, size_t length)
{
	for (long i = 0; i < count; i++) {
		pass_message(pairs[i][0], pairs[i][1], length);
		pass_message(pairs[i][1], pairs[i][0], length);
	}
	puts("done");
	fflush(stdout);
}

static int new_socket(void)
{
	int fd = socket(AF_INET, SOCK_STREAM, IPPROTO_SMBRDMA);

	if (fd < 0)
		err(1, "socket");
	return fd;
}

static void connect_pairs(const struct sockaddr_in *address, long count)
{
	int listener = new_socket();

	if (bind(listener, address, sizeof(*address)) || listen(listener, 1))
		err(1, "listen");
	for (long i = 0; i < count; i++) {
		pairs[i][0] = new_socket();
		if (connect(pairs[i][0], address, sizeof(*address)))
			err(1, "connect");
		pairs[i][1] = accept(listener, NULL, NULL);
		if (pairs[i][1] < 0)
			err(1, "accept");
	}
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(PORT) };
	long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	char line[80];

	if (count < 1 || count > MAX_PAIRS || !inet_aton(argv[1], &address.sin_addr))
		errx(2, "usage: hold_pairs IPV4_ADDRESS COUNT, with at most %d", MAX_PAIRS);

	connect_pairs(&address, count);
	exchange_on_all(count, SMALL_MESSAGE);
	while (fgets(line, sizeof(line), stdin))
		exchange_on_all(count, BURST_MESSAGE);
	return 0;
}
