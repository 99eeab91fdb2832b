// SPDX-License-Identifier: GPL-2.0
/*
 * Credits on the wire: [MS-SMBD] 3.1.5.1 (spending them), 3.1.5.8 (receiving a grant) and
 * 3.1.5.9 (granting). For every message that it receives, the scripted peer also checks that
 * the module had a credit for it, and that a last credit carries a grant.
 */
#include "peer.h"
#include "suite.h"

SUITE(credits)
IN_BOTH_ROLES(credits)

TEST_F(credits, few_credits_carry_a_large_message)
{
	const uint16_t counts[] = { 1, 2, 3, 10 };

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		struct peer *peer = peer_open(variant->role, CREDIT_OFFER(counts[i]), NULL);

		peer_start_echo(peer);
		peer_send_message(peer, 65536 + 112, i);
		peer_expect_message(peer, 65536 + 112, i);
		peer_close(peer);
	}
}

TEST_F(credits, peer_spends_all_on_empty_messages)
{
	struct peer *peer = peer_open(variant->role, CREDIT_OFFER(10), NULL);

	for (int round = 0; round < 3; round++) {
		struct header header;

		while (peer->credits)
			peer_send_empty(peer, 1, 0);
		header = peer_next(peer);
		EXPECT_EQ(0, header.length);
		EXPECT_EQ(0, header.flags);
		EXPECT_GT(header.credits_granted, 0);
	}
}

TEST_F(credits, peer_spends_its_last_without_granting)
{
	struct peer *peer = peer_open(variant->role, CREDIT_OFFER(10), NULL);

	peer_settle(peer);
	while (peer->credits)
		peer_send_empty(peer, 0, 0);
	peer_expect_exchange(peer);
}

TEST_F(credits, peer_grants_only_when_all_are_spent)
{
	for (uint16_t burst = 1; burst <= 10; burst += 9) {
		struct peer *peer = peer_open(variant->role, CREDIT_OFFER(burst),
					      OPTIONS(SET(MAX_SEND_SIZE, 1364)));

		send_frame(peer->fd, 65536, 1);
		while (!peer->fragments || peer->missing) {
			if (!peer->granted)
				peer_send_empty(peer, burst, 0);
			peer_next(peer);
		}
		peer_expect_message(peer, 65536, 1);
		peer_close(peer);
	}
}

TEST_F(credits, grants_keep_to_the_peers_target_and_own_maximum)
{
	const uint16_t limits[][2] = { { 8, 255 }, { 65535, 8 } };

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		struct peer *peer = peer_open(variant->role, CREDIT_OFFER(limits[i][0]),
					      OPTIONS(SET(RECEIVE_CREDITS, limits[i][1])));

		peer_start_echo(peer);
		peer_send_message(peer, 100000, 1);
		peer_expect_message(peer, 100000, 1);
		peer_settle(peer);
		/* Spending its last credit, the module may grant one above the limit. */
		EXPECT_LE(peer->credits, 8 + 1);
		peer_close(peer);
	}
}

TEST_F(credits, target_can_rise)
{
	struct peer *peer = peer_open(variant->role, CREDIT_OFFER(4), NULL);

	/* Nobody reads the module's socket, so the peer is sure to run short of credits. */
	peer->offered.credits = 255;
	peer_send_message(peer, 5 * 1000, 1);
	WAIT_UNTIL(sock_info(peer->fd).receive_window > 4);
	expect_frame(peer->fd, 5 * 1000, 1);
}

TEST_F(credits, every_grant_has_a_receive_behind_it)
{
	struct peer *peer = peer_open(variant->role, SMALL_OFFER, NULL);
	uint32_t sent = 0;

	/* Nobody reads the module's socket, so grants must stop; each one made must be usable. */
	while (peer->credits) {
		for (; peer->credits; sent++)
			peer_send_message(peer, 1000, sent);
		peer_settle(peer);
		ASSERT_LT(sent, 4096);
	}
	for (uint32_t i = 0; i < sent; i++)
		expect_frame(peer->fd, 1000, i);
	peer_expect_exchange(peer);
}

TEST_F(credits, grants_above_the_request_add_up_past_16_bits)
{
	struct peer *peer = peer_open(variant->role, BASIC_OFFER, OPTIONS(SET(SEND_CREDITS, 2)));

	for (int i = 0; i < 3; i++)
		peer_send_empty(peer, 65535, 0);
	peer_settle(peer);
	EXPECT_GT(sock_info(peer->fd).send_credits, 3 * 65535 - 10);
	peer_expect_exchange(peer);
}

TEST_F(credits, answering_every_grant_does_not_go_on_for_ever)
{
	for (uint16_t count = 1; count <= 4; count++) {
		struct peer *peer = peer_open(variant->role, CREDIT_OFFER(count), NULL);
		struct header header;

		/* This peer takes the specification literally, and tops up after each receive. */
		peer_send_fragment(peer, NULL, 0, 0);
		while (peer_receive(peer, &header, QUIET_MSEC / 2)) {
			ASSERT_LT(peer->empties, 10);
			peer_send_fragment(peer, NULL, 0, 0);
		}
		peer_expect_exchange(peer);
		peer_close(peer);
	}
}

TEST_F(credits, grant_without_a_receive_ends_only_when_used)
{
	struct peer *peer = peer_open(variant->role, BASIC_OFFER, NULL);

	peer_send_empty(peer, 1000, 0);
	peer_expect_exchange(peer);
	send_frame(peer->fd, 2 * LINK_RECEIVES * 1000, 1);
	if (on_iwarp())
		await_end(peer->fd);
	else
		EXPECT_END(peer->fd, PEER_NOT_READY);
}
