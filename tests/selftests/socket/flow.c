// SPDX-License-Identifier: GPL-2.0
/* Credits between two sockets: no deadlock, no endless empty messages, and bounded memory. */
#include "suite.h"

#define FLOOD_FRAMES 150

SUITE(flow)

/* Sends or checks the frames that @seed stands for, in a process of its own. */
static pid_t flood(int fd, void (*handle)(int, uint32_t, uint64_t), uint64_t seed)
{
	pid_t pid = fork_child();

	if (pid)
		return pid;
	for (int i = 0; i < FLOOD_FRAMES; i++)
		handle(fd, 1 + random_below(&seed, i % 4 ? 200 : 6000), i);
	_exit(0);
}

static uint64_t empty_messages(struct pair pair)
{
	return COUNTER(pair.client, EMPTY_SENT) + COUNTER(pair.server, EMPTY_SENT);
}

static bool stays_silent(struct pair pair)
{
	uint64_t before = empty_messages(pair);

	sleep_msec(QUIET_MSEC);
	return empty_messages(pair) == before;
}

static void expect_flood_then_silence(uint32_t client_credits, uint32_t server_credits)
{
	struct pair pair = pair_with(OPTIONS(CREDITS(client_credits), SET(MAX_SEND_SIZE, 1024)),
				     OPTIONS(CREDITS(server_credits), SET(MAX_SEND_SIZE, 1024)));
	pid_t children[] = {
		flood(pair.client, send_frame, 1),
		flood(pair.server, send_frame, 2),
		flood(pair.server, expect_frame, 1),
		flood(pair.client, expect_frame, 2),
	};

	for (size_t i = 0; i < ARRAY_SIZE(children); i++)
		join_child(children[i]);
	WAIT_UNTIL(stays_silent(pair));
	expect_exchange(pair);
	expect_exchange((struct pair){ pair.server, pair.client });
}

TEST_F(flow, one_credit)
{
	expect_flood_then_silence(1, 1);
}

TEST_F(flow, two_credits)
{
	expect_flood_then_silence(2, 2);
}

TEST_F(flow, three_credits)
{
	expect_flood_then_silence(3, 3);
}

TEST_F(flow, full_credits)
{
	expect_flood_then_silence(255, 255);
}

TEST_F(flow, unequal_credits)
{
	expect_flood_then_silence(1, 255);
	expect_flood_then_silence(255, 1);
}

/* Sends while signals interrupt every wait for room, between frames and within them. */
static void send_interrupted(int fd, uint32_t length, unsigned int frames)
{
	unsigned int interruptions = 0;

	interrupt_every(20);
	for (unsigned int seed = 0; seed < frames; seed++) {
		uint8_t *frame = new_frame(length, seed);

		for (size_t done = 0, size = SMBRDMA_PREFIX_SIZE + length; done < size;) {
			ssize_t sent = write(fd, frame + done, size - done);

			CHECK(sent > 0 || errno == EINTR);
			done += sent > 0 ? sent : 0;
			interruptions += done < size;
		}
	}
	CHECK(interruptions);
}

TEST_F(flow, interrupted_sender_loses_no_credit)
{
	for (uint32_t credits = 1; credits <= 3; credits += 2) {
		struct pair pair = pair_with(OPTIONS(CREDITS(credits)), OPTIONS(CREDITS(credits)));
		pid_t sender = fork_child();

		if (!sender) {
			send_interrupted(pair.client, 100 * KIB, 16);
			_exit(0);
		}
		WAIT_UNTIL(!poll_for(pair.client, POLLOUT, 0));
		sleep_msec(QUIET_MSEC);
		for (unsigned int seed = 0; seed < 16; seed++)
			expect_frame(pair.server, 100 * KIB, seed);
		join_child(sender);
		WAIT_UNTIL(stays_silent(pair));
		expect_exchange(pair);
	}
}

TEST_F(flow, message_larger_than_the_window)
{
	for (uint32_t credits = 1; credits <= 3; credits++) {
		struct pair pair = pair_with(OPTIONS(CREDITS(credits)), OPTIONS(CREDITS(credits)));

		send_frame(pair.client, 300000, 1);
		expect_frame(pair.server, 300000, 1);
		send_frame(pair.server, 300000, 2);
		expect_frame(pair.client, 300000, 2);
	}
}

TEST_F(flow, window_starts_small_and_grows)
{
	struct pair pair = pair_new();
	uint32_t first;

	expect_exchange(pair);
	EXPECT_LT(sock_info(pair.server).memory, 512 * KIB);
	EXPECT_LT(sock_info(pair.server).receive_credits, 64);
	first = sock_info(pair.server).receive_window;
	send_frame(pair.client, 4 * MIB, 1);
	WAIT_UNTIL(sock_info(pair.server).receive_window > first);
	expect_frame(pair.server, 4 * MIB, 1);
}

TEST_F(flow, slow_reader_costs_bounded_memory_and_slows_no_one)
{
	struct pair pair = pair_new(), other = pair_new();
	unsigned int count = flood_server(pair, 64 * KIB);

	EXPECT_LT(sock_info(pair.server).memory, 8 * MIB);
	EXPECT_LT(sock_info(pair.client).memory, 8 * MIB);
	expect_exchange(other);
	for (unsigned int i = 0; i < count; i++)
		expect_frame(pair.server, 64 * KIB, i);
	WAIT_UNTIL(!sock_info(pair.server).stalled && !sock_info(pair.client).stalled);
	EXPECT_GT(COUNTER(pair.client, STALL_NSEC), 0);
}

/* The server reads nothing until it has written everything, and the client sends meanwhile. */
TEST_F(flow, writer_that_does_not_read_still_sends)
{
	struct pair pair = pair_with(NULL, OPTIONS(SET(RECEIVE_CREDITS, 4)));
	unsigned int count = flood_server(pair, 64 * KIB);
	pid_t reader = fork_child();

	for (int i = 0; i < 4; i++)
		(reader ? send_frame : expect_frame)(reader ? pair.server : pair.client, MIB, i);
	if (!reader)
		_exit(0);
	join_child(reader);
	for (unsigned int i = 0; i < count; i++)
		expect_frame(pair.server, 64 * KIB, i);
	WAIT_UNTIL(sock_info(pair.server).memory < 128 * KIB);
}

TEST_F(flow, slow_reader_does_not_time_out_the_peer_that_it_starves)
{
	struct pair pair = pair_with(NULL, OPTIONS(CREDITS(4), SET(KEEPALIVE_INTERVAL, 100),
						   SET(KEEPALIVE_TIMEOUT, 1000)));
	unsigned int count = send_until_full(pair.client, 64 * KIB);

	ASSERT_EQ(0, poll_for(pair.server, POLLRDHUP, 1500));
	for (unsigned int i = 0; i < count; i++)
		expect_frame(pair.server, 64 * KIB, i);
	expect_exchange(pair);
}

TEST_F(flow, writer_gives_up_after_the_credit_timeout)
{
	struct pair pair = pair_with(OPTIONS(SET(CREDIT_TIMEOUT, 300)), OPTIONS(CREDITS(4)));

	send_frame(pair.client, 4 * MIB, 1);
	expect_end_reported(pair.client, SMBRDMA_REASON_CREDIT_TIMEOUT);
}

TEST_F(flow, keepalives_keep_an_idle_pair_alive)
{
	const struct override *options = OPTIONS(CREDITS(1), SET(KEEPALIVE_INTERVAL, 100),
						 SET(KEEPALIVE_TIMEOUT, patience_msec()));
	struct pair pair = pair_with(options, options);

	WAIT_UNTIL(COUNTER(pair.client, KEEPALIVES_RECEIVED) +
			   COUNTER(pair.server, KEEPALIVES_RECEIVED) >=
		   5);
	expect_exchange(pair);
}
