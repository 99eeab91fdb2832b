// SPDX-License-Identifier: GPL-2.0
// sources: tests/unit/gateway/fake_module.c ctl/gateway/*/*.c ctl/lib/*.c kmod/proto/*.c
// ldflags: -Wl,--wrap=setsockopt,--wrap=getsockopt,--wrap=ioctl
/* A whole relay, which must deliver the same bytes whether or not it is lent memory. */
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

#include "../selftests/gateway/packet.h"
#include "gateway/fake_module.h"
#include "gateway/relay/relay.h"

#define KIB 1024U
#define MIB (1024U * KIB)
#define LARGEST (300 * KIB)
#define STREAM_SIZE (16 * MIB)

/* The client or the server, with what it has still to write and to read */
struct peer {
	int fd;
	bool stalled; /* it reads nothing */
	uint32_t queued, written, expected, read;
	uint8_t outgoing[STREAM_SIZE], incoming[STREAM_SIZE];
};

static struct peer client, server;
static struct relay *relay;
static struct section_stats stats;
static int epoll_fd;
static struct packet sent, wanted;
static uint8_t data[2 * LARGEST], placed[STREAM_SIZE];

static void append_frame(uint8_t *stream, uint32_t *used, const struct packet *packet)
{
	uint32_t prefix = htobe32(packet->length);

	assert_true(*used + sizeof(prefix) + packet->length <= STREAM_SIZE);
	memcpy(stream + *used, &prefix, sizeof(prefix));
	memcpy(stream + *used + sizeof(prefix), packet->data, packet->length);
	*used += sizeof(prefix) + packet->length;
}

/* Queues @sent, and expects @wanted at the other peer, or @sent itself if that is empty. */
static void queue(struct peer *from)
{
	struct peer *to = from == &client ? &server : &client;

	append_frame(from->outgoing, &from->queued, &sent);
	append_frame(to->incoming, &to->expected, wanted.data ? &wanted : &sent);
	packet_clear(&sent);
	packet_clear(&wanted);
}

/* A size of up to 128 KiB, with each order of magnitude as likely */
static uint32_t random_size(void)
{
	return 1 + random() % (2 << random() % 17);
}

static bool step_peer(struct peer *peer)
{
	static uint8_t seen[128 * KIB];
	uint32_t most = random_size();
	ssize_t put = write(peer->fd, peer->outgoing + peer->written,
			    MIN(most, peer->queued - peer->written));
	ssize_t got = 0;

	most = random_size();
	if (!peer->stalled && peer->read < peer->expected)
		got = read(peer->fd, seen, MIN(most, peer->expected - peer->read));
	if (put > 0)
		peer->written += put;
	if (got > 0) {
		assert_true(!memcmp(seen, peer->incoming + peer->read, got));
		peer->read += got;
	}
	return put > 0 || got > 0;
}

/* Wakes the relay only for what it has asked, so that a lost wake-up shows as a standstill. */
static bool step_relay(void)
{
	struct epoll_event event;

	if (epoll_wait(epoll_fd, &event, 1, 0) == 1) {
		relay_handle(event.data.ptr, event.events);
	} else if (module.uncollected && relay->rdma.events & EPOLLPRI) {
		relay_handle(&relay->rdma, EPOLLPRI);
	} else if (relay_awaits_memory(relay) && module.lending != LENDS_NEVER) {
		relay_retry(relay);
	} else {
		return false;
	}
	if (module.lending == LENDS_AT_RANDOM && !relay->seconds_left && !(random() % 50))
		relay_tick(relay);
	if (relay->state < RELAY_LINGERING)
		assert_true(stats.memory <= module.charged);
	return true;
}

/* Runs until nothing more happens, which a relay that spins never reaches. */
static void run(void)
{
	for (int steps = 0; step_peer(&client) + step_peer(&server) + step_relay(); steps++)
		assert_true(steps < 1000000);
	fake_module_move();
}

static void deliver(void)
{
	run();
	assert_string_equal(relay->end.detail, "");
	assert_int_equal(server.read, server.expected);
	assert_int_equal(client.read, client.expected);
	client.queued = client.written = client.expected = client.read = 0;
	server.queued = server.written = server.expected = server.read = 0;
}

static int open_peer(struct peer *peer)
{
	int fds[2];

	assert_false(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds));
	peer->fd = fds[0];
	peer->stalled = false;
	peer->queued = peer->written = peer->expected = peer->read = 0;
	return fds[1];
}

static void start(enum relay_role role, enum lending lending, uint32_t fragmented_size)
{
	const struct ipc_command command = { .start.role = role };
	int client_fd = open_peer(&client), server_fd = open_peer(&server);

	module.fd = role == RELAY_LISTENER ? client_fd : server_fd;
	module.lending = lending;
	module.info = (struct smbrdma_info){
		.max_send_message = fragmented_size,
		.max_receive_message = fragmented_size,
		.max_read_write_size = MIB,
		.placement_threshold = 32 * KIB,
	};
	stats = (struct section_stats){};
	epoll_fd = epoll_create1(0);
	relay = relay_create(&command, client_fd, server_fd, &stats, epoll_fd, -1);

	add_negotiate(&sent, 1);
	queue(&client);
	deliver();
	add_negotiate_reply(&sent, 0x311, MIB);
	queue(&server);
	add_simple(&sent, SESSION_SETUP, 1, REPLY);
	queue(&server);
	deliver();
}

/* However the relay was left, it ends without waiting for a deadline, and frees everything. */
static int finish(void **state)
{
	(void)state;
	close(client.fd);
	close(server.fd);
	while (step_relay())
		;
	assert_int_equal(relay->state, RELAY_GONE);
	relay_destroy(relay);
	assert_int_equal(stats.memory, 0);
	fake_module_reset();
	return close(epoll_fd);
}

/* Adds a READ or WRITE whose descriptors cut @memory at random, and some of which are empty. */
static uint8_t *add_scattered(int command, uint64_t id, uint8_t *memory, uint32_t length)
{
	struct smbrdma_descriptor list[40];
	uint32_t count = 0;

	for (uint32_t done = 0; done < length; done += list[count++].length) {
		uint32_t size = count % 7 == 3 ? 0 : random_size();

		list[count] = (struct smbrdma_descriptor){
			.offset = (uintptr_t)memory + done,
			.length = count == ARRAY_SIZE(list) - 1 ? length - done :
								  MIN(size, length - done),
		};
	}
	if (command == READ)
		strip_channel(add_placed(&wanted, READ, id, length, RDMA, list, count));
	else
		add_write(&wanted, id, memory, length);
	return add_placed(&sent, command, id, length, RDMA, list, count);
}

/* Often close to a size at which the relay changes its ways */
static uint32_t random_length(void)
{
	static const uint32_t edges[] = { INPUT_HEAD_SIZE, SHARE_BUFFER_SIZE, BUFFER_SIZE(0),
					  2 * SHARE_BUFFER_SIZE };

	if (random() % 2)
		return edges[random() % ARRAY_SIZE(edges)] - random() % 130 + 5;
	return random() % 2 ? random_size() : 1 + random() % LARGEST;
}

static void add_bytes(int command, uint64_t id, int flags, uint32_t length)
{
	memcpy(add_element(&sent, command, id, flags, 49, 112 + length) + 112, data + id, length);
}

/* Many requests and then their replies, of each kind that can pass in parts */
static void listener_round(void)
{
	enum {
		COUNT = 24
	};
	uint32_t lengths[COUNT];

	memset(placed, 0, (size_t)COUNT * LARGEST);
	for (uint64_t id = 0; id < COUNT; id++) {
		lengths[id] = random_length();
		if (id % 3 == 1) {
			add_simple(&sent, CREATE, 100 + id, 0);
			if (id % 4 < 2)
				add_simple(&wanted, CREATE, 100 + id, 0);
		}
		if (id % 4 == 0)
			add_scattered(READ, id, placed + id * LARGEST, lengths[id]);
		else if (id % 4 == 1)
			add_scattered(WRITE, id, data + id, lengths[id]);
		else
			add_bytes(WRITE, id, SIGNED, lengths[id]);
		queue(&client);
	}
	deliver();

	for (uint64_t id = 0; id < COUNT; id++) {
		if (id % 3 == 2) {
			add_simple(&sent, CREATE, 100 + id, REPLY);
			if (id % 4 == 0)
				add_simple(&wanted, CREATE, 100 + id, REPLY);
		}
		if (id % 4 == 0) {
			/* What follows the data is dropped. */
			uint8_t *reply = add_read_reply(&sent, id, data + id,
							lengths[id] + id * 999);

			poke(reply, 68, 4, lengths[id]);
			add_placed_reply(&wanted, id, lengths[id]);
		} else if (id % 4 == 1) {
			add_write_reply(&sent, id, lengths[id]);
		} else {
			add_bytes(WRITE, id, REPLY | SIGNED, lengths[id]);
		}
		queue(&server);
	}
	deliver();
	for (uint64_t id = 0; id < COUNT; id += 4) {
		assert_true(!memcmp(placed + id * LARGEST, data + id, lengths[id]));
		assert_int_equal(placed[id * LARGEST + lengths[id]], 0);
	}
}

static void listener_with(enum lending lending)
{
	start(RELAY_LISTENER, lending, MIB);
	for (int i = 0; i < 30; i++)
		listener_round();
	assert_int_equal(module.needed_loans, 0);
	relay_tick(relay);
	relay_tick(relay);
	relay_tick(relay);
	assert_int_equal(module.charged, 0);
}

static void listener_with_loans(void **state)
{
	(void)state;
	listener_with(LENDS_ALWAYS);
}

static void listener_with_some_loans(void **state)
{
	(void)state;
	listener_with(LENDS_AT_RANDOM);
}

static void listener_with_its_share(void **state)
{
	(void)state;
	listener_with(LENDS_NEVER);
}

static void directions_stall_apart(void **state)
{
	(void)state;
	start(RELAY_LISTENER, LENDS_NEVER, MIB);
	for (int turn = 0; turn < 2; turn++) {
		struct peer *stalled = turn ? &client : &server, *other = turn ? &server : &client;

		stalled->stalled = true;
		for (int id = 0; id < 4; id++) {
			add_scattered(WRITE, 10 * turn + id, data, LARGEST);
			queue(&client);
			add_bytes(READ, 99, REPLY | SIGNED, LARGEST);
			queue(&server);
		}
		run();
		assert_int_equal(other->read, other->expected);
		stalled->stalled = false;
		deliver();
	}
}

static void unanswered_requests_stay_within_the_share(void **state)
{
	enum {
		COUNT = 2000
	};
	uint32_t answered = 0;

	(void)state;
	start(RELAY_LISTENER, LENDS_NEVER, MIB);
	for (int id = 0; id < COUNT; id++) {
		add_scattered(READ, id, placed, LARGEST);
		queue(&client);
	}
	while (answered < COUNT) {
		run();
		assert_true(stats.memory + flow_bookkeeping(&relay->requests) <=
			    SMBRDMA_OWNER_SHARE);
		assert_true(stats.counters[GATEWAY_COUNTER_REQUESTS] - 1 > answered);
		while (answered < stats.counters[GATEWAY_COUNTER_REQUESTS] - 1) {
			add_error(&sent, READ, answered++, STATUS_END_OF_FILE);
			queue(&server);
		}
	}
	deliver();
}

static void queue_large_compound(struct peer *from, int flags)
{
	add_bytes(WRITE, 1, flags, LARGEST);
	add_simple(&sent, CLOSE, 2, flags);
	queue(from);
}

static void large_compound_waits_for_a_needed_loan(void **state)
{
	(void)state;
	start(RELAY_LISTENER, LENDS_NEVER, MIB);
	for (int i = 0; i < 3; i++) {
		queue_large_compound(&client, 0);
		queue_large_compound(&server, REPLY);
	}
	run();
	assert_int_equal(server.read + client.read, 0);
	module.lending = LENDS_IF_NEEDED;
	deliver();
	assert_int_equal(module.needed_loans, 6);
	assert_true(module.charged <= SMBRDMA_OWNER_SHARE);
}

static void half_sent_compound_loses_its_needed_loan(void **state)
{
	(void)state;
	start(RELAY_LISTENER, LENDS_IF_NEEDED, MIB);
	queue_large_compound(&client, 0);
	client.queued--;
	run();
	for (int second = 0; second <= 20; second++) {
		assert_false(relay->end.set);
		relay_tick(relay);
	}
	assert_int_equal(relay->end.reason, GATEWAY_REASON_NO_RESOURCES);
	assert_non_null(strstr(relay->end.detail, "to arrive"));
	assert_true(stats.memory <= SMBRDMA_OWNER_SHARE);
}

/* Leaves a large message half way through the relay, and returns how many bytes are held back. */
static uint32_t send_half(struct peer *from, int flags)
{
	add_bytes(WRITE, 1, flags | SIGNED, LARGEST);
	queue(from);
	from->queued -= LARGEST / 2;
	run();
	assert_true((from == &client ? server.read : client.read) > LARGEST / 2);
	return LARGEST / 2;
}

static void lease_break_stays_out_of_a_passing_frame(void **state)
{
	uint32_t held_back;

	(void)state;
	start(RELAY_LISTENER, LENDS_NEVER, MIB);
	held_back = send_half(&server, REPLY);
	for (int key = 0; key < 1100; key++) {
		add_lease_break(&wanted, key);
		relay_send_break(relay, wanted.data);
		append_frame(client.incoming, &client.expected, &wanted);
		packet_clear(&wanted);
	}
	server.queued += held_back;
	deliver();
}

static void drain_lets_passing_frames_finish(void **state)
{
	uint32_t held_back;

	(void)state;
	start(RELAY_LISTENER, LENDS_NEVER, MIB);
	held_back = send_half(&client, 0);
	relay_drain(relay, GATEWAY_REASON_SHUTDOWN);
	client.queued += held_back;
	deliver();
	held_back = send_half(&server, REPLY);
	server.queued += held_back;
	run();
	assert_int_equal(client.read, client.expected);
	assert_int_equal(relay->end.reason, GATEWAY_REASON_SHUTDOWN);
}

static void sender_leaves_in_a_passing_frame(void **state)
{
	(void)state;
	start(RELAY_LISTENER, LENDS_NEVER, MIB);
	send_half(&server, REPLY);
	shutdown(server.fd, SHUT_WR);
	run();
	assert_int_equal(relay->end.reason, GATEWAY_REASON_SERVER_CLOSED);
	assert_int_equal(relay->state, RELAY_GONE);
}

static void connector_goes_inline_without_loans(void **state)
{
	(void)state;
	start(RELAY_CONNECTOR, LENDS_NEVER, MIB);
	for (int id = 0; id < 200; id += 2) {
		uint32_t length = random_length();

		add_write(&sent, id, data + id, length);
		queue(&client);
		add_read(&sent, id + 1, length);
		queue(&client);
		deliver();
		add_write_reply(&sent, id, length);
		queue(&server);
		add_read_reply(&sent, id + 1, data + id, length);
		queue(&server);
	}
	deliver();
}

/* Reads the one request that the connector has sent, and returns the memory that it names. */
static uint8_t *take_placed(int command)
{
	uint8_t frame[2 * 132];

	run();
	assert_int_equal(read(server.fd, frame, sizeof(frame)), 132);
	assert_int_equal(peek(frame, 4 + 12, 2), command);
	return (uint8_t *)(uintptr_t)peek(frame, 4 + 112, 8);
}

static void connector_places_what_cannot_go_inline(void **state)
{
	(void)state;
	start(RELAY_CONNECTOR, LENDS_IF_NEEDED, 128 * KIB);
	for (int id = 0; id < 8; id++) {
		if (id % 4 < 2)
			add_write(&sent, id, data + id, LARGEST);
		else
			add_read(&sent, id, LARGEST);
		append_frame(client.outgoing, &client.queued, &sent);
		packet_clear(&sent);
	}
	for (int id = 0; id < 8; id++) {
		if (id % 4 < 2) {
			assert_true(!memcmp(take_placed(WRITE), data + id, LARGEST));
			add_write_reply(&sent, id, LARGEST);
		} else {
			memcpy(take_placed(READ), data + id, LARGEST);
			add_placed_reply(&sent, id, LARGEST);
			add_read_reply(&wanted, id, data + id, LARGEST);
		}
		queue(&server);
	}
	deliver();
	assert_true(module.charged <= SMBRDMA_OWNER_SHARE);
}

#define CASE(name) cmocka_unit_test_teardown(name, finish)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(listener_with_loans),
		CASE(listener_with_some_loans),
		CASE(listener_with_its_share),
		CASE(directions_stall_apart),
		CASE(unanswered_requests_stay_within_the_share),
		CASE(large_compound_waits_for_a_needed_loan),
		CASE(half_sent_compound_loses_its_needed_loan),
		CASE(lease_break_stays_out_of_a_passing_frame),
		CASE(drain_lets_passing_frames_finish),
		CASE(sender_leaves_in_a_passing_frame),
		CASE(connector_goes_inline_without_loans),
		CASE(connector_places_what_cannot_go_inline),
	};

	signal(SIGPIPE, SIG_IGN);
	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = random();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
