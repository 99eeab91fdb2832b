// SPDX-License-Identifier: GPL-2.0
/* Pinning and registering memory. */
#include "suite.h"

SUITE(buffers)

/* Checks that the valid request @sound fails with @error once @field is @value. */
#define REGISTER_FAILS(fd, sound, field, value, error)                   \
	do {                                                             \
		struct smbrdma_register_req bad = sound;                 \
		bad.field = value;                                       \
		MUST_FAIL(ioctl(fd, SMBRDMA_IOC_REGISTER, &bad), error); \
	} while (0)

TEST_F(buffers, only_pinning_works_without_a_connection)
{
	const unsigned long commands[] = { SMBRDMA_IOC_REGISTER, SMBRDMA_IOC_READ,
					   SMBRDMA_IOC_WRITE, SMBRDMA_IOC_COLLECT };
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, NULL), fd = sock_new(AF_INET, NULL);
	struct buffer buffer = buffer_new(fd, 100);
	struct smbrdma_transfer_req zeroes = {};

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		MUST_FAIL(ioctl(fd, commands[i], &zeroes), ENOTCONN);
		MUST_FAIL(ioctl(listener, commands[i], &zeroes), ENOTCONN);
		MUST_FAIL(ioctl(fd, commands[i], NULL), EFAULT);
	}
	MUST_FAIL(ioctl(fd, _IOW(SMBRDMA_IOC_MAGIC, 99, int), &zeroes), ENOTTY);
	MUST(sock_connect(fd, address));
	region_new(buffer, 0, 100, REMOTE_ACCESS);
}

TEST_F(buffers, requests_can_grow)
{
	int fd = sock_new(AF_INET, NULL);
	struct {
		struct smbrdma_buffer_req known;
		uint64_t newer;
	} request = { { (uintptr_t)map_memory(1), 1, 0, 0 }, 1 };

	MUST_FAIL(ioctl(fd, _IOWR(SMBRDMA_IOC_MAGIC, 1, uint64_t), &request), EINVAL);
	MUST_FAIL(ioctl(fd, _IOWR(SMBRDMA_IOC_MAGIC, 1, request), &request), E2BIG);
	request.newer = 0;
	MUST(ioctl(fd, _IOWR(SMBRDMA_IOC_MAGIC, 1, request), &request));
	MUST(remove_buffer(fd, request.known.handle));
}

TEST_F(buffers, bad_buffers)
{
	size_t page = getpagesize();
	uint8_t *memory = map_memory(3 * page);
	int fd = pair_new().client;

	MUST(munmap(memory + 2 * page, page));
	MUST_FAIL(add_buffer(fd, memory, 0, 0, NULL), EINVAL);
	MUST_FAIL(add_buffer(fd, memory, SMBRDMA_MAX_BUFFER_SIZE + 1, 0, NULL), EINVAL);
	MUST_FAIL(add_buffer(fd, memory, (1ULL << 32) + 1, 0, NULL), EINVAL);
	MUST_FAIL(add_buffer(fd, memory, 1, 2, NULL), EINVAL);
	MUST_FAIL(add_buffer(fd, NULL, 1, 0, NULL), EFAULT);
	MUST_FAIL(add_buffer(fd, memory, 2 * page + 1, 0, NULL), EFAULT);
	EXPECT_EQ(-1, add_buffer(fd, MAP_FAILED, 2, 0, NULL));
	MUST(add_buffer(fd, memory, 2 * page, 0, NULL));
}

TEST_F(buffers, handles_belong_to_one_socket_and_one_life)
{
	struct pair pair = pair_new();
	struct buffer buffer = buffer_new(pair.client, 100);
	struct region region = region_new(buffer, 0, 100, REMOTE_ACCESS);
	struct smbrdma_handle_req flagged = { buffer.handle, 1 };

	MUST_FAIL(remove_buffer(pair.server, buffer.handle), ENOENT);
	MUST_FAIL(deregister(pair.server, region.handle), ENOENT);
	MUST_FAIL(remove_buffer(pair.client, 0), ENOENT);
	MUST_FAIL(deregister(pair.client, 0), ENOENT);
	MUST_FAIL(ioctl(pair.client, SMBRDMA_IOC_REMOVE_BUFFER, &flagged), EINVAL);
	flagged.handle = region.handle;
	MUST_FAIL(ioctl(pair.client, SMBRDMA_IOC_DEREGISTER, &flagged), EINVAL);

	MUST_FAIL(remove_buffer(pair.client, buffer.handle), EBUSY);
	MUST(deregister(pair.client, region.handle));
	MUST_FAIL(deregister(pair.client, region.handle), ENOENT);
	MUST(remove_buffer(pair.client, buffer.handle));
	MUST_FAIL(remove_buffer(pair.client, buffer.handle), ENOENT);
}

TEST_F(buffers, number_is_bounded)
{
	uint8_t *memory = map_memory(1);
	int fd = pair_new().client;
	uint32_t handle;

	for (int i = 0; i < SMBRDMA_MAX_BUFFERS; i++)
		MUST(add_buffer(fd, memory, 1, 0, &handle));
	MUST_FAIL(add_buffer(fd, memory, 1, 0, NULL), ENOBUFS);
	MUST(remove_buffer(fd, handle));
	MUST(add_buffer(fd, memory, 1, 0, NULL));
}

TEST_F(buffers, bad_registrations)
{
	int fd = pair_new().client;
	struct buffer buffer = buffer_new(fd, 1000);
	struct smbrdma_descriptor descriptor;
	struct smbrdma_register_req sound = {
		.buffer = buffer.handle,
		.flags = REMOTE_ACCESS,
		.offset = 900,
		.length = 100,
		.descriptors = (uintptr_t)&descriptor,
		.count = 1,
	};

	REGISTER_FAILS(fd, sound, buffer, buffer.handle + 1, ENOENT);
	REGISTER_FAILS(fd, sound, flags, 0, EINVAL);
	REGISTER_FAILS(fd, sound, flags, SMBRDMA_REGISTER_SINGLE, EINVAL);
	REGISTER_FAILS(fd, sound, flags, REMOTE_ACCESS | 8, EINVAL);
	REGISTER_FAILS(fd, sound, length, 0, EINVAL);
	REGISTER_FAILS(fd, sound, length, 101, EINVAL);
	REGISTER_FAILS(fd, sound, length, -800U, EINVAL);
	REGISTER_FAILS(fd, sound, offset, -50U, EINVAL);
	REGISTER_FAILS(fd, sound, descriptors, 8, EFAULT);

	sound.count = 0;
	MUST_FAIL(ioctl(fd, SMBRDMA_IOC_REGISTER, &sound), ENOSPC);
	ASSERT_EQ(1, sound.count);
	MUST(ioctl(fd, SMBRDMA_IOC_REGISTER, &sound));
	MUST(deregister(fd, sound.handle));
	MUST(remove_buffer(fd, buffer.handle));
}

TEST_F(buffers, registrations_are_bounded)
{
	int fd = pair_new().client;
	struct buffer buffer = buffer_new(fd, 1);
	struct smbrdma_descriptor descriptor;
	struct smbrdma_register_req request = {
		buffer.handle, SMBRDMA_REMOTE_READ, 0, 1, (uintptr_t)&descriptor, 1, 0,
	};
	struct region last;

	for (int i = 0; i < SMBRDMA_MAX_REGIONS; i++)
		last = region_new(buffer, 0, 1, SMBRDMA_REMOTE_READ);
	MUST_FAIL(ioctl(fd, SMBRDMA_IOC_REGISTER, &request), ENOBUFS);
	MUST(deregister(fd, last.handle));
	MUST(ioctl(fd, SMBRDMA_IOC_REGISTER, &request));
}

TEST_F(buffers, single_descriptor_up_to_the_stated_size)
{
	int fd = pair_new().client;
	uint32_t most = sock_info(fd).max_region_size, page = getpagesize();
	uint32_t flags = SMBRDMA_REMOTE_READ | SMBRDMA_REGISTER_SINGLE;
	struct buffer buffer = buffer_new(fd, most + 2 * page);
	struct smbrdma_descriptor room[4];
	struct smbrdma_register_req request = {
		buffer.handle, flags, 0, buffer.length, (uintptr_t)room, ARRAY_SIZE(room), 0,
	};

	EXPECT_EQ(1, region_new(buffer, 0, most, flags).count);
	EXPECT_EQ(1, region_new(buffer, page - 1, most, flags).count);
	MUST_FAIL(ioctl(fd, SMBRDMA_IOC_REGISTER, &request), EMSGSIZE);
	EXPECT_EQ(2, region_new(buffer, 0, buffer.length, SMBRDMA_REMOTE_READ).count);
}

TEST_F(buffers, read_only_memory_is_only_a_source)
{
	struct pair pair = pair_new();
	struct buffer source = { .fd = pair.client, .length = 5000, .data = map_memory(5000) };
	struct buffer sink = buffer_new(pair.server, 5000);
	struct smbrdma_transfer_req request;
	struct smbrdma_descriptor room[2];
	struct smbrdma_register_req writable = {
		0, SMBRDMA_REMOTE_WRITE, 0, 5000, (uintptr_t)room, ARRAY_SIZE(room), 0,
	};

	fill_pattern(source.data, 5000, 1);
	MUST(mprotect(source.data, 5000, PROT_READ));
	MUST_FAIL(add_buffer(pair.client, source.data, 5000, 0, NULL), EFAULT);
	MUST(add_buffer(pair.client, source.data, 5000, SMBRDMA_BUFFER_READ_ONLY, &source.handle));

	writable.buffer = source.handle;
	MUST_FAIL(ioctl(pair.client, SMBRDMA_IOC_REGISTER, &writable), EACCES);
	request = transfer_of(source, 0, 5000, region_new(sink, 0, 5000, REMOTE_ACCESS));
	MUST_FAIL(ioctl(pair.client, SMBRDMA_IOC_READ, &request), EACCES);

	transfer(pair.client, SMBRDMA_IOC_WRITE, request);
	expect_exchange(pair);
	expect_pattern(sink.data, 5000, 1);
	memset(sink.data, 0, 5000);
	transfer(pair.server, SMBRDMA_IOC_READ,
		 transfer_of(sink, 0, 5000, region_new(source, 0, 5000, SMBRDMA_REMOTE_READ)));
	expect_pattern(sink.data, 5000, 1);
}

/* Until its first store, private memory is the zero page or a file's page. */
TEST_F(buffers, read_only_buffer_can_be_filled_later)
{
	uint32_t page = getpagesize(), size = 5 * page;
	struct pair pair = pair_new();
	struct buffer source = { .fd = pair.client, .length = size, .data = map_memory(size) };
	struct buffer sink = buffer_new(pair.server, size);
	int file = MUST(memfd_create("pages", 0));
	uint8_t *data = source.data;

	/* In order: read-only, untouched, a private file, a shared file, and only ever read */
	MUST(ftruncate(file, 2L * page));
	MUST(mprotect(data, page, PROT_READ));
	ASSERT_NE(MAP_FAILED, mmap(data + 2L * page, page, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_FIXED, file, 0));
	ASSERT_NE(MAP_FAILED, mmap(data + 3L * page, page, PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_FIXED, file, page));
	expect_filled(data + 4L * page, page, 0);
	MUST(add_buffer(pair.client, data, size, SMBRDMA_BUFFER_READ_ONLY, &source.handle));

	fill_pattern(data + page, size - page, 1);
	transfer(pair.client, SMBRDMA_IOC_WRITE,
		 transfer_of(source, 0, size, region_new(sink, 0, size, REMOTE_ACCESS)));
	expect_exchange(pair);
	expect_bytes(sink.data, data, size);
}

TEST_F(buffers, pinned_pages_outlast_their_mapping)
{
	struct pair pair = pair_new();
	struct buffer source = buffer_new(pair.client, 20000);
	struct buffer sink = buffer_new(pair.server, 20000);

	fill_pattern(source.data, 20000, 1);
	ASSERT_EQ(source.data, mmap(source.data, 20000, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	fill_pattern(source.data, 20000, 2);
	transfer(pair.server, SMBRDMA_IOC_READ,
		 transfer_of(sink, 0, 20000, region_new(source, 0, 20000, SMBRDMA_REMOTE_READ)));
	expect_pattern(sink.data, 20000, 1);
}

TEST_F(buffers, can_be_given_back_after_the_end)
{
	struct pair pair = pair_new();
	struct buffer buffer = buffer_new(pair.client, 100);
	struct region region = region_new(buffer, 0, 100, REMOTE_ACCESS);
	struct smbrdma_transfer_req request = transfer_of(buffer, 0, 100, region);

	close(pair.server);
	await_end(pair.client);
	EXPECT_EQ(-1, ioctl(pair.client, SMBRDMA_IOC_READ, &request));
	MUST(deregister(pair.client, region.handle));
	MUST(remove_buffer(pair.client, buffer.handle));
}
