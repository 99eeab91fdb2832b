/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A scripted SMB Direct peer, written from [MS-SMBD] and sharing no code with
 * the module. It sends whatever it is told to, and holds everything that it
 * receives to the protocol's rules of layout, fragments and credits.
 */
#ifndef SELFTESTS_PEER_H
#define SELFTESTS_PEER_H

#include "sock.h"
#include "verbs.h"

#define VERSION_1 0x0100
#define RESPONSE_REQUESTED 1
#define PAYLOAD_OFFSET 24
#define LEAST_FRAGMENTED 131072
#define STATUS_INSUFFICIENT_RESOURCES 0xc000009a
#define STATUS_NOT_SUPPORTED 0xc00000bb

/* The messages are in host order, which the wire matches on these machines. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the scripted peer is little-endian");

struct request {
	uint16_t min_version, max_version, reserved, credits_requested;
	uint32_t preferred_send_size, max_receive_size, max_fragmented_size;
};

struct response {
	uint16_t min_version, max_version, version, reserved, credits_requested, credits_granted;
	uint32_t status, max_read_write_size;
	uint32_t preferred_send_size, max_receive_size, max_fragmented_size;
};

struct header {
	uint16_t credits_requested, credits_granted, flags, reserved;
	uint32_t remaining, offset, length;
};

/* The credits and sizes that the peer offers when it negotiates, in either role */
struct offered {
	uint16_t credits;
	uint32_t send_size, receive_size, fragmented_size;
};

/* The offers of Microsoft's test suite */
#define BASIC_OFFER ((struct offered){ 10, 1024, 1024, LEAST_FRAGMENTED })
#define SMALL_OFFER ((struct offered){ 255, 1024, 1024, LEAST_FRAGMENTED })
#define CREDIT_OFFER(credits) ((struct offered){ credits, 1364, 8192, LEAST_FRAGMENTED })

struct peer {
	struct link *link;
	int fd; /* the module's end */
	struct offered offered;
	uint32_t send_size, receive_size; /* as negotiated */
	uint32_t max_message; /* the module's fragmented size */
	uint32_t credits; /* held by the peer */
	uint32_t granted; /* held by the module */
	uint32_t window; /* what the peer tops that up to */
	uint32_t missing; /* of the message that is arriving */
	uint32_t fragments, empties; /* received */
	/* Whole and partial messages received, as frames */
	uint8_t *stream;
	size_t stream_length, stream_taken;
};

struct request request_of(struct offered offered);
struct response response_of(struct offered offered);
/* Receives a response and checks it against the request. */
struct response expect_good_response(struct link *link, struct request request);
struct request expect_good_request(struct link *link);
/* Checks that the module disconnects without sending anything more; closes @link. */
void expect_silent_drop(struct link *link);

/* peer_after_*() make a peer of a link on which the case has negotiated by hand. */
struct peer *peer_after_request(struct link *link, int fd, struct request sent,
				struct response received);
struct peer *peer_after_response(struct link *link, int fd, struct response sent,
				 struct request received);
/* Negotiates over @link with an acceptor, which is left without credits. */
struct peer *peer_negotiate(struct link *link, int listener, struct offered offered);
/* Negotiates over @link with the connecting socket @fd. */
struct peer *peer_answer(struct link *link, int fd, struct offered offered);
/* A connection in which the module has @role, and both ends have credits */
struct peer *peer_open(enum smbrdma_role role, struct offered offered,
		       const struct override *options);
void peer_close(struct peer *peer);
/* Has the module's end send back each frame, in place of an SMB2 server. */
void peer_start_echo(struct peer *peer);

/* Waits for a credit, then returns a valid header that tops up the module's credits. */
struct header peer_header(struct peer *peer, uint32_t length, uint32_t remaining);
/* Sends @size bytes: @header, then @payload at the header's DataOffset, if it fits. */
void peer_send_raw(struct peer *peer, struct header header, const void *payload, size_t size);
void peer_send_fragment(struct peer *peer, const void *payload, uint32_t length,
			uint32_t remaining);
void peer_send_invalidating(struct peer *peer, const void *payload, uint32_t length,
			    uint32_t remaining, uint32_t token);
void peer_send_empty(struct peer *peer, uint16_t credits, uint16_t flags);
void peer_send_message(struct peer *peer, uint32_t length, uint64_t seed);

bool peer_receive(struct peer *peer, struct header *header, int msec);
struct header peer_next(struct peer *peer);
/* Receives until the module has taken in all that was sent, and is quiet. */
void peer_settle(struct peer *peer);
void peer_expect_message(struct peer *peer, uint32_t length, uint64_t seed);
void peer_expect_exchange(struct peer *peer);
/* Checks that the module disconnects for @reason, with no payload first; closes @peer. */
void peer_expect_drop(struct peer *peer, enum smbrdma_reason reason);

/* Makes each case of a suite run with the module in each role. */
#define IN_BOTH_ROLES(suite)                                           \
	FIXTURE_VARIANT(suite)                                         \
	{                                                              \
		enum smbrdma_role role;                                \
	};                                                             \
	FIXTURE_VARIANT_ADD(suite, acceptor){ SMBRDMA_ROLE_ACCEPTOR }; \
	FIXTURE_VARIANT_ADD(suite, connector){ SMBRDMA_ROLE_CONNECTOR };

#endif
