// SPDX-License-Identifier: GPL-2.0
/* The ways in which a connection ends, and what each side then sees. */
#include "suite.h"

SUITE(closing)

TEST_F(closing, data_comes_before_end_of_file)
{
	struct pair pair = pair_new();
	char byte;

	send_frame(pair.client, 10, 1);
	send_frame(pair.client, 9000, 2);
	close(pair.client);
	EXPECT_END(pair.server, PEER_CLOSE);
	EXPECT_EQ(POLLIN | POLLRDHUP | POLLHUP, poll_for(pair.server, POLLIN | POLLRDHUP, 0));
	expect_frame(pair.server, 10, 1);
	expect_frame(pair.server, 9000, 2);
	EXPECT_EQ(0, read(pair.server, &byte, 1));
	EXPECT_EQ(0, read(pair.server, &byte, 1));
	MUST_FAIL(write(pair.server, new_frame(1, 0), 5), EPIPE);
	WAIT_UNTIL(ENDED(LOCAL_CLOSE) == 1 && ENDED(PEER_CLOSE) == 1);
}

TEST_F(closing, close_sends_what_was_accepted)
{
	struct pair pair = pair_with(NULL, OPTIONS(CREDITS(8)));

	send_frame(pair.client, 500000, 1);
	close(pair.client);
	expect_frame(pair.server, 500000, 1);
	expect_end_reported(pair.server, SMBRDMA_REASON_PEER_CLOSE);
}

TEST_F(closing, shutdown_ends_both_ways)
{
	struct pair pair = pair_with(NULL, OPTIONS(CREDITS(8)));

	send_frame(pair.server, 10, 2);
	await(pair.client, POLLIN);
	send_frame(pair.client, 500000, 1);
	MUST_FAIL(shutdown(pair.client, 3), EINVAL);
	MUST(shutdown(pair.client, SHUT_WR));
	MUST_FAIL(write(pair.client, new_frame(1, 0), 5), EPIPE);

	expect_frame(pair.server, 500000, 1);
	expect_end_reported(pair.server, SMBRDMA_REASON_PEER_CLOSE);
	expect_frame(pair.client, 10, 2);
	expect_end_reported(pair.client, SMBRDMA_REASON_LOCAL_CLOSE);
}

TEST_F(closing, shutdown_wakes_a_reader)
{
	struct pair pair = pair_new();
	pid_t reader = fork_child();
	char byte;

	if (!reader)
		_exit(read(pair.client, &byte, 1));
	sleep_msec(50);
	MUST(shutdown(pair.client, SHUT_RDWR));
	join_child(reader);
}

TEST_F(closing, unfinished_frame_is_never_sent)
{
	struct pair pair = pair_new();

	send_frame(pair.client, 10, 1);
	write_all(pair.client, new_frame(50000, 2), 40000);
	close(pair.client);
	expect_frame(pair.server, 10, 1);
	expect_end_reported(pair.server, SMBRDMA_REASON_PEER_CLOSE);
}

TEST_F(closing, zero_linger_cuts_a_frame_short)
{
	struct pair pair = pair_with(NULL, OPTIONS(CREDITS(4)));
	struct linger linger = { .l_onoff = 1 };
	uint8_t *frame = new_frame(4 * MIB, 1), *seen = map_memory(4 * MIB);
	ssize_t received;
	size_t done = 0;

	write_all(pair.client, frame, 4 * MIB + 4);
	await(pair.server, POLLIN);
	MUST(setsockopt(pair.client, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger)));
	close(pair.client);
	await_end(pair.server);
	while ((received = read(pair.server, seen + done, 4 * MIB - done)) > 0)
		done += received;
	MUST_FAIL(received, ECONNRESET);
	EXPECT_GT(done, 0);
	expect_bytes(seen, frame, done);
	WAIT_UNTIL(ENDED(ABORTED) == 1);
}

TEST_F(closing, linger_waits_for_a_reader_only_so_long)
{
	struct pair pair = pair_with(NULL, OPTIONS(CREDITS(4)));
	struct linger linger = { .l_onoff = 1, .l_linger = 1 };
	int64_t start = now_msec();

	send_frame(pair.client, 4 * MIB, 1);
	MUST(setsockopt(pair.client, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger)));
	MUST(close(pair.client));
	EXPECT_GE(now_msec() - start, 950);
}

TEST_F(closing, sigpipe_unless_asked_not_to)
{
	struct pair pair = pair_new();
	sigset_t signals;

	signal(SIGPIPE, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGPIPE);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	MUST(shutdown(pair.client, SHUT_WR));
	MUST_FAIL(send(pair.client, "", 1, MSG_NOSIGNAL), EPIPE);
	MUST_FAIL(sigtimedwait(&signals, NULL, &(struct timespec){}), EAGAIN);
	MUST_FAIL(send(pair.client, "", 1, 0), EPIPE);
	EXPECT_EQ(SIGPIPE, sigtimedwait(&signals, NULL, &(struct timespec){}));
}

TEST_F(closing, peer_wakes_a_blocked_writer)
{
	struct pair pair = pair_with(NULL, OPTIONS(CREDITS(4)));
	pid_t writer;

	flood_server(pair, 64 * KIB);
	writer = fork_child();
	if (!writer) {
		CHECK_EQ(write(pair.client, new_frame(1, 0), 5), -1);
		CHECK(errno == EPIPE || errno == ECONNRESET);
		_exit(0);
	}
	sleep_msec(50);
	/* close() would discard what is unread, and the credits so freed could admit the write. */
	MUST(shutdown(pair.server, SHUT_WR));
	join_child(writer);
}

TEST_F(closing, killed_by_an_administrator)
{
	struct pair pair = pair_new(), other = pair_new();

	host_kill(sock_info(pair.server).id);
	expect_end_reported(pair.server, SMBRDMA_REASON_KILLED);
	await_end(pair.client);
	expect_exchange(other);
}

TEST_F(closing, both_ends_at_once)
{
	for (int i = 0; i < 10; i++) {
		struct pair pair = pair_new();

		send_frame(pair.client, 1 + i * 20000, 1);
		send_frame(pair.server, 1 + i * 20000, 2);
		pair_close(pair);
	}
	WAIT_UNTIL(host_stats().connections == self->before.stats.connections);
}

TEST_F(closing, at_any_moment_of_connecting)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, NULL);

	for (int delay = 0; delay < 16; delay++) {
		int fd = start_connect(address, NULL);

		usleep(delay * delay * 100);
		close(fd);
	}
	close(listener);
	expect_exchange(pair_new());
}

TEST_F(closing, listener_with_requests_on_their_way)
{
	for (size_t early = 0; early < 6; early++) {
		union address address = device_address(AF_INET, fresh_port());
		int listener = listen_on(address, NULL), clients[8];

		for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
			clients[i] = start_connect(address, NULL);
		WAIT_UNTIL(sock_info(clients[early]).state > SMBRDMA_STATE_CONNECTING);
		close(listener);
		for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
			await_end(clients[i]);
			close(clients[i]);
		}
	}
	expect_exchange(pair_new());
}
