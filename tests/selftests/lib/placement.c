// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "placement.h"
#include "sock.h"

union token_control {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(uint32_t))];
};

int add_buffer(int fd, void *data, uint64_t length, uint32_t flags, uint32_t *handle)
{
	struct smbrdma_buffer_req request = { (uintptr_t)data, length, flags, 0 };
	int result = ioctl(fd, SMBRDMA_IOC_ADD_BUFFER, &request);

	CHECK(result || request.handle);
	if (handle)
		*handle = request.handle;
	return result;
}

int remove_buffer(int fd, uint32_t handle)
{
	return ioctl(fd, SMBRDMA_IOC_REMOVE_BUFFER, &(struct smbrdma_handle_req){ handle, 0 });
}

int deregister(int fd, uint32_t handle)
{
	return ioctl(fd, SMBRDMA_IOC_DEREGISTER, &(struct smbrdma_handle_req){ handle, 0 });
}

struct buffer buffer_new(int fd, uint32_t length)
{
	struct buffer buffer = { .fd = fd, .length = length, .data = map_memory(length) };

	memset(buffer.data, GUARD_BYTE, length);
	MUST(add_buffer(fd, buffer.data, length, 0, &buffer.handle));
	return buffer;
}

void expect_placed(struct buffer buffer, uint32_t offset, const void *data, uint32_t length)
{
	expect_filled(buffer.data, offset, GUARD_BYTE);
	expect_bytes(buffer.data + offset, data, length);
	expect_filled(buffer.data + offset + length, buffer.length - offset - length, GUARD_BYTE);
}

struct region region_new(struct buffer buffer, uint32_t offset, uint32_t length, uint32_t flags)
{
	uint32_t room = length / 4096 + 2;
	struct smbrdma_descriptor *descriptors = calloc(room, sizeof(*descriptors));
	struct smbrdma_register_req request = {
		.buffer = buffer.handle,
		.flags = flags,
		.offset = offset,
		.length = length,
		.descriptors = (uintptr_t)descriptors,
		.count = room,
	};
	uint64_t described = 0;

	CHECK(descriptors);
	MUST(ioctl(buffer.fd, SMBRDMA_IOC_REGISTER, &request));
	CHECK(request.handle && request.count <= room);
	for (uint32_t i = 0; i < request.count; i++)
		described += le32toh(descriptors[i].length);
	CHECK_EQ(described, length);
	return (struct region){ request.handle, request.count, descriptors };
}

uint32_t region_token(struct region region)
{
	return le32toh(region.descriptors[0].token);
}

struct smbrdma_transfer_req transfer_of(struct buffer buffer, uint32_t offset, uint32_t length,
					struct region remote)
{
	return (struct smbrdma_transfer_req){
		.cookie = 0xfedcba9876543210,
		.buffer = buffer.handle,
		.offset = offset,
		.length = length,
		.descriptors = (uintptr_t)remote.descriptors,
		.count = remote.count,
	};
}

int collect(int fd, struct smbrdma_completion *completions, uint32_t count)
{
	struct smbrdma_collect_req request = { (uintptr_t)completions, count, 0 };

	return ioctl(fd, SMBRDMA_IOC_COLLECT, &request);
}

struct smbrdma_completion await_completion(int fd)
{
	struct smbrdma_completion completion;

	/* POLLHUP can come before the completions of the transfers that it fails. */
	WAIT_UNTIL(await(fd, POLLPRI) & POLLPRI);
	CHECK_EQ(collect(fd, &completion, 1), 1);
	return completion;
}

void transfer(int fd, unsigned long command, struct smbrdma_transfer_req request)
{
	struct smbrdma_completion completion;

	MUST(ioctl(fd, command, &request));
	completion = await_completion(fd);
	if (completion.error)
		die("the transfer failed with %s, reason %s", strerrorname_np(completion.error),
		    reason_name(sock_info(fd).reason));
	CHECK_EQ(completion.cookie, request.cookie);
	CHECK_EQ(completion.length, request.length);
}

ssize_t send_with_token(int fd, const void *data, size_t length, uint32_t token)
{
	union token_control control = {
		.header = { CMSG_LEN(sizeof(token)), SOL_SMBRDMA, SMBRDMA_CM_INVALIDATE },
	};
	struct msghdr message = {
		.msg_iov = &(struct iovec){ (void *)data, length },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	memcpy(control.room + CMSG_LEN(0), &token, sizeof(token));
	return sendmsg(fd, &message, MSG_NOSIGNAL);
}

void send_invalidating(int fd, uint32_t length, uint64_t seed, uint32_t token)
{
	uint8_t *frame = new_frame(length, seed);

	length += SMBRDMA_PREFIX_SIZE;
	CHECK_EQ(send_with_token(fd, frame, length, token), length);
	free(frame);
}

size_t read_with_token(int fd, void *data, size_t length, int64_t *token)
{
	union token_control control;
	struct msghdr message = {
		.msg_iov = &(struct iovec){ data, length },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	size_t received = MUST(recvmsg(fd, &message, 0));
	uint32_t value;

	CHECK(received);
	*token = -1;
	if (message.msg_controllen) {
		CHECK_EQ(control.header.cmsg_level, SOL_SMBRDMA);
		CHECK_EQ(control.header.cmsg_type, SMBRDMA_CM_INVALIDATED);
		CHECK_EQ(control.header.cmsg_len, CMSG_LEN(sizeof(value)));
		memcpy(&value, control.room + CMSG_LEN(0), sizeof(value));
		*token = value;
	}
	return received;
}

void expect_invalidating(int fd, uint32_t length, uint64_t seed, uint32_t token)
{
	size_t size = SMBRDMA_PREFIX_SIZE + length, done = 0;
	uint8_t *seen = map_memory(2 * size);
	int64_t reported = -1;

	/* Always ask for too much: the read must stop at the frame's end by itself. */
	while (done < size) {
		CHECK_EQ(reported, -1);
		done += read_with_token(fd, seen + done, 2 * size - done, &reported);
	}
	CHECK_EQ(done, size);
	CHECK_EQ(reported, token);
	expect_bytes(seen, new_frame(length, seed), size);
}
