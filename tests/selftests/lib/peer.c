// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "check.h"
#include "peer.h"

#define LEAST_SIZE 128
#define STREAM_ROOM (8 * MIB)
/* Leave half of the posted receives spare: a grant on a last credit may exceed the window. */
#define LARGEST_WINDOW (LINK_RECEIVES / 2)

struct request request_of(struct offered offered)
{
	return (struct request){
		.min_version = VERSION_1,
		.max_version = VERSION_1,
		.credits_requested = offered.credits,
		.preferred_send_size = offered.send_size,
		.max_receive_size = offered.receive_size,
		.max_fragmented_size = offered.fragmented_size,
	};
}

struct response response_of(struct offered offered)
{
	return (struct response){
		.min_version = VERSION_1,
		.max_version = VERSION_1,
		.version = VERSION_1,
		.credits_requested = offered.credits,
		.credits_granted = MIN(offered.credits, LARGEST_WINDOW),
		.max_read_write_size = MIB,
		.preferred_send_size = offered.send_size,
		.max_receive_size = offered.receive_size,
		.max_fragmented_size = offered.fragmented_size,
	};
}

static void receive_exactly(struct link *link, void *message, size_t size)
{
	uint8_t packet[LINK_BUFFER_SIZE];

	CHECK_EQ(link_receive(link, packet, patience_msec()), size);
	memcpy(message, packet, size);
}

struct response expect_good_response(struct link *link, struct request request)
{
	struct response response;

	receive_exactly(link, &response, sizeof(response));
	CHECK_EQ(response.status, 0);
	CHECK_EQ(response.min_version, VERSION_1);
	CHECK_EQ(response.max_version, VERSION_1);
	CHECK_EQ(response.version, VERSION_1);
	CHECK_EQ(response.reserved, 0);
	CHECK(response.credits_requested);
	CHECK(response.credits_granted);
	CHECK(response.credits_granted <= request.credits_requested);
	CHECK(response.max_read_write_size >= MIB);
	CHECK(response.preferred_send_size >= LEAST_SIZE);
	CHECK(response.preferred_send_size <= request.max_receive_size);
	CHECK(response.max_receive_size >= LEAST_SIZE);
	CHECK(response.max_receive_size <= MAX(request.preferred_send_size, LEAST_SIZE));
	CHECK(response.max_fragmented_size >= LEAST_FRAGMENTED);
	return response;
}

struct request expect_good_request(struct link *link)
{
	struct request request;

	receive_exactly(link, &request, sizeof(request));
	CHECK_EQ(request.min_version, VERSION_1);
	CHECK_EQ(request.max_version, VERSION_1);
	CHECK_EQ(request.reserved, 0);
	CHECK(request.credits_requested);
	CHECK(request.preferred_send_size >= LEAST_SIZE);
	CHECK(request.max_receive_size >= LEAST_SIZE);
	CHECK(request.max_fragmented_size >= LEAST_FRAGMENTED);
	return request;
}

void expect_silent_drop(struct link *link)
{
	link_await_disconnect(link);
	CHECK_EQ(link->received, link->taken);
	link_close(link);
}

static struct peer *peer_new(struct link *link, int fd, struct offered offered)
{
	struct peer *peer = calloc(1, sizeof(*peer));

	CHECK(peer);
	peer->link = link;
	peer->fd = fd;
	peer->offered = offered;
	peer->window = MIN(offered.credits, LARGEST_WINDOW);
	peer->stream = map_memory(STREAM_ROOM);
	return peer;
}

struct peer *peer_after_request(struct link *link, int fd, struct request sent,
				struct response received)
{
	struct peer *peer =
		peer_new(link, fd,
			 (struct offered){ sent.credits_requested, sent.preferred_send_size,
					   sent.max_receive_size, sent.max_fragmented_size });

	peer->send_size = received.max_receive_size;
	peer->receive_size = received.preferred_send_size;
	peer->max_message = received.max_fragmented_size;
	peer->credits = received.credits_granted;
	return peer;
}

struct peer *peer_after_response(struct link *link, int fd, struct response sent,
				 struct request received)
{
	struct peer *peer =
		peer_new(link, fd,
			 (struct offered){ sent.credits_requested, sent.preferred_send_size,
					   sent.max_receive_size, sent.max_fragmented_size });

	peer->send_size = MAX(sent.preferred_send_size, LEAST_SIZE);
	peer->receive_size = MIN(sent.max_receive_size, received.preferred_send_size);
	peer->max_message = received.max_fragmented_size;
	peer->granted = sent.credits_granted;

	/* A connector's first data message grants its receives, unprompted. */
	CHECK(peer_next(peer).credits_granted);
	CHECK_EQ(await(fd, POLLOUT), POLLOUT);
	set_blocking(fd, true);
	return peer;
}

struct peer *peer_negotiate(struct link *link, int listener, struct offered offered)
{
	struct request request = request_of(offered);
	struct response response;

	CHECK(link);
	link_send(link, &request, sizeof(request));
	response = expect_good_response(link, request);
	return peer_after_request(link, sock_accept(listener), request, response);
}

struct peer *peer_answer(struct link *link, int fd, struct offered offered)
{
	struct request request = expect_good_request(link);
	struct response response = response_of(offered);

	response.preferred_send_size = MIN(offered.send_size, request.max_receive_size);
	link_send(link, &response, sizeof(response));
	return peer_after_response(link, fd, response, request);
}

struct peer *peer_open(enum smbrdma_role role, struct offered offered,
		       const struct override *options)
{
	union address address = device_address(AF_INET, fresh_port());
	struct peer *peer;
	int fd;

	if (role == SMBRDMA_ROLE_ACCEPTOR) {
		fd = listen_on(address, options);
		peer = peer_negotiate(link_connect(address, NULL), fd, offered);
		close(fd);
	} else {
		struct link *link = link_listen(address);

		fd = start_connect(address, options);
		link_await_request(link);
		link_accept(link, NULL);
		peer = peer_answer(link, fd, offered);
	}
	if (!peer->granted)
		peer_send_empty(peer, peer->window, 0);
	return peer;
}

void peer_close(struct peer *peer)
{
	link_close(peer->link);
	close(peer->fd);
	free(peer);
}

static void *echo(void *argument)
{
	uint8_t *frame = map_memory(SMBRDMA_PREFIX_SIZE + SMBRDMA_MAX_MESSAGE);
	int fd = (intptr_t)argument;

	while (recv(fd, frame, SMBRDMA_PREFIX_SIZE, MSG_WAITALL) == SMBRDMA_PREFIX_SIZE) {
		ssize_t length = frame[1] << 16 | frame[2] << 8 | frame[3];

		if (recv(fd, frame + SMBRDMA_PREFIX_SIZE, length, MSG_WAITALL) != length ||
		    send(fd, frame, SMBRDMA_PREFIX_SIZE + length, MSG_NOSIGNAL) < 0)
			break;
	}
	close(fd);
	return NULL;
}

void peer_start_echo(struct peer *peer)
{
	pthread_t thread;

	set_timeout(peer->fd, SO_RCVTIMEO, 0);
	CHECK_EQ(pthread_create(&thread, NULL, echo, (void *)MUST(dup(peer->fd))), 0);
	pthread_detach(thread);
}

struct header peer_header(struct peer *peer, uint32_t length, uint32_t remaining)
{
	struct header header = {
		.credits_requested = peer->offered.credits,
		.remaining = remaining,
		.offset = length ? PAYLOAD_OFFSET : 0,
		.length = length,
	};

	while (!peer->credits)
		peer_next(peer);
	if (peer->granted < peer->window)
		header.credits_granted = peer->window - peer->granted;
	else if (peer->credits == 1)
		header.credits_granted = 1;
	return header;
}

static void spend_credit(struct peer *peer, uint8_t *packet, struct header header,
			 const void *payload)
{
	memset(packet, 0, LINK_BUFFER_SIZE);
	if (payload && (uint64_t)header.offset + header.length <= LINK_BUFFER_SIZE)
		memcpy(packet + header.offset, payload, header.length);
	memcpy(packet, &header, sizeof(header));
	peer->credits -= !!peer->credits;
	peer->granted += header.credits_granted;
}

static size_t size_of(struct header header)
{
	return header.length ? header.offset + header.length : sizeof(header);
}

void peer_send_raw(struct peer *peer, struct header header, const void *payload, size_t size)
{
	uint8_t packet[LINK_BUFFER_SIZE];

	spend_credit(peer, packet, header, payload);
	link_send(peer->link, packet, size);
}

void peer_send_fragment(struct peer *peer, const void *payload, uint32_t length, uint32_t remaining)
{
	struct header header = peer_header(peer, length, remaining);

	peer_send_raw(peer, header, payload, size_of(header));
}

void peer_send_invalidating(struct peer *peer, const void *payload, uint32_t length,
			    uint32_t remaining, uint32_t token)
{
	struct header header = peer_header(peer, length, remaining);
	uint8_t packet[LINK_BUFFER_SIZE];

	spend_credit(peer, packet, header, payload);
	link_send_invalidate(peer->link, packet, size_of(header), token);
}

void peer_send_empty(struct peer *peer, uint16_t credits, uint16_t flags)
{
	struct header header = peer_header(peer, 0, 0);

	header.credits_granted = credits;
	header.flags = flags;
	peer_send_raw(peer, header, NULL, sizeof(header));
}

void peer_send_message(struct peer *peer, uint32_t length, uint64_t seed)
{
	uint8_t *message = new_pattern(length, seed);

	for (uint32_t done = 0, piece; done < length; done += piece) {
		piece = MIN(length - done, peer->send_size - PAYLOAD_OFFSET);
		peer_send_fragment(peer, message + done, piece, length - done - piece);
	}
	free(message);
}

static void take_credits(struct peer *peer, const struct header *header)
{
	if (!peer->granted)
		die("the module sent without a credit");
	if (!--peer->granted && !header->credits_granted)
		die("the module spent its last credit without granting one");
	CHECK(header->credits_requested);
	peer->credits += header->credits_granted;
}

static void take_empty(struct peer *peer, const struct header *header, size_t size)
{
	if (peer->missing)
		die("an empty message came between fragments");
	CHECK_EQ(size, sizeof(*header));
	CHECK_EQ(header->offset, 0);
	CHECK_EQ(header->remaining, 0);
	peer->empties++;
}

static void take_fragment(struct peer *peer, const struct header *header, const uint8_t *packet,
			  size_t size)
{
	uint64_t announced = (uint64_t)header->length + header->remaining;

	CHECK_EQ(header->offset, PAYLOAD_OFFSET);
	CHECK_EQ(size, size_of(*header));
	CHECK(size <= peer->receive_size);
	expect_filled(packet + sizeof(*header), PAYLOAD_OFFSET - sizeof(*header), 0);
	if (peer->missing) {
		CHECK_EQ(announced, peer->missing);
	} else {
		CHECK(announced <= peer->offered.fragmented_size);
		CHECK(peer->stream_length + SMBRDMA_PREFIX_SIZE + announced <= STREAM_ROOM);
		put_prefix(peer->stream + peer->stream_length, announced);
		peer->stream_length += SMBRDMA_PREFIX_SIZE;
	}
	memcpy(peer->stream + peer->stream_length, packet + PAYLOAD_OFFSET, header->length);
	peer->stream_length += header->length;
	peer->missing = header->remaining;
	peer->fragments++;
}

bool peer_receive(struct peer *peer, struct header *header, int msec)
{
	uint8_t packet[LINK_BUFFER_SIZE];
	int size = link_receive(peer->link, packet, msec);

	if (size < 0)
		return false;
	CHECK(size >= (int)sizeof(*header));
	memcpy(header, packet, sizeof(*header));
	CHECK_EQ(header->flags & ~RESPONSE_REQUESTED, 0);
	CHECK_EQ(header->reserved, 0);
	take_credits(peer, header);
	if (header->length)
		take_fragment(peer, header, packet, size);
	else
		take_empty(peer, header, size);
	return true;
}

struct header peer_next(struct peer *peer)
{
	struct header header;

	if (!peer_receive(peer, &header, patience_msec()))
		die("nothing came: reason %s, send status %d; the peer holds %u credits, the module %u",
		    reason_name(sock_info(peer->fd).reason), peer->link->send_status, peer->credits,
		    peer->granted);
	return header;
}

static bool books_agree(struct peer *peer)
{
	struct smbrdma_info info;
	struct header header;

	while (peer_receive(peer, &header, 20))
		;
	info = sock_info(peer->fd);
	CHECK_EQ(info.reason, SMBRDMA_REASON_NONE);
	/* The negotiate message is not counted. */
	return COUNTER(peer->fd, EMPTY_RECEIVED) + COUNTER(peer->fd, FRAGMENTS_RECEIVED) + 1 >=
		       peer->link->sends_posted &&
	       info.send_credits == peer->granted && info.receive_credits == peer->credits;
}

void peer_settle(struct peer *peer)
{
	CHECK_EQ(link_flush(peer->link), IBV_WC_SUCCESS);
	WAIT_UNTIL(books_agree(peer) && books_agree(peer));
}

void peer_expect_message(struct peer *peer, uint32_t length, uint64_t seed)
{
	size_t size = SMBRDMA_PREFIX_SIZE + length;
	uint8_t *wanted = new_frame(length, seed);

	while (peer->stream_length - peer->stream_taken < size) {
		if (peer->credits && peer->granted <= peer->window / 2)
			peer_send_fragment(peer, NULL, 0, 0);
		peer_next(peer);
	}
	expect_bytes(peer->stream + peer->stream_taken, wanted, size);
	peer->stream_taken += size;
	free(wanted);
}

void peer_expect_exchange(struct peer *peer)
{
	peer_send_message(peer, 100, 1);
	expect_frame(peer->fd, 100, 1);
	send_frame(peer->fd, 200, 2);
	peer_expect_message(peer, 200, 2);
}

void peer_expect_drop(struct peer *peer, enum smbrdma_reason reason)
{
	struct header header;

	while (peer_receive(peer, &header, patience_msec()))
		CHECK_EQ(header.length, 0);
	CHECK(peer->link->disconnected);
	expect_end(peer->fd, reason);
	peer_close(peer);
}
