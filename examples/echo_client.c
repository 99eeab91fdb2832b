// SPDX-License-Identifier: GPL-2.0
/* Sends each argument as a message, and prints the reply. */
#include "common.h"

int main(int argc, char **argv)
{
	static char reply[1 << 20];
	int fd;

	if (argc < 4)
		errx(2, "usage: echo_client ADDRESS PORT MESSAGE...");
	fd = connect_to(argv[1], argv[2]);
	for (int i = 3; i < argc; i++) {
		size_t length;

		send_message(fd, argv[i], strlen(argv[i]));
		length = receive_message(fd, reply, sizeof(reply));
		if (!length)
			errx(1, "the server closed the connection");
		printf("%.*s\n", (int)length, reply);
	}
	return close(fd);
}
