// SPDX-License-Identifier: GPL-2.0
/* Link with --wrap for setsockopt, getsockopt and ioctl. */
#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "fake_module.h"
#include "gateway/relay/pressure.h"

#define POINTER(number) ((void *)(uintptr_t)(number))

int __wrap_setsockopt(int fd, int level, int name, const void *value, socklen_t size);
int __wrap_getsockopt(int fd, int level, int name, void *value, socklen_t *size);
int __wrap_ioctl(int fd, unsigned long command, void *request);

struct fake_module module;

static struct smbrdma_buffer_req buffers[SMBRDMA_MAX_BUFFERS];
static struct transfer {
	struct smbrdma_transfer_req request;
	struct smbrdma_descriptor *descriptors; /* NULL once the data has moved */
	bool is_read;
} transfers[SMBRDMA_MAX_TRANSFERS];

bool memory_has_room(size_t size, bool needed)
{
	return size || needed;
}

bool memory_is_limited(void)
{
	return false;
}

static int fail(int error)
{
	errno = error;
	return -1;
}

int __wrap_setsockopt(int fd, int level, int name, const void *value, socklen_t size)
{
	const struct smbrdma_charge *charge = value;

	if (level != SOL_SMBRDMA || name != SMBRDMA_SO_CHARGE)
		return 0;
	assert(fd == module.fd && size == sizeof(*charge));
	if (charge->bytes > MAX(module.charged, SMBRDMA_OWNER_SHARE)) {
		bool needed = charge->flags & SMBRDMA_CHARGE_NEEDED;

		if (module.lending >= (needed ? LENDS_NEVER : LENDS_IF_NEEDED) ||
		    (module.lending == LENDS_AT_RANDOM && random() % 2))
			return fail(ENOBUFS);
		module.needed_loans += needed;
	}
	module.charged = charge->bytes;
	return 0;
}

int __wrap_getsockopt(int fd, int level, int name, void *value, socklen_t *size)
{
	assert(fd == module.fd && level == SOL_SMBRDMA && name == SMBRDMA_SO_INFO);
	memcpy(value, &module.info, *size);
	return 0;
}

static uint8_t *pinned(uint32_t handle, uint32_t offset, uint32_t length)
{
	assert(length && (uint64_t)offset + length <= buffers[handle].length);
	return POINTER(buffers[handle].address + offset);
}

static void move(struct transfer *transfer)
{
	const struct smbrdma_transfer_req *request = &transfer->request;
	uint8_t *local = pinned(request->buffer, request->offset, request->length);
	uint64_t skip = request->remote_offset, left = request->length;

	for (uint32_t i = 0; left; i++) {
		uint64_t skipped, length;
		uint8_t *remote;

		assert(i < request->count);
		skipped = MIN(skip, transfer->descriptors[i].length);
		length = MIN(left, transfer->descriptors[i].length - skipped);
		remote = POINTER(transfer->descriptors[i].offset + skipped);
		memcpy(transfer->is_read ? local : remote, transfer->is_read ? remote : local,
		       length);
		skip -= skipped;
		local += length;
		left -= length;
	}
	free(transfer->descriptors);
	transfer->descriptors = NULL;
}

void fake_module_move(void)
{
	for (unsigned int i = 0; i < module.uncollected; i++) {
		if (transfers[i].descriptors)
			move(&transfers[i]);
	}
}

static int start(const struct smbrdma_transfer_req *request, bool is_read)
{
	size_t size = request->count * sizeof(struct smbrdma_descriptor);
	void *descriptors;

	assert(module.uncollected < SMBRDMA_MAX_TRANSFERS && size);
	if (request->frame) {
		ssize_t sent = send(module.fd, POINTER(request->frame), request->frame_length,
				    MSG_DONTWAIT);

		if (sent < 0)
			return -1;
		assert(sent == request->frame_length);
	}
	descriptors = malloc(size);
	assert(descriptors);
	memcpy(descriptors, POINTER(request->descriptors), size);
	transfers[module.uncollected++] = (struct transfer){ *request, descriptors, is_read };
	return 0;
}

static int collect(struct smbrdma_completion *completions)
{
	int count = module.uncollected;

	fake_module_move();
	for (int i = 0; i < count; i++)
		completions[i] =
			(struct smbrdma_completion){ .cookie = transfers[i].request.cookie };
	module.uncollected = 0;
	return count;
}

static int add_buffer(struct smbrdma_buffer_req *request)
{
	for (request->handle = 1; buffers[request->handle].length; request->handle++)
		;
	buffers[request->handle] = *request;
	return 0;
}

static int register_range(struct smbrdma_register_req *request)
{
	*(struct smbrdma_descriptor *)POINTER(request->descriptors) = (struct smbrdma_descriptor){
		.offset = (uintptr_t)pinned(request->buffer, request->offset, request->length),
		.length = request->length,
	};
	request->count = request->handle = 1;
	return 0;
}

int __wrap_ioctl(int fd, unsigned long command, void *request)
{
	assert(fd == module.fd);
	switch (command) {
	case SMBRDMA_IOC_ADD_BUFFER:
		return add_buffer(request);
	case SMBRDMA_IOC_REMOVE_BUFFER:
		buffers[((struct smbrdma_handle_req *)request)->handle].length = 0;
		return 0;
	case SMBRDMA_IOC_REGISTER:
		return register_range(request);
	case SMBRDMA_IOC_DEREGISTER:
		return 0;
	case SMBRDMA_IOC_COLLECT:
		return collect(POINTER(((struct smbrdma_collect_req *)request)->completions));
	default:
		return start(request, command == SMBRDMA_IOC_READ);
	}
}

void fake_module_reset(void)
{
	while (module.uncollected)
		free(transfers[--module.uncollected].descriptors);
	memset(buffers, 0, sizeof(buffers));
	module = (struct fake_module){};
}
