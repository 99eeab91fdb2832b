// SPDX-License-Identifier: GPL-2.0
/* SMB2 mode: its memory, and progress while the server or the client stalls. */
#include "mode.h"

/* The limits of a direction, one more message, and the transport's own buffers */
#define BOUND (9 * MIB)
#define IDLE_BOUND (3 * MIB)

SUITE(bounds)

static uint64_t memory_of(int fd)
{
	return sock_info(fd).memory;
}

static void send_many(int client, struct io io, int count)
{
	for (int i = 0; i < count; i++, io.id++) {
		io_add(&sent, &io, RDMA);
		transmit(client);
	}
}

static void expect_many(int server, struct io io, int count)
{
	for (int i = 0; i < count; i++, io.id++) {
		io_want(&io, RDMA);
		expect_wanted(server);
	}
}

TEST_F(bounds, stopped_server_fetches_little)
{
	struct pair pair = mode_pair(NULL);
	struct io io = io_new(pair.client, WRITE, 1, MIB);

	send_many(pair.client, io, 1024);
	WAIT_UNTIL(COUNTER(pair.server, MESSAGES_RECEIVED) == 1025);
	WAIT_UNTIL(COUNTER(pair.server, RDMA_READS) == 4);
	sleep_msec(QUIET_MSEC);
	CHECK_EQ(COUNTER(pair.server, RDMA_READS), 4);
	CHECK(memory_of(pair.server) > 4 * MIB && memory_of(pair.server) < BOUND);
	CHECK(host_stats().memory > memory_of(pair.server));
	expect_many(pair.server, io, 12);
	CHECK(memory_of(pair.server) < BOUND);
}

TEST_F(bounds, stopped_server_takes_in_little)
{
	struct pair pair = mode_pair(NULL);
	unsigned int count = 0;

	while (!COUNTER(pair.server, SMB2_PAUSES) ||
	       !is_stalled(pair.server, SMBRDMA_STALL_SLOW_READER)) {
		if (poll_for(pair.client, POLLOUT, QUIET_MSEC))
			send_frame(pair.client, 100 * KIB, count++);
		CHECK(memory_of(pair.server) < BOUND);
	}
	CHECK(count * 100 * KIB > 3 * MIB);
	for (unsigned int i = 0; i < count; i++)
		expect_frame(pair.server, 100 * KIB, i);
	WAIT_UNTIL(memory_of(pair.server) < IDLE_BOUND);
}

TEST_F(bounds, placed_bytes_count_against_writability)
{
	struct pair pair = mode_pair(OPTIONS(CREDITS(4)));
	struct io io = io_new(pair.client, READ, 1000, MIB);
	int echoes, count = 0;

	send_many(pair.client, io, 16);
	expect_many(pair.server, io, 16);
	echoes = use_up_credits(pair);
	for (; poll_for(pair.server, POLLOUT, QUIET_MSEC); count++) {
		add_read_reply(&sent, io.id + count, io.data, io.length);
		transmit(pair.server);
	}
	CHECK_EQ(count, 4);
	MUST_FAIL(send(pair.server, "", 1, MSG_DONTWAIT), EAGAIN);
	CHECK(memory_of(pair.server) > 4 * MIB && memory_of(pair.server) < BOUND);

	expect_echo_replies(pair.client, echoes);
	for (int i = 0; i < count; i++) {
		add_placed_reply(&wanted, io.id + i, io.length);
		expect_wanted(pair.client);
	}
	await(pair.server, POLLOUT);
	WAIT_UNTIL(memory_of(pair.server) < MIB / 2);
}

TEST_F(bounds, descriptors_of_replies_are_counted)
{
	enum {
		COUNT = 4000,
		READS = 60
	};
	static struct smbrdma_descriptor many[COUNT];
	struct pair pair = mode_pair(OPTIONS(CREDITS(64)));
	struct io io = io_new(pair.client, READ, 1, COUNT);
	uint64_t before;

	/* All but the last are empty. */
	many[COUNT - 1] = *io.region.descriptors;
	for (int i = 0; i < READS; i++) {
		add_placed(&sent, READ, io.id + i, 1, RDMA, many, COUNT);
		strip_channel(add_placed(&wanted, READ, io.id + i, 1, RDMA, many, COUNT));
		pass_request(pair);
	}
	use_up_credits(pair);
	before = memory_of(pair.server);
	for (int i = 0; i < READS; i++) {
		add_read_reply(&sent, io.id + i, io.data, 1);
		transmit(pair.server);
	}
	CHECK(memory_of(pair.server) + MIB > before);
}

/* The server writes without reading, as smbd does in sendfile(), while the client sends more. */
static void write_past_a_flood(struct pair pair, uint32_t request_size, int requests)
{
	enum {
		REPLIES = 24
	};
	pid_t sender = fork_child(), receiver;

	for (int i = 0; i < requests && !sender; i++)
		send_frame(pair.client, request_size, i);
	if (!sender)
		_exit(0);
	receiver = fork_child();
	for (int i = 0; i < REPLIES && !receiver; i++)
		expect_frame(pair.client, MIB, i);
	if (!receiver)
		_exit(0);

	WAIT_UNTIL(COUNTER(pair.server, SMB2_PAUSES));
	for (int i = 0; i < REPLIES; i++)
		send_frame(pair.server, MIB, i);
	join_child(receiver);
	CHECK(memory_of(pair.server) < 2 * BOUND);
	for (int i = 0; i < requests; i++)
		expect_frame(pair.server, request_size, i);
	join_child(sender);
}

TEST_F(bounds, replies_drain_when_input_is_paused)
{
	write_past_a_flood(mode_pair(NULL), MIB, 12);
}

TEST_F(bounds, replies_drain_at_max_memory)
{
	struct pair pair = mode_pair(NULL);

	host_set(SMBRDMA_SETTING_MAX_MEMORY, MIB);
	write_past_a_flood(pair, 200 * KIB, 20);
}

TEST_F(bounds, one_write_at_a_time_at_max_memory)
{
	struct pair pair = mode_pair(NULL);
	struct io io = io_new(pair.client, WRITE, 1, 2 * MIB);

	host_set(SMBRDMA_SETTING_MAX_MEMORY, MIB);
	send_many(pair.client, io, 6);
	await(pair.server, POLLIN);
	sleep_msec(QUIET_MSEC);
	CHECK_EQ(COUNTER(pair.server, RDMA_READS), 1);
	expect_many(pair.server, io, 6);
	WAIT_UNTIL(memory_of(pair.server) < MIB / 2);
}

TEST_F(bounds, input_resumes_when_pending_requests_are_answered)
{
	enum {
		LIMIT = 8192
	};
	struct pair pair = mode_pair(NULL);
	struct io io = io_new(pair.client, READ, 1, 100);

	for (int i = 0; i < LIMIT; i++, io.id++) {
		io_add(&sent, &io, RDMA);
		io_want(&io, RDMA);
		if (i % 64 == 63)
			pass_request(pair);
	}
	send_many(pair.client, io, 1);
	WAIT_UNTIL(COUNTER(pair.server, MESSAGES_RECEIVED) == LIMIT / 64 + 2);
	expect_quiet(pair.server, POLLIN);
	if (!fork_child()) {
		sleep_msec(QUIET_MSEC);
		add_error(&sent, READ, 1, STATUS_CANCELLED);
		transmit(pair.server);
		_exit(0);
	}
	expect_many(pair.server, io, 1);
}

TEST_F(bounds, close_does_not_wait_and_replies_still_leave)
{
	struct pair pair = mode_pair(OPTIONS(CREDITS(4)));
	struct io read = io_new(pair.client, READ, 1000, MIB);
	struct io write = io_new(pair.client, WRITE, 2000, MIB);
	int echoes;

	io_ask(pair, &read, RDMA);
	send_many(pair.client, write, 8);
	await(pair.server, POLLIN);
	echoes = use_up_credits(pair);
	add_read_reply(&sent, read.id, read.data, read.length);
	transmit(pair.server);
	write_all(pair.server, new_frame(MIB, 0), 5000);
	close(pair.server);

	expect_echo_replies(pair.client, echoes);
	add_placed_reply(&wanted, read.id, read.length);
	expect_wanted(pair.client);
	expect_placed(read.buffer, 0, read.data, read.length);
	expect_end_reported(pair.client, SMBRDMA_REASON_PEER_CLOSE);
}

TEST_F(bounds, held_socket_does_not_block_device_removal)
{
	struct pair pair;
	struct io io;
	char byte;

	spare_netdev_add();
	spare_device_add();
	pair = mode_pair_at(address_of(SPARE_ADDR4, fresh_port()), OPTIONS(CREDITS(4)));
	io = io_new(pair.client, WRITE, 1000, MIB);
	send_many(pair.client, io, 64);
	await(pair.server, POLLIN);
	use_up_credits(pair);
	write_all(pair.server, new_frame(MIB, 0), 5000);

	spare_device_delete();
	await_end(pair.server);
	expect_many(pair.server, io, 1);
	while (read(pair.server, io.data, io.length) > 0)
		;
	CHECK(read(pair.server, &byte, 1) < 0 && (errno == ENODEV || errno == ECONNRESET));
}
