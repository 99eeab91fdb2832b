// SPDX-License-Identifier: GPL-2.0
/* The byte stream of frames. */
#include <linux/sockios.h>
#include <sys/sendfile.h>
#include <sys/uio.h>

#include "suite.h"

#define DATA_OFFSET 24

SUITE(framing)

/* Returns the size of @count frames of up to @largest bytes, laid end to end. */
static size_t make_stream(uint8_t **stream, unsigned int count, uint32_t largest, uint64_t seed)
{
	size_t size = 0;

	*stream = map_memory((size_t)count * (SMBRDMA_PREFIX_SIZE + largest));
	while (count--) {
		uint32_t length = 1 + random_below(&seed, largest);

		put_prefix(*stream + size, length);
		fill_pattern(*stream + size + SMBRDMA_PREFIX_SIZE, length, seed);
		size += SMBRDMA_PREFIX_SIZE + length;
	}
	return size;
}

static void expect_stream(int fd, const uint8_t *stream, size_t size)
{
	uint8_t *seen = malloc(size);

	read_all(fd, seen, size);
	expect_bytes(seen, stream, size);
	free(seen);
}

static int bytes_readable(int fd)
{
	int count;

	MUST(ioctl(fd, SIOCINQ, &count));
	return count;
}

TEST_F(framing, sizes_around_each_boundary)
{
	struct pair pair = pair_new();
	uint32_t payload = sock_info(pair.client).send_size - DATA_OFFSET;
	const uint32_t edges[] = {
		2, 5, 256, 4096 - DATA_OFFSET, 4096, payload, 2 * payload, 65536
	};

	for (size_t i = 0; i < ARRAY_SIZE(edges); i++) {
		for (uint32_t length = edges[i] - 1; length <= edges[i] + 1; length++) {
			send_frame(pair.client, length, length);
			send_frame(pair.server, length, ~length);
			expect_frame(pair.server, length, length);
			expect_frame(pair.client, length, ~length);
		}
	}
	EXPECT_EQ(3 * ARRAY_SIZE(edges), COUNTER(pair.server, MESSAGES_RECEIVED));
}

TEST_F(framing, cut_at_every_byte)
{
	struct pair pair = pair_new();
	uint8_t *stream, seen[64];
	size_t size = make_stream(&stream, 3, 12, 1);

	for (size_t cut = 0; cut <= size; cut++) {
		write_all(pair.client, stream, cut);
		write_all(pair.client, stream + cut, size - cut);
		read_all(pair.server, seen, size - cut);
		read_all(pair.server, seen + size - cut, cut);
		expect_bytes(seen, stream, size);
	}
	EXPECT_EQ(3 * (size + 1), COUNTER(pair.server, MESSAGES_RECEIVED));
}

TEST_F(framing, one_byte_at_a_time)
{
	struct pair pair = pair_with(OPTIONS(SET(MAX_SEND_SIZE, 128)), NULL);
	uint8_t *stream;
	size_t size = make_stream(&stream, 4, 400, 2);

	for (size_t i = 0; i < size; i++)
		write_all(pair.client, stream + i, 1);
	for (size_t i = 0; i < size; i++)
		expect_stream(pair.server, stream + i, 1);
}

static size_t random_piece(uint64_t *seed, size_t left)
{
	size_t piece = 1 + random_below(seed, 1U << random_below(seed, 17));

	return piece < left ? piece : left;
}

TEST_F(framing, random_cuts)
{
	struct pair pair = pair_new();
	uint8_t *stream;
	size_t size = make_stream(&stream, 100, 30000, 3), piece;
	pid_t writer = fork_child();
	uint64_t seed = writer ? 4 : 5;

	for (size_t done = 0; done < size; done += piece) {
		piece = random_piece(&seed, size - done);
		if (writer)
			expect_stream(pair.server, stream + done, piece);
		else
			write_all(pair.client, stream + done, piece);
	}
	if (!writer)
		_exit(0);
	join_child(writer);
	EXPECT_EQ(100, COUNTER(pair.server, MESSAGES_RECEIVED));
}

TEST_F(framing, vectors)
{
	struct pair pair = pair_new();
	uint8_t *frame = new_frame(20000, 1), *seen = map_memory(20004);
	struct iovec out[] = { { frame, 1 },
			       { NULL, 0 },
			       { frame + 1, 8200 },
			       { frame + 8201, 11803 } };
	struct iovec in[] = { { seen, 3 }, { seen + 3, 2 }, { seen + 5, 19999 } };
	struct msghdr message = { .msg_iov = in, .msg_iovlen = ARRAY_SIZE(in) };

	ASSERT_EQ(20004, writev(pair.client, out, ARRAY_SIZE(out)));
	ASSERT_EQ(20004, recvmsg(pair.server, &message, MSG_WAITALL));
	expect_bytes(seen, frame, 20004);
}

TEST_F(framing, sendfile_finishes_a_frame)
{
	struct pair pair = pair_new();
	int file = MUST(memfd_create("payload", 0));
	uint8_t *frame = new_frame(20000, 1);

	ASSERT_EQ(20004, write(file, frame, 20004));
	write_all(pair.client, frame, 100);
	ASSERT_EQ(19904, sendfile(pair.client, file, &(off_t){ 100 }, 19904));
	expect_frame(pair.server, 20000, 1);
}

TEST_F(framing, peek_and_count)
{
	struct pair pair = pair_new();
	uint8_t *stream, *seen = map_memory(64 * KIB);
	size_t size = make_stream(&stream, 3, 12000, 6);

	EXPECT_EQ(0, bytes_readable(pair.server));
	MUST_FAIL(recv(pair.server, seen, 1, MSG_DONTWAIT), EAGAIN);
	EXPECT_EQ(0, write(pair.client, stream, 0));
	write_all(pair.client, stream, size);
	WAIT_UNTIL(bytes_readable(pair.server) == (int)size);

	ASSERT_EQ(size, recv(pair.server, seen, 64 * KIB, MSG_PEEK));
	expect_bytes(seen, stream, size);
	expect_stream(pair.server, stream, 2);
	EXPECT_EQ(size - 2, bytes_readable(pair.server));
	ASSERT_EQ(10, recv(pair.server, seen, 10, MSG_PEEK));
	expect_bytes(seen, stream + 2, 10);
	ASSERT_EQ(size - 2, read(pair.server, seen, 64 * KIB));
	expect_bytes(seen, stream + 2, size - 2);
	EXPECT_EQ(0, poll_for(pair.server, POLLIN, 0));
}

TEST_F(framing, unfinished_frame_holds_up_nothing)
{
	struct pair pair = pair_with(OPTIONS(CREDITS(3)), OPTIONS(SET(KEEPALIVE_INTERVAL, 100)));
	uint8_t *frame = new_frame(50000, 1);

	write_all(pair.client, frame, 50003);
	send_frame(pair.server, 200000, 2);
	expect_frame(pair.client, 200000, 2);
	WAIT_UNTIL(COUNTER(pair.server, KEEPALIVES_SENT) >= 2);
	EXPECT_EQ(0, poll_for(pair.server, POLLIN, 0));
	write_all(pair.client, frame + 50003, 1);
	expect_frame(pair.server, 50000, 1);
}

static void expect_prefix_refused(const void *prefix, size_t good_bytes, int error)
{
	struct pair pair = pair_with(NULL, OPTIONS(SET(MAX_FRAGMENTED_SIZE, 128 * KIB)));

	send_frame(pair.client, 128 * KIB, 1);
	write_all(pair.client, prefix, good_bytes);
	MUST_FAIL(write(pair.client, (const char *)prefix + good_bytes, 4 - good_bytes), error);
	MUST_FAIL(write(pair.client, new_frame(10, 2), 14), error);
	expect_frame(pair.server, 128 * KIB, 1);
	close(pair.client);
	expect_end_reported(pair.server, SMBRDMA_REASON_PEER_CLOSE);
}

TEST_F(framing, prefix_must_start_with_zero)
{
	expect_prefix_refused("\x83\0\0\1", 0, EINVAL);
}

TEST_F(framing, frame_must_not_be_empty)
{
	expect_prefix_refused("\0\0\0\0", 0, EINVAL);
	expect_prefix_refused("\0\0\0\0", 3, EINVAL);
}

TEST_F(framing, frame_must_fit_the_peer)
{
	expect_prefix_refused("\0\2\0\1", 0, EMSGSIZE);
	expect_prefix_refused("\0\2\0\1", 3, EMSGSIZE);
	expect_prefix_refused("\0\xff\xff\xff", 0, EMSGSIZE);
}

TEST_F(framing, frames_before_a_bad_one_in_the_same_write_go)
{
	struct pair pair = pair_new();
	const char stream[] = "\0\0\0\1a\0\0\0\2bc\1\0\0\1d";

	EXPECT_LE(write(pair.client, stream, 16), 11);
	MUST_FAIL(write(pair.client, stream, 5), EINVAL);
	expect_stream(pair.server, (const uint8_t *)stream, 11);
	expect_quiet(pair.server, POLLIN);
}

TEST_F(framing, bad_pointers_lose_nothing)
{
	struct pair pair = pair_new();
	uint8_t *frame = new_frame(20000, 1), *unmapped = map_memory(64 * KIB);

	MUST(mprotect(unmapped, 64 * KIB, PROT_NONE));
	MUST_FAIL(write(pair.client, unmapped, 100), EFAULT);
	write_all(pair.client, frame, 10000);
	MUST_FAIL(write(pair.client, unmapped, 10004), EFAULT);
	write_all(pair.client, frame + 10000, 10004);
	MUST_FAIL(read(pair.server, unmapped, 100), EFAULT);
	expect_frame(pair.server, 20000, 1);
}

TEST_F(framing, pollout_admits_the_largest_frame)
{
	struct pair pair = pair_with(NULL, OPTIONS(CREDITS(16)));
	uint32_t largest = sock_info(pair.client).max_send_message;
	unsigned int count = send_until_full(pair.client, 64 * KIB), taken = 0;
	uint8_t *frame = new_frame(largest, 99);

	MUST_FAIL(send(pair.client, frame, 1, MSG_DONTWAIT), EAGAIN);
	set_timeout(pair.client, SO_SNDTIMEO, 100);
	MUST_FAIL(send(pair.client, frame, 1, 0), EAGAIN);

	while (taken < count && !poll_for(pair.client, POLLOUT, 0))
		expect_frame(pair.server, 64 * KIB, taken++);
	ASSERT_EQ(POLLOUT, await(pair.client, POLLOUT));
	ASSERT_EQ(largest, send(pair.client, frame, largest, MSG_DONTWAIT));
	EXPECT_EQ(POLLOUT, poll_for(pair.client, POLLOUT, 0));
	ASSERT_EQ(4, send(pair.client, frame + largest, 4, MSG_DONTWAIT));

	while (taken < count)
		expect_frame(pair.server, 64 * KIB, taken++);
	expect_frame(pair.server, largest, 99);
}
