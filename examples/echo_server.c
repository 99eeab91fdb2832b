// SPDX-License-Identifier: GPL-2.0
/* Returns each message of one client. */
#include "common.h"

int main(int argc, char **argv)
{
	static char message[1 << 20];
	size_t length;
	int fd;

	if (argc != 3)
		errx(2, "usage: echo_server ADDRESS PORT");
	fd = accept_one(argv[1], argv[2]);
	while ((length = receive_message(fd, message, sizeof(message))))
		send_message(fd, message, length);
	return close(fd);
}
