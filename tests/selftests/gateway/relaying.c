// SPDX-License-Identifier: GPL-2.0
/* A listener's connections: addresses, limits, refusals and ends. */
#include "rig.h"

SUITE(relaying)

static void expect_real_address(int family)
{
	union address seen, client;
	struct pair pair;

	rig_start_listener(family, "");
	pair = rig_connect(NULL);
	seen = peer_name(pair.server);
	client = local_name(pair.client);
	client.in.sin_port = seen.in.sin_port;
	expect_address(seen, client);
	expect_echo(pair);
}

TEST_F(relaying, server_sees_the_ipv4_client)
{
	expect_real_address(AF_INET);
}

TEST_F(relaying, server_sees_the_ipv6_client)
{
	expect_real_address(AF_INET6);
}

TEST_F(relaying, address_need_not_be_preserved)
{
	union address seen;
	struct pair pair;

	rig_start_listener(AF_INET, "preserve-address = no");
	pair = rig_connect(NULL);
	seen = peer_name(pair.server);
	expect_address(seen, address_of("127.0.0.1", address_port(&seen)));
	expect_echo(pair);
}

TEST_F(relaying, tcp_may_cut_anywhere)
{
	static const uint8_t stream[] = { 0x85, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 3, 'a', 'b', 'c' };
	struct pair pair = start_listener();
	uint8_t frame[7];

	for (size_t i = 0; i < sizeof(stream); i++) {
		write_all(pair.server, &stream[i], 1);
		sleep_msec(5);
	}
	read_all(pair.client, frame, sizeof(frame));
	expect_bytes(frame, stream + 8, sizeof(frame));
}

TEST_F(relaying, server_refuses_the_host)
{
	struct pair pair;

	rig_start_listener(AF_INET, "");
	pair = rig_connect(NULL);
	add_negotiate(&sent, 1);
	transmit(pair.client);
	/* With the request unread, closing resets the connection, as it does for smbd. */
	await(pair.server, POLLIN);
	write_all(pair.server, "\x83\0\0\1\x81", 5);
	close(pair.server);
	expect_closed(pair.client);
	expect_fault("server-refused", "hosts allow");
}

TEST_F(relaying, server_is_down)
{
	rig_start_listener(AF_INET, "");
	close(rig.listener);
	expect_turned_away();
	expect_fault("server-unreachable", "refused.*forward");
}

TEST_F(relaying, last_messages_outlive_their_sender)
{
	struct pair pair = start_listener(), other = rig_connect(NULL);
	struct io io = io_new(pair.client, READ, 1, MIB);

	io_ask(pair, &io, RDMA);
	add_read_reply(&sent, io.id, io.data, io.length);
	transmit(pair.server);
	close(pair.server);
	add_placed_reply(&wanted, io.id, io.length);
	expect_wanted(pair.client);
	expect_placed(io.buffer, 0, io.data, io.length);
	expect_closed(pair.client);

	add_encrypted(&sent, MIB);
	transmit(other.client);
	close(other.client);
	add_encrypted(&wanted, MIB);
	expect_wanted(other.server);
	expect_closed(other.server);

	WAIT_UNTIL(rig_number("connections") == 0);
	CHECK_EQ(rig_number("ends/server-closed"), 1);
	CHECK_EQ(rig_number("ends/client-closed"), 1);
	WAIT_UNTIL(rig_number("memory") == 0);
}

TEST_F(relaying, memory_lock_limit_is_named)
{
	struct pair pair = start_listener();
	struct io io = io_new(pair.client, WRITE, 1, MIB);

	shell("pgrep -P %d -x smbdirect-relay | xargs -n 1 prlimit --memlock=65536 --pid", rig.pid);
	io_add(&sent, &io, RDMA);
	transmit(pair.client);
	expect_closed(pair.client);
	expect_closed(pair.server);
	expect_fault("memory-lock", "LimitMEMLOCK");
}

TEST_F(relaying, stalled_server_bounds_memory)
{
	struct pair pair = start_listener(), others[2] = { rig_connect(NULL), rig_connect(NULL) };
	struct io io = io_new(pair.client, WRITE, 0, MIB);

	for (io.id = 1; io.id <= 40; io.id++) {
		io_add(&sent, &io, RDMA);
		transmit(pair.client);
	}
	WAIT_UNTIL(rig_number("counters/pauses"));
	expect_echo(others[0]);
	expect_echo(others[1]);
	for (io.id = 1; io.id <= 40; io.id++) {
		CHECK(rig_number("memory") < 18 * MIB);
		io_want(&io, RDMA);
		expect_wanted(pair.server);
	}
}

TEST_F(relaying, stalled_client_bounds_memory)
{
	struct pair pair = start_listener();
	pid_t server = fork_child();

	for (int i = 0; i < 48 && !server; i++) {
		add_encrypted(&sent, MIB + i);
		transmit(pair.server);
	}
	if (!server)
		_exit(0);
	WAIT_UNTIL(rig_number("counters/pauses"));
	for (int i = 0; i < 48; i++) {
		CHECK(rig_number("memory") < 20 * MIB);
		add_encrypted(&wanted, MIB + i);
		expect_wanted(pair.client);
	}
	join_child(server);
}

TEST_F(relaying, many_connections)
{
	struct pair pairs[50];

	rig_start_listener(AF_INET, "");
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		pairs[i] = rig_connect(NULL);
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		expect_echo(pairs[i]);
	CHECK_EQ(rig_number("connections"), ARRAY_SIZE(pairs));
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		pair_close(pairs[i]);
	WAIT_UNTIL(rig_number("connections") == 0);
	shell("! ip rule show priority 1 | grep 'sport %d'", address_port(&rig.back));
}

TEST_F(relaying, shutdown_lets_requests_finish)
{
	struct pair pair = start_listener(), idle = rig_connect(NULL);
	struct io io = io_new(pair.client, READ, 1, 64 * KIB);

	add_simple(&sent, CHANGE_NOTIFY, 1, 0);
	pass_request(idle);
	io_ask(pair, &io, RDMA);
	MUST(kill(rig.pid, SIGTERM));
	expect_closed(idle.client);
	expect_closed(idle.server);
	CHECK_EQ(host_endpoints(rig.front), 0);

	io_answer(pair, &io, io.length);
	expect_closed(pair.client);
	expect_closed(pair.server);
	join_child(rig.pid);
}

TEST_F(relaying, shutdown_has_a_deadline)
{
	struct pair pair = start_listener();

	add_simple(&sent, ECHO, 1, 0);
	pass_request(pair);
	MUST(kill(rig.pid, SIGTERM));
	expect_closed(pair.client);
	expect_closed(pair.server);
	join_child(rig.pid);
}

static struct pair new_channel(uint64_t client_guid)
{
	struct pair pair = authenticate(negotiate(rig_connect(NULL), 0x311, client_guid));

	expect_echo(pair);
	return pair;
}

TEST_F(relaying, lease_break_moves_to_another_channel)
{
	struct pair cut, spare, stranger, impostor;

	rig_start_listener(AF_INET, "");
	cut = new_channel(7);
	spare = new_channel(7);
	stranger = new_channel(8);
	impostor = negotiate(rig_connect(NULL), 0x311, 7);

	for (int key = 1; key <= 2; key++) {
		add_lease_break(&sent, key);
		pass_reply(cut);
	}
	add_lease_ack(&sent, 2, 1);
	pass_request(cut);
	host_kill(sock_info(cut.client).id);
	/* The server sends another lease break before it notices the cut. */
	await(cut.server, POLLRDHUP);
	add_lease_break(&sent, 3);
	transmit(cut.server);
	close(cut.server);

	for (int key = 2; key <= 3; key++) {
		add_lease_break(&wanted, key);
		expect_wanted(spare.client);
	}
	expect_echo(spare);
	expect_echo(stranger);
	expect_echo(impostor);
}
