// SPDX-License-Identifier: GPL-2.0
/*
 * Direct placement, with plain verbs at the other end of each descriptor: [MS-SMBD] 3.1.4.3 and
 * 3.1.4.4 (registration), 3.1.4.5 and 3.1.4.6 (RDMA write and read), and 3.1.5.8 (reporting an
 * invalidated token).
 */
#include "peer.h"
#include "suite.h"

#define PLACED_SIZE 10000

SUITE(remote_memory)

static struct peer *placement_peer(void)
{
	return peer_open(SMBRDMA_ROLE_ACCEPTOR, CREDIT_OFFER(255), NULL);
}

static struct smbrdma_descriptor describe(const struct ibv_mr *mr)
{
	return (struct smbrdma_descriptor){ (uintptr_t)mr->addr, mr->rkey, mr->length };
}

static enum ibv_wc_status reach(struct peer *peer, enum ibv_wr_opcode opcode, uint8_t *data,
				struct region region)
{
	struct smbrdma_descriptor descriptor = region.descriptors[0];

	return link_rdma(peer->link, opcode, link_register(peer->link, data, descriptor.length),
			 descriptor.offset, descriptor.token);
}

TEST_F(remote_memory, peer_uses_our_descriptors)
{
	struct peer *peer = placement_peer();
	struct buffer buffer = buffer_new(peer->fd, 2 * PLACED_SIZE);
	struct region region = region_new(buffer, 4001, PLACED_SIZE, REMOTE_ACCESS);
	uint8_t *data = new_pattern(PLACED_SIZE, 1), *back = map_memory(PLACED_SIZE);

	ASSERT_EQ(IBV_WC_SUCCESS, reach(peer, IBV_WR_RDMA_WRITE, data, region));
	/* A plain Send leaves the rkey valid. */
	peer_expect_exchange(peer);
	expect_placed(buffer, 4001, data, PLACED_SIZE);
	ASSERT_EQ(IBV_WC_SUCCESS, reach(peer, IBV_WR_RDMA_READ, back, region));
	expect_bytes(back, data, PLACED_SIZE);

	MUST(deregister(peer->fd, region.handle));
	EXPECT_NE(IBV_WC_SUCCESS, reach(peer, IBV_WR_RDMA_READ, back, region));
}

TEST_F(remote_memory, we_use_the_peers_without_credits)
{
	union address address = device_address(AF_INET, fresh_port());
	int listener = listen_on(address, NULL);
	struct peer *peer = peer_negotiate(link_connect(address, NULL), listener, BASIC_OFFER);
	struct ibv_mr *mr = link_register(peer->link, new_pattern(PLACED_SIZE, 1), PLACED_SIZE);
	struct smbrdma_descriptor descriptor = describe(mr);
	struct buffer buffer = buffer_new(peer->fd, PLACED_SIZE);
	struct smbrdma_transfer_req request = transfer_of(buffer, 0, PLACED_SIZE,
							  (struct region){ 0, 1, &descriptor });

	transfer(peer->fd, SMBRDMA_IOC_READ, request);
	expect_pattern(buffer.data, PLACED_SIZE, 1);
	fill_pattern(buffer.data, PLACED_SIZE, 2);
	transfer(peer->fd, SMBRDMA_IOC_WRITE, request);
	peer_expect_exchange(peer);
	expect_pattern(mr->addr, PLACED_SIZE, 2);
}

TEST_F(remote_memory, bad_descriptor_ends_only_its_connection)
{
	enum {
		WRONG_OFFSET,
		WRONG_TOKEN,
		DEREGISTERED,
		FAULTS
	};
	struct pair bystander = pair_new();

	for (int fault = 0; fault < FAULTS; fault++) {
		struct peer *peer = placement_peer();
		uint8_t *target = map_memory(PLACED_SIZE);
		struct ibv_mr *mr = link_register(peer->link, target, PLACED_SIZE);
		struct smbrdma_descriptor descriptor = describe(mr);
		struct smbrdma_transfer_req request =
			transfer_of(buffer_new(peer->fd, PLACED_SIZE), 0, PLACED_SIZE,
				    (struct region){ 0, 1, &descriptor });

		if (fault == WRONG_OFFSET)
			descriptor.offset = PLACED_SIZE + 1;
		else if (fault == WRONG_TOKEN)
			descriptor.token += 1 << 8;
		else
			ibv_dereg_mr(mr);
		request.frame = (uintptr_t)new_frame(80, 1);
		request.frame_length = 84;
		MUST(ioctl(peer->fd, SMBRDMA_IOC_WRITE, &request));
		await_completion(peer->fd);
		expect_filled(target, PLACED_SIZE, 0);
		/* The frame that would claim success never arrives. */
		peer_expect_drop(peer,
				 on_iwarp() ? await_end(peer->fd) : SMBRDMA_REASON_REMOTE_ERROR);
	}
	expect_exchange(bystander);
}

TEST_F(remote_memory, token_on_any_fragment_is_reported_with_the_message)
{
	struct peer *peer = placement_peer();
	struct buffer buffer = buffer_new(peer->fd, 100);
	uint8_t *message = new_pattern(300, 1);

	for (uint32_t carrier = 0; carrier < 3; carrier++) {
		struct region region = region_new(buffer, 0, 100, REMOTE_ACCESS);

		for (uint32_t i = 0; i < 3; i++) {
			if (i == carrier)
				peer_send_invalidating(peer, message + 100 * i, 100, 200 - 100 * i,
						       region_token(region));
			else
				peer_send_fragment(peer, message + 100 * i, 100, 200 - 100 * i);
		}
		expect_invalidating(peer->fd, 300, 1, region_token(region));
		MUST(deregister(peer->fd, region.handle));
	}
	EXPECT_EQ(on_iwarp() ? 3 : 0, COUNTER(peer->fd, LOCAL_INVALIDATIONS));
}

TEST_F(remote_memory, last_of_two_tokens_is_reported)
{
	struct peer *peer = placement_peer();
	struct buffer buffer = buffer_new(peer->fd, 100);
	struct region first = region_new(buffer, 0, 100, REMOTE_ACCESS);
	struct region second = region_new(buffer, 0, 100, REMOTE_ACCESS);
	uint8_t *message = new_pattern(200, 1);

	peer_send_invalidating(peer, message, 100, 100, region_token(first));
	peer_send_invalidating(peer, message + 100, 100, 0, region_token(second));
	expect_invalidating(peer->fd, 200, 1, region_token(second));
	MUST(deregister(peer->fd, first.handle));
	MUST(deregister(peer->fd, second.handle));
	peer_expect_exchange(peer);
}

TEST_F(remote_memory, token_on_an_empty_message)
{
	struct peer *peer = placement_peer();
	struct buffer buffer = buffer_new(peer->fd, 100);
	struct region region = region_new(buffer, 0, 100, REMOTE_ACCESS);

	peer_send_invalidating(peer, NULL, 0, 0, region_token(region));
	peer_expect_exchange(peer);
	MUST(deregister(peer->fd, region.handle));
	region = region_new(buffer, 0, 100, REMOTE_ACCESS);
	EXPECT_EQ(IBV_WC_SUCCESS, reach(peer, IBV_WR_RDMA_READ, map_memory(100), region));
}

TEST_F(remote_memory, peer_invalidates_another_key_than_the_one_given_back)
{
	struct peer *peer = placement_peer();
	struct buffer buffer = buffer_new(peer->fd, 100);
	struct region kept = region_new(buffer, 0, 100, REMOTE_ACCESS);
	struct region other = region_new(buffer, 0, 100, REMOTE_ACCESS);

	peer_send_invalidating(peer, new_pattern(10, 1), 10, 0, region_token(other));
	expect_invalidating(peer->fd, 10, 1, region_token(other));
	MUST(deregister(peer->fd, kept.handle));
	EXPECT_NE(IBV_WC_SUCCESS, reach(peer, IBV_WR_RDMA_READ, map_memory(100), kept));
}

TEST_F(remote_memory, invalidation_races_with_deregistration)
{
	for (int delay = 0; delay < 5; delay++) {
		struct peer *peer = placement_peer();
		struct buffer buffer = buffer_new(peer->fd, 100);
		struct region region = region_new(buffer, 0, 100, REMOTE_ACCESS);

		peer_send_invalidating(peer, "x", 1, 0, region_token(region));
		usleep(delay * 200);
		MUST(deregister(peer->fd, region.handle));
		EXPECT_NE(IBV_WC_SUCCESS, reach(peer, IBV_WR_RDMA_READ, map_memory(100), region));
		peer_close(peer);
	}
}
