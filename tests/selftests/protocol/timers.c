// SPDX-License-Identifier: GPL-2.0
/*
 * The negotiation timer ([MS-SMBD] 3.1.6.1), the idle timer and its keepalives (3.1.6.2,
 * 3.1.5.5), and the module's own credit-timeout. A busy host can only delay things, so the
 * cases check lower bounds on times, and use patience_msec() as the upper bound.
 */
#include "peer.h"
#include "suite.h"

#define SHORT_MSEC 300
/* For a timer that must not expire while the case is at work */
#define LONG_MSEC 2500
/* The kernel's clock ticks up to every 10 ms. */
#define EXPECT_AFTER(start, msec) EXPECT_GE(now_msec() - (start), (msec)-10)

SUITE(timers)
IN_BOTH_ROLES(timers)

/* An RDMA connection on which the peer has said nothing yet, and the module's socket */
static struct link *silent_link(enum smbrdma_role role, uint32_t timeout, int *fd)
{
	union address address = device_address(AF_INET, fresh_port());
	struct link *link;

	if (role == SMBRDMA_ROLE_ACCEPTOR) {
		*fd = listen_on(address, OPTIONS(SET(ACCEPT_TIMEOUT, timeout)));
		link = link_connect(address, NULL);
		CHECK(link);
		return link;
	}
	link = link_listen(address);
	*fd = start_connect(address, OPTIONS(SET(CONNECT_TIMEOUT, timeout)));
	link_await_request(link);
	link_accept(link, NULL);
	return link;
}

static void await_probe(struct peer *peer)
{
	struct header header = peer_next(peer);

	CHECK_EQ(header.length, 0);
	CHECK_EQ(header.flags, RESPONSE_REQUESTED);
}

TEST_F(timers, negotiation_has_a_deadline_until_it_is_done)
{
	const int timeout = 4000;
	int late_fd, silent_fd;
	struct link *late = silent_link(variant->role, timeout, &late_fd), *silent;
	struct peer *peer;
	int64_t start;

	sleep_msec(SHORT_MSEC);
	if (variant->role == SMBRDMA_ROLE_ACCEPTOR)
		peer = peer_negotiate(late, late_fd, BASIC_OFFER);
	else
		peer = peer_answer(late, late_fd, BASIC_OFFER);

	start = now_msec();
	silent = silent_link(variant->role, timeout, &silent_fd);
	if (variant->role == SMBRDMA_ROLE_CONNECTOR)
		expect_good_request(silent);
	expect_silent_drop(silent);
	EXPECT_AFTER(start, timeout);
	WAIT_UNTIL(ENDED(NEGOTIATE_TIMEOUT) == 1);
	peer_expect_exchange(peer);
}

TEST_F(timers, probe_is_answered_without_the_flag_and_with_a_credit)
{
	struct peer *peer = peer_open(variant->role, SMALL_OFFER, NULL);
	struct header header;

	peer_expect_exchange(peer);
	peer_settle(peer);
	peer_send_empty(peer, 0, RESPONSE_REQUESTED);
	header = peer_next(peer);
	EXPECT_EQ(0, header.length);
	EXPECT_EQ(0, header.flags);
	EXPECT_GT(header.credits_granted, 0);
	EXPECT_FALSE(peer_receive(peer, &header, QUIET_MSEC));
	EXPECT_EQ(1, COUNTER(peer->fd, KEEPALIVES_RECEIVED));
}

TEST_F(timers, idle_connection_is_probed_again_and_again)
{
	int64_t start = now_msec();
	struct peer *peer = peer_open(variant->role, SMALL_OFFER,
				      OPTIONS(SET(KEEPALIVE_INTERVAL, SHORT_MSEC),
					      SET(KEEPALIVE_TIMEOUT, patience_msec())));
	struct header header;

	await_probe(peer);
	EXPECT_AFTER(start, SHORT_MSEC);
	/* No second probe is sent while the first awaits its answer. */
	EXPECT_FALSE(peer_receive(peer, &header, SHORT_MSEC + 100));

	/* Answer with RESPONSE_REQUESTED set, as [MS-SMBD] 3.1.5.8 has a peer do. */
	start = now_msec();
	peer_send_empty(peer, 1, RESPONSE_REQUESTED);
	EXPECT_EQ(0, peer_next(peer).flags);
	await_probe(peer);
	EXPECT_AFTER(start, SHORT_MSEC);

	/* Data is an answer too. */
	start = now_msec();
	peer_send_message(peer, 10, 1);
	await_probe(peer);
	EXPECT_AFTER(start, SHORT_MSEC);
}

TEST_F(timers, any_receive_restarts_the_idle_timer)
{
	struct peer *peer = peer_open(variant->role, SMALL_OFFER,
				      OPTIONS(SET(KEEPALIVE_INTERVAL, LONG_MSEC)));
	int64_t start;

	sleep_msec(SHORT_MSEC);
	start = now_msec();
	peer_send_empty(peer, 1, 0);
	peer_settle(peer);
	await_probe(peer);
	EXPECT_AFTER(start, LONG_MSEC);
}

TEST_F(timers, unanswered_probe_drops)
{
	int64_t start = now_msec();
	struct peer *peer = peer_open(variant->role, SMALL_OFFER,
				      OPTIONS(SET(KEEPALIVE_INTERVAL, SHORT_MSEC),
					      SET(KEEPALIVE_TIMEOUT, LONG_MSEC)));

	await_probe(peer);
	peer_expect_drop(peer, SMBRDMA_REASON_KEEPALIVE_TIMEOUT);
	EXPECT_AFTER(start, SHORT_MSEC + LONG_MSEC);
}

/* Has the module spend every credit, with nothing left to send. */
static void drain_credits(struct peer *peer)
{
	for (peer_settle(peer); peer->granted; peer_next(peer))
		send_frame(peer->fd, 10, 1);
}

TEST_F(timers, probe_that_lacks_a_credit_still_times_out)
{
	struct peer *peer =
		peer_open(variant->role, CREDIT_OFFER(3),
			  OPTIONS(SET(KEEPALIVE_INTERVAL, LONG_MSEC), SET(KEEPALIVE_TIMEOUT, 500)));

	drain_credits(peer);
	peer_expect_drop(peer, SMBRDMA_REASON_KEEPALIVE_TIMEOUT);
}

TEST_F(timers, credit_timer_runs_only_while_something_waits)
{
	struct peer *peer = peer_open(variant->role, CREDIT_OFFER(10),
				      OPTIONS(SET(CREDIT_TIMEOUT, SHORT_MSEC)));
	int64_t start;

	drain_credits(peer);
	ASSERT_EQ(0, poll_for(peer->fd, POLLRDHUP, 2 * SHORT_MSEC));
	start = now_msec();
	send_frame(peer->fd, 10, 1);
	peer_expect_drop(peer, SMBRDMA_REASON_CREDIT_TIMEOUT);
	EXPECT_AFTER(start, SHORT_MSEC);
}

TEST_F(timers, no_grant_in_mid_message_drops)
{
	struct peer *peer = peer_open(variant->role, BASIC_OFFER,
				      OPTIONS(SET(CREDIT_TIMEOUT, 1000)));

	peer_settle(peer);
	send_frame(peer->fd, 65536, 1);
	while (peer->granted)
		peer_next(peer);
	EXPECT_GT(peer->missing, 0);
	peer_expect_drop(peer, SMBRDMA_REASON_CREDIT_TIMEOUT);
}

TEST_F(timers, each_grant_restarts_the_credit_timer)
{
	struct peer *peer = peer_open(variant->role, BASIC_OFFER,
				      OPTIONS(SET(CREDIT_TIMEOUT, 2 * SHORT_MSEC)));
	int64_t start = now_msec(), granted = start;
	struct header header;

	/* Data stays queued for longer than the time-out, and uses each new credit at once. */
	send_frame(peer->fd, LEAST_FRAGMENTED, 1);
	while (peer->granted)
		peer_next(peer);
	for (int i = 0; i < 8; i++) {
		sleep_msec(SHORT_MSEC / 3);
		start = now_msec();
		peer_send_empty(peer, 1, 0);
		if (!peer_receive(peer, &header, patience_msec()))
			break;
		granted = start;
	}
	peer_expect_drop(peer, SMBRDMA_REASON_CREDIT_TIMEOUT);
	EXPECT_AFTER(granted, 2 * SHORT_MSEC);
}
