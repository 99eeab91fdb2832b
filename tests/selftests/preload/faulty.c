// SPDX-License-Identifier: GPL-2.0
/*
 * Preloaded into "smbdirectctl perf --server", this makes it act as if its adapter were faulty.
 * FAULT names how; faults of data strike at FAULT_SIZE bytes only.
 *
 *	send		a message has a wrong byte
 *	receive		so has one that arrives
 *	write		an RDMA Write leaves out its last byte
 *	read		so does an RDMA Read
 *	overrun		an RDMA Read changes the byte behind its range
 *	deregister	local invalidation does nothing
 *	invalidate	a Send With Invalidate is a plain Send
 *	disconnect	the connection ends in place of a message, once
 *	stall		the server hangs in place of it
 *	die		the server exits in place of it
 */
#include <linux/smbrdma.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Each connection has a thread, and one buffer at a time. */
static __thread uint8_t *buffer;

static bool fault_is(const char *name)
{
	return !strcmp(getenv("FAULT") ?: "", name);
}

static bool strikes(const char *name, size_t size)
{
	return fault_is(name) && size == strtoul(getenv("FAULT_SIZE") ?: "0", NULL, 10);
}

ssize_t send(int fd, const void *buf, size_t n, int flags)
{
	size_t message = n - SMBRDMA_PREFIX_SIZE;
	static bool disconnected;

	if (strikes("send", message))
		((uint8_t *)buf)[n - 1] ^= 1;
	if (strikes("stall", message))
		pause();
	if (strikes("die", message))
		_exit(1);
	if (strikes("disconnect", message) && !disconnected) {
		disconnected = true;
		shutdown(fd, SHUT_RDWR);
	}
	return sendto(fd, buf, n, flags, NULL, 0);
}

ssize_t recv(int fd, void *buf, size_t n, int flags)
{
	ssize_t got = recvfrom(fd, buf, n, flags, NULL, NULL);

	if (got > 0 && strikes("receive", n))
		*(uint8_t *)buf ^= 1;
	return got;
}

static void spoil_transfer(struct smbrdma_transfer_req *transfer, bool reading)
{
	if (reading && strikes("overrun", transfer->length))
		buffer[transfer->offset + transfer->length] ^= 1;
	if (strikes(reading ? "read" : "write", transfer->length))
		transfer->length--;
	if (fault_is("invalidate"))
		transfer->flags = 0;
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list args;
	void *argument;

	va_start(args, request);
	argument = va_arg(args, void *);
	va_end(args);
	if (request == SMBRDMA_IOC_DEREGISTER && fault_is("deregister"))
		return 0;
	/* The registrations that were left would keep the buffer busy. */
	if (request == SMBRDMA_IOC_REMOVE_BUFFER && fault_is("deregister"))
		return 0;
	if (request == SMBRDMA_IOC_ADD_BUFFER)
		buffer = (uint8_t *)(uintptr_t)((struct smbrdma_buffer_req *)argument)->address;
	if (request == SMBRDMA_IOC_READ || request == SMBRDMA_IOC_WRITE)
		spoil_transfer(argument, request == SMBRDMA_IOC_READ);
	return syscall(SYS_ioctl, fd, request, argument);
}
