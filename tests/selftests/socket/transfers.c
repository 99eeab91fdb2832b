// SPDX-License-Identifier: GPL-2.0
/* RDMA reads and writes. The server moves data, and the client offers memory. */
#include <endian.h>

#include "suite.h"

SUITE(transfers)

/* Checks that the valid request @sound fails with @error once @field is @value. */
#define TRANSFER_FAILS(fd, command, sound, field, value, error) \
	do {                                                    \
		struct smbrdma_transfer_req bad = sound;        \
		bad.field = value;                              \
		MUST_FAIL(ioctl(fd, command, &bad), error);     \
	} while (0)

/* Both ends of a connection, each with a buffer */
struct ends {
	struct pair pair;
	struct buffer local;
	struct buffer remote;
};

static struct ends ends_on(struct pair pair, uint32_t length)
{
	return (struct ends){ pair, buffer_new(pair.server, length),
			      buffer_new(pair.client, length) };
}

static struct smbrdma_transfer_req whole_transfer(struct ends ends)
{
	return transfer_of(ends.local, 0, ends.local.length,
			   region_new(ends.remote, 0, ends.remote.length, REMOTE_ACCESS));
}

/* Writes, then reads back, what @request maps to the remote buffer from @offset on. */
static void expect_round_trip(struct ends ends, struct smbrdma_transfer_req request,
			      uint32_t offset)
{
	uint8_t *data = new_pattern(request.length, request.length + offset);

	memset(ends.remote.data, GUARD_BYTE, ends.remote.length);
	memcpy(ends.local.data + request.offset, data, request.length);
	transfer(ends.pair.server, SMBRDMA_IOC_WRITE, request);
	memset(ends.local.data, GUARD_BYTE, ends.local.length);
	transfer(ends.pair.server, SMBRDMA_IOC_READ, request);
	expect_placed(ends.remote, offset, data, request.length);
	expect_placed(ends.local, request.offset, data, request.length);
	free(data);
}

/* Describes the start of @whole again, in @count entries of @size bytes. */
static struct region split_region(struct region whole, uint32_t count, uint32_t size)
{
	struct region pieces = { 0, count, calloc(count, sizeof(*pieces.descriptors)) };

	CHECK_EQ(whole.count, 1);
	for (uint32_t i = 0; i < count; i++) {
		pieces.descriptors[i] = whole.descriptors[0];
		pieces.descriptors[i].offset =
			htole64(le64toh(whole.descriptors[0].offset) + i * size);
		pieces.descriptors[i].length = htole32(size);
	}
	return pieces;
}

TEST_F(transfers, odd_offsets_and_lengths)
{
	const uint32_t offsets[] = { 0, 1, 4095 }, lengths[] = { 1, 4095, 4096, 4097, 129 * KIB };
	struct ends ends = ends_on(pair_new(), 140 * KIB);
	uint64_t moved = 0;

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(lengths); j++) {
			struct region region = region_new(ends.remote, offsets[i], lengths[j],
							  REMOTE_ACCESS);
			uint32_t local = offsets[(i + j) % ARRAY_SIZE(offsets)];

			expect_round_trip(ends, transfer_of(ends.local, local, lengths[j], region),
					  offsets[i]);
			MUST(deregister(ends.pair.client, region.handle));
			moved += lengths[j];
		}
	}
	EXPECT_EQ(15, COUNTER(ends.pair.server, RDMA_READS));
	EXPECT_EQ(15, COUNTER(ends.pair.server, RDMA_WRITES));
	EXPECT_EQ(moved, COUNTER(ends.pair.server, RDMA_READ_BYTES));
	EXPECT_EQ(moved, COUNTER(ends.pair.server, RDMA_WRITE_BYTES));
	EXPECT_EQ(moved, COUNTER(ends.pair.client, REGISTERED_BYTES));
}

TEST_F(transfers, unaligned_buffers)
{
	struct ends ends = ends_on(pair_new(), 5 * 4096);
	struct buffer local = ends.local, remote = ends.remote;

	MUST(add_buffer(local.fd, local.data + 4093, 9000, 0, &local.handle));
	MUST(add_buffer(remote.fd, remote.data + 7, 9000, 0, &remote.handle));
	fill_pattern(remote.data + 7 + 10, 8990, 1);
	transfer(local.fd, SMBRDMA_IOC_READ,
		 transfer_of(local, 10, 8990, region_new(remote, 10, 8990, SMBRDMA_REMOTE_READ)));
	expect_placed(ends.local, 4093 + 10, new_pattern(8990, 1), 8990);
}

TEST_F(transfers, largest)
{
	struct pair pair = pair_new();
	uint32_t most = sock_info(pair.server).max_read_write_size;
	struct ends ends = ends_on(pair, most + 2);
	struct smbrdma_transfer_req request = whole_transfer(ends);

	TRANSFER_FAILS(pair.server, SMBRDMA_IOC_READ, request, length, most + 1, EMSGSIZE);
	request.offset = 1;
	request.length = most;
	expect_round_trip(ends, request, 0);
}

TEST_F(transfers, lists_longer_than_the_data)
{
	const uint32_t counts[] = { 2, 17, 31, 4095 };
	struct ends ends = ends_on(pair_new(), 3 * 4096);
	struct region whole = region_new(ends.remote, 0, ends.remote.length, REMOTE_ACCESS);

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		struct region list = split_region(whole, counts[i], 8000 / counts[i] + 1);

		expect_round_trip(ends, transfer_of(ends.local, 3, 8000, list), 0);
	}
	expect_round_trip(ends, transfer_of(ends.local, 3, 100, split_region(whole, 4095, 3)), 0);
}

TEST_F(transfers, remote_offset_skips_and_trims_entries)
{
	const uint32_t skips[] = { 1, 999, 1000, 1001, 5500, 7500 };
	struct ends ends = ends_on(pair_new(), 10000);
	struct region list = split_region(region_new(ends.remote, 0, 10000, REMOTE_ACCESS), 10,
					  1000);
	struct smbrdma_transfer_req request = transfer_of(ends.local, 0, 2500, list);

	for (size_t i = 0; i < ARRAY_SIZE(skips); i++) {
		request.remote_offset = skips[i];
		expect_round_trip(ends, request, skips[i]);
	}
	TRANSFER_FAILS(ends.pair.server, SMBRDMA_IOC_READ, request, remote_offset, 7501, EINVAL);
}

TEST_F(transfers, list_order_and_empty_entries)
{
	struct ends ends = ends_on(pair_new(), 3000);
	struct smbrdma_descriptor list[] = {
		region_new(ends.remote, 2000, 1000, REMOTE_ACCESS).descriptors[0],
		{},
		region_new(ends.remote, 0, 2000, REMOTE_ACCESS).descriptors[0],
	};

	fill_pattern(ends.remote.data, 3000, 1);
	transfer(ends.pair.server, SMBRDMA_IOC_READ,
		 transfer_of(ends.local, 0, 3000, (struct region){ 0, 3, list }));
	expect_bytes(ends.local.data, ends.remote.data + 2000, 1000);
	expect_bytes(ends.local.data + 1000, ends.remote.data, 2000);
}

TEST_F(transfers, read_depth_of_one)
{
	const struct override *shallow = OPTIONS(SET(INITIATOR_DEPTH, 1),
						 SET(RESPONDER_RESOURCES, 1));
	struct ends ends = ends_on(pair_with(shallow, NULL), 12000);
	struct region whole = region_new(ends.remote, 0, 12000, REMOTE_ACCESS);

	expect_round_trip(ends, transfer_of(ends.local, 0, 12000, split_region(whole, 40, 300)), 0);
}

TEST_F(transfers, bad_requests_do_nothing)
{
	const unsigned long commands[] = { SMBRDMA_IOC_READ, SMBRDMA_IOC_WRITE };
	struct ends ends = ends_on(pair_new(), 1000);
	struct smbrdma_transfer_req sound = whole_transfer(ends);
	int fd = ends.pair.server;

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		unsigned long command = commands[i];

		TRANSFER_FAILS(fd, command, sound, buffer, 0, ENOENT);
		TRANSFER_FAILS(fd, command, sound, flags, 2, EINVAL);
		TRANSFER_FAILS(fd, command, sound, flags, SMBRDMA_TRANSFER_INVALIDATE, EINVAL);
		TRANSFER_FAILS(fd, command, sound, reserved, 1, EINVAL);
		TRANSFER_FAILS(fd, command, sound, length, 0, EINVAL);
		TRANSFER_FAILS(fd, command, sound, offset, 1, EINVAL);
		TRANSFER_FAILS(fd, command, sound, offset, -1U, EINVAL);
		TRANSFER_FAILS(fd, command, sound, count, 0, EINVAL);
		TRANSFER_FAILS(fd, command, sound, count, SMBRDMA_MAX_DESCRIPTORS + 1, EINVAL);
		TRANSFER_FAILS(fd, command, sound, descriptors, 8, EFAULT);
		TRANSFER_FAILS(fd, command, sound, remote_offset, 1, EINVAL);
		TRANSFER_FAILS(fd, command, sound, remote_offset, -1ULL, EINVAL);
	}
	EXPECT_EQ(0, collect(fd, &(struct smbrdma_completion){}, 1));
	expect_round_trip(ends, sound, 0);
	MUST(remove_buffer(fd, ends.local.handle));
}

static struct smbrdma_transfer_req with_frame(struct smbrdma_transfer_req request, uint32_t length)
{
	request.frame = (uintptr_t)new_frame(length, length);
	request.frame_length = SMBRDMA_PREFIX_SIZE + length;
	return request;
}

TEST_F(transfers, write_lands_before_its_frame)
{
	struct ends ends = ends_on(pair_new(), 300 * KIB);
	struct smbrdma_transfer_req plain = whole_transfer(ends), request;

	for (uint32_t length = 80; length < 100000; length *= 30) {
		fill_pattern(ends.local.data, ends.local.length, length);
		request = with_frame(plain, length);
		MUST(ioctl(ends.pair.server, SMBRDMA_IOC_WRITE, &request));
		expect_frame(ends.pair.client, length, length);
		expect_pattern(ends.remote.data, ends.remote.length, length);
		EXPECT_EQ(0, await_completion(ends.pair.server).error);
	}
}

TEST_F(transfers, no_frame_overtakes_a_write)
{
	struct ends ends = ends_on(pair_new(), 12000);
	struct region whole = region_new(ends.remote, 0, 12000, REMOTE_ACCESS);
	/* More entries than a send queue holds, so the write is posted in parts. */
	struct smbrdma_transfer_req request = transfer_of(ends.local, 0, 12000,
							  split_region(whole, 2000, 6));

	fill_pattern(ends.local.data, 12000, 1);
	MUST(ioctl(ends.pair.server, SMBRDMA_IOC_WRITE, &request));
	send_frame(ends.pair.server, 1, 2);
	expect_frame(ends.pair.client, 1, 2);
	expect_pattern(ends.remote.data, 12000, 1);
}

TEST_F(transfers, bad_frame_stops_its_write)
{
	struct ends ends = ends_on(pair_with(OPTIONS(SET(MAX_FRAGMENTED_SIZE, 128 * KIB)), NULL),
				   64);
	struct smbrdma_transfer_req sound = with_frame(whole_transfer(ends), 10);
	struct smbrdma_transfer_req oversize = with_frame(sound, 128 * KIB + 1);
	uint8_t *other = new_frame(20, 1);
	int fd = ends.pair.server;

	memset(ends.local.data, 0, 64);
	MUST_FAIL(ioctl(fd, SMBRDMA_IOC_READ, &sound), EINVAL);
	MUST_FAIL(ioctl(fd, SMBRDMA_IOC_WRITE, &oversize), EMSGSIZE);
	TRANSFER_FAILS(fd, SMBRDMA_IOC_WRITE, sound, frame_length, 13, EINVAL);
	TRANSFER_FAILS(fd, SMBRDMA_IOC_WRITE, sound, frame_length, 15, EINVAL);
	TRANSFER_FAILS(fd, SMBRDMA_IOC_WRITE, sound, frame_length, 3, EINVAL);
	TRANSFER_FAILS(fd, SMBRDMA_IOC_WRITE, sound, frame, 8, EFAULT);
	TRANSFER_FAILS(fd, SMBRDMA_IOC_WRITE, sound, frame, (uintptr_t) "\1\0\0\nten bytes.",
		       EINVAL);

	write_all(fd, other, 2);
	MUST_FAIL(ioctl(fd, SMBRDMA_IOC_WRITE, &sound), EBUSY);
	write_all(fd, other + 2, 10);
	MUST_FAIL(ioctl(fd, SMBRDMA_IOC_WRITE, &sound), EBUSY);
	write_all(fd, other + 12, 12);
	expect_frame(ends.pair.client, 20, 1);
	expect_filled(ends.remote.data, 64, GUARD_BYTE);
	EXPECT_EQ(0, poll_for(fd, POLLPRI, 0));
}

TEST_F(transfers, frame_waits_for_pollout)
{
	struct ends ends = ends_on(pair_with(OPTIONS(CREDITS(4)), NULL), 64);
	struct smbrdma_transfer_req plain = whole_transfer(ends), framed = with_frame(plain, 10);
	unsigned int count = send_until_full(ends.pair.server, 64 * KIB);

	MUST_FAIL(ioctl(ends.pair.server, SMBRDMA_IOC_WRITE, &framed), EAGAIN);
	/* Transfers spend no credits. */
	transfer(ends.pair.server, SMBRDMA_IOC_READ, plain);
	for (unsigned int i = 0; i < count; i++)
		expect_frame(ends.pair.client, 64 * KIB, i);
	await(ends.pair.server, POLLOUT);
	transfer(ends.pair.server, SMBRDMA_IOC_WRITE, framed);
	expect_frame(ends.pair.client, 10, 10);
}

TEST_F(transfers, completion_queue_is_bounded)
{
	struct ends ends = ends_on(pair_new(), SMBRDMA_MAX_TRANSFERS * 100);
	struct smbrdma_transfer_req request = whole_transfer(ends);
	struct smbrdma_completion done[SMBRDMA_MAX_TRANSFERS + 1];
	struct smbrdma_collect_req flagged = { (uintptr_t)done, 1, 1 };
	bool seen[SMBRDMA_MAX_TRANSFERS] = {};
	int fd = ends.pair.server;

	fill_pattern(ends.remote.data, ends.remote.length, 1);
	request.length = 100;
	for (request.cookie = 0; request.cookie < SMBRDMA_MAX_TRANSFERS; request.cookie++) {
		request.offset = request.remote_offset = request.cookie * 100;
		MUST(ioctl(fd, SMBRDMA_IOC_READ, &request));
	}
	WAIT_UNTIL(COUNTER(fd, RDMA_READS) == SMBRDMA_MAX_TRANSFERS);
	MUST_FAIL(ioctl(fd, SMBRDMA_IOC_READ, &request), EAGAIN);
	MUST_FAIL(remove_buffer(fd, ends.local.handle), EBUSY);
	EXPECT_EQ(POLLPRI, poll_for(fd, POLLIN | POLLPRI, 0));

	MUST_FAIL(ioctl(fd, SMBRDMA_IOC_COLLECT, &flagged), EINVAL);
	MUST_FAIL(collect(fd, NULL, 1), EFAULT);
	ASSERT_EQ(0, collect(fd, done, 0));
	ASSERT_EQ(3, collect(fd, done, 3));
	ASSERT_EQ(SMBRDMA_MAX_TRANSFERS - 3, collect(fd, done + 3, SMBRDMA_MAX_TRANSFERS - 2));
	for (int i = 0; i < SMBRDMA_MAX_TRANSFERS; i++) {
		ASSERT_LT(done[i].cookie, SMBRDMA_MAX_TRANSFERS);
		ASSERT_FALSE(seen[done[i].cookie] || done[i].error || done[i].length != 100);
		seen[done[i].cookie] = true;
	}
	expect_pattern(ends.local.data, ends.local.length, 1);
	EXPECT_EQ(0, poll_for(fd, POLLPRI, 0));
	transfer(fd, SMBRDMA_IOC_READ, request);
	MUST(remove_buffer(fd, ends.local.handle));
}

TEST_F(transfers, each_completes_once_when_the_connection_ends)
{
	struct ends ends = ends_on(pair_new(), MIB);
	struct smbrdma_transfer_req request = whole_transfer(ends);
	int fd = ends.pair.server;
	uint64_t seen = 0;

	for (request.cookie = 0; request.cookie < 64; request.cookie++)
		MUST(ioctl(fd, request.cookie % 2 ? SMBRDMA_IOC_READ : SMBRDMA_IOC_WRITE,
			   &request));
	host_kill(sock_info(fd).id);
	for (int i = 0; i < 64; i++)
		seen |= 1ULL << await_completion(fd).cookie;
	EXPECT_EQ(UINT64_MAX, seen);
	EXPECT_EQ(0, collect(fd, &(struct smbrdma_completion){}, 1));
	MUST(remove_buffer(fd, ends.local.handle));
}

/* Keeps transfers in flight both ways until it is killed. */
static void __attribute__((noreturn)) transfer_for_ever(union address address)
{
	int fd = connect_to(address, NULL);
	struct buffer buffer = buffer_new(fd, 256 * KIB);
	struct smbrdma_descriptor list[64];
	struct region own = region_new(buffer, 0, buffer.length, REMOTE_ACCESS);
	struct smbrdma_transfer_req request = transfer_of(buffer, 0, buffer.length,
							  (struct region){ 0, own.count, list });
	uint8_t prefix[SMBRDMA_PREFIX_SIZE];

	read_all(fd, prefix, sizeof(prefix));
	read_all(fd, list, own.count * sizeof(*list));
	for (int i = 0; i < 16; i++)
		MUST(ioctl(fd, i % 2 ? SMBRDMA_IOC_READ : SMBRDMA_IOC_WRITE, &request));
	put_prefix(prefix, own.count * sizeof(*list));
	write_all(fd, prefix, sizeof(prefix));
	write_all(fd, own.descriptors, own.count * sizeof(*list));
	for (;;) {
		CHECK_EQ(await_completion(fd).error, 0);
		MUST(ioctl(fd, SMBRDMA_IOC_READ, &request));
	}
}

TEST_F(transfers, process_killed_with_transfers_in_flight)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, NULL), fd;
	uint8_t prefix[SMBRDMA_PREFIX_SIZE];
	struct smbrdma_transfer_req request;
	pid_t victim = fork_child();
	struct buffer buffer;
	struct region region;
	size_t size;

	if (!victim)
		transfer_for_ever(address);
	fd = sock_accept(listener);
	buffer = buffer_new(fd, 256 * KIB);
	region = region_new(buffer, 0, buffer.length, REMOTE_ACCESS);
	size = region.count * sizeof(*region.descriptors);
	put_prefix(prefix, size);
	write_all(fd, prefix, sizeof(prefix));
	write_all(fd, region.descriptors, size);
	read_all(fd, prefix, sizeof(prefix));
	read_all(fd, region.descriptors, size);

	request = transfer_of(buffer, 0, buffer.length, region);
	for (int i = 0; i < 16; i++)
		MUST(ioctl(fd, SMBRDMA_IOC_WRITE, &request));
	kill_child(victim);
	await_end(fd);
	for (int i = 0; i < 16; i++)
		await_completion(fd);
	pair_through(listener, address);
}
