// SPDX-License-Identifier: GPL-2.0
/* SMB2 mode: choosing it, and the stream that its server sees. */
#include <netinet/ip.h>
#include <sys/epoll.h>

#include "mode.h"

SUITE(mode)

TEST_F(mode, is_chosen_before_any_use)
{
	struct pair pair = pair_with(NULL, NULL), plain = pair_new();
	struct smbrdma_buffer_req buffer = {};

	MUST(set_mode(pair.server, true));
	MUST(set_mode(pair.server, false));
	CHECK_EQ(get_option(pair.server, SOL_SMBRDMA, SMBRDMA_SO_SMB2), 0);
	MUST(set_mode(pair.server, true));
	log_on(pair);
	CHECK_EQ(get_option(pair.server, SOL_SMBRDMA, SMBRDMA_SO_SMB2), 1);
	MUST(set_mode(pair.server, true));
	MUST_FAIL(set_mode(pair.server, false), EBUSY);
	MUST_FAIL(ioctl(pair.server, SMBRDMA_IOC_ADD_BUFFER, &buffer), EOPNOTSUPP);
	MUST_FAIL(send_with_token(pair.server, new_frame(1, 0), 5, 1), EINVAL);
	expect_echo(pair);

	expect_exchange(plain);
	MUST_FAIL(set_mode(plain.server, true), EBUSY);
}

TEST_F(mode, given_up_loses_nothing)
{
	struct pair pair = pair_with(OPTIONS(CREDITS(4)), NULL);
	unsigned int count;

	MUST(set_mode(pair.server, true));
	count = flood_server(pair, 1000);
	MUST(set_mode(pair.server, false));
	for (unsigned int i = 0; i < count; i++)
		expect_frame(pair.server, 1000, i);
}

TEST_F(mode, is_inherited_from_a_listener)
{
	union address address = device_address(AF_INET6, fresh_port());
	int listener = listen_on(address, NULL), client = sock_new(AF_INET6, NULL);
	struct pair pair;
	struct io io;

	MUST(set_mode(listener, true));
	pair.client = connect_to(address, NULL);
	pair.server = sock_accept(listener);
	io = io_new(log_on(pair).client, WRITE, 1, 100);
	io_ask(pair, &io, RDMA);

	MUST(set_mode(client, true));
	MUST_FAIL(sock_connect(client, address), EINVAL);
}

TEST_F(mode, takes_the_options_of_tcp)
{
	static const int names[] = { TCP_NODELAY,   TCP_CORK,	 TCP_QUICKACK,	  TCP_KEEPIDLE,
				     TCP_KEEPINTVL, TCP_KEEPCNT, TCP_USER_TIMEOUT };
	struct pair pair = mode_pair(NULL);
	struct tcp_info info;
	socklen_t size = sizeof(info);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		MUST(set_option(pair.server, IPPROTO_TCP, names[i], 1));
	MUST(set_option(pair.server, IPPROTO_IP, IP_TOS, IPTOS_LOWDELAY));
	MUST(set_option(pair.server, SOL_SOCKET, SO_KEEPALIVE, 1));
	MUST_FAIL(set_option(pair.server, IPPROTO_TCP, TCP_MAXSEG, 1000), ENOPROTOOPT);
	CHECK_EQ(get_option(pair.server, IPPROTO_TCP, TCP_NODELAY), 1);
	MUST(getsockopt(pair.server, IPPROTO_TCP, TCP_INFO, &info, &size));
	CHECK_EQ(size, sizeof(info));
	CHECK_EQ(info.tcpi_state, TCP_ESTABLISHED);
	CHECK_EQ(info.tcpi_rto, 1000000);
}

TEST_F(mode, label_reads_back)
{
	char label[SMBRDMA_LABEL_SIZE + 1];
	struct pair pair = pair_new();
	socklen_t size = sizeof(label);

	memset(label, 'x', sizeof(label));
	MUST_FAIL(setsockopt(pair.server, SOL_SMBRDMA, SMBRDMA_SO_LABEL, label, SMBRDMA_LABEL_SIZE),
		  EINVAL);
	MUST_FAIL(setsockopt(sock_new(AF_INET, NULL), SOL_SMBRDMA, SMBRDMA_SO_LABEL, "a", 1),
		  ENOTCONN);
	MUST(setsockopt(pair.server, SOL_SMBRDMA, SMBRDMA_SO_LABEL, "a\tb", 3));
	MUST(getsockopt(pair.server, SOL_SMBRDMA, SMBRDMA_SO_LABEL, label, &size));
	CHECK_EQ(size, 4);
	EXPECT_STREQ("a\tb", label);
}

/* The client's fragments are shorter than a header, and the server moves a byte at a time. */
TEST_F(mode, may_be_cut_anywhere)
{
	struct pair pair = mode_pair(OPTIONS(SET(MAX_SEND_SIZE, 128)));
	struct io write = io_new(pair.client, WRITE, 1, 301),
		  read = io_new(pair.client, READ, 2, 1500);
	uint8_t *frame, byte;

	io_add(&sent, &write, RDMA);
	io_add(&sent, &read, RDMA);
	transmit(pair.client);
	io_want(&write, RDMA);
	io_want(&read, RDMA);
	frame = frame_of(&wanted);
	for (uint32_t i = 0; i < SMBRDMA_PREFIX_SIZE + wanted.length; i++) {
		read_all(pair.server, &byte, 1);
		CHECK_EQ(byte, frame[i]);
	}
	packet_clear(&wanted);

	add_read_reply(&sent, read.id, read.data, read.length);
	frame = frame_of(&sent);
	for (uint32_t i = 0; i < SMBRDMA_PREFIX_SIZE + sent.length; i++)
		write_all(pair.server, frame + i, 1);
	add_placed_reply(&wanted, read.id, read.length);
	expect_wanted(pair.client);
	expect_placed(read.buffer, 0, read.data, read.length);
}

TEST_F(mode, data_may_follow_padding)
{
	struct pair pair = mode_pair(NULL);
	struct io io = io_new(pair.client, READ, 1, 5000);
	uint8_t *reply;

	io_ask(pair, &io, RDMA);
	reply = add_element(&sent, READ, io.id, REPLY, 17, 200 + io.length + 9);
	poke(reply, 66, 1, 200);
	poke(reply, 68, 4, io.length);
	memcpy(reply + 200, io.data, io.length);
	add_placed_reply(&wanted, io.id, io.length);
	pass_reply(pair);
	expect_placed(io.buffer, 0, io.data, io.length);
}

TEST_F(mode, peek_and_queue_length_see_the_translation)
{
	struct pair pair = mode_pair(NULL);
	struct io io = io_new(pair.client, WRITE, 1, 200 * KIB);
	int size = SMBRDMA_PREFIX_SIZE + 112 + io.length;
	uint8_t *seen = map_memory(2 * size), *frame;

	io_want(&io, RDMA);
	frame = frame_of(&wanted);
	io_add(&sent, &io, RDMA);
	transmit(pair.client);
	await(pair.server, POLLIN);
	CHECK_EQ(COUNTER(pair.server, RDMA_READ_BYTES), io.length);
	CHECK_EQ(queued(pair.server, SIOCINQ), size);

	/* The same WRITE inline, which needs no translation */
	write_all(pair.client, frame, size);
	read_all(pair.server, seen, 70000);
	WAIT_UNTIL(queued(pair.server, SIOCINQ) == 2 * size - 70000);
	for (int peek = 1; peek >= 0; peek--) {
		memset(seen + 70000, 0, 2 * size - 70000);
		CHECK_EQ(recv(pair.server, seen + 70000, 2 * size, peek ? MSG_PEEK : 0),
			 2 * size - 70000);
		expect_bytes(seen, frame, size);
		expect_bytes(seen + size, frame, size);
	}
	CHECK_EQ(queued(pair.server, SIOCINQ), 0);
	expect_quiet(pair.server, POLLIN);
	MUST_FAIL(recv(pair.server, seen, 1, MSG_DONTWAIT), EAGAIN);
}

TEST_F(mode, edges_are_never_lost)
{
	struct pair pair = mode_pair(NULL);
	struct io io = io_new(pair.client, WRITE, 1, 20 * KIB);
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int epoll = MUST(epoll_create1(0)), count = 600;
	size_t left = count * (SMBRDMA_PREFIX_SIZE + 112UL + io.length);
	ssize_t size;

	if (!fork_child()) {
		for (int i = 0; i < count; i++, io.id++) {
			if (i % 3)
				io_add(&sent, &io, RDMA);
			else
				add_write(&sent, io.id, io.data, io.length);
			transmit(pair.client);
			sleep_msec(i % 16 ? 0 : 3);
		}
		_exit(0);
	}
	MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, pair.server, &event));
	while (left) {
		CHECK_EQ(epoll_wait(epoll, &event, 1, patience_msec()), 1);
		while ((size = recv(pair.server, io.data, 7777, MSG_DONTWAIT)) > 0)
			left -= size;
		CHECK_EQ(errno, EAGAIN);
	}
}

TEST_F(mode, bad_address_loses_nothing)
{
	struct pair pair = mode_pair(NULL);
	struct io io = io_new(pair.client, WRITE, 1, 9000);
	uint8_t *frame;

	io_add(&sent, &io, RDMA);
	transmit(pair.client);
	await(pair.server, POLLIN);
	MUST_FAIL(recv(pair.server, (void *)8, 100, 0), EFAULT);
	io_want(&io, RDMA);
	expect_wanted(pair.server);

	add_read_reply(&wanted, 2, io.data, io.length);
	frame = frame_of(&wanted);
	write_all(pair.server, frame, 5000);
	MUST_FAIL(send(pair.server, (void *)8, 100, 0), EFAULT);
	write_all(pair.server, frame + 5000, SMBRDMA_PREFIX_SIZE + wanted.length - 5000);
	expect_wanted(pair.client);
}

/* Samba takes a fall in SIOCOUTQ as proof that a lease break has arrived. */
TEST_F(mode, unsent_bytes_count_until_they_arrive)
{
	struct pair pair = mode_pair(OPTIONS(CREDITS(4)));
	struct io io = io_new(pair.client, READ, 9000, 100 * KIB);
	int before, count;

	io_ask(pair, &io, RDMA);
	for (int cut = 0; cut < 2; cut++) {
		count = use_up_credits(pair);
		sleep_msec(QUIET_MSEC);
		before = queued(pair.server, SIOCOUTQ);
		add_read_reply(&sent, io.id, io.data, io.length);
		transmit(pair.server);
		sleep_msec(QUIET_MSEC);
		CHECK_EQ(queued(pair.server, SIOCOUTQ), before + 84 + io.length);
		if (cut)
			break;

		expect_echo_replies(pair.client, count);
		add_placed_reply(&wanted, io.id, io.length);
		expect_wanted(pair.client);
		WAIT_UNTIL(queued(pair.server, SIOCOUTQ) == 0);
	}
	host_kill(sock_info(pair.server).id);
	WAIT_UNTIL(host_stats().connections == self->before.stats.connections);
	CHECK_EQ(queued(pair.server, SIOCOUTQ), before + 84 + io.length);
}

TEST_F(mode, requests_outlive_their_client)
{
	struct pair pair = mode_pair(NULL);
	struct io io = io_new(pair.client, WRITE, 1, 9000);
	char byte;

	io_add(&sent, &io, RDMA);
	transmit(pair.client);
	await(pair.server, POLLIN);
	close(pair.client);
	await_end(pair.server);
	io_want(&io, RDMA);
	expect_wanted(pair.server);
	CHECK_EQ(read(pair.server, &byte, 1), 0);
	MUST_FAIL(send(pair.server, new_frame(100, 0), 104, MSG_NOSIGNAL), EPIPE);
}

TEST_F(mode, write_without_its_data_is_an_error)
{
	struct pair pair = mode_pair(NULL);
	struct io io = io_new(pair.client, WRITE, 1, 9000);
	char byte;

	io_add(&sent, &io, RDMA);
	transmit(pair.client);
	close(pair.client);
	WAIT_UNTIL(sock_info(pair.server).state == SMBRDMA_STATE_CLOSED);
	MUST_FAIL(read(pair.server, &byte, 1), ECONNRESET);
}

static void expect_bad_request(struct pair pair, enum smbrdma_reason reason)
{
	transmit(pair.client);
	CHECK(await(pair.server, POLLIN) & POLLERR);
	expect_end_reported(pair.server, reason);
	EXPECT_END(pair.client, PEER_CLOSE);
}

TEST_F(mode, bad_request_ends_only_its_connection)
{
	struct pair bystander = mode_pair(NULL), pair = mode_pair(NULL);
	struct io io = io_new(pair.client, READ, 1, 100);

	io_ask(pair, &io, RDMA);
	io_add(&sent, &io, RDMA);
	expect_bad_request(pair, SMBRDMA_REASON_BAD_REQUEST);

	pair = mode_pair(NULL);
	io = io_new(pair.client, WRITE, 1, 100);
	io_add(&sent, &io, RDMA);
	poke(add_simple(&sent, ECHO, 2, 0), 20, 4, 4096);
	expect_bad_request(pair, SMBRDMA_REASON_BAD_REQUEST);
	CHECK_EQ(COUNTER(pair.server, RDMA_READS), 0);

	pair = mode_pair(NULL);
	add_simple(&sent, ECHO, 1, 0);
	sent.length = 63;
	expect_bad_request(pair, SMBRDMA_REASON_BAD_REQUEST);
	expect_echo(bystander);
}

TEST_F(mode, write_that_would_overflow_a_frame_fails_alone)
{
	struct pair pair = mode_pair(NULL);
	struct io io = io_new(pair.client, WRITE, 1, MAX_SIZE);

	io_add(&sent, &io, RDMA);
	io_want(&io, RDMA);
	io.id++;
	io_add(&sent, &io, RDMA);
	spoil(io_add(&wanted, &io, RDMA));
	pass_request(pair);
	expect_echo(pair);
}

TEST_F(mode, bad_reply_ends_only_its_connection)
{
	static const struct {
		const char *prefix;
		enum smbrdma_reason reason;
	} cases[] = {
		{ "\x83\0\0\1", SMBRDMA_REASON_SERVER_REFUSED },
		{ "\x85\0\0\0", SMBRDMA_REASON_BAD_REPLY },
		{ "\0\0\0\0", SMBRDMA_REASON_BAD_REPLY },
	};
	struct pair bystander = mode_pair(NULL), pair;
	struct io io;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		pair = mode_pair(NULL);
		write_all(pair.server, cases[i].prefix, SMBRDMA_PREFIX_SIZE);
		expect_end_reported(pair.server, cases[i].reason);
	}

	pair = mode_pair(NULL);
	io = io_new(pair.client, READ, 1, 5000);
	io.length--;
	io_ask(pair, &io, RDMA);
	add_read_reply(&sent, io.id, io.data, io.length + 1);
	transmit(pair.server);
	expect_end_reported(pair.server, SMBRDMA_REASON_BAD_REPLY);
	expect_filled(io.buffer.data, io.buffer.length, GUARD_BYTE);
	expect_echo(bystander);
}
