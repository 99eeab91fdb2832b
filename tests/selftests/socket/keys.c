// SPDX-License-Identifier: GPL-2.0
/* What an rkey gives access to, and for how long. The client owns the memory. */
#include <endian.h>

#include "suite.h"

#define KEYED_SIZE 1000

SUITE(keys)

struct offer {
	struct pair pair;
	struct buffer memory;
	struct region region;
};

/* Offers the middle third of a buffer. */
static struct offer offer_new(uint32_t access)
{
	struct offer offer = { .pair = pair_new() };

	offer.memory = buffer_new(offer.pair.client, 3 * KEYED_SIZE);
	offer.region = region_new(offer.memory, KEYED_SIZE, KEYED_SIZE, access);
	return offer;
}

/* Checks that the transfer ends the connection, and moves nothing either way. */
static void expect_denied(int fd, unsigned long command, struct offer offer)
{
	struct buffer local = buffer_new(fd, KEYED_SIZE);
	struct smbrdma_transfer_req request = transfer_of(local, 0, KEYED_SIZE, offer.region);
	uint32_t error;

	memset(local.data, 0, KEYED_SIZE);
	MUST(ioctl(fd, command, &request));
	error = await_completion(fd).error;
	/* On iWARP a write is complete once it has left. */
	CHECK(error || (on_iwarp() && command == SMBRDMA_IOC_WRITE));
	await_end(fd);
	expect_filled(local.data, KEYED_SIZE, 0);
	expect_filled(offer.memory.data, offer.memory.length, GUARD_BYTE);
}

TEST_F(keys, each_registration_has_a_fresh_key)
{
	struct offer offer = offer_new(REMOTE_ACCESS);
	uint32_t tokens[100];

	for (size_t i = 0; i < ARRAY_SIZE(tokens); i++) {
		tokens[i] = region_token(offer.region);
		for (size_t j = 0; j < i; j++)
			CHECK(tokens[j] != tokens[i]);
		/*
		 * The IOVA must not leak a DMA address. On a soft device that would be a kernel
		 * address, which has the top bit set.
		 */
		ASSERT_EQ(0, le64toh(offer.region.descriptors[0].offset) >> 63);
		MUST(deregister(offer.pair.client, offer.region.handle));
		offer.region = region_new(offer.memory, 0, KEYED_SIZE, REMOTE_ACCESS);
	}
	EXPECT_EQ(100, COUNTER(offer.pair.client, LOCAL_INVALIDATIONS));
}

TEST_F(keys, read_access_does_not_allow_writing)
{
	struct offer offer = offer_new(SMBRDMA_REMOTE_READ);

	expect_denied(offer.pair.server, SMBRDMA_IOC_WRITE, offer);
}

TEST_F(keys, write_access_does_not_allow_reading)
{
	struct offer offer = offer_new(SMBRDMA_REMOTE_WRITE);

	expect_denied(offer.pair.server, SMBRDMA_IOC_READ, offer);
}

TEST_F(keys, nothing_beyond_the_range)
{
	for (int shift = -1; shift <= 1; shift += 2) {
		struct offer offer = offer_new(REMOTE_ACCESS);
		struct smbrdma_descriptor *descriptor = offer.region.descriptors;

		descriptor->offset = htole64(le64toh(descriptor->offset) + shift);
		expect_denied(offer.pair.server, SMBRDMA_IOC_WRITE, offer);
	}
}

TEST_F(keys, deregistered_key_is_dead)
{
	struct offer offer = offer_new(REMOTE_ACCESS);

	MUST(deregister(offer.pair.client, offer.region.handle));
	expect_denied(offer.pair.server, SMBRDMA_IOC_WRITE, offer);
}

TEST_F(keys, old_key_stays_dead_when_its_region_is_reused)
{
	struct offer offer = offer_new(REMOTE_ACCESS);

	MUST(deregister(offer.pair.client, offer.region.handle));
	region_new(offer.memory, KEYED_SIZE, KEYED_SIZE, REMOTE_ACCESS);
	expect_denied(offer.pair.server, SMBRDMA_IOC_READ, offer);
}

TEST_F(keys, key_is_useless_on_another_connection)
{
	struct offer offer = offer_new(REMOTE_ACCESS);
	struct buffer local = buffer_new(offer.pair.server, KEYED_SIZE);

	expect_denied(pair_new().server, SMBRDMA_IOC_READ, offer);
	expect_denied(pair_new().server, SMBRDMA_IOC_WRITE, offer);
	/* rxe invalidates without checking the protection domain. */
	if (on_iwarp()) {
		struct pair other = pair_new();

		send_invalidating(other.server, 10, 1, region_token(offer.region));
		await_end(other.client);
	}
	transfer(local.fd, SMBRDMA_IOC_READ, transfer_of(local, 0, KEYED_SIZE, offer.region));
}

TEST_F(keys, invalidated_key_is_reported_and_dead)
{
	struct offer offer = offer_new(REMOTE_ACCESS);

	send_invalidating(offer.pair.server, 80, 1, region_token(offer.region));
	expect_invalidating(offer.pair.client, 80, 1, region_token(offer.region));
	EXPECT_EQ(1, COUNTER(offer.pair.server, INVALIDATIONS_SENT));
	EXPECT_EQ(1, COUNTER(offer.pair.client, INVALIDATIONS_RECEIVED));
	expect_denied(offer.pair.server, SMBRDMA_IOC_WRITE, offer);
	MUST(deregister(offer.pair.client, offer.region.handle));
}

TEST_F(keys, read_never_runs_past_an_invalidating_frame)
{
	const uint32_t lengths[] = { 1, 20000, 80 };
	struct offer offer = offer_new(REMOTE_ACCESS);
	struct region regions[ARRAY_SIZE(lengths)];
	int client = offer.pair.client;

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		regions[i] = region_new(offer.memory, 0, 10, REMOTE_ACCESS);
		send_invalidating(offer.pair.server, lengths[i], i, region_token(regions[i]));
	}
	send_frame(offer.pair.server, 10, 9);
	WAIT_UNTIL(COUNTER(client, MESSAGES_RECEIVED) == ARRAY_SIZE(lengths) + 1);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		expect_invalidating(client, lengths[i], i, region_token(regions[i]));
		MUST(deregister(client, regions[i].handle));
	}
	expect_frame(client, 10, 9);
	EXPECT_EQ(on_iwarp() ? 3 : 0, COUNTER(client, LOCAL_INVALIDATIONS));
}

TEST_F(keys, token_goes_with_the_first_byte_and_comes_with_the_last)
{
	struct offer offer = offer_new(REMOTE_ACCESS);
	uint32_t token = region_token(offer.region);
	uint8_t *frame = new_frame(10, 1), byte;
	int64_t reported;

	ASSERT_EQ(1, send_with_token(offer.pair.server, frame, 1, token));
	MUST_FAIL(send_with_token(offer.pair.server, frame + 1, 13, token), EINVAL);
	write_all(offer.pair.server, frame + 1, 13);
	for (int i = 0; i < 14; i++) {
		read_with_token(offer.pair.client, &byte, 1, &reported);
		EXPECT_EQ(frame[i], byte);
		EXPECT_EQ(i == 13 ? (int64_t)token : -1, reported);
	}
}

TEST_F(keys, token_applies_to_one_frame_of_a_write)
{
	struct offer offer = offer_new(REMOTE_ACCESS);
	uint8_t frames[28];

	memcpy(frames, new_frame(10, 1), 14);
	memcpy(frames + 14, new_frame(10, 2), 14);
	ASSERT_EQ(28, send_with_token(offer.pair.server, frames, 28, region_token(offer.region)));
	expect_invalidating(offer.pair.client, 10, 1, region_token(offer.region));
	expect_frame(offer.pair.client, 10, 2);
	EXPECT_EQ(1, COUNTER(offer.pair.client, INVALIDATIONS_RECEIVED));
}

TEST_F(keys, write_then_invalidate_in_one_call)
{
	struct offer offer = offer_new(SMBRDMA_REMOTE_WRITE);
	struct buffer local = buffer_new(offer.pair.server, KEYED_SIZE);

	for (int i = 0; i < 20; i++) {
		struct smbrdma_transfer_req request = transfer_of(local, 0, KEYED_SIZE,
								  offer.region);

		fill_pattern(local.data, KEYED_SIZE, i);
		request.flags = SMBRDMA_TRANSFER_INVALIDATE;
		request.token = region_token(offer.region);
		request.frame = (uintptr_t)new_frame(80, i);
		request.frame_length = 84;
		transfer(local.fd, SMBRDMA_IOC_WRITE, request);
		expect_invalidating(offer.pair.client, 80, i, request.token);
		expect_placed(offer.memory, KEYED_SIZE, local.data, KEYED_SIZE);
		MUST(deregister(offer.pair.client, offer.region.handle));
		offer.region = region_new(offer.memory, KEYED_SIZE, KEYED_SIZE,
					  SMBRDMA_REMOTE_WRITE);
	}
}

TEST_F(keys, keys_that_the_peer_left_valid_are_invalidated_locally)
{
	struct pair pair = pair_new();
	size_t two_regions = sock_info(pair.client).max_region_size + 2UL * getpagesize();
	struct offer offer = { pair, buffer_new(pair.client, two_regions), {} };

	offer.region = region_new(offer.memory, 0, offer.memory.length, REMOTE_ACCESS);
	ASSERT_EQ(2, offer.region.count);
	send_invalidating(pair.server, 10, 1, region_token(offer.region));
	expect_invalidating(pair.client, 10, 1, region_token(offer.region));
	MUST(deregister(pair.client, offer.region.handle));
	EXPECT_EQ(on_iwarp() ? 2 : 1, COUNTER(pair.client, LOCAL_INVALIDATIONS));
	offer.region.descriptors++;
	offer.region.count--;
	expect_denied(pair.server, SMBRDMA_IOC_READ, offer);
}
