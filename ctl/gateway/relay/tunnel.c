// SPDX-License-Identifier: GPL-2.0
/*
 * Copies bytes between a connector's client and its server's TCP port. It follows only the lengths
 * of frames, to count them and to drain between two requests.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "gateway/relay/tunnel.h"

#define STREAM_BUFFER_SIZE (64 * 1024)
#define PREFIX_SIZE 4
#define LENGTH_MASK 0xffffff
#define DEADLINE_SEC 10
#define IDLE_SEC 2

/* A socket, and the bytes read from it that the other socket has yet to take */
struct stream {
	int fd;
	uint32_t events; /* the mask registered with epoll; 0 if the socket is not registered */
	enum gateway_counter frames;
	enum gateway_reason close_reason;
	bool at_end;
	uint32_t prefix, prefix_held, frame_left;
	uint32_t head, tail;
	uint8_t data[STREAM_BUFFER_SIZE];
};

struct tunnel {
	LIST_ENTRY(tunnel) link;
	struct tunnels *tunnels;
	uint64_t tag;
	struct section_stats *stats;
	struct gateway_end end;
	bool draining;
	enum gateway_reason drain_reason;
	unsigned int seconds_left; /* to drain, or to close; 0 while it runs */
	unsigned int seconds_idle;
	struct stream client, server;
};

static void report(const struct tunnel *tunnel, enum ipc_event_type type)
{
	const struct ipc_event event = { .tag = tunnel->tag, .type = type, .end = tunnel->end };

	send(tunnel->tunnels->daemon_fd, &event, sizeof(event), MSG_NOSIGNAL);
}

/* Only the first reason counts. What is under way may still be delivered until the deadline. */
static void set_end(struct tunnel *tunnel, enum gateway_reason reason, const char *detail)
{
	if (tunnel->end.set)
		return;
	gateway_end_set(&tunnel->end, reason, "%s, over TCP", detail);
	tunnel->seconds_left = DEADLINE_SEC;
	report(tunnel, IPC_ENDED);
}

static bool watch(struct tunnel *tunnel, struct stream *stream, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = tunnel };
	int operation = !events ? EPOLL_CTL_DEL : stream->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;

	if (events != stream->events &&
	    epoll_ctl(tunnel->tunnels->epoll_fd, operation, stream->fd, &event))
		return false;
	stream->events = events;
	return true;
}

static void destroy(struct tunnel *tunnel)
{
	/* close() would not unregister a socket of which the daemon still has its copy. */
	watch(tunnel, &tunnel->client, 0);
	watch(tunnel, &tunnel->server, 0);
	close(tunnel->client.fd);
	close(tunnel->server.fd);
	report(tunnel, IPC_GONE);
	tunnel->stats->memory -= sizeof(*tunnel);
	LIST_REMOVE(tunnel, link);
	free(tunnel);
}

static void follow_frames(struct tunnel *tunnel, struct stream *stream)
{
	for (uint32_t at = 0; at < stream->tail;) {
		uint32_t skipped = MIN(stream->frame_left, stream->tail - at);

		stream->frame_left -= skipped;
		at += skipped;
		if (at == stream->tail)
			break;
		stream->prefix = stream->prefix << 8 | stream->data[at++];
		if (++stream->prefix_held < PREFIX_SIZE)
			continue;
		stream->prefix_held = 0;
		stream->frame_left = stream->prefix & LENGTH_MASK;
		tunnel->stats->counters[stream->frames]++;
	}
}

/* How much may be read now. While draining, that is only the rest of the client's last request. */
static size_t room(const struct tunnel *tunnel, const struct stream *stream)
{
	if (stream->at_end || stream->head < stream->tail)
		return 0;
	if (!tunnel->draining || stream == &tunnel->server)
		return STREAM_BUFFER_SIZE;
	if (stream->prefix_held)
		return PREFIX_SIZE - stream->prefix_held;
	return MIN(stream->frame_left, STREAM_BUFFER_SIZE);
}

static void pump(struct tunnel *tunnel, struct stream *from, struct stream *to)
{
	ssize_t size = room(tunnel, from);

	if (size) {
		size = recv(from->fd, from->data, size, MSG_DONTWAIT);
		if (size > 0) {
			from->head = 0;
			from->tail = size;
			follow_frames(tunnel, from);
		} else if (!size || errno != EAGAIN) {
			set_end(tunnel, from->close_reason, size ? strerror(errno) : "closed");
			from->at_end = true;
			shutdown(to->fd, SHUT_WR);
		}
	}
	if (from->head == from->tail)
		return;
	size = send(to->fd, from->data + from->head, from->tail - from->head,
		    MSG_DONTWAIT | MSG_NOSIGNAL);
	if (size >= 0) {
		from->head += size;
	} else if (errno != EAGAIN) {
		set_end(tunnel, to->close_reason, strerror(errno));
		from->head = from->tail;
	}
}

static bool watch_wanted(struct tunnel *tunnel, struct stream *stream, const struct stream *other)
{
	return watch(tunnel, stream,
		     (room(tunnel, stream) ? EPOLLIN : 0) |
			     (other->head < other->tail ? EPOLLOUT : 0));
}

/* It may free @tunnel. */
static void advance(struct tunnel *tunnel)
{
	struct stream *client = &tunnel->client, *server = &tunnel->server;

	tunnel->seconds_idle = 0;
	pump(tunnel, client, server);
	pump(tunnel, server, client);
	if (!watch_wanted(tunnel, client, server) || !watch_wanted(tunnel, server, client))
		set_end(tunnel, GATEWAY_REASON_NO_RESOURCES, "cannot poll");
	else if (!server->at_end || (!client->at_end && !tunnel->draining))
		return;
	destroy(tunnel);
}

bool tunnel_create(struct tunnels *tunnels, uint64_t tag, const int fds[2],
		   struct section_stats *stats)
{
	struct tunnel *tunnel = calloc(1, sizeof(*tunnel));

	if (!tunnel)
		return false;
	tunnel->tunnels = tunnels;
	tunnel->tag = tag;
	tunnel->stats = stats;
	tunnel->client.fd = fds[0];
	tunnel->client.frames = GATEWAY_COUNTER_REQUESTS;
	tunnel->client.close_reason = GATEWAY_REASON_CLIENT_CLOSED;
	tunnel->server.fd = fds[1];
	tunnel->server.frames = GATEWAY_COUNTER_REPLIES;
	tunnel->server.close_reason = GATEWAY_REASON_SERVER_CLOSED;
	stats->memory += sizeof(*tunnel);
	LIST_INSERT_HEAD(&tunnels->all, tunnel, link);
	advance(tunnel);
	return true;
}

void tunnel_drain(struct tunnels *tunnels, uint64_t tag, enum gateway_reason reason)
{
	struct tunnel *tunnel;

	LIST_FOREACH(tunnel, &tunnels->all, link) {
		if (tunnel->tag == tag)
			break;
	}
	if (!tunnel || tunnel->seconds_left)
		return;
	tunnel->draining = true;
	tunnel->drain_reason = reason;
	tunnel->seconds_left = DEADLINE_SEC;
	advance(tunnel);
}

/* One event at a time: handling it may free the tunnel to which a second event refers. */
void tunnels_handle(struct tunnels *tunnels)
{
	struct epoll_event event;

	if (epoll_wait(tunnels->epoll_fd, &event, 1, 0) == 1)
		advance(event.data.ptr);
}

/* Replies are not matched with requests, so silence stands for "all are answered". */
static bool is_drained(const struct tunnel *tunnel)
{
	const struct stream *client = &tunnel->client, *server = &tunnel->server;

	return tunnel->draining && tunnel->seconds_idle > IDLE_SEC &&
	       client->head == client->tail && server->head == server->tail && !server->frame_left;
}

void tunnels_tick(struct tunnels *tunnels)
{
	struct tunnel *tunnel = LIST_FIRST(&tunnels->all), *next;

	for (; tunnel; tunnel = next) {
		next = LIST_NEXT(tunnel, link);
		tunnel->seconds_idle++;
		if (!tunnel->seconds_left || (--tunnel->seconds_left && !is_drained(tunnel)))
			continue;
		set_end(tunnel, tunnel->drain_reason,
			tunnel->seconds_left ? "the server had fallen silent" : "it was cut short");
		destroy(tunnel);
	}
}
