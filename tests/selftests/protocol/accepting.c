// SPDX-License-Identifier: GPL-2.0
/*
 * Negotiation with the module as acceptor: [MS-SMBD] 3.1.7.2 (a connection arrives), 3.1.5.6
 * (checking the request) and 3.1.5.3 (the response).
 */
#include "peer.h"
#include "suite.h"

SUITE(accepting)

struct server {
	union address address;
	int listener;
};

/* The basic request with one field changed */
#define REQUEST_WITH(field, value)                                \
	({                                                        \
		struct request changed = request_of(BASIC_OFFER); \
		changed.field = value;                            \
		changed;                                          \
	})

static struct server server_new(const struct override *options)
{
	union address address = device_address(AF_INET, fresh_port());

	return (struct server){ address, listen_on(address, options) };
}

static struct link *send_request(struct server server, struct request request, size_t size)
{
	struct link *link = link_connect(server.address, NULL);
	uint8_t packet[512];

	CHECK(link);
	memset(packet, 0xff, sizeof(packet));
	memcpy(packet, &request, sizeof(request));
	link_send(link, packet, size);
	return link;
}

static struct response expect_served(struct server server, struct link *link,
				     struct request request)
{
	struct response response = expect_good_response(link, request);
	struct peer *peer = peer_after_request(link, sock_accept(server.listener), request,
					       response);

	peer_expect_exchange(peer);
	peer_close(peer);
	return response;
}

static struct response expect_accepted(struct server server, struct request request)
{
	return expect_served(server, send_request(server, request, sizeof(request)), request);
}

static void expect_dropped(struct server server, struct request request, size_t size,
			   enum smbrdma_reason reason)
{
	uint64_t before = host_stats().ended[reason];

	expect_silent_drop(send_request(server, request, size));
	WAIT_UNTIL(host_stats().ended[reason] == before + 1);
	CHECK_EQ(poll_for(server.listener, POLLIN, 0), 0);
}

static struct request request_for_versions(uint16_t min, uint16_t max)
{
	struct request request = REQUEST_WITH(min_version, min);

	request.max_version = max;
	return request;
}

TEST_F(accepting, basic_and_again)
{
	struct server server = server_new(OPTIONS(SET(SEND_CREDITS, 77)));

	for (int i = 0; i < 2; i++) {
		struct response response = expect_accepted(server, request_of(BASIC_OFFER));

		EXPECT_EQ(77, response.credits_requested);
		EXPECT_EQ(1024, response.preferred_send_size);
		EXPECT_EQ(1024, response.max_receive_size);
		EXPECT_EQ(host_setting(SMBRDMA_SETTING_MAX_FRAGMENTED_SIZE),
			  response.max_fragmented_size);
		EXPECT_EQ(host_setting(SMBRDMA_SETTING_MAX_READ_WRITE_SIZE),
			  response.max_read_write_size);
	}
}

TEST_F(accepting, preferred_send_size)
{
	const uint32_t sizes[][2] = {
		{ 0, 128 }, { 127, 128 }, { 129, 129 }, { 8193, 8192 }, { UINT32_MAX, 8192 },
	};
	struct server server = server_new(OPTIONS(SET(MAX_RECEIVE_SIZE, 8192)));

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct request request = REQUEST_WITH(preferred_send_size, sizes[i][0]);

		EXPECT_EQ(sizes[i][1], expect_accepted(server, request).max_receive_size);
	}
}

TEST_F(accepting, request_length)
{
	struct server server = server_new(OPTIONS(SET(MAX_RECEIVE_SIZE, 128)));
	struct request request = REQUEST_WITH(reserved, 0xffff);

	expect_dropped(server, request, 0, SMBRDMA_REASON_SHORT_MESSAGE);
	expect_dropped(server, request, 19, SMBRDMA_REASON_SHORT_MESSAGE);
	expect_served(server, send_request(server, request, 21), request);
	expect_served(server, send_request(server, request, 512), request);
}

TEST_F(accepting, versions_that_miss_1_0)
{
	const struct response refusal = { VERSION_1, VERSION_1, .status = STATUS_NOT_SUPPORTED };
	const uint16_t ranges[][2] = { { 0x101, 0xffff }, { 0, 0xff }, { 0x101, 0xff } };
	struct server server = server_new(NULL);
	uint8_t packet[LINK_BUFFER_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
		struct request request = request_for_versions(ranges[i][0], ranges[i][1]);
		struct link *link;

		/*
		 * A bad version gets its response even if CreditsRequested is 0, which alone
		 * would end the connection without one.
		 */
		request.credits_requested = i;
		link = send_request(server, request, sizeof(request));
		ASSERT_EQ(sizeof(refusal), link_receive(link, packet, patience_msec()));
		expect_bytes(packet, &refusal, sizeof(refusal));
		expect_silent_drop(link);
	}
	WAIT_UNTIL(ENDED(BAD_VERSION) == ARRAY_SIZE(ranges));
	EXPECT_EQ(0, poll_for(server.listener, POLLIN, 0));
}

TEST_F(accepting, versions_that_cover_1_0)
{
	struct server server = server_new(NULL);

	expect_accepted(server, request_for_versions(VERSION_1, 0xffff));
	expect_accepted(server, request_for_versions(0, VERSION_1));
	expect_accepted(server, request_for_versions(0, 0xffff));
}

TEST_F(accepting, credits_requested)
{
	struct server server = server_new(OPTIONS(SET(RECEIVE_CREDITS, 5)));

	expect_dropped(server, REQUEST_WITH(credits_requested, 0), 20,
		       SMBRDMA_REASON_NO_CREDITS_REQUESTED);
	EXPECT_EQ(1, expect_accepted(server, REQUEST_WITH(credits_requested, 1)).credits_granted);
	EXPECT_GE(5,
		  expect_accepted(server, REQUEST_WITH(credits_requested, 65535)).credits_granted);
}

TEST_F(accepting, max_receive_size)
{
	struct server server = server_new(NULL);

	expect_dropped(server, REQUEST_WITH(max_receive_size, 127), 20,
		       SMBRDMA_REASON_BAD_RECEIVE_SIZE);
	EXPECT_EQ(128,
		  expect_accepted(server, REQUEST_WITH(max_receive_size, 128)).preferred_send_size);
	EXPECT_EQ(host_setting(SMBRDMA_SETTING_MAX_SEND_SIZE),
		  expect_accepted(server, REQUEST_WITH(max_receive_size, UINT32_MAX))
			  .preferred_send_size);
}

TEST_F(accepting, max_fragmented_size)
{
	struct server server = server_new(NULL);

	expect_dropped(server, REQUEST_WITH(max_fragmented_size, LEAST_FRAGMENTED - 1), 20,
		       SMBRDMA_REASON_BAD_FRAGMENTED_SIZE);
	expect_accepted(server, REQUEST_WITH(max_fragmented_size, LEAST_FRAGMENTED));
	expect_accepted(server, REQUEST_WITH(max_fragmented_size, UINT32_MAX));
}

TEST_F(accepting, nothing_is_sent_before_the_first_grant)
{
	struct server server = server_new(NULL);
	struct peer *peer = peer_negotiate(link_connect(server.address, NULL), server.listener,
					   BASIC_OFFER);
	struct header header;

	send_frame(peer->fd, 10, 1);
	peer_send_empty(peer, 0, RESPONSE_REQUESTED);
	EXPECT_FALSE(peer_receive(peer, &header, QUIET_MSEC));
	peer_expect_message(peer, 10, 1);
}

TEST_F(accepting, zero_length_read_before_the_request)
{
	struct server server = server_new(NULL);
	struct link *link = link_connect(server.address, NULL);

	ASSERT_EQ(IBV_WC_SUCCESS, link_rdma(link, IBV_WR_RDMA_READ, NULL, 1, 1));
	peer_expect_exchange(peer_negotiate(link, server.listener, BASIC_OFFER));
}

/* On RoCE the request is made to arrive before the acceptor hears that it is connected. */
static struct link *send_request_at_once(struct server server, struct request request)
{
	struct link *link;

	if (on_iwarp())
		return send_request(server, request, sizeof(request));
	link = link_connect_unconfirmed(server.address);
	link_send(link, &request, sizeof(request));
	CHECK_EQ(link_flush(link), IBV_WC_SUCCESS);
	sleep_msec(20);
	return link;
}

TEST_F(accepting, request_before_established)
{
	struct request request = request_of(BASIC_OFFER);
	struct server server = server_new(NULL);
	struct link *link = send_request_at_once(server, request);

	if (!on_iwarp())
		link_establish(link);
	expect_served(server, link, request);
}

TEST_F(accepting, disconnect_right_after_the_request)
{
	struct server server = server_new(NULL);

	link_close(send_request_at_once(server, request_of(BASIC_OFFER)));
	WAIT_UNTIL(host_stats().connections == self->before.stats.connections);
	expect_accepted(server, request_of(BASIC_OFFER));
}

TEST_F(accepting, abandoned_handshakes_free_their_slots)
{
	struct server server = server_new(NULL);

	MUST(listen(server.listener, 2));
	for (int i = 0; i < 8; i++) {
		struct link *link = link_connect(server.address, NULL);

		ASSERT_NE(NULL, link);
		link_close(link);
		WAIT_UNTIL(host_stats().connections == self->before.stats.connections);
	}
	expect_accepted(server, request_of(BASIC_OFFER));
}

TEST_F(accepting, silent_handshakes_expire_and_free_their_slots)
{
	struct server server = server_new(OPTIONS(SET(ACCEPT_TIMEOUT, 300)));

	host_set(SMBRDMA_SETTING_MAX_HANDSHAKES, self->before.stats.handshakes + 2);
	for (uint64_t expired = 2; expired <= 6; expired += 2) {
		/* Leave both open and silent. The deadline may pass before they connect. */
		link_connect(server.address, NULL);
		link_connect(server.address, NULL);
		WAIT_UNTIL(ENDED(NEGOTIATE_TIMEOUT) == expired);
		WAIT_UNTIL(host_stats().handshakes == self->before.stats.handshakes);
	}
	MUST(set_option(server.listener, SOL_SMBRDMA, SMBRDMA_SETTING_ACCEPT_TIMEOUT,
			patience_msec()));
	expect_accepted(server, request_of(BASIC_OFFER));
}

TEST_F(accepting, connection_that_died_unaccepted_is_skipped)
{
	struct server server = server_new(NULL);
	struct request request = request_of(BASIC_OFFER);
	struct link *link = send_request(server, request, sizeof(request));

	expect_good_response(link, request);
	await(server.listener, POLLIN);
	link_send(link, "bad", 3);
	link_await_disconnect(link);
	expect_accepted(server, request);
	EXPECT_EQ(1, ENDED(SHORT_MESSAGE));
}

TEST_F(accepting, silent_handshakes_are_limited_and_block_no_one_else)
{
	struct server server = server_new(NULL);
	struct link *silent[2];
	struct pair pair;

	silent[0] = link_connect(server.address, NULL);
	pair = pair_through(server.listener, server.address);
	host_set(SMBRDMA_SETTING_MAX_HANDSHAKES, self->before.stats.handshakes + 2);
	silent[1] = link_connect(server.address, NULL);
	ASSERT_TRUE(silent[0] && silent[1]);
	EXPECT_EQ(self->before.stats.handshakes + 2, host_stats().handshakes);

	EXPECT_EQ(NULL, link_connect(server.address, NULL));
	WAIT_UNTIL(ENDED(HANDSHAKE_LIMIT) == 1);
	expect_exchange(pair);

	peer_expect_exchange(peer_negotiate(silent[0], server.listener, BASIC_OFFER));
	expect_accepted(server, request_of(BASIC_OFFER));
	close(server.listener);
	expect_silent_drop(silent[1]);
}
