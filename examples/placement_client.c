// SPDX-License-Identifier: GPL-2.0
/* Opens its text to placement_server, which changes it in place by RDMA. */
#include <sys/ioctl.h>

#include "common.h"

int main(int argc, char **argv)
{
	struct smbrdma_buffer_req buffer = { 0 };
	struct smbrdma_register_req range = { 0 };
	struct smbrdma_handle_req registration = { 0 };
	struct smbrdma_descriptor descriptor;
	char reply[16];
	int fd;

	if (argc != 4)
		errx(2, "usage: placement_client ADDRESS PORT TEXT");
	fd = connect_to(argv[1], argv[2]);

	/* Pinning is slow, so a real program does it once and registers many times. */
	buffer.address = (uintptr_t)argv[3];
	buffer.length = strlen(argv[3]);
	check(ioctl(fd, SMBRDMA_IOC_ADD_BUFFER, &buffer), "add buffer");

	range.buffer = buffer.handle;
	range.flags = SMBRDMA_REMOTE_READ | SMBRDMA_REMOTE_WRITE | SMBRDMA_REGISTER_SINGLE;
	range.length = buffer.length;
	range.descriptors = (uintptr_t)&descriptor;
	range.count = 1;
	check(ioctl(fd, SMBRDMA_IOC_REGISTER, &range), "register");

	send_message(fd, &descriptor, sizeof(descriptor));
	if (!receive_message(fd, reply, sizeof(reply)))
		errx(1, "the server closed the connection");

	/* Until the deregistration returns, the server could still change the text. */
	registration.handle = range.handle;
	check(ioctl(fd, SMBRDMA_IOC_DEREGISTER, &registration), "deregister");
	puts(argv[3]);
	return close(fd);
}
