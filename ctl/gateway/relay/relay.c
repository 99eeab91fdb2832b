// SPDX-License-Identifier: GPL-2.0
/*
 * The state machine of one relayed connection, driven by epoll and a tick each second.
 *
 * Polling is level-triggered, and the event masks change only under back-pressure, so a steady
 * stream costs one read and one write each way.
 */
#include <errno.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "gateway/relay/pressure.h"
#include "gateway/relay/relay.h"
#include "lib/names.h"
#include "lib/socket.h"

#define MIB (1024 * 1024)
#define FLOW_MEMORY (16 * MIB)
/* Larger, because a connector's requests keep their buffers until they are answered. */
#define CONNECTOR_REQUEST_MEMORY (64 * MIB)

#define MIN_LOW_WATER (128 * 1024)
#define MIN_UNSENT (64 * 1024)
/* The kernel doubles it. */
#define LIMITED_RECEIVE_BUFFER (128 * 1024)

#define DEADLINE_SEC 10
#define LINGER_SEC 3
#define IDLE_SEC 2
/* Bounds the recv() calls for one event, so that other connections get their turn. */
#define MAX_READS_AT_ONCE 4

static bool is_listener(const struct relay *relay)
{
	return relay->client == &relay->rdma;
}

static void send_event(struct relay *relay, enum ipc_event_type type, const void *data, size_t size)
{
	struct ipc_event event = { .tag = relay->tag, .type = type };

	if (size)
		memcpy(&event.end, data, size);
	send(relay->daemon_fd, &event, sizeof(event), MSG_NOSIGNAL);
}

static void set_state(struct relay *relay, enum relay_state state, unsigned int seconds)
{
	relay->state = state;
	relay->seconds_left = seconds;
}

/* Ends the connection because @side closed (@err is 0) or failed, and works out the reason. */
static void side_ended(struct side *side, int err)
{
	struct relay *relay = side->relay;
	enum gateway_reason reason = GATEWAY_REASON_SERVER_CLOSED;
	struct smbrdma_info info;

	side->hung_up = true;
	if (side == relay->client)
		reason = GATEWAY_REASON_CLIENT_CLOSED;
	else if (relay->state == RELAY_CONNECTING)
		reason = GATEWAY_REASON_SERVER_UNREACHABLE;

	if (side == &relay->tcp || socket_get_info(relay->rdma.fd, &info) ||
	    info.reason == SMBRDMA_REASON_PEER_CLOSE) {
		gateway_end_set(&relay->end, reason, "%s", err ? strerror(err) : "closed");
		return;
	}
	if (info.reason == SMBRDMA_REASON_ADDRESS_RELEASED)
		reason = gateway_reason_of(info.reason);
	else if (reason != GATEWAY_REASON_SERVER_UNREACHABLE)
		reason = GATEWAY_REASON_TRANSPORT_FAILED;
	if (info.reason == SMBRDMA_REASON_NONE)
		gateway_end_set(&relay->end, reason, "%s", strerror(err));
	else
		gateway_end_set(&relay->end, reason, "%s: %s", reason_name(info.reason),
				reason_meaning(info.reason));
}

/*
 * Stops writing to @side, but keeps reading until end of file or a deadline: what the peer sent
 * before closing, such as a refusal, must still be seen.
 */
static void hang_up(struct side *side)
{
	side->hung_up = true;
	if (!side->relay->seconds_left)
		side->relay->seconds_left = DEADLINE_SEC;
}

static void rdma_call_failed(struct relay *relay)
{
	struct smbrdma_info info;
	int err = errno;

	/*
	 * If the transport has ended, read what it still holds. Otherwise end now: a failure to
	 * pin has already set the reason, and the rest of the output cannot be delivered.
	 */
	if (!relay->end.set && !socket_get_info(relay->rdma.fd, &info) &&
	    info.reason != SMBRDMA_REASON_NONE)
		hang_up(&relay->rdma);
	else
		side_ended(&relay->rdma, err);
}

static void collect(struct relay *relay)
{
	if (relay->rdma_queue.in_flight && rdma_queue_collect(&relay->rdma_queue))
		rdma_call_failed(relay);
}

static bool wants_input(const struct side *side)
{
	const struct relay *relay = side->relay;

	if (relay->state == RELAY_LINGERING)
		return true;
	if (relay->end.set || side->from->paused)
		return false;
	if (relay->state == RELAY_DRAINING)
		return side == relay->server || side->from->input.passing;
	return relay->state == RELAY_RUNNING;
}

/*
 * Limits what @side's socket takes for a peer that has stopped reading, which is kernel memory of
 * our cgroup. TCP's is outside max-memory too, so it may not outgrow the connection's loans.
 */
static void limit_unsent(struct side *side)
{
	struct relay *relay = side->relay;
	bool is_tcp = side == &relay->tcp;
	int limit = MIN_UNSENT;

	if (!budgets_are_tight() && !side->to->input.passing)
		limit = is_tcp ? MIN_UNSENT + (int)relay->budget.borrowed : INT_MAX;
	/* If a blocked socket got more, all that are stalled would fill up when a shortage ends. */
	if (limit == side->max_unsent || !side->to->output.count ||
	    (limit > side->max_unsent && side->to->output.blocked))
		return;
	if (is_tcp)
		socket_set_option(side->fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, limit);
	else
		socket_set_option(side->fd, SOL_SMBRDMA, SMBRDMA_SO_SHORT_WRITES,
				  limit == MIN_UNSENT ? SMBRDMA_SHORT_WRITES_ALWAYS : 1);
	side->max_unsent = limit;
}

static int flush_side(struct side *side)
{
	if (side->hung_up)
		return 0;
	limit_unsent(side);
	return output_flush(&side->to->output, side->fd, &side->relay->rdma_queue);
}

static void post_reads(struct relay *relay)
{
	if (!relay->rdma.hung_up && rdma_queue_post_reads(&relay->rdma_queue))
		rdma_call_failed(relay);
}

/* Returns whether anything was sent. */
static bool flush(struct relay *relay)
{
	int to_rdma, to_tcp;

	post_reads(relay);
	to_rdma = flush_side(&relay->rdma);
	if (to_rdma < 0)
		rdma_call_failed(relay);
	to_tcp = flush_side(&relay->tcp);
	if (to_tcp < 0)
		hang_up(&relay->tcp);
	post_reads(relay);
	return to_rdma > 0 || to_tcp > 0;
}

/* Whatever was @sent may have freed the memory for which a flow is waiting. */
static bool can_resume(const struct flow *flow, bool sent)
{
	return flow->starved ? sent : flow->paused && !flow_is_full(flow);
}

static void translate_and_flush(struct relay *relay)
{
	bool sent;

	do {
		flow_translate(&relay->replies);
		flow_translate(&relay->requests);
		sent = flush(relay);
	} while (!relay->end.set &&
		 (can_resume(&relay->requests, sent) || can_resume(&relay->replies, sent)));
}

static void receive(struct side *side)
{
	struct relay *relay = side->relay;
	struct flow *flow = side->from;

	for (int i = 0; i < MAX_READS_AT_ONCE && wants_input(side); i++) {
		enum input_result result;

		/*
		 * The worker does not usually poll for the completions of RDMA writes, so
		 * collect them when a buffer is needed.
		 */
		if (side == &relay->tcp && input_needs_buffer(&flow->input))
			collect(relay);
		result = input_read(&flow->input, &flow->pool, side->fd);
		if (result == INPUT_ENDED)
			side_ended(side, errno);
		if (result == INPUT_ENDED || result == INPUT_DRAINED)
			return;
		flow_translate(flow);
	}
}

static void watch(struct side *side, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = side };
	int operation = !events ? EPOLL_CTL_DEL : side->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;

	if (events == side->events)
		return;
	if (!epoll_ctl(side->relay->epoll_fd, operation, side->fd, &event)) {
		side->events = events;
		return;
	}
	gateway_end_set(&side->relay->end, GATEWAY_REASON_NO_RESOURCES, "cannot poll: %s",
			strerror(errno));
}

/* Whether progress depends on an RDMA completion, so that EPOLLPRI must wake the worker. */
static bool needs_completions(const struct relay *relay)
{
	const struct rdma_queue *rdma_queue = &relay->rdma_queue;

	if (rdma_queue->reads_in_flight || rdma_queue_is_full(rdma_queue))
		return true;
	return rdma_queue->in_flight && (relay->replies.paused || relay->replies.pool.needed ||
					 relay->requests.starved || relay->state == RELAY_FLUSHING);
}

static uint32_t wanted_events(const struct side *side)
{
	const struct relay *relay = side->relay;
	uint32_t events = wants_input(side) ? EPOLLIN : 0;

	if (side->hung_up)
		return events;
	events |= EPOLLRDHUP;
	if (side->to->output.blocked || (relay->state == RELAY_CONNECTING && side == relay->server))
		events |= EPOLLOUT;
	if (side == &relay->rdma && relay->watch_completions)
		events |= EPOLLPRI;
	return events;
}

/* Sets SO_RCVLOWAT to sleep until a large frame is complete, not wake for each TCP segment. */
static void set_low_water(struct relay *relay)
{
	int missing = input_missing(&relay->tcp.from->input);

	if (missing < MIN_LOW_WATER || relay->end.set)
		missing = 0;
	if (missing != relay->low_water)
		setsockopt(relay->tcp.fd, SOL_SOCKET, SO_RCVLOWAT, &missing, sizeof(missing));
	relay->low_water = missing;
}

static void close_side(struct side *side)
{
	watch(side, 0);
	close(side->fd);
	side->fd = -1;
	side->hung_up = true;
}

static void finish(struct relay *relay)
{
	const struct lease_breaks *breaks = &relay->translator.breaks;

	close_side(&relay->tcp);
	set_state(relay, RELAY_GONE, 0);
	if (relay->identified && relay->end.reason != GATEWAY_REASON_SERVER_CLOSED) {
		for (unsigned int i = 0; i < breaks->count; i++)
			send_event(relay, IPC_LOST_BREAK, breaks->entries[i].message,
				   SMB2_LEASE_BREAK_SIZE);
	}
	send_event(relay, IPC_GONE, NULL, 0);
}

static void reset_on_close(const struct side *side)
{
	const struct linger reset = { .l_onoff = 1 };

	setsockopt(side->fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
}

/*
 * Whether RDMA transfers or MRs are outstanding. An orderly close() would then wait for the peer
 * and block the whole worker, so the socket must be reset.
 */
static bool peer_has_our_memory(const struct relay *relay)
{
	return relay->rdma_queue.in_flight ||
	       (!is_listener(relay) && relay->translator.core.pending.count);
}

/* Closing the RDMA side ends the charge for the buffers, so they must go with it. */
static void release_memory(struct relay *relay)
{
	smbrdma_pending_clear(&relay->translator.core.pending);
	rdma_queue_destroy(&relay->rdma_queue);
	output_destroy(&relay->requests.output);
	output_destroy(&relay->replies.output);
	input_destroy(&relay->rdma.from->input);
	flow_discard(relay->tcp.from);
	input_trim(&relay->tcp.from->input);
	pool_trim(&relay->requests.pool);
	pool_trim(&relay->replies.pool);
}

/*
 * Closes the RDMA side, but only half-closes TCP. A close() with input unread would reset it and
 * could lose our last frames, and the server's FIN must arrive before the connection's routing
 * rule is removed.
 */
static void start_lingering(struct relay *relay)
{
	if (peer_has_our_memory(relay))
		reset_on_close(&relay->rdma);
	close_side(&relay->rdma);
	set_low_water(relay);
	shutdown(relay->tcp.fd, SHUT_WR);
	relay->tcp.hung_up = true;
	set_state(relay, RELAY_LINGERING, LINGER_SEC);
	release_memory(relay);
	watch(&relay->tcp, EPOLLIN);
}

static void linger(struct relay *relay)
{
	struct flow *flow = relay->tcp.from;
	enum input_result result = input_read(&flow->input, &flow->pool, relay->tcp.fd);

	if (result == INPUT_ENDED || result == INPUT_NO_ROOM)
		finish(relay);
	else
		flow_discard(flow);
}

static void stop_lingering(struct relay *relay)
{
	reset_on_close(&relay->tcp);
	finish(relay);
}

static bool is_flushed(const struct relay *relay)
{
	const struct side *rdma = &relay->rdma, *tcp = &relay->tcp;

	if (!rdma->hung_up &&
	    (!output_awaits_input(&rdma->to->output) || relay->rdma_queue.in_flight))
		return false;
	/* Unless TCP is blocked, what is queued for it awaits data that will never come. */
	return tcp->hung_up || !tcp->to->output.blocked;
}

/* With encrypted or compressed traffic @unanswered is an estimate, so also wait for silence. */
static bool is_drained(const struct relay *relay)
{
	const struct translator *translator = &relay->translator;

	return !translator->unanswered && !relay->requests.paused &&
	       !relay->requests.input.passing && !relay->replies.input.passing &&
	       (!translator->opaque || relay->seconds_idle >= IDLE_SEC);
}

/* Makes all the progress that is possible now, and updates the epoll masks for the rest. */
static void advance(struct relay *relay)
{
	if (relay->state >= RELAY_LINGERING)
		return;
	translate_and_flush(relay);

	if (relay->translator.core.authenticated && !relay->identified && is_listener(relay)) {
		relay->identified = true;
		send_event(relay, IPC_AUTHENTICATED, relay->translator.client_guid, SMB2_GUID_SIZE);
	}
	if (relay->state == RELAY_DRAINING && relay->client->hung_up)
		side_ended(relay->client, 0);
	if (relay->state == RELAY_DRAINING && is_drained(relay))
		gateway_end_set(&relay->end, relay->drain_reason, "every request was answered");
	if (relay->end.set && relay->state < RELAY_FLUSHING) {
		send_event(relay, IPC_ENDED, &relay->end, sizeof(relay->end));
		set_state(relay, RELAY_FLUSHING, DEADLINE_SEC);
	}
	if (relay->state == RELAY_FLUSHING && is_flushed(relay)) {
		start_lingering(relay);
		return;
	}

	set_low_water(relay);
	relay->watch_completions |= needs_completions(relay);
	watch(&relay->rdma, wanted_events(&relay->rdma));
	watch(&relay->tcp, wanted_events(&relay->tcp));
}

static void start_running(struct relay *relay)
{
	struct translator *translator = &relay->translator;
	struct smbrdma_info info;

	if (socket_get_info(relay->rdma.fd, &info)) {
		side_ended(&relay->rdma, errno);
		return;
	}
	translator->core.max_transfer = info.max_read_write_size;
	translator->placement_threshold = info.placement_threshold;
	translator->max_inline_reply = info.max_receive_message;
	translator->core.max_request = translator->core.max_reply = SMBRDMA_MAX_MESSAGE;
	if (info.max_send_message < SMBRDMA_MAX_MESSAGE)
		*(is_listener(relay) ? &translator->core.max_reply :
				       &translator->core.max_request) = info.max_send_message;
	set_state(relay, RELAY_RUNNING, 0);
}

static void handle_connecting(struct side *side, uint32_t events)
{
	struct relay *relay = side->relay;
	socklen_t size = sizeof(int);
	int err = 0;

	/* The client hung up early. Carry on, to deliver the requests that it already sent. */
	if (side == relay->client && is_listener(relay)) {
		side->hung_up = true;
		return;
	}
	if (events & (EPOLLERR | EPOLLHUP))
		getsockopt(side->fd, SOL_SOCKET, SO_ERROR, &err, &size);
	/* After EPIPE or ECONNRESET the server did accept, and may have sent a refusal to read. */
	if (side == relay->server &&
	    (!err || (side == &relay->tcp && (err == EPIPE || err == ECONNRESET))))
		start_running(relay);
	else
		side_ended(side, err);
}

void relay_handle(struct side *side, uint32_t events)
{
	struct relay *relay = side->relay;

	/* An earlier event of the same epoll batch may have closed this socket. */
	if (side->fd < 0)
		return;
	relay->seconds_idle = 0;
	if (relay->state == RELAY_LINGERING) {
		linger(relay);
		return;
	}
	if (relay->state == RELAY_CONNECTING) {
		handle_connecting(side, events);
		advance(relay);
		return;
	}

	if (events & EPOLLOUT)
		side->to->output.blocked = false;
	if (side == &relay->rdma && events & (EPOLLPRI | EPOLLHUP | EPOLLERR | EPOLLRDHUP)) {
		/* Keep EPOLLPRI on between WRITEs; drop it once it causes a needless wakeup. */
		relay->watch_completions = needs_completions(relay);
		collect(relay);
	}
	if (events & (EPOLLHUP | EPOLLERR | EPOLLRDHUP))
		hang_up(side);
	if (events & (EPOLLIN | EPOLLHUP | EPOLLERR | EPOLLRDHUP))
		receive(side);
	advance(relay);
}

/* The deadline of the current state has passed. */
static void expire(struct relay *relay)
{
	switch (relay->state) {
	case RELAY_CONNECTING:
		side_ended(relay->server, ETIMEDOUT);
		break;
	case RELAY_RUNNING:
		side_ended(relay->client->hung_up ? relay->client : relay->server, 0);
		break;
	case RELAY_DRAINING:
		gateway_end_set(&relay->end, relay->drain_reason,
				"%zu requests were still unanswered", relay->translator.unanswered);
		relay->rdma.hung_up = relay->tcp.hung_up = true;
		break;
	case RELAY_FLUSHING:
		start_lingering(relay);
		break;
	case RELAY_LINGERING:
		stop_lingering(relay);
		break;
	case RELAY_GONE:
		break;
	}
}

void relay_tick(struct relay *relay)
{
	lease_breaks_age(&relay->translator.breaks);
	relay->seconds_idle++;
	if (relay->state < RELAY_FLUSHING)
		collect(relay);
	flow_tick(&relay->requests);
	flow_tick(&relay->replies);
	budget_tick(&relay->budget, flow_bookkeeping(&relay->requests));
	if (relay->seconds_left && !--relay->seconds_left)
		expire(relay);
	advance(relay);
}

void relay_retry(struct relay *relay)
{
	budget_retry(&relay->budget);
	advance(relay);
}

void relay_drain(struct relay *relay, enum gateway_reason reason)
{
	if (relay->state >= RELAY_DRAINING)
		return;
	relay->drain_reason = reason;
	if (relay->state == RELAY_CONNECTING)
		gateway_end_set(&relay->end, reason, "it had not reached the server");
	else
		set_state(relay, RELAY_DRAINING, DEADLINE_SEC);
	advance(relay);
}

void relay_send_break(struct relay *relay, const uint8_t *lease_break)
{
	if (relay->state == RELAY_CONNECTING || relay->end.set)
		return;
	relay->translator.counters[GATEWAY_COUNTER_REROUTED_BREAKS]++;
	flow_inject(&relay->replies, lease_break, SMB2_LEASE_BREAK_SIZE);
	advance(relay);
}

static void init_flow(struct relay *relay, struct flow *flow, struct section_stats *stats,
		      size_t limit)
{
	flow->is_requests = flow == &relay->requests;
	flow->translator = &relay->translator;
	flow->rdma_queue = &relay->rdma_queue;
	flow->pool = (struct pool){
		.budget = &relay->budget,
		.end = &relay->end,
		.gauge = &stats->memory,
		.limit = limit,
		.registers_input = flow->is_requests && !is_listener(relay),
	};
	output_init(&flow->output);
}

struct relay *relay_create(const struct ipc_command *command, int client_fd, int server_fd,
			   struct section_stats *stats, int epoll_fd, int daemon_fd)
{
	bool listener = command->start.role == RELAY_LISTENER;
	struct relay *relay = calloc(1, sizeof(*relay));

	if (!relay)
		return NULL;
	relay->tag = command->tag;
	relay->epoll_fd = epoll_fd;
	relay->daemon_fd = daemon_fd;
	relay->client = listener ? &relay->rdma : &relay->tcp;
	relay->server = listener ? &relay->tcp : &relay->rdma;
	*relay->client = (struct side){
		.relay = relay,
		.fd = client_fd,
		.from = &relay->requests,
		.to = &relay->replies,
	};
	*relay->server = (struct side){
		.relay = relay,
		.fd = server_fd,
		.from = &relay->replies,
		.to = &relay->requests,
	};
	translator_init(&relay->translator, listener ? &listener_ops : &connector_ops, &relay->end,
			stats->counters);
	relay->budget.fd = &relay->rdma.fd;
	rdma_queue_init(&relay->rdma_queue, &relay->rdma.fd);
	init_flow(relay, &relay->requests, stats,
		  listener ? FLOW_MEMORY : CONNECTOR_REQUEST_MEMORY);
	init_flow(relay, &relay->replies, stats, FLOW_MEMORY);

	/*
	 * TCP grows its buffer to megabytes, and fills that only once we have stopped reading.
	 * In a cgroup, that would take the reserve that the loans had left.
	 */
	if (memory_is_limited())
		socket_set_option(relay->tcp.fd, SOL_SOCKET, SO_RCVBUF, LIMITED_RECEIVE_BUFFER);

	/* A connector needs no deadline here: the transport has its connect-timeout. */
	set_state(relay, RELAY_CONNECTING, listener ? DEADLINE_SEC : 0);
	advance(relay);
	return relay;
}

void relay_destroy(struct relay *relay)
{
	input_destroy(&relay->tcp.from->input);
	release_memory(relay);
	translator_destroy(&relay->translator);
	free(relay);
}
