// SPDX-License-Identifier: GPL-2.0
/* Settings as socket options, and what a connection reports about itself. */
#include "suite.h"

#define SETTING_RANGE(id, name, unit, per_socket, minimum, maximum, initial) \
	{ SMBRDMA_SETTING_##id, per_socket, minimum, maximum },

static const struct setting_range {
	int setting;
	bool per_socket;
	uint64_t minimum;
	uint64_t maximum;
} setting_ranges[] = { SMBRDMA_SETTINGS(SETTING_RANGE) };

#define OPTION(fd, name) get_option(fd, SOL_SMBRDMA, SMBRDMA_SETTING_##name)

SUITE(options)

static void expect_range(int fd, const struct setting_range *range)
{
	CHECK_EQ(get_option(fd, SOL_SMBRDMA, range->setting), host_setting(range->setting));
	MUST(set_option(fd, SOL_SMBRDMA, range->setting, range->minimum));
	CHECK_EQ(get_option(fd, SOL_SMBRDMA, range->setting), range->minimum);
	MUST(set_option(fd, SOL_SMBRDMA, range->setting, range->maximum));
	MUST_FAIL(set_option(fd, SOL_SMBRDMA, range->setting, range->minimum - 1), EINVAL);
	MUST_FAIL(set_option(fd, SOL_SMBRDMA, range->setting, range->maximum + 1), EINVAL);
	CHECK_EQ(get_option(fd, SOL_SMBRDMA, range->setting), range->maximum);
}

TEST_F(options, every_setting_keeps_to_its_range)
{
	int fd = MUST(socket(AF_INET, SOCK_STREAM, IPPROTO_SMBRDMA));

	for (size_t i = 0; i < ARRAY_SIZE(setting_ranges); i++) {
		const struct setting_range *range = &setting_ranges[i];

		if (range->per_socket)
			expect_range(fd, range);
		else
			MUST_FAIL(set_option(fd, SOL_SMBRDMA, range->setting, range->minimum),
				  ENOPROTOOPT);
	}
}

TEST_F(options, timers_start_as_the_protocol_has_them)
{
	EXPECT_EQ(5000, host_setting(SMBRDMA_SETTING_ACCEPT_TIMEOUT));
	EXPECT_EQ(120000, host_setting(SMBRDMA_SETTING_CONNECT_TIMEOUT));
	EXPECT_EQ(120000, host_setting(SMBRDMA_SETTING_KEEPALIVE_INTERVAL));
	EXPECT_EQ(5000, host_setting(SMBRDMA_SETTING_KEEPALIVE_TIMEOUT));
}

TEST_F(options, malformed_calls)
{
	const int unknown[] = { 0, -1, SMBRDMA_NR_SETTINGS, 255, SMBRDMA_SO_SHORT_WRITES + 1 };
	char name[SMBRDMA_DEVICE_NAME_SIZE + 1];
	int fd = sock_new(AF_INET, NULL);

	memset(name, 'x', sizeof(name));
	for (size_t i = 0; i < ARRAY_SIZE(unknown); i++) {
		MUST_FAIL(set_option(fd, SOL_SMBRDMA, unknown[i], 1), ENOPROTOOPT);
		MUST_FAIL(getsockopt(fd, SOL_SMBRDMA, unknown[i], name, &(socklen_t){ 4 }),
			  ENOPROTOOPT);
	}
	MUST_FAIL(set_option(fd, SOL_SMBRDMA, SMBRDMA_SO_INFO, 1), ENOPROTOOPT);
	MUST_FAIL(setsockopt(fd, SOL_SMBRDMA, SMBRDMA_SETTING_TOS, "", 1), EINVAL);
	MUST_FAIL(setsockopt(fd, SOL_SMBRDMA, SMBRDMA_SETTING_TOS, NULL, 4), EFAULT);
	MUST_FAIL(setsockopt(fd, SOL_SMBRDMA, SMBRDMA_SO_DEVICE, name, sizeof(name)), EINVAL);
	MUST_FAIL(getsockopt(fd, SOL_SMBRDMA, SMBRDMA_SETTING_TOS, name, &(socklen_t){ -1 }),
		  EINVAL);
}

TEST_F(options, sizes_are_negotiated)
{
	struct pair pair = pair_with(OPTIONS(SET(MAX_SEND_SIZE, 2000), SET(MAX_RECEIVE_SIZE, 3000),
					     SET(SEND_CREDITS, 7), SET(MAX_FRAGMENTED_SIZE, 200000),
					     SET(PLACEMENT_THRESHOLD, 777)),
				     OPTIONS(SET(MAX_SEND_SIZE, 4000), SET(MAX_RECEIVE_SIZE, 5000),
					     SET(SEND_CREDITS, 9), SET(MAX_FRAGMENTED_SIZE, 300000),
					     SET(MAX_READ_WRITE_SIZE, 100000)));
	struct smbrdma_info client = sock_info(pair.client), server = sock_info(pair.server);

	EXPECT_EQ(2000, client.send_size);
	EXPECT_EQ(2000, server.receive_size);
	EXPECT_EQ(3000, client.receive_size);
	EXPECT_EQ(3000, server.send_size);
	EXPECT_EQ(300000, client.max_send_message);
	EXPECT_EQ(300000, server.max_receive_message);
	EXPECT_EQ(200000, client.max_receive_message);
	EXPECT_EQ(200000, server.max_send_message);
	EXPECT_EQ(100000, client.max_read_write_size);
	EXPECT_EQ(100000, server.max_read_write_size);
	EXPECT_EQ(9, client.peer_credit_target);
	EXPECT_EQ(7, server.peer_credit_target);
	EXPECT_EQ(777, client.placement_threshold);
	EXPECT_EQ(4000, OPTION(pair.server, MAX_SEND_SIZE));
	MUST_FAIL(set_option(pair.client, SOL_SMBRDMA, SMBRDMA_SETTING_SEND_CREDITS, 1), EISCONN);
}

TEST_F(options, extreme_sizes_work)
{
	const uint32_t sizes[] = { 128, 129, 4096, 32768 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		const struct override *options = OPTIONS(SET(MAX_SEND_SIZE, sizes[i]),
							 SET(MAX_RECEIVE_SIZE, sizes[i]),
							 SET(TOS, 96), CREDITS(4096));
		struct pair pair = pair_with(options, options);

		EXPECT_EQ(sizes[i], sock_info(pair.client).send_size);
		send_frame(pair.client, 3 * (sizes[i] - 24) + 1, i);
		expect_frame(pair.server, 3 * (sizes[i] - 24) + 1, i);
		EXPECT_EQ(4, COUNTER(pair.server, FRAGMENTS_RECEIVED));
	}
}

TEST_F(options, read_depths_are_negotiated)
{
	struct pair pair = pair_with(OPTIONS(SET(INITIATOR_DEPTH, 8), SET(RESPONDER_RESOURCES, 2)),
				     OPTIONS(SET(INITIATOR_DEPTH, 6), SET(RESPONDER_RESOURCES, 3)));

	EXPECT_EQ(3, sock_info(pair.client).initiator_depth);
	EXPECT_EQ(2, sock_info(pair.server).initiator_depth);
	EXPECT_EQ(2, sock_info(pair.client).responder_resources);
	EXPECT_EQ(3, sock_info(pair.server).responder_resources);
}

TEST_F(options, accepted_socket_takes_explicit_options_and_current_settings)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, OPTIONS(SET(MAX_SEND_SIZE, 1000)));
	struct pair first = pair_through(listener, address), second;
	uint32_t fragmented = sock_info(first.server).max_receive_message;

	host_set(SMBRDMA_SETTING_MAX_SEND_SIZE, 2000);
	host_set(SMBRDMA_SETTING_MAX_FRAGMENTED_SIZE, 150000);
	MUST(set_option(listener, SOL_SMBRDMA, SMBRDMA_SETTING_MAX_RECEIVE_SIZE, 1500));
	second = pair_through(listener, address);

	EXPECT_EQ(1000, sock_info(second.server).send_size);
	EXPECT_EQ(1000, OPTION(second.server, MAX_SEND_SIZE));
	EXPECT_EQ(1500, sock_info(second.server).receive_size);
	EXPECT_EQ(150000, sock_info(second.server).max_receive_message);
	EXPECT_EQ(2000, OPTION(second.client, MAX_SEND_SIZE));
	EXPECT_EQ(fragmented, sock_info(first.server).max_receive_message);
	EXPECT_EQ(fragmented, OPTION(first.server, MAX_FRAGMENTED_SIZE));
}

TEST_F(options, info_describes_the_connection)
{
	union address address = device_address(AF_INET, fresh_port());
	struct pair pair = pair_at(address, NULL, NULL);
	struct smbrdma_info client = sock_info(pair.client), server = sock_info(pair.server);

	EXPECT_EQ(SMBRDMA_STATE_ESTABLISHED, client.state);
	EXPECT_EQ(SMBRDMA_REASON_NONE, client.reason);
	EXPECT_EQ(SMBRDMA_ROLE_CONNECTOR, client.role);
	EXPECT_EQ(SMBRDMA_ROLE_ACCEPTOR, server.role);
	EXPECT_EQ(on_iwarp() ? SMBRDMA_TRANSPORT_IWARP : SMBRDMA_TRANSPORT_ROCE, client.transport);
	EXPECT_STREQ(environment("SMBRDMA_DEVICE"), client.device);
	EXPECT_EQ(AF_INET, client.peer.family);
	EXPECT_EQ(address_port(&address), client.peer.port);
	expect_bytes(client.peer.addr, &address.in.sin_addr, 4);
	expect_filled(client.peer.addr + 4, 12, 0);
	expect_bytes(&server.local, &client.peer, sizeof(client.peer));
	EXPECT_GT(client.memory, 0);
	EXPECT_GT(server.id, client.id);

	MUST(shutdown(pair.client, SHUT_RDWR));
	EXPECT_END(pair.client, LOCAL_CLOSE);
	EXPECT_EQ(client.id, sock_info(pair.client).id);
	EXPECT_GT(sock_info(pair.client).age_nsec, client.age_nsec);
	EXPECT_EQ(sock_info(pair.client).age_nsec, sock_info(pair.client).age_nsec);
	pair_close(pair);
	EXPECT_GT(sock_info(pair_new().client).id, server.id);
}

TEST_F(options, info_fits_older_and_newer_programs)
{
	struct pair pair = pair_new();
	uint8_t room[sizeof(struct smbrdma_info) + 64];
	uint64_t id = sock_info(pair.client).id;
	socklen_t length = sizeof(id);

	memset(room, GUARD_BYTE, sizeof(room));
	MUST(getsockopt(pair.client, SOL_SMBRDMA, SMBRDMA_SO_INFO, room, &length));
	EXPECT_EQ(sizeof(id), length);
	expect_bytes(room, &id, sizeof(id));
	expect_filled(room + sizeof(id), sizeof(room) - sizeof(id), GUARD_BYTE);
	length = sizeof(room);
	MUST(getsockopt(pair.client, SOL_SMBRDMA, SMBRDMA_SO_INFO, room, &length));
	EXPECT_EQ(sizeof(struct smbrdma_info), length);
}

TEST_F(options, counters)
{
	struct pair pair = pair_with(OPTIONS(SET(MAX_SEND_SIZE, 1024)), NULL);

	send_frame(pair.client, 2500, 1);
	send_frame(pair.client, 1000, 2);
	expect_frame(pair.server, 2500, 1);
	expect_frame(pair.server, 1000, 2);
	EXPECT_EQ(2, COUNTER(pair.client, MESSAGES_SENT));
	EXPECT_EQ(2, COUNTER(pair.server, MESSAGES_RECEIVED));
	EXPECT_EQ(3500, COUNTER(pair.client, BYTES_SENT));
	EXPECT_EQ(3500, COUNTER(pair.server, BYTES_RECEIVED));
	EXPECT_EQ(4, COUNTER(pair.client, FRAGMENTS_SENT));
	EXPECT_EQ(4, COUNTER(pair.server, FRAGMENTS_RECEIVED));
	EXPECT_EQ(0, COUNTER(pair.server, MESSAGES_SENT));
	WAIT_UNTIL(COUNTER(pair.client, EMPTY_SENT) == COUNTER(pair.server, EMPTY_RECEIVED));
	WAIT_UNTIL(COUNTER(pair.client, CREDITS_GRANTED) == COUNTER(pair.server, CREDITS_RECEIVED));
}

TEST_F(options, relay_address)
{
	struct smbrdma_address relay = { AF_INET, 4455, 0, { 127, 0, 0, 1 } };
	struct pair pair = pair_new();

	MUST(setsockopt(pair.server, SOL_SMBRDMA, SMBRDMA_SO_RELAY, &relay, sizeof(relay)));
	MUST_FAIL(setsockopt(pair.server, SOL_SMBRDMA, SMBRDMA_SO_RELAY, &relay, 4), EINVAL);
	relay.family = AF_UNIX;
	MUST_FAIL(setsockopt(pair.server, SOL_SMBRDMA, SMBRDMA_SO_RELAY, &relay, sizeof(relay)),
		  EINVAL);
}

static int set_charge(int fd, struct smbrdma_charge charge)
{
	return setsockopt(fd, SOL_SMBRDMA, SMBRDMA_SO_CHARGE, &charge, sizeof(charge));
}

static int charge_bytes(int fd, uint64_t bytes)
{
	return set_charge(fd, (struct smbrdma_charge){ .bytes = bytes });
}

static uint64_t charge_of(int fd)
{
	struct smbrdma_charge charge;

	MUST(getsockopt(fd, SOL_SMBRDMA, SMBRDMA_SO_CHARGE, &charge,
			&(socklen_t){ sizeof(charge) }));
	return charge.bytes;
}

TEST_F(options, charge_counts_until_it_is_lowered_or_closed)
{
	struct pair pair = pair_new();

	MUST(charge_bytes(pair.server, 8 * MIB));
	MUST(charge_bytes(pair.server, 16 * MIB));
	EXPECT_EQ(16 * MIB, charge_of(pair.server));
	EXPECT_EQ(16, sock_info(pair.server).memory / MIB);
	EXPECT_EQ(16, host_stats().memory / MIB);
	MUST(charge_bytes(pair.server, 4 * MIB));
	EXPECT_EQ(4, host_stats().memory / MIB);
	close(pair.server);
	WAIT_UNTIL(host_stats().memory < MIB);
}

TEST_F(options, charge_keeps_to_max_memory)
{
	struct smbrdma_charge needed = { 8 * MIB, SMBRDMA_CHARGE_NEEDED, 0 };
	struct pair pair = pair_new();

	host_set(SMBRDMA_SETTING_MAX_MEMORY, 4 * MIB);
	MUST_FAIL(charge_bytes(pair.server, needed.bytes), ENOBUFS);
	EXPECT_EQ(0, charge_of(pair.server));
	MUST(set_charge(pair.server, needed));
	MUST_FAIL(set_charge(pair.client, needed), ENOBUFS);
	MUST(charge_bytes(pair.client, SMBRDMA_OWNER_SHARE));
	MUST_FAIL(charge_bytes(pair.client, MIB), ENOBUFS);
	MUST(charge_bytes(pair.server, 7 * MIB));
	MUST(charge_bytes(pair.server, 0));
	MUST(set_charge(pair.client, needed));
}

TEST_F(options, malformed_charges)
{
	int fd = pair_new().client, unconnected = sock_new(AF_INET, NULL);

	MUST_FAIL(charge_bytes(unconnected, 1), ENOTCONN);
	MUST_FAIL(set_option(unconnected, SOL_SMBRDMA, SMBRDMA_SO_SHORT_WRITES, 1), ENOTCONN);
	MUST_FAIL(set_option(fd, SOL_SMBRDMA, SMBRDMA_SO_CHARGE, 1), EINVAL);
	MUST_FAIL(set_charge(fd, (struct smbrdma_charge){ .flags = 1U << 31 }), EINVAL);
	MUST_FAIL(set_charge(fd, (struct smbrdma_charge){ .reserved = 1 }), EINVAL);
	MUST_FAIL(charge_bytes(fd, 1024ULL * MIB + 1), EINVAL);
	MUST_FAIL(charge_bytes(fd, UINT64_MAX), EINVAL);
	EXPECT_EQ(0, charge_of(fd));
}

TEST_F(options, short_writes_only_on_request_and_for_lack_of_memory)
{
	const ssize_t length = 2 * MIB, size = SMBRDMA_PREFIX_SIZE + length;
	struct pair pair = pair_with(NULL, OPTIONS(CREDITS(8)));
	uint8_t *frame = new_frame(length, 1);
	ssize_t sent;
	pid_t reader;

	EXPECT_EQ(0, get_option(pair.client, SOL_SMBRDMA, SMBRDMA_SO_SHORT_WRITES));
	MUST(set_option(pair.client, SOL_SMBRDMA, SMBRDMA_SO_SHORT_WRITES, 1));
	EXPECT_EQ(1, get_option(pair.client, SOL_SMBRDMA, SMBRDMA_SO_SHORT_WRITES));
	ASSERT_EQ(size, send(pair.client, frame, size, MSG_DONTWAIT));
	expect_frame(pair.server, length, 1);

	host_set(SMBRDMA_SETTING_MAX_MEMORY, MIB);
	await(pair.client, POLLOUT);
	sent = MUST(send(pair.client, frame, size, MSG_DONTWAIT));
	ASSERT_LT(sent, MIB);
	await(pair.server, POLLIN);
	reader = fork_child();
	if (!reader) {
		expect_frame(pair.server, length, 1);
		_exit(0);
	}
	write_all(pair.client, frame + sent, size - sent);
	join_child(reader);

	MUST(set_option(pair.client, SOL_SMBRDMA, SMBRDMA_SO_SHORT_WRITES, 0));
	await(pair.client, POLLOUT);
	ASSERT_EQ(size, send(pair.client, frame, size, MSG_DONTWAIT));
	expect_frame(pair.server, length, 1);
}

TEST_F(options, short_writes_can_be_forced)
{
	const ssize_t length = 2 * MIB, size = SMBRDMA_PREFIX_SIZE + length;
	struct pair pair = pair_with(NULL, OPTIONS(CREDITS(8)));
	const int always = SMBRDMA_SHORT_WRITES_ALWAYS;

	MUST_FAIL(set_option(pair.client, SOL_SMBRDMA, SMBRDMA_SO_SHORT_WRITES, always + 1),
		  EINVAL);
	MUST(set_option(pair.client, SOL_SMBRDMA, SMBRDMA_SO_SHORT_WRITES, always));
	EXPECT_EQ(always, get_option(pair.client, SOL_SMBRDMA, SMBRDMA_SO_SHORT_WRITES));
	EXPECT_LT(MUST(send(pair.client, new_frame(length, 1), size, MSG_DONTWAIT)), MIB);
	MUST(setsockopt(pair.client, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
			sizeof(struct linger)));
}
