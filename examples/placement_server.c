// SPDX-License-Identifier: GPL-2.0
/* Reads one client's memory by RDMA, and writes it back in capitals. */
#include <ctype.h>
#include <endian.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "common.h"

static void transfer_and_wait(int fd, unsigned long op, struct smbrdma_transfer_req *transfer)
{
	struct smbrdma_completion completion;
	struct smbrdma_collect_req collect = { .completions = (uintptr_t)&completion, .count = 1 };
	struct pollfd completed = { .fd = fd, .events = POLLPRI };

	check(ioctl(fd, op, transfer), "transfer");
	while (!check(ioctl(fd, SMBRDMA_IOC_COLLECT, &collect), "collect"))
		check(poll(&completed, 1, -1), "poll");
	if (completion.error)
		errx(1, "transfer: %s", strerror((int)completion.error));
}

int main(int argc, char **argv)
{
	static unsigned char text[1 << 20];
	struct smbrdma_buffer_req buffer = { .address = (uintptr_t)text, .length = sizeof(text) };
	struct smbrdma_descriptor descriptor;
	struct smbrdma_transfer_req transfer = { .descriptors = (uintptr_t)&descriptor,
						 .count = 1 };
	int fd;

	if (argc != 3)
		errx(2, "usage: placement_server ADDRESS PORT");
	fd = accept_one(argv[1], argv[2]);
	check(ioctl(fd, SMBRDMA_IOC_ADD_BUFFER, &buffer), "add buffer");
	transfer.buffer = buffer.handle;

	if (receive_message(fd, &descriptor, sizeof(descriptor)) != sizeof(descriptor))
		errx(1, "the client sent no descriptor");
	/* The kernel refuses a length that the buffer cannot hold. */
	transfer.length = le32toh(descriptor.length);
	transfer_and_wait(fd, SMBRDMA_IOC_READ, &transfer);
	for (uint32_t i = 0; i < transfer.length; i++)
		text[i] = toupper(text[i]);
	transfer_and_wait(fd, SMBRDMA_IOC_WRITE, &transfer);
	send_message(fd, "done", 4);
	return close(fd);
}
