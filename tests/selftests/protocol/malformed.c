// SPDX-License-Identifier: GPL-2.0
/*
 * A bad Data Transfer message closes its own connection, for a named reason, and no other: the
 * checks of [MS-SMBD] 3.1.5.8, and the further ones that the module makes.
 */
#include <sys/param.h>

#include "peer.h"
#include "suite.h"

#define SMALL_MESSAGES OPTIONS(SET(MAX_FRAGMENTED_SIZE, LEAST_FRAGMENTED))

SUITE(malformed)
IN_BOTH_ROLES(malformed)

/* A message of @size bytes with these header fields */
struct violation {
	uint32_t size, remaining, offset, length;
	enum smbrdma_reason reason;
};

#define EXPECT_VIOLATIONS(announced, ...)                                            \
	do {                                                                         \
		const struct violation list[] = { __VA_ARGS__ };                     \
		expect_violations(variant->role, announced, list, ARRAY_SIZE(list)); \
	} while (0)

/*
 * Sends each violation on a connection of its own, after a good frame. With @announced, a
 * fragment that leaves that many bytes to come goes in between.
 */
static void expect_violations(enum smbrdma_role role, uint32_t announced,
			      const struct violation *list, size_t count)
{
	struct pair bystander = pair_new();
	uint8_t seen[2000];

	for (const struct violation *bad = list; bad < list + count; bad++) {
		struct peer *peer = peer_open(role, SMALL_OFFER, SMALL_MESSAGES);
		int fd = MUST(dup(peer->fd));
		struct header header;

		peer_send_message(peer, 10, 1);
		if (announced)
			peer_send_fragment(peer, "x", 1, announced);
		header = peer_header(peer, bad->length, bad->remaining);
		header.offset = bad->offset;
		peer_send_raw(peer, header, NULL, bad->size);
		peer_expect_drop(peer, bad->reason);

		/* What preceded the bad message can be read, but none of its own bytes. */
		expect_frame(fd, 10, 1);
		if (announced)
			read_all(fd, seen, SMBRDMA_PREFIX_SIZE + 1);
		CHECK_EQ(read(fd, seen, sizeof(seen)), -1);
		CHECK(errno == EPROTO || (announced && errno == ECONNRESET));
		close(fd);
	}
	expect_exchange(bystander);
}

TEST_F(malformed, shorter_than_a_header)
{
	EXPECT_VIOLATIONS(0, { 19, 0, 0, 0, SMBRDMA_REASON_SHORT_MESSAGE },
			  { 0, 0, 0, 0, SMBRDMA_REASON_SHORT_MESSAGE });
}

TEST_F(malformed, longer_than_the_receive_size)
{
	EXPECT_VIOLATIONS(0, { 1025, 0, 24, 1001, SMBRDMA_REASON_LONG_MESSAGE },
			  { 1025, 0, 0, 0, SMBRDMA_REASON_LONG_MESSAGE },
			  { 8200, 0, 24, 8176, SMBRDMA_REASON_LONG_MESSAGE });
}

TEST_F(malformed, misaligned_offset)
{
	EXPECT_VIOLATIONS(0, { 523, 0, 23, 500, SMBRDMA_REASON_BAD_DATA_OFFSET },
			  { 525, 0, 25, 500, SMBRDMA_REASON_BAD_DATA_OFFSET },
			  { 24, 0, 20, 0, SMBRDMA_REASON_BAD_DATA_OFFSET },
			  { 524, 0, UINT32_MAX, 500, SMBRDMA_REASON_BAD_DATA_OFFSET });
}

TEST_F(malformed, payload_inside_the_header)
{
	EXPECT_VIOLATIONS(0, { 100, 0, 0, 1, SMBRDMA_REASON_BAD_DATA_OFFSET },
			  { 100, 0, 16, 84, SMBRDMA_REASON_BAD_DATA_OFFSET });
}

TEST_F(malformed, payload_past_the_end)
{
	EXPECT_VIOLATIONS(0, { 524, 0, 24, 501, SMBRDMA_REASON_BAD_DATA_LENGTH },
			  { 524, 0, 32, 500, SMBRDMA_REASON_BAD_DATA_LENGTH },
			  { 20, 0, 24, 0, SMBRDMA_REASON_BAD_DATA_LENGTH },
			  { 524, 0, -8U, 500, SMBRDMA_REASON_BAD_DATA_LENGTH },
			  { 524, 0, 24, -8U, SMBRDMA_REASON_BAD_DATA_LENGTH });
}

TEST_F(malformed, more_than_the_fragmented_size)
{
	EXPECT_VIOLATIONS(0, { 20, LEAST_FRAGMENTED + 1, 0, 0, SMBRDMA_REASON_MESSAGE_TOO_LARGE },
			  { 25, LEAST_FRAGMENTED, 24, 1, SMBRDMA_REASON_MESSAGE_TOO_LARGE },
			  { 20, UINT32_MAX, 0, 0, SMBRDMA_REASON_MESSAGE_TOO_LARGE },
			  { 124, -50U, 24, 100, SMBRDMA_REASON_MESSAGE_TOO_LARGE });
}

TEST_F(malformed, fragment_disagrees_with_the_announcement)
{
	EXPECT_VIOLATIONS(500, { 523, 0, 24, 499, SMBRDMA_REASON_BAD_FRAGMENT },
			  { 525, 0, 24, 501, SMBRDMA_REASON_BAD_FRAGMENT },
			  { 124, 401, 24, 100, SMBRDMA_REASON_BAD_FRAGMENT },
			  { 124, 399, 24, 100, SMBRDMA_REASON_BAD_FRAGMENT },
			  { 20, 499, 0, 0, SMBRDMA_REASON_BAD_FRAGMENT });
}

TEST_F(malformed, last_fragment_overruns_the_fragmented_size)
{
	struct peer *peer = peer_open(variant->role, CREDIT_OFFER(255), SMALL_MESSAGES);
	uint32_t piece = peer->send_size - PAYLOAD_OFFSET, left = LEAST_FRAGMENTED;

	peer_start_echo(peer);
	for (; left > piece; left -= piece)
		peer_send_fragment(peer, NULL, piece, left - piece);
	peer_send_fragment(peer, NULL, left + 1, 0);
	peer_expect_drop(peer, SMBRDMA_REASON_BAD_FRAGMENT);
}

TEST_F(malformed, no_credits_requested)
{
	struct peer *peer = peer_open(variant->role, CREDIT_OFFER(10), NULL);

	peer_send_raw(peer, (struct header){}, NULL, sizeof(struct header));
	peer_expect_drop(peer, SMBRDMA_REASON_NO_CREDITS_REQUESTED);
}

TEST_F(malformed, sending_without_credits)
{
	struct peer *peer = peer_open(variant->role, BASIC_OFFER, NULL);
	struct header header = { .credits_requested = 10, .offset = 24, .length = 1000 };
	unsigned int reason;
	int sent = 0;

	/* Nobody reads, so the module must detect the overrun or run out of receives. */
	for (; !link_flush(peer->link) && !sock_info(peer->fd).reason; sent++) {
		ASSERT_LT(sent, 2000);
		peer_send_raw(peer, header, NULL, 1024);
	}
	EXPECT_LT(sock_info(peer->fd).memory, 4 * MIB);
	link_close(peer->link);
	/* rxe only tells the sender of a missing receive, and siw breaks the stream. */
	reason = await_end(peer->fd);
	if (reason != SMBRDMA_REASON_CREDIT_OVERRUN && reason != SMBRDMA_REASON_PEER_CLOSE &&
	    reason != SMBRDMA_REASON_QUEUE_ERROR)
		die("it ended with %s", reason_name(reason));
}

TEST_F(malformed, operations_other_than_send)
{
	struct peer *peer = peer_open(variant->role, BASIC_OFFER, NULL);
	struct pair bystander = pair_new();

	peer_send_invalidating(peer, "x", 1, 0, 0x7fff1234);
	link_flush(peer->link);
	link_close(peer->link);
	await_end(peer->fd);
	EXPECT_EQ(0, COUNTER(peer->fd, MESSAGES_RECEIVED));

	/* iWARP has no immediate data. */
	if (!on_iwarp()) {
		struct region region;

		peer = peer_open(variant->role, BASIC_OFFER, NULL);
		region = region_new(buffer_new(peer->fd, 100), 0, 100, SMBRDMA_REMOTE_WRITE);
		link_rdma(peer->link, IBV_WR_RDMA_WRITE_WITH_IMM,
			  link_register(peer->link, map_memory(100), 100),
			  region.descriptors[0].offset, region_token(region));
		peer_expect_drop(peer, SMBRDMA_REASON_BAD_OPERATION);
	}
	expect_exchange(bystander);
}
