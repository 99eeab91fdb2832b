// SPDX-License-Identifier: GPL-2.0
/* SMB2 mode with nothing to borrow: large data passes through the connection's share. */
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "shortage.h"

#define LARGE (MIB + 12345)

SUITE(slices)

static struct pair starved_pair(void)
{
	struct pair pair = mode_pair(NULL);

	take_all_memory();
	return pair;
}

/* Sends @sent, and expects @wanted. @server stays within its share. Returns the token, or -1. */
static int64_t pass_within_share(int from, int to, int server)
{
	int64_t *token = mmap(NULL, sizeof(*token), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t writer, reader;

	CHECK(token != MAP_FAILED);
	writer = IN_CHILD(transmit(from));
	reader = IN_CHILD(*token = expect_wanted(to));
	join_within_share(reader, server);
	join_child(writer);
	packet_clear(&sent);
	packet_clear(&wanted);
	return *token;
}

TEST_F(slices, writes_are_fetched_in_order)
{
	static const uint32_t sizes[] = { LARGE, 100, 32 * KIB, 32 * KIB + 1, 64 * KIB };
	struct pair pair = starved_pair();

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct io io = io_new(pair.client, WRITE, i + 1, sizes[i]);

		io_add(&sent, &io, RDMA);
		io_want(&io, RDMA);
	}
	add_simple(&sent, ECHO, 9, 0);
	add_simple(&wanted, ECHO, 9, 0);
	pass_within_share(pair.client, pair.server, pair.server);
	CHECK(COUNTER(pair.server, RDMA_READS) > LARGE / (32 * KIB));
}

TEST_F(slices, peeking_ends_with_the_slice)
{
	struct pair pair = starved_pair();
	struct io io = io_new(pair.client, WRITE, 1, LARGE);
	uint8_t *seen = map_memory(LARGE);
	int size;

	io_add(&sent, &io, RDMA);
	transmit(pair.client);
	add_simple(&sent, ECHO, 2, 0);
	transmit(pair.client);
	await(pair.server, POLLIN);
	size = queued(pair.server, SIOCINQ);
	CHECK_EQ(size, SMBRDMA_PREFIX_SIZE + 112 + 32 * KIB);
	CHECK_EQ(recv(pair.server, seen, LARGE, MSG_PEEK), size);
	io_want(&io, RDMA);
	expect_wanted(pair.server);
	add_simple(&wanted, ECHO, 2, 0);
	expect_wanted(pair.server);
}

TEST_F(slices, read_is_placed_and_then_invalidated)
{
	struct pair pair = starved_pair();

	/* The second reply has padding after its data. */
	for (uint32_t padding = 0; padding <= 7; padding += 7) {
		struct io io = io_new(pair.client, READ, padding + 1, LARGE);

		io_ask(pair, &io, RDMA_INVALIDATE);
		poke(add_read_reply(&sent, io.id, io.data, LARGE - 7 + padding), 68, 4, LARGE - 7);
		add_placed_reply(&wanted, io.id, LARGE - 7);
		CHECK_EQ(pass_within_share(pair.server, pair.client, pair.server),
			 region_token(io.region));
		MUST(deregister(pair.client, io.region.handle));
		expect_placed(io.buffer, 0, io.data, LARGE - 7);
		WAIT_UNTIL(!queued(pair.server, SIOCOUTQ));
	}
	expect_echo(pair);
}

static void send_file(int server, int file)
{
	for (off_t offset = 0; offset < LARGE;)
		CHECK(MUST(sendfile(server, file, &offset, LARGE - offset)));
}

TEST_F(slices, spliced_read_is_placed)
{
	struct pair pair = starved_pair();
	struct io io = io_new(pair.client, READ, 1, LARGE);
	int file = MUST(memfd_create("data", 0));
	pid_t writer;

	CHECK_EQ(write(file, io.data, LARGE), LARGE);
	io_ask(pair, &io, RDMA);
	add_read_reply(&sent, io.id, io.data, LARGE);
	write_all(pair.server, frame_of(&sent), SMBRDMA_PREFIX_SIZE + 80);
	writer = IN_CHILD(send_file(pair.server, file));
	join_within_share(writer, pair.server);
	add_placed_reply(&wanted, io.id, LARGE);
	expect_wanted(pair.client);
	expect_placed(io.buffer, 0, io.data, LARGE);
}

TEST_F(slices, inline_data_passes_each_way)
{
	struct pair pair = starved_pair();
	uint8_t *data = new_pattern(LARGE, 1);

	add_write(&sent, 1, data, LARGE);
	add_write(&wanted, 1, data, LARGE);
	pass_within_share(pair.client, pair.server, pair.server);
	add_read_reply(&sent, 2, data, LARGE);
	add_read_reply(&wanted, 2, data, LARGE);
	pass_within_share(pair.server, pair.client, pair.server);
	add_encrypted(&sent, LARGE);
	add_encrypted(&wanted, LARGE);
	pass_within_share(pair.server, pair.client, pair.server);
	WAIT_UNTIL(!queued(pair.server, SIOCOUTQ));
	expect_echo(pair);
}

TEST_F(slices, client_that_does_not_read_holds_only_the_share)
{
	struct pair pair = starved_pair();
	uint8_t *frame;
	size_t done = 0;

	add_read_reply(&sent, 1, new_pattern(LARGE, 1), LARGE);
	frame = frame_of(&sent);
	while (poll_for(pair.server, POLLOUT, QUIET_MSEC))
		done += MUST(send(pair.server, frame + done, LARGE - done, MSG_DONTWAIT));
	CHECK(done < SHARE && memory_of(pair.server) <= SHARE);
	CHECK_EQ(queued(pair.server, SIOCOUTQ), done);
}

/* The reply would fit, but not with the ten thousand fragments that this client makes of it. */
TEST_F(slices, tiny_fragments_count)
{
	struct pair pair = mode_pair(OPTIONS(SET(MAX_RECEIVE_SIZE, 128)));

	host_set(SMBRDMA_SETTING_MAX_MEMORY, 4ULL * MIB);
	add_read_reply(&sent, 1, new_pattern(MIB, 1), MIB);
	MUST(send(pair.server, frame_of(&sent), SMBRDMA_PREFIX_SIZE + sent.length, MSG_DONTWAIT));
	CHECK(host_stats().memory < 4ULL * MIB);
}

TEST_F(slices, end_in_the_middle_of_a_placed_reply_leaves_nothing)
{
	struct pair pair = starved_pair();
	struct io io = io_new(pair.client, READ, 1, LARGE);

	io_ask(pair, &io, RDMA);
	add_read_reply(&sent, io.id, io.data, LARGE);
	write_all(pair.server, frame_of(&sent), 100 * KIB);
	close(pair.server);
	expect_end_reported(pair.client, SMBRDMA_REASON_PEER_CLOSE);
}

TEST_F(slices, pending_requests_pause_the_input_early)
{
	struct pair pair = starved_pair();
	struct io io = io_new(pair.client, READ, 1, 100);
	uint64_t answered = 1;

	for (; io.id <= 600; io.id++) {
		io_add(&sent, &io, RDMA);
		transmit(pair.client);
		while (!poll_for(pair.server, POLLIN, answered == 1 ? QUIET_MSEC : 0)) {
			CHECK(answered < io.id);
			add_error(&sent, READ, answered, STATUS_CANCELLED);
			add_error(&wanted, READ, answered++, STATUS_CANCELLED);
			pass_reply(pair);
			poll_for(pair.server, POLLIN, 5);
		}
		io_want(&io, RDMA);
		expect_wanted(pair.server);
	}
	CHECK(answered > 100);
}

static void add_large_compound(struct packet *packet, int flags)
{
	add_element(packet, ECHO, 1, flags, 4, LARGE);
	add_simple(packet, ECHO, 2, flags);
}

TEST_F(slices, large_compounds_wait_their_turn_for_the_overdraft)
{
	struct pair pair = mode_pair(NULL);
	int hog = take_all_memory();
	pid_t writer;

	add_large_compound(&sent, 0);
	transmit(pair.client);
	expect_quiet(pair.server, POLLIN);
	CHECK(memory_of(pair.server) <= SHARE);
	host_set(SMBRDMA_SETTING_MAX_MEMORY, MIB);
	MUST(charge(hog, 0, 0));
	add_large_compound(&wanted, 0);
	expect_wanted(pair.server);

	WAIT_UNTIL(!charge(hog, 16ULL * MIB, SMBRDMA_CHARGE_NEEDED));
	add_large_compound(&sent, REPLY);
	writer = IN_CHILD(transmit(pair.server));
	expect_quiet(pair.client, POLLIN);
	CHECK(memory_of(pair.server) <= SHARE);
	MUST(charge(hog, 0, 0));
	add_large_compound(&wanted, REPLY);
	expect_wanted(pair.client);
	join_child(writer);
}
