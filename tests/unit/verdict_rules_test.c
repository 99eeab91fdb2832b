// SPDX-License-Identifier: GPL-2.0
// sources: ctl/commands/doctor/verdict.c
/* doctor's verdict on connections that no guest can provide, such as one on a fast adapter. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "commands/doctor/verdict.h"

#define CASE(name) static void name(void **unused __attribute__((unused)))
#define MSEC 1000000ULL
#define SECONDS 3

/* A steady load; amounts are for each second. */
struct load {
	bool client;
	uint64_t requests, size;
	uint64_t server_msec, transport_msec; /* of each request */
	uint64_t oldest_msec;
	unsigned int busy_percent;
	uint64_t round_trips, round_trip_msec;
	enum smbrdma_stall stall;
	unsigned int stall_percent;
	bool stuck; /* the stall is a single long one */
	uint32_t peer_window;
	uint64_t losses, unacknowledged_msec;
};

static struct conn_record record_at(const struct load *load, uint64_t second)
{
	struct conn_record conn = {
		.info.role = load->client ? SMBRDMA_ROLE_CONNECTOR : SMBRDMA_ROLE_ACCEPTOR,
		.info.age_nsec = second * 1000 * MSEC,
		.info.stalled = load->stuck << load->stall,
		.pending = !!load->oldest_msec,
		.oldest = { .nsec = load->oldest_msec * MSEC,
			    .server_nsec = load->oldest_msec * MSEC },
		.timed = second * load->requests,
		.busy_nsec = second * load->busy_percent * 10 * MSEC,
		.round_trips = 4 + second * load->round_trips,
		.round_trip_nsec = load->round_trip_msec * MSEC,
		.unacknowledged_nsec = load->unacknowledged_msec * MSEC,
		.peer_window = load->peer_window ?: 255,
		.path_mtu = 4096,
	};
	struct stall_record *stall = &conn.stalls[load->stall];

	conn.timed_nsec = conn.timed * (load->server_msec + load->transport_msec) * MSEC;
	conn.server_nsec = conn.timed * load->server_msec * MSEC;
	conn.counters[SMBRDMA_COUNTER_MESSAGES_SENT] = conn.timed;
	conn.counters[SMBRDMA_COUNTER_MESSAGES_RECEIVED] = conn.timed;
	conn.counters[SMBRDMA_COUNTER_RDMA_WRITES] = conn.timed;
	conn.counters[SMBRDMA_COUNTER_RDMA_WRITE_BYTES] = conn.timed * load->size;
	*(load->stuck ? &stall->current_nsec : &stall->nsec) = second * load->stall_percent * 10 *
							       MSEC;
	return conn;
}

static enum symptom judge(struct load load)
{
	struct watched watched = {};

	for (int second = 1; second <= 1 + SECONDS; second++) {
		struct conn_record conn = record_at(&load, second);

		watched_add(&watched, &conn);
	}
	watched.port.retries = load.losses * SECONDS;
	watched.port.packets = watched_packets(&watched);
	return verdict_of(&watched).symptom;
}

#define EXPECT(symptom, ...) \
	assert_int_equal(judge((struct load){ __VA_ARGS__ }), SYMPTOM_##symptom)

CASE(a_deep_queue_on_a_full_link_is_healthy)
{
	EXPECT(NONE, .requests = 100, .size = 8 << 20, .server_msec = 600, .transport_msec = 100,
	       .oldest_msec = 700, .busy_percent = 100, .stall = SMBRDMA_STALL_RDMA_CONTEXTS,
	       .stall_percent = 90);
	EXPECT(NONE, .client = true, .requests = 100, .size = 8 << 20, .transport_msec = 700,
	       .oldest_msec = 700, .stall = SMBRDMA_STALL_PEER_CREDITS, .stall_percent = 60);
}

CASE(an_idle_connection_is_not_blamed_for_its_port_or_its_past)
{
	EXPECT(NONE, .losses = 100, .round_trip_msec = 100);
}

CASE(loss_is_weighed_against_the_traffic)
{
	EXPECT(NONE, .requests = 10000, .size = 1 << 20, .losses = 5);
	EXPECT(LOSS, .requests = 10000, .size = 1 << 20, .losses = 50);
	EXPECT(LOSS, .requests = 5, .size = 4096, .server_msec = 300, .losses = 2);
	EXPECT(UNACKNOWLEDGED, .oldest_msec = 3000, .unacknowledged_msec = 3000);
}

CASE(few_samples_must_show_a_longer_delay)
{
	EXPECT(DELAY, .requests = 60, .size = 4096, .round_trips = 60, .round_trip_msec = 15);
	EXPECT(NONE, .requests = 60, .size = 4096, .round_trips = 2, .round_trip_msec = 15);
	EXPECT(NONE, .requests = 60, .size = 1 << 20, .round_trips = 60, .round_trip_msec = 15);
	EXPECT(DELAY, .requests = 9, .size = 1 << 20, .round_trip_msec = 50, .busy_percent = 99);
	EXPECT(NONE, .requests = 9, .size = 1 << 20, .round_trip_msec = 50, .busy_percent = 5);
}

CASE(a_small_window_is_not_blamed_for_a_stopped_reader)
{
	EXPECT(OWN_WINDOW, .requests = 5, .size = 4096, .server_msec = 300,
	       .stall = SMBRDMA_STALL_SMALL_WINDOW, .stall_percent = 70);
	EXPECT(PEER_WINDOW, .client = true, .requests = 900, .size = 4096, .peer_window = 3,
	       .stall = SMBRDMA_STALL_PEER_CREDITS, .stall_percent = 70);
	EXPECT(UNREAD, .client = true, .peer_window = 3, .stall = SMBRDMA_STALL_PEER_CREDITS,
	       .stall_percent = 100, .stuck = true);
	EXPECT(UNREAD, .stall = SMBRDMA_STALL_SLOW_READER, .stall_percent = 100, .stuck = true);
}

CASE(the_server_is_blamed_for_its_own_time)
{
	EXPECT(SLOW_REQUESTS, .requests = 4, .size = 4096, .server_msec = 200);
	EXPECT(SLOW_REQUESTS, .requests = 64, .size = 1 << 20, .server_msec = 900);
	EXPECT(NONE, .requests = 4, .size = 4096, .transport_msec = 200);
	EXPECT(NONE, .requests = 1, .size = 4096, .server_msec = 150);
	EXPECT(OVERDUE, .oldest_msec = 600);
	EXPECT(OVERDUE, .requests = 9000, .size = 1 << 20, .server_msec = 2, .busy_percent = 100,
	       .oldest_msec = 5000);
}

CASE(a_queue_is_blamed_only_if_it_holds_little)
{
	EXPECT(FULL_QUEUE, .requests = 90000, .size = 4096, .stall = SMBRDMA_STALL_RDMA_CONTEXTS,
	       .stall_percent = 80);
	assert_string_equal(symptom_cause(SYMPTOM_FULL_QUEUE), "queues");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_deep_queue_on_a_full_link_is_healthy),
		cmocka_unit_test(an_idle_connection_is_not_blamed_for_its_port_or_its_past),
		cmocka_unit_test(loss_is_weighed_against_the_traffic),
		cmocka_unit_test(few_samples_must_show_a_longer_delay),
		cmocka_unit_test(a_small_window_is_not_blamed_for_a_stopped_reader),
		cmocka_unit_test(the_server_is_blamed_for_its_own_time),
		cmocka_unit_test(a_queue_is_blamed_only_if_it_holds_little),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
