// SPDX-License-Identifier: GPL-2.0
// The daemon's back-off, on a clock that the test moves.
// sources: ctl/daemon/backoff.c ctl/daemon/log.c ctl/gateway/smb2/end.c ctl/lib/*.c
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/socket.h>

#include <cmocka.h>

#include "daemon/backoff.h"
#include "lib/units.h"

static struct section section;
static uint64_t now;
static bool logged_on;

static struct route connect_from(uint8_t host)
{
	static uint16_t port;

	return (struct route){
		.section = &section,
		.client = { .family = AF_INET, .addr = { 192, 0, 2, host }, .port = ++port },
		.start_nsec = ++now,
	};
}

static uint64_t wait_msec(uint8_t host)
{
	const struct route route = connect_from(host);

	return (backoff_judge(&route, now).wait_nsec + NSEC_PER_MSEC / 2) / NSEC_PER_MSEC;
}

/* Host 1 connects, waits as it is told, and is served for @msec. */
static void attempt(enum gateway_reason reason, uint64_t msec)
{
	struct route route = connect_from(1);

	route.start_nsec = now += backoff_judge(&route, now).wait_nsec;
	now += msec * NSEC_PER_MSEC;
	backoff_note_end(&route, &(struct gateway_end){ .reason = reason, .logged_on = logged_on },
			 now);
}

static int reset(void **state)
{
	(void)state;
	backoff_clear(&section);
	section.role = RELAY_CONNECTOR;
	logged_on = true;
	now = 1000 * NSEC_PER_SEC;
	return 0;
}

#define CASE(name) static void name(void **state __attribute__((unused)))

CASE(pause_doubles_to_a_bound_and_is_forgotten)
{
	static const uint64_t pauses[] = { 0, 0, 250, 500, 1000, 2000, 4000, 4000 };

	for (size_t i = 0; i < sizeof(pauses) / sizeof(pauses[0]); i++) {
		attempt(GATEWAY_REASON_SERVER_UNREACHABLE, 1);
		assert_int_equal(wait_msec(1), pauses[i]);
		assert_int_equal(wait_msec(2), 0);
	}
	now += 20 * NSEC_PER_SEC;
	attempt(GATEWAY_REASON_SERVER_UNREACHABLE, 1);
	assert_int_equal(wait_msec(1), 0);
}

CASE(many_lost_at_once_count_as_one)
{
	const struct route route = connect_from(1);

	for (int i = 0; i < 100; i++)
		backoff_note_end(&route,
				 &(struct gateway_end){ .reason = GATEWAY_REASON_WORKER_DIED },
				 ++now);
	assert_int_equal(wait_msec(1), 0);
}

CASE(routine_ends_count_only_if_the_server_leaves_at_once)
{
	for (int i = 0; i < 5; i++) {
		attempt(GATEWAY_REASON_CLIENT_CLOSED, 1);
		attempt(GATEWAY_REASON_SERVER_CLOSED, 2000);
		attempt(GATEWAY_REASON_TRANSPORT_FAILED, 2000);
	}
	assert_int_equal(wait_msec(1), 0);
	for (int i = 0; i < 3; i++)
		attempt(GATEWAY_REASON_SERVER_CLOSED, 1);
	assert_int_equal(wait_msec(1), 250);
}

static size_t count_held(void)
{
	struct smbrdma_address clients[2];

	return backoff_list_held(&section, now, clients, 2);
}

static void expect_hold_off_after(int failures, enum gateway_reason reason)
{
	const struct route route = connect_from(1);

	for (int i = 0; i < failures; i++) {
		assert_int_equal(count_held(), 0);
		attempt(reason, 3000);
	}
	assert_true(backoff_judge(&route, now).turn_away);
	attempt(GATEWAY_REASON_HELD_OFF, 0);
	now += 12 * NSEC_PER_SEC;
	assert_int_equal(count_held(), 1);
	now += NSEC_PER_SEC;
	assert_int_equal(count_held(), 0);
	assert_int_equal(wait_msec(1), 0);
}

CASE(repeated_request_holds_its_client_off)
{
	expect_hold_off_after(3, GATEWAY_REASON_REQUEST_TOO_LARGE);
	expect_hold_off_after(1, GATEWAY_REASON_REQUEST_TOO_LARGE);
}

CASE(long_outage_holds_clients_off)
{
	expect_hold_off_after(11, GATEWAY_REASON_SERVER_UNREACHABLE);
}

CASE(stranger_holds_nobody_off)
{
	logged_on = false;
	for (int i = 0; i < 20; i++) {
		attempt(GATEWAY_REASON_COMPRESSED_REQUEST, 1);
		attempt(GATEWAY_REASON_BAD_REQUEST, 1);
	}
	assert_int_equal(wait_msec(1), 0);
	for (int i = 0; i < 20; i++)
		attempt(GATEWAY_REASON_SERVER_CLOSED, 1);
	assert_int_equal(count_held(), 0);
}

CASE(listener_only_delays)
{
	section.role = RELAY_LISTENER;
	for (int i = 0; i < 20; i++)
		attempt(GATEWAY_REASON_REPLY_TOO_LARGE, 1);
	assert_int_equal(count_held(), 0);
	assert_int_equal(wait_msec(1), 4000);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, reset, reset)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(pause_doubles_to_a_bound_and_is_forgotten),
		TEST(many_lost_at_once_count_as_one),
		TEST(routine_ends_count_only_if_the_server_leaves_at_once),
		TEST(repeated_request_holds_its_client_off),
		TEST(long_outage_holds_clients_off),
		TEST(stranger_holds_nobody_off),
		TEST(listener_only_delays),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
