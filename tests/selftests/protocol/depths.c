// SPDX-License-Identifier: GPL-2.0
/*
 * IRD and ORD, the limits on outstanding RDMA reads: from the connection manager, and from the
 * legacy iWARP private data of [MS-SMBD] 6.1 and 6.2 (Appendix A).
 */
#include <endian.h>

#include "peer.h"
#include "suite.h"

#define OWN_DEPTH 6
#define OWN_DEPTHS OPTIONS(SET(INITIATOR_DEPTH, OWN_DEPTH), SET(RESPONDER_RESOURCES, OWN_DEPTH))

SUITE(depths)
IN_BOTH_ROLES(depths)

static struct link_terms with_private_data(uint32_t ird, uint32_t ord, uint8_t length)
{
	struct link_terms terms = { OWN_DEPTH, OWN_DEPTH, length, {} };

	memcpy(terms.private_data, &ird, 4);
	memcpy(terms.private_data + 4, &ord, 4);
	return terms;
}

static uint32_t private_word(const struct link *link, int index)
{
	uint32_t word;

	CHECK(link->remote.private_length >= 8);
	memcpy(&word, link->remote.private_data + 4 * index, 4);
	return be32toh(word);
}

static struct peer *peer_with_terms(enum smbrdma_role role, struct link_terms terms)
{
	union address address = device_address(AF_INET, fresh_port());
	struct link *link;
	int fd;

	if (role == SMBRDMA_ROLE_ACCEPTOR) {
		fd = listen_on(address, OWN_DEPTHS);
		return peer_negotiate(link_connect(address, &terms), fd, BASIC_OFFER);
	}
	link = link_listen(address);
	fd = start_connect(address, OWN_DEPTHS);
	link_await_request(link);
	link_accept(link, &terms);
	return peer_answer(link, fd, BASIC_OFFER);
}

/* Issues more reads at once than any depth allows. */
static void expect_reads_work(struct peer *peer)
{
	struct buffer buffer = buffer_new(peer->fd, 2000);
	struct ibv_mr *mr = link_register(peer->link, new_pattern(2000, 1), 2000);
	struct smbrdma_descriptor list[20];

	for (size_t i = 0; i < ARRAY_SIZE(list); i++)
		list[i] = (struct smbrdma_descriptor){ (uintptr_t)mr->addr + i * 100, mr->rkey,
						       100 };
	transfer(peer->fd, SMBRDMA_IOC_READ,
		 transfer_of(buffer, 0, 2000, (struct region){ 0, ARRAY_SIZE(list), list }));
	expect_pattern(buffer.data, 2000, 1);
	ibv_dereg_mr(mr);
}

static void expect_depth(enum smbrdma_role role, struct link_terms terms, uint32_t least,
			 uint32_t most)
{
	struct peer *peer = peer_with_terms(role, terms);
	struct smbrdma_info info = sock_info(peer->fd);

	/* A siw acceptor raises its IRD to whatever the connector asks for. */
	if (on_iwarp() && role == SMBRDMA_ROLE_CONNECTOR && !terms.private_length)
		most = OWN_DEPTH;
	if (info.initiator_depth < least || info.initiator_depth > most)
		die("the depth is %u, not %u to %u", info.initiator_depth, least, most);
	CHECK(info.responder_resources >= 1 && info.responder_resources <= OWN_DEPTH);
	expect_reads_work(peer);
	peer_close(peer);
}

TEST_F(depths, bounded_by_the_peers_offer)
{
	expect_depth(variant->role, (struct link_terms){ 5, 1, 0, {} }, 1, 1);
	expect_depth(variant->role, (struct link_terms){ 1, 4, 0, {} }, 4, 4);
}

TEST_F(depths, peer_that_issues_no_reads)
{
	expect_depth(variant->role, (struct link_terms){ 0, 4, 0, {} }, 4, 4);
}

TEST_F(depths, big_endian_private_data_counts_on_iwarp_only)
{
	uint32_t depth = on_iwarp() ? 2 : OWN_DEPTH;

	expect_depth(variant->role, with_private_data(htobe32(2), htobe32(2), 8), depth, depth);
	expect_depth(variant->role, with_private_data(htobe32(2), htobe32(2), 16), depth, depth);
}

TEST_F(depths, little_endian_private_data)
{
	expect_depth(variant->role, with_private_data(htole32(2), htole32(2), 8), 2, OWN_DEPTH);
}

TEST_F(depths, zero_short_or_huge_private_data_states_nothing)
{
	expect_depth(variant->role, with_private_data(0, 0, 8), OWN_DEPTH, OWN_DEPTH);
	expect_depth(variant->role, with_private_data(htobe32(1), 0, 7), OWN_DEPTH, OWN_DEPTH);
	expect_depth(variant->role, with_private_data(-1U, -1U, 8), OWN_DEPTH, OWN_DEPTH);
}

TEST_F(depths, own_private_data_is_big_endian)
{
	struct peer *peer = peer_with_terms(variant->role,
					    with_private_data(htobe32(3), htobe32(2), 8));
	bool answer = variant->role == SMBRDMA_ROLE_ACCEPTOR;

	if (on_iwarp()) {
		EXPECT_EQ(8, peer->link->remote.private_length);
		EXPECT_EQ(answer ? 3 : OWN_DEPTH, private_word(peer->link, 0));
		EXPECT_EQ(answer ? 2 : OWN_DEPTH, private_word(peer->link, 1));
	}
	peer_expect_exchange(peer);
}

SUITE(cifs_depths)

/* Linux's cifs takes private data of exactly 8 bytes from the acceptor's viewpoint. */
TEST_F(cifs_depths, answer_suits_linux_and_the_specification)
{
	struct link_terms terms = with_private_data(htobe32(32), htobe32(1), 8);
	struct peer *peer;

	terms.initiator_depth = 1;
	terms.responder_resources = 32;
	peer = peer_with_terms(SMBRDMA_ROLE_ACCEPTOR, terms);
	if (on_iwarp()) {
		EXPECT_GT(peer->link->remote.private_length, 8);
		EXPECT_EQ(OWN_DEPTH, private_word(peer->link, 0));
		EXPECT_EQ(1, private_word(peer->link, 1));
	}
	EXPECT_EQ(OWN_DEPTH, sock_info(peer->fd).initiator_depth);
	expect_reads_work(peer);
}
