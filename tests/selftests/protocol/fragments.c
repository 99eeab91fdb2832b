// SPDX-License-Identifier: GPL-2.0
/*
 * Legal Data Transfer messages, however odd: [MS-SMBD] 2.2.3 (the layout), 3.1.5.4
 * (fragmenting) and 3.1.5.8 (reassembly).
 */
#include <sys/epoll.h>
#include <sys/param.h>

#include "peer.h"
#include "suite.h"

SUITE(fragments)
IN_BOTH_ROLES(fragments)

static struct peer *echoing_peer(enum smbrdma_role role, struct offered offered)
{
	struct peer *peer = peer_open(role, offered, NULL);

	peer_start_echo(peer);
	return peer;
}

TEST_F(fragments, sizes_around_the_negotiated_one)
{
	const uint32_t lengths[] = { 1, 500, 999, 1000, 1001, 1024, 2000, 2001 };
	struct peer *peer = echoing_peer(variant->role, SMALL_OFFER);

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		uint32_t before = peer->fragments;

		peer_send_message(peer, lengths[i], i);
		peer_expect_message(peer, lengths[i], i);
		EXPECT_EQ(howmany(lengths[i], 1000), peer->fragments - before);
	}
}

TEST_F(fragments, credit_target_counts_down)
{
	struct peer *peer = echoing_peer(variant->role, SMALL_OFFER);
	uint8_t *message = new_pattern(65536, 1);

	for (uint32_t done = 0, length; done < 65536; done += length) {
		length = MIN(65536 - done, 1000);
		peer->offered.credits = howmany(65536 - done, 1000);
		peer_send_fragment(peer, message + done, length, 65536 - done - length);
	}
	peer_expect_message(peer, 65536, 1);
	EXPECT_EQ(1, sock_info(peer->fd).peer_credit_target);
}

TEST_F(fragments, half_a_request_is_no_wait_for_the_server)
{
	struct peer *peer = peer_open(variant->role, SMALL_OFFER, NULL);
	uint8_t half[128] = "\xfeSMB";

	peer_send_fragment(peer, half, sizeof(half), sizeof(half));
	peer_settle(peer);
	EXPECT_EQ(variant->role == SMBRDMA_ROLE_ACCEPTOR, host_stats().pending);
	EXPECT_EQ(0, host_stats().oldest_nsec);

	peer_send_fragment(peer, half, sizeof(half), 0);
	peer_settle(peer);
	EXPECT_EQ(variant->role == SMBRDMA_ROLE_ACCEPTOR, host_stats().oldest_nsec > 0);
}

/* The reader is not woken for each fragment, but it must hear of a message that stops short. */
TEST_F(fragments, part_of_a_message_wakes_a_sleeping_reader)
{
	struct peer *peer = peer_open(variant->role, SMALL_OFFER, NULL);
	int epoll = MUST(epoll_create1(0));
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	uint8_t part[100] = {};

	peer_settle(peer);
	MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, peer->fd, &event));
	for (int left = 3; left--;) {
		peer_send_fragment(peer, part, sizeof(part), left * sizeof(part));
		ASSERT_EQ(1, epoll_wait(epoll, &event, 1, patience_msec()));
	}
}

/* A message of 1 MiB has 1,049 of these fragments, and none is freed for the next to allocate. */
TEST_F(fragments, send_buffers_are_kept_for_large_messages_that_recur)
{
	struct offered offered = { 60, 1024, 1024, MIB };
	struct peer *peer = peer_open(variant->role, offered, NULL);
	uint64_t idle = sock_info(peer->fd).memory, most = 0;

	for (int round = 0; round < 4; round++) {
		send_frame(peer->fd, MIB, round);
		peer_expect_message(peer, MIB, round);
		peer_settle(peer);
		most = MAX(most, sock_info(peer->fd).memory);
		if (!round)
			EXPECT_LT(most, idle + MIB / 4);
	}
	EXPECT_GT(most, idle + MIB);
	WAIT_UNTIL(sock_info(peer->fd).memory < idle + 16 * KIB);
}

TEST_F(fragments, lengths_vary_down_to_zero)
{
	struct peer *peer = echoing_peer(variant->role, SMALL_OFFER);
	uint8_t *message = new_pattern(65536, 1);
	uint32_t done = 0;

	peer_send_fragment(peer, NULL, 0, 65536);
	for (int step = -128; done < 65536; step++) {
		uint32_t length = MIN(step <= 0 ? -step : step - 1, 65536 - (int)done);

		peer_send_fragment(peer, message + done, length, 65536 - done - length);
		done += length;
	}
	peer_expect_message(peer, 65536, 1);
}

TEST_F(fragments, single_bytes_padded_to_the_receive_size)
{
	/* Both roles run the same code, so only one takes the slow full length. */
	uint32_t length = variant->role == SMBRDMA_ROLE_ACCEPTOR ? 65536 : 1500;
	/* The echo must fit the receives that the peer really has. */
	struct offered offered = { 255, 1024, 8192, LEAST_FRAGMENTED };
	struct peer *peer = echoing_peer(variant->role, offered);
	uint8_t *message = new_pattern(length, 1);

	/* None of these grants has a receive of its own behind it. */
	for (uint32_t i = 0; i < length; i++) {
		struct header header = peer_header(peer, 1, length - 1 - i);

		header.credits_granted = 1;
		peer_send_raw(peer, header, message + i, peer->send_size);
	}
	peer_expect_message(peer, length, 1);
	EXPECT_LT(peer->empties, length / 4);
}

TEST_F(fragments, any_aligned_offset)
{
	const uint32_t offsets[] = { 24, 32, 512, 1016 };
	struct peer *peer = peer_open(variant->role, SMALL_OFFER, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		struct header header = peer_header(peer, 1024 - offsets[i], 0);

		header.offset = offsets[i];
		peer_send_raw(peer, header, new_pattern(header.length, i), 1024);
		expect_frame(peer->fd, header.length, i);
	}
}

TEST_F(fragments, reserved_bits_are_not_checked)
{
	struct peer *peer = peer_open(variant->role, SMALL_OFFER, NULL);
	struct header header = peer_header(peer, 10, 0);

	header.reserved = 0xffff;
	header.flags = 0xffff & ~RESPONSE_REQUESTED;
	peer_send_raw(peer, header, new_pattern(10, 1), 34);
	expect_frame(peer->fd, 10, 1);
}

TEST_F(fragments, empty_messages_are_not_frames)
{
	struct peer *peer = peer_open(variant->role, SMALL_OFFER, NULL);
	struct header header;

	peer_send_empty(peer, 1, 0);
	peer_send_raw(peer, peer_header(peer, 0, 0), NULL, 1024);
	header = peer_header(peer, 0, 0);
	header.offset = PAYLOAD_OFFSET;
	peer_send_raw(peer, header, NULL, PAYLOAD_OFFSET);
	peer_expect_exchange(peer);
}

TEST_F(fragments, empty_messages_between_fragments)
{
	struct peer *peer = peer_open(variant->role, SMALL_OFFER, NULL);
	uint8_t *message = new_pattern(300, 1);

	peer_send_fragment(peer, message, 100, 200);
	peer_send_empty(peer, 1000, 0);
	peer_send_fragment(peer, message + 100, 100, 100);
	peer_send_empty(peer, 0, RESPONSE_REQUESTED);
	peer_send_fragment(peer, message + 200, 100, 0);
	expect_frame(peer->fd, 300, 1);
	peer_settle(peer);
	EXPECT_GT(sock_info(peer->fd).send_credits, 1000);
}

TEST_F(fragments, largest_fragment_and_message)
{
	struct offered vast = { 255, UINT32_MAX, UINT32_MAX, UINT32_MAX };
	struct peer *peer = peer_open(variant->role, vast,
				      OPTIONS(SET(MAX_FRAGMENTED_SIZE, LEAST_FRAGMENTED)));

	peer_start_echo(peer);
	peer_send_message(peer, peer->send_size - PAYLOAD_OFFSET, 1);
	peer_expect_message(peer, peer->send_size - PAYLOAD_OFFSET, 1);
	peer_send_message(peer, LEAST_FRAGMENTED, 2);
	peer_expect_message(peer, LEAST_FRAGMENTED, 2);
}

TEST_F(fragments, frame_is_readable_as_it_arrives)
{
	struct peer *peer = peer_open(variant->role, SMALL_OFFER, NULL);
	uint8_t *frame = new_frame(8 * MIB, 1), seen[104];

	peer_send_fragment(peer, frame + 4, 100, 8 * MIB - 100);
	read_all(peer->fd, seen, sizeof(seen));
	expect_bytes(seen, frame, sizeof(seen));
	/* A large RemainingDataLength must not by itself make the module allocate. */
	EXPECT_LT(sock_info(peer->fd).memory, MIB);

	link_close(peer->link);
	MUST_FAIL(read(peer->fd, seen, 1), ECONNRESET);
	EXPECT_END(peer->fd, PEER_CLOSE);
}

TEST_F(fragments, keepalive_answer_never_splits_a_message)
{
	struct peer *peer = peer_open(variant->role, BASIC_OFFER, NULL);

	send_frame(peer->fd, 50000, 1);
	while (!peer->fragments || peer->missing) {
		if (peer->granted)
			peer_next(peer);
		else
			peer_send_empty(peer, 3, RESPONSE_REQUESTED);
	}
	peer_expect_message(peer, 50000, 1);
}

TEST_F(fragments, close_comes_after_the_last_fragment)
{
	struct peer *peer = peer_open(variant->role, BASIC_OFFER, NULL);

	send_frame(peer->fd, 50000, 1);
	MUST(shutdown(peer->fd, SHUT_WR));
	peer_expect_message(peer, 50000, 1);
	peer_expect_drop(peer, SMBRDMA_REASON_LOCAL_CLOSE);
}
