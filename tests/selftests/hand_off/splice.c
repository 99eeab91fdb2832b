// SPDX-License-Identifier: GPL-2.0
/* SMB2 mode: replies whose data comes by sendfile() and splice(). */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "mode.h"

SUITE(splicing)

static int file_of(const uint8_t *data, uint32_t length)
{
	int file = MUST(memfd_create("data", 0));

	CHECK_EQ(write(file, data, length), length);
	return file;
}

static void send_range(int server, int file, off_t offset, size_t length)
{
	while (length) {
		ssize_t size = MUST(sendfile(server, file, &offset, length));

		CHECK(size);
		length -= size;
	}
}

/* Writes the header of a READ's reply in a call of its own, as smbd does. */
static void send_header(int server, uint64_t id, uint32_t length)
{
	uint8_t *frame;

	poke(add_read_reply(&sent, id, "", 0), 68, 4, length);
	frame = frame_of(&sent);
	put_prefix(frame, sent.length + length);
	CHECK_EQ(send(server, frame, SMBRDMA_PREFIX_SIZE + sent.length, MSG_MORE), 84);
	packet_clear(&sent);
}

static void expect_reply_placed(struct pair pair, const struct io *io, const uint8_t *data,
				uint32_t length)
{
	add_placed_reply(&wanted, io->id, length);
	expect_wanted(pair.client);
	expect_placed(io->buffer, 0, data, length);
}

TEST_F(splicing, any_size_and_offset)
{
	static const uint32_t sizes[] = { 1, 944, 945, 4096, 4097, 65537, MIB, MAX_SIZE - 4095 };
	uint8_t *data = new_pattern(MAX_SIZE, 1);
	int file = file_of(data, MAX_SIZE);
	struct pair pair = mode_pair(NULL);

	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		struct io io = io_new(pair.client, READ, i + 1, sizes[i / 2]);
		uint32_t offset = i % 2 * 4095;

		io_ask(pair, &io, RDMA);
		send_header(pair.server, io.id, io.length);
		send_range(pair.server, file, offset, io.length);
		expect_reply_placed(pair, &io, data + offset, io.length);

		send_header(pair.server, 99, io.length);
		send_range(pair.server, file, offset, io.length);
		add_read_reply(&wanted, 99, data + offset, io.length);
		expect_wanted(pair.client);
	}
}

/* A reply leaves only when it is whole, so a change to the file before that shows in it. */
TEST_F(splicing, pages_are_not_copied)
{
	struct pair pair = mode_pair(NULL);
	struct io io = io_new(pair.client, READ, 1, MIB);
	int file = file_of(map_memory(MIB), MIB), count;

	io_ask(pair, &io, RDMA);
	send_header(pair.server, io.id, io.length);
	send_range(pair.server, file, 0, io.length - 1);
	CHECK_EQ(pwrite(file, io.data, io.length, 0), io.length);
	send_range(pair.server, file, io.length - 1, 1);
	expect_reply_placed(pair, &io, io.data, io.length);

	/* An inline reply is cut into fragments at once, and those wait for credits. */
	pair = mode_pair(OPTIONS(CREDITS(4)));
	count = use_up_credits(pair);
	io.length = 20 * (sock_info(pair.server).send_size - 24) - 80;
	send_header(pair.server, 99, io.length);
	send_range(pair.server, file, 0, io.length);
	fill_pattern(io.data, io.length, 2);
	CHECK_EQ(pwrite(file, io.data, io.length, 0), io.length);
	expect_echo_replies(pair.client, count);
	add_read_reply(&wanted, 99, io.data, io.length);
	expect_wanted(pair.client);
}

/* As for a file that has shrunk; and in more pieces than the module keeps track of. */
TEST_F(splicing, mixed_with_copied_bytes)
{
	static const uint32_t steps[] = { 70001, 4096, 100 };
	struct pair pair = mode_pair(NULL);

	for (size_t i = 0; i < 2 * ARRAY_SIZE(steps); i++) {
		struct io io = io_new(pair.client, READ, i + 1, 200 * KIB);
		int file = file_of(io.data, io.length);
		uint32_t step = steps[i / 2];
		bool placed = i % 2;

		if (placed)
			io_ask(pair, &io, RDMA);
		send_header(pair.server, io.id, io.length);
		for (uint32_t at = 0; at < io.length; at += step) {
			uint32_t size = io.length - at < step ? io.length - at : step;

			if (at / step % 2)
				write_all(pair.server, io.data + at, size);
			else
				send_range(pair.server, file, at, size);
		}
		close(file);
		if (placed) {
			expect_reply_placed(pair, &io, io.data, io.length);
		} else {
			add_read_reply(&wanted, io.id, io.data, io.length);
			expect_wanted(pair.client);
		}
	}
}

/* Translation edits a header, which must not be done in the server's pages. */
TEST_F(splicing, whole_frames_leave_their_pages_unchanged)
{
	struct pair pair = mode_pair(NULL);
	struct io alone = io_new(pair.client, READ, 1, 9000),
		  first = io_new(pair.client, READ, 2, 9001);
	uint32_t size, total;
	uint8_t *stream = map_memory(32 * KIB), *kept = map_memory(32 * KIB);
	int pipes[2];

	io_ask(pair, &alone, RDMA);
	io_ask(pair, &first, RDMA);
	add_read_reply(&sent, alone.id, alone.data, alone.length);
	size = SMBRDMA_PREFIX_SIZE + sent.length;
	memcpy(stream, frame_of(&sent), size);
	packet_clear(&sent);
	add_read_reply(&sent, first.id, first.data, first.length);
	add_simple(&sent, CLOSE, 3, REPLY);
	total = size + SMBRDMA_PREFIX_SIZE + sent.length;
	memcpy(stream + size, frame_of(&sent), total - size);
	memcpy(kept, stream, total);

	MUST(pipe(pipes));
	CHECK_EQ(vmsplice(pipes[1], &(struct iovec){ stream, total }, 1, 0), total);
	CHECK_EQ(splice(pipes[0], NULL, pair.server, NULL, total, 0), total);
	expect_reply_placed(pair, &alone, alone.data, alone.length);
	add_placed_reply(&wanted, first.id, first.length);
	add_simple(&wanted, CLOSE, 3, REPLY);
	expect_wanted(pair.client);
	expect_placed(first.buffer, 0, first.data, first.length);
	expect_bytes(stream, kept, total);
}
