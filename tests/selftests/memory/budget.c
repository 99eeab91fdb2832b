// SPDX-License-Identifier: GPL-2.0
/* Shares and borrowing, between plain sockets. */
#include "shortage.h"

SUITE(budget)

TEST_F(budget, charges_count_until_they_are_lowered_or_closed)
{
	struct pair pair = pair_new();
	uint64_t own = memory_of(pair.server);

	MUST(charge(pair.server, 5ULL * MIB, 0));
	CHECK_EQ(memory_of(pair.server), own + 5ULL * MIB);
	CHECK(host_stats().memory > 5ULL * MIB);
	MUST(charge(pair.server, 2ULL * MIB, 0));
	CHECK_EQ(memory_of(pair.server), own + 2ULL * MIB);
	close(pair.server);
	CHECK(host_stats().memory < MIB);
}

TEST_F(budget, borrowing_leaves_a_reserve_and_room_for_newcomers)
{
	struct pair pair = pair_new(), other = pair_new();

	host_set(SMBRDMA_SETTING_MAX_MEMORY, 64ULL * MIB);
	MUST(charge(pair.server, 46ULL * MIB, 0));
	MUST_FAIL(charge(pair.server, 48ULL * MIB, 0), ENOBUFS);
	MUST(charge(pair.server, 54ULL * MIB, SMBRDMA_CHARGE_NEEDED));
	MUST(charge(other.server, SMBRDMA_OWNER_SHARE, 0));
	MUST_FAIL(charge(other.server, SMBRDMA_OWNER_SHARE + 1, 0), ENOBUFS);
	for (int i = 0; i < 16; i++)
		expect_exchange(pair_new());
}

TEST_F(budget, one_connection_at_a_time_is_overdrawn)
{
	struct pair pair = pair_new(), other = pair_new();

	host_set(SMBRDMA_SETTING_MAX_MEMORY, MIB);
	MUST(charge(pair.server, 8ULL * MIB, SMBRDMA_CHARGE_NEEDED));
	MUST_FAIL(charge(pair.client, 8ULL * MIB, SMBRDMA_CHARGE_NEEDED), ENOBUFS);
	MUST(charge(pair.server, 4ULL * MIB, 0));
	MUST_FAIL(charge(pair.client, 8ULL * MIB, SMBRDMA_CHARGE_NEEDED), ENOBUFS);
	MUST(charge(pair.server, SMBRDMA_OWNER_SHARE, 0));
	MUST(charge(pair.client, 8ULL * MIB, SMBRDMA_CHARGE_NEEDED));
	MUST_FAIL(charge(pair.server, 8ULL * MIB, SMBRDMA_CHARGE_NEEDED), ENOBUFS);
	/* That ends pair.server too, and a connection that has ended gets no overdraft. */
	close(pair.client);
	WAIT_UNTIL(!charge(other.server, 8ULL * MIB, SMBRDMA_CHARGE_NEEDED));
}

TEST_F(budget, overdraft_that_holds_up_another_is_revoked)
{
	struct pair pair = pair_with(NULL, OPTIONS(SET(CREDIT_TIMEOUT, 100))), other = pair_new();

	host_set(SMBRDMA_SETTING_MAX_MEMORY, MIB);
	MUST(charge(pair.server, 8ULL * MIB, SMBRDMA_CHARGE_NEEDED));
	CHECK_EQ(poll_for(pair.server, POLLRDHUP, 2500), 0);
	WAIT_UNTIL(!charge(other.server, 8ULL * MIB, SMBRDMA_CHARGE_NEEDED));
	EXPECT_END(pair.server, MEMORY_LIMIT);
}

TEST_F(budget, send_buffers_are_kept_only_for_bursts_that_recur)
{
	struct pair pair = pair_new();

	send_frame(pair.client, MIB, 1);
	expect_frame(pair.server, MIB, 1);
	/* This is well before the idle buffers are trimmed. */
	poll_for(pair.client, POLLIN, QUIET_MSEC);
	CHECK(sock_info(pair.client).memory < MIB / 2);

	for (int i = 0; i < 3; i++) {
		send_frame(pair.client, MIB, 1);
		expect_frame(pair.server, MIB, 1);
	}
	poll_for(pair.client, POLLIN, QUIET_MSEC);
	CHECK(sock_info(pair.client).memory > MIB);
}

TEST_F(budget, short_writes_pass_a_large_frame_through_the_share)
{
	struct pair pair = pair_new();
	pid_t writer, reader;

	take_all_memory();
	MUST(set_option(pair.client, SOL_SMBRDMA, SMBRDMA_SO_SHORT_WRITES, 1));
	writer = IN_CHILD(send_frame(pair.client, 2 * MIB, 1));
	WAIT_UNTIL(is_stalled(pair.server, SMBRDMA_STALL_SLOW_READER));
	WAIT_UNTIL(!poll_for(pair.client, POLLOUT, QUIET_MSEC));
	reader = IN_CHILD(expect_frame(pair.server, 2 * MIB, 1));
	join_within_share(writer, pair.client);
	join_within_share(reader, pair.server);
	expect_exchange(pair);
}

TEST_F(budget, closing_in_a_short_write_cuts_the_frame_at_once)
{
	struct pair pair = pair_new();
	uint8_t *frame = new_frame(2 * MIB, 1);
	ssize_t size;

	take_all_memory();
	MUST(set_option(pair.client, SOL_SMBRDMA, SMBRDMA_SO_SHORT_WRITES, 1));
	CHECK(MUST(send(pair.client, frame, 2 * MIB, MSG_DONTWAIT)) < SHARE);
	close(pair.client);
	while ((size = read(pair.server, frame, MIB)) > 0)
		;
	MUST_FAIL(size, ECONNRESET);
	WAIT_UNTIL(ENDED(LOCAL_CLOSE) == 1);
}

/* Sends or reads small frames until it is killed. */
static void trickle(void (*handle)(int, uint32_t, uint64_t), int fd)
{
	for (;;)
		handle(fd, KIB, 1);
}

TEST_F(budget, busy_pair_gives_its_buffers_up_when_memory_runs_short)
{
	struct pair pair = pair_new();
	pid_t writer, reader;

	send_frame(pair.client, 3 * MIB, 0);
	WAIT_UNTIL(memory_of(pair.server) > 2 * MIB);
	expect_frame(pair.server, 3 * MIB, 0);
	writer = IN_CHILD(trickle(send_frame, pair.client));
	reader = IN_CHILD(trickle(expect_frame, pair.server));
	take_all_memory();
	WAIT_UNTIL(memory_of(pair.server) <= SHARE && memory_of(pair.client) <= SHARE);
	kill_child(writer);
	kill_child(reader);
}
