// SPDX-License-Identifier: GPL-2.0
/*
 * Negotiation with the module as connector: [MS-SMBD] 3.1.4.1 (connecting), 3.1.5.2 (the
 * request) and 3.1.5.7 (checking the response).
 */
#include "peer.h"
#include "suite.h"

SUITE(connecting)

/* A connection attempt whose request awaits its response */
struct attempt {
	struct link *link;
	int fd;
	struct request request;
};

#define RESPONSE_WITH(field, value)                                 \
	({                                                          \
		struct response changed = response_of(BASIC_OFFER); \
		changed.field = value;                              \
		changed;                                            \
	})

static struct attempt attempt_new(const struct override *options)
{
	union address address = device_address(AF_INET, fresh_port());
	struct attempt attempt = { .link = link_listen(address) };

	attempt.fd = start_connect(address, options);
	link_await_request(attempt.link);
	link_accept(attempt.link, NULL);
	attempt.request = expect_good_request(attempt.link);
	return attempt;
}

static struct attempt respond(struct response response, size_t size)
{
	struct attempt attempt = attempt_new(OPTIONS(SET(MAX_SEND_SIZE, 2000),
						     SET(MAX_RECEIVE_SIZE, 3000),
						     SET(MAX_READ_WRITE_SIZE, 2 * MIB)));
	uint8_t packet[512];

	memset(packet, 0xff, sizeof(packet));
	memcpy(packet, &response, sizeof(response));
	link_send(attempt.link, packet, size);
	return attempt;
}

static struct smbrdma_info expect_connected_sized(struct response response, size_t size)
{
	struct attempt attempt = respond(response, size);
	struct peer *peer = peer_after_response(attempt.link, attempt.fd, response,
						attempt.request);
	struct smbrdma_info info = sock_info(attempt.fd);

	peer_expect_exchange(peer);
	peer_close(peer);
	return info;
}

static struct smbrdma_info expect_connected(struct response response)
{
	return expect_connected_sized(response, sizeof(response));
}

static void expect_failed(struct attempt attempt, enum smbrdma_reason reason, int error)
{
	expect_silent_drop(attempt.link);
	CHECK(await(attempt.fd, POLLOUT) & POLLERR);
	CHECK_EQ(get_option(attempt.fd, SOL_SOCKET, SO_ERROR), error);
	expect_end(attempt.fd, reason);
	close(attempt.fd);
}

static void expect_violation(struct response response, enum smbrdma_reason reason)
{
	expect_failed(respond(response, sizeof(response)), reason, EPROTO);
}

TEST_F(connecting, request_states_the_options)
{
	struct attempt attempt =
		attempt_new(OPTIONS(SET(SEND_CREDITS, 77), SET(MAX_SEND_SIZE, 2000),
				    SET(MAX_RECEIVE_SIZE, 3000), SET(MAX_FRAGMENTED_SIZE, 200000)));

	EXPECT_EQ(77, attempt.request.credits_requested);
	EXPECT_EQ(2000, attempt.request.preferred_send_size);
	EXPECT_EQ(3000, attempt.request.max_receive_size);
	EXPECT_EQ(200000, attempt.request.max_fragmented_size);
	EXPECT_EQ(SMBRDMA_STATE_NEGOTIATING, sock_info(attempt.fd).state);
	expect_quiet(attempt.fd, POLLOUT);
}

TEST_F(connecting, default_request_suits_windows_and_ksmbd)
{
	struct request request = attempt_new(NULL).request;

	EXPECT_LE(request.preferred_send_size, 8136);
	EXPECT_GE(request.preferred_send_size, 1029);
	EXPECT_GT(request.max_receive_size, 128);
	EXPECT_GT(request.max_fragmented_size, LEAST_FRAGMENTED);
}

TEST_F(connecting, response_length)
{
	struct response response = RESPONSE_WITH(reserved, 0xffff);

	expect_failed(respond(response, 31), SMBRDMA_REASON_SHORT_MESSAGE, EPROTO);
	expect_connected_sized(response, 32);
	expect_connected_sized(response, 512);
}

TEST_F(connecting, error_status)
{
	struct response refusal = { VERSION_1, VERSION_1, .status = 0xc000009a };

	expect_failed(respond(refusal, 32), SMBRDMA_REASON_NEGOTIATE_REFUSED, ECONNREFUSED);
	expect_failed(respond(RESPONSE_WITH(status, 1), 32), SMBRDMA_REASON_NEGOTIATE_REFUSED,
		      ECONNREFUSED);
}

TEST_F(connecting, negotiated_version)
{
	expect_failed(respond(RESPONSE_WITH(version, 0xff), 32), SMBRDMA_REASON_BAD_VERSION,
		      EPROTONOSUPPORT);
	expect_failed(respond(RESPONSE_WITH(version, 0x101), 32), SMBRDMA_REASON_BAD_VERSION,
		      EPROTONOSUPPORT);
	expect_connected(RESPONSE_WITH(max_version, 0x200));
}

TEST_F(connecting, credits_requested)
{
	expect_violation(RESPONSE_WITH(credits_requested, 0), SMBRDMA_REASON_NO_CREDITS_REQUESTED);
	EXPECT_EQ(1, expect_connected(RESPONSE_WITH(credits_requested, 1)).peer_credit_target);
	EXPECT_GE(host_setting(SMBRDMA_SETTING_RECEIVE_CREDITS),
		  expect_connected(RESPONSE_WITH(credits_requested, 65535)).receive_credits);
}

TEST_F(connecting, credits_granted)
{
	expect_violation(RESPONSE_WITH(credits_granted, 0), SMBRDMA_REASON_NO_CREDITS_GRANTED);
	EXPECT_EQ(0, expect_connected(RESPONSE_WITH(credits_granted, 1)).send_credits);
	EXPECT_EQ(65534, expect_connected(RESPONSE_WITH(credits_granted, 65535)).send_credits);
}

TEST_F(connecting, max_receive_size)
{
	expect_violation(RESPONSE_WITH(max_receive_size, 127), SMBRDMA_REASON_BAD_RECEIVE_SIZE);
	EXPECT_EQ(128, expect_connected(RESPONSE_WITH(max_receive_size, 128)).send_size);
	EXPECT_EQ(2000, expect_connected(RESPONSE_WITH(max_receive_size, UINT32_MAX)).send_size);
}

TEST_F(connecting, preferred_send_size)
{
	expect_violation(RESPONSE_WITH(preferred_send_size, 3001), SMBRDMA_REASON_BAD_SEND_SIZE);
	EXPECT_EQ(3000, expect_connected(RESPONSE_WITH(preferred_send_size, 3000)).receive_size);
	EXPECT_EQ(128, expect_connected(RESPONSE_WITH(preferred_send_size, 0)).receive_size);
}

TEST_F(connecting, max_fragmented_size)
{
	expect_violation(RESPONSE_WITH(max_fragmented_size, LEAST_FRAGMENTED - 1),
			 SMBRDMA_REASON_BAD_FRAGMENTED_SIZE);
	EXPECT_EQ(LEAST_FRAGMENTED, expect_connected(response_of(BASIC_OFFER)).max_send_message);
	EXPECT_EQ(
		SMBRDMA_MAX_MESSAGE,
		expect_connected(RESPONSE_WITH(max_fragmented_size, UINT32_MAX)).max_send_message);
}

TEST_F(connecting, max_read_write_size)
{
	const uint32_t sizes[][2] = { { 0, 0 }, { MIB, MIB }, { UINT32_MAX, 2 * MIB } };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		CHECK_EQ(expect_connected(RESPONSE_WITH(max_read_write_size, sizes[i][0]))
				 .max_read_write_size,
			 sizes[i][1]);
}

TEST_F(connecting, acceptor_disconnects_instead_of_answering)
{
	struct attempt attempt = attempt_new(NULL);

	link_close(attempt.link);
	EXPECT_TRUE(await(attempt.fd, POLLOUT) & POLLERR);
	EXPECT_EQ(ECONNRESET, get_option(attempt.fd, SOL_SOCKET, SO_ERROR));
	EXPECT_END(attempt.fd, PEER_CLOSE);
}

TEST_F(connecting, acceptor_rejects)
{
	union address address = device_address(AF_INET, fresh_port());
	struct link *link = link_listen(address);
	int fd = start_connect(address, NULL);

	link_await_request(link);
	MUST(rdma_reject(link->id, NULL, 0));
	expect_end_reported(fd, SMBRDMA_REASON_REJECTED);
}

TEST_F(connecting, closing_in_mid_negotiation_disconnects)
{
	struct attempt attempt = attempt_new(NULL);

	close(attempt.fd);
	expect_silent_drop(attempt.link);
}
