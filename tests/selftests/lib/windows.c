// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "peer.h"
#include "windows.h"

#define CREDITS_OFFERED 255
#define OFFER ((struct offered){ CREDITS_OFFERED, 1364, 8192, WINDOWS_MAX_MESSAGE })
#define IDLE_MSEC 120000
#define TICK_MSEC 100
/* The socket pair stands in for the queues of both directions, which have no bound. */
#define QUEUE_ROOM (256 * MIB)

struct transport {
	struct windows windows;
	struct peer *peer;
	int queue; /* the thread's end of the socket pair */
	uint32_t unsent; /* of the message that is leaving */
	bool answer_due;
	bool keepalive_due;
	int64_t keepalive_since; /* 0 unless an answer is awaited */
};

size_t windows_backlog(const struct windows *windows)
{
	const struct transport *transport = (const struct transport *)windows;
	int bytes;

	MUST(ioctl(transport->queue, FIONREAD, &bytes));
	return bytes;
}

static void end_starvation(struct windows *windows)
{
	if (!windows->starved_since)
		return;
	windows->longest_starvation = MAX(windows->longest_starvation,
					  now_msec() - windows->starved_since);
	windows->starved_since = 0;
}

/* [MS-SMBD] 3.1.5.8 */
static void receive_one(struct transport *transport)
{
	struct windows *windows = &transport->windows;
	struct peer *peer = transport->peer;
	struct header header = peer_next(peer);

	windows->last_received = now_msec();
	windows->keepalives_answered += !!transport->keepalive_since;
	transport->keepalive_since = 0;
	transport->keepalive_due = false;
	transport->answer_due |= header.flags & RESPONSE_REQUESTED;
	peer->window = MIN(header.credits_requested, CREDITS_OFFERED);
	if (header.credits_granted)
		end_starvation(windows);

	if (peer->stream_length)
		CHECK_EQ(send(transport->queue, peer->stream, peer->stream_length, MSG_DONTWAIT),
			 peer->stream_length);
	peer->stream_length = 0;
}

static bool has_data(struct transport *transport)
{
	uint32_t prefix;

	if (!transport->unsent && windows_backlog(&transport->windows) >= sizeof(prefix)) {
		read_all(transport->queue, &prefix, sizeof(prefix));
		transport->unsent = ntohl(prefix);
		CHECK(transport->unsent <= MIN(WINDOWS_MAX_MESSAGE, transport->peer->max_message));
	}
	return transport->unsent;
}

/* Even a single freed receive is granted at once, in an empty message if need be. */
static bool wants_to_send(struct transport *transport)
{
	return has_data(transport) || transport->answer_due || transport->keepalive_due ||
	       transport->peer->granted < transport->peer->window;
}

/* [MS-SMBD] 3.1.5.1 */
static void send_one(struct transport *transport)
{
	struct peer *peer = transport->peer;
	uint32_t length = MIN(transport->unsent, peer->send_size - PAYLOAD_OFFSET);
	struct header header = peer_header(peer, length, transport->unsent - length);
	uint8_t payload[LINK_BUFFER_SIZE];

	read_all(transport->queue, payload, length);
	transport->unsent -= length;
	header.flags = transport->keepalive_due ? RESPONSE_REQUESTED : 0;
	transport->keepalive_due = transport->answer_due = false;
	peer_send_raw(peer, header, payload, length ? PAYLOAD_OFFSET + length : sizeof(header));
	CHECK(peer->granted <= LINK_MOST_RECEIVES);
}

static void run_timers(struct transport *transport)
{
	struct windows *windows = &transport->windows;
	int64_t now = now_msec();

	if (windows->starved_since && now - windows->starved_since > WINDOWS_CREDIT_MSEC)
		die("the credit timer expired, with %zu bytes to send", windows_backlog(windows));
	if (transport->keepalive_since && now - transport->keepalive_since > WINDOWS_KEEPALIVE_MSEC)
		die("a keepalive was not answered");
	if (!transport->keepalive_since && now - windows->last_received > windows->idle_msec) {
		transport->keepalive_since = now;
		transport->keepalive_due = true;
	}
}

static void *run(void *argument)
{
	struct transport *transport = argument;
	struct windows *windows = &transport->windows;
	struct peer *peer = transport->peer;
	struct link *link = peer->link;

	while (!link->disconnected && !link->send_status) {
		if (link->taken != link->received) {
			receive_one(transport);
		} else if (!wants_to_send(transport)) {
			run_timers(transport);
			link_wait(link, transport->queue, TICK_MSEC);
		} else if (peer->credits) {
			send_one(transport);
		} else {
			windows->starved_since = windows->starved_since ?: now_msec();
			run_timers(transport);
			link_wait(link, -1, TICK_MSEC);
		}
	}
	die("the server ended a channel; the status of its sends is %d", link->send_status);
}

struct windows *windows_connect(union address server)
{
	struct transport *transport = calloc(1, sizeof(*transport));
	struct request request = request_of(OFFER);
	struct link *link;
	pthread_t thread;
	int ends[2];

	CHECK(transport);
	server.in.sin_port = htons(on_iwarp() ? 5445 : 445);
	link = link_connect_deep(server);
	CHECK(link);
	link_send(link, &request, sizeof(request));
	transport->peer = peer_after_request(link, -1, request,
					     expect_good_response(link, request));
	transport->peer->window = CREDITS_OFFERED;

	MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	for (int i = 0; i < 2; i++)
		MUST(set_option(ends[i], SOL_SOCKET, SO_SNDBUFFORCE, QUEUE_ROOM));
	transport->queue = ends[0];
	transport->windows.fd = ends[1];
	transport->windows.idle_msec = IDLE_MSEC;
	transport->windows.last_received = now_msec();
	CHECK_EQ(pthread_create(&thread, NULL, run, transport), 0);
	return &transport->windows;
}
