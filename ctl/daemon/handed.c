// SPDX-License-Identifier: GPL-2.0
/*
 * The hand-off. The daemon offers a connection to the server, and keeps its own copy of the socket
 * until the server answers, so that it can still relay one that is not taken. After that it knows
 * the connection only by what the module reports.
 */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "daemon/connections.h"
#include "daemon/handed.h"
#include "daemon/log.h"
#include "daemon/sections.h"
#include "lib/events.h"
#include "lib/hand_off.h"
#include "lib/names.h"
#include "lib/netlink.h"
#include "lib/socket.h"

struct handed {
	LIST_ENTRY(handed) link;
	struct route route;
	/* Until the server answers: the socket, and the channel to the server, which this owns */
	int fd;
	sd_event_source *offer;
	bool excluded; /* we have closed it for a reload */
	struct section_stats counted; /* what it has added to its section's @handed_stats */
};

struct handed_set {
	LIST_HEAD(, handed) all;
	struct events *events;
	sd_event_source *source;
	bool events_lost;
};

static struct handed *handed_create(const struct route *route)
{
	struct handed *handed = malloc(sizeof(*handed));

	if (!handed)
		return NULL;
	*handed = (struct handed){ .route = *route, .fd = -1 };
	LIST_INSERT_HEAD(&route->section->daemon->handed->all, handed, link);
	route->section->connection_count++;
	return handed;
}

/* The caller reaps the section, if it may be retired. */
static void handed_destroy(struct handed *handed)
{
	struct section *section = handed->route.section;

	if (!handed->offer)
		section->handed_count--;
	sd_event_source_disable_unref(handed->offer);
	if (handed->fd >= 0)
		close(handed->fd);
	section->handed_stats.memory -= handed->counted.memory;
	section->connection_count--;
	LIST_REMOVE(handed, link);
	free(handed);
}

static void count_taken(struct section *section)
{
	section->handed_count++;
	section->handed_stats.counters[GATEWAY_COUNTER_HANDED_OVER]++;
}

/* Relays a connection that could not be handed over, for the cause that @why describes; or ends it. */
static void fall_back(const struct route *route, int fd, enum hand_off_cause cause,
		      const struct error *why)
{
	struct section *section = route->section;
	enum gateway_reason reason = GATEWAY_REASON_HAND_OFF_FAILED;
	bool news = strcmp(section->hand_off_error.text, why->text);
	struct gateway_end end = {};

	section->hand_off_error = *why;
	section->hand_off_cause = cause;
	if (!section_admits(section, &route->client)) {
		reason = GATEWAY_REASON_RECONFIGURED;
	} else if (section->listener->hand_off != HAND_OFF_YES && !section->daemon->draining &&
		   (!socket_set_option(fd, SOL_SMBRDMA, SMBRDMA_SO_SMB2, 0) ||
		    errno == ENOPROTOOPT)) {
		if (news && log_ratelimit())
			log_line(LOG_NOTICE, "listener %s: relaying, since %s", section->name,
				 why->text);
		section->handed_stats.counters[GATEWAY_COUNTER_FALLBACKS]++;
		/* The server shares the socket's flags, and may have changed them. */
		socket_set_nonblocking(fd);
		connection_relay(route, fd);
		return;
	}
	gateway_end_set(&end, reason, "%s", why->text);
	section_record_end(route, &end);
	close(fd);
}

static void offer_taken(struct handed *handed)
{
	const struct route *route = &handed->route;

	handed->offer = sd_event_source_disable_unref(handed->offer);
	close(handed->fd);
	handed->fd = -1;
	count_taken(route->section);
	route->section->hand_off_error = (struct error){};
	route->section->hand_off_cause = HAND_OFF_CAUSE_NONE;
	log_line(LOG_DEBUG, "listener %s: connection %" PRIu64 " from %s handed over to %s",
		 route->section->name, route->id, address_text(&route->client),
		 address_text(&route->server));
}

static int on_answer(sd_event_source *source, int channel, uint32_t events, void *context)
{
	struct handed *handed = context;
	const struct route route = handed->route;
	struct daemon *daemon = route.section->daemon;
	enum hand_off_cause cause = HAND_OFF_CAUSE_NOT_TAKEN;
	int answer, fd = handed->fd;
	struct error why;

	(void)source;
	(void)events;
	if (recv(channel, &answer, sizeof(answer), 0) != sizeof(answer)) {
		cause = HAND_OFF_CAUSE_SERVER_STOPPED;
		error_set(&why, 0, "the server on %s stopped before it took the socket",
			  address_text(&route.server));
	} else if (answer) {
		error_set(&why, 0, "the server on %s could not take the socket: %s%s",
			  address_text(&route.server), strerror(answer),
			  answer == EACCES ? "; a security module may deny it" : "");
	} else {
		offer_taken(handed);
		return 0;
	}

	handed->fd = -1;
	handed_destroy(handed);
	fall_back(&route, fd, cause, &why);
	sections_reap(daemon);
	return 0;
}

/* Takes over @channel. On success it takes over @fd too; otherwise it returns a negative errno. */
static int offer(const struct route *route, int fd, int channel, struct error *error)
{
	sd_event_source *source = NULL;
	struct handed *handed = NULL;
	int err = 0;

	if (sd_event_add_io(route->section->daemon->loop, &source, channel, EPOLLIN, on_answer,
			    NULL) < 0) {
		close(channel);
		return error_set(error, ENOMEM, "out of memory");
	}
	sd_event_source_set_io_fd_own(source, true);

	if (socket_set_option(fd, SOL_SMBRDMA, SMBRDMA_SO_SMB2, 1))
		err = error_set(error, errno, "SMB2 mode cannot be set: %s",
				errno == ENOPROTOOPT ? "the loaded module is too old" :
						       strerror(errno));
	else if (!(handed = handed_create(route)))
		err = error_set(error, ENOMEM, "out of memory");
	if (!handed) {
		sd_event_source_disable_unref(source);
		return err;
	}

	handed->offer = source;
	sd_event_source_set_userdata(source, handed);
	if (socket_pass(channel, "", 1, &fd, 1)) {
		err = error_set(error, errno, "the socket cannot be passed to the server on %s: %s",
				address_text(&route->server), strerror(errno));
		handed_destroy(handed);
		return err;
	}
	handed->fd = fd;
	return 0;
}

static void describe_end(struct gateway_end *end, enum smbrdma_reason reason)
{
	/* The module finds fault with no request before a logon. */
	end->logged_on = true;
	if (gateway_reason_of(reason) == GATEWAY_REASON_TRANSPORT_FAILED)
		gateway_end_set(end, GATEWAY_REASON_TRANSPORT_FAILED, "%s: %s", reason_name(reason),
				reason_meaning(reason));
	else
		gateway_end_set(end, gateway_reason_of(reason), "%s", reason_meaning(reason));
}

/* A connection that ended before it was labelled will have no event that we recognise. */
static bool drop_if_ended(const struct route *route, int fd)
{
	struct gateway_end end = {};
	struct smbrdma_info info;

	if (socket_get_info(fd, &info) || info.state != SMBRDMA_STATE_CLOSED)
		return false;
	describe_end(&end, info.reason);
	section_record_end(route, &end);
	close(fd);
	return true;
}

void handed_open(const struct route *route, int fd)
{
	const struct listener_config *listener = route->section->listener;
	struct error why;
	int channel, err;
	pid_t pid;

	if (listener->hand_off == HAND_OFF_NO) {
		connection_relay(route, fd);
		return;
	}
	if (drop_if_ended(route, fd))
		return;
	channel = hand_off_connect(&route->server, &pid, &why);
	if (channel < 0) {
		fall_back(route, fd, hand_off_cause_of(channel), &why);
		return;
	}
	err = offer(route, fd, channel, &why);
	if (err)
		fall_back(route, fd,
			  err == -ENOPROTOOPT ? HAND_OFF_CAUSE_OLD_MODULE : HAND_OFF_CAUSE_OTHER,
			  &why);
}

/* Adds to the section what the module has counted since the last time. */
static void count(struct handed *handed, const struct conn_record *conn)
{
	static const enum smbrdma_counter sources[GATEWAY_NR_COUNTERS] = {
		[GATEWAY_COUNTER_REQUESTS] = SMBRDMA_COUNTER_MESSAGES_RECEIVED,
		[GATEWAY_COUNTER_REPLIES] = SMBRDMA_COUNTER_MESSAGES_SENT,
		[GATEWAY_COUNTER_OPAQUE] = SMBRDMA_COUNTER_SMB2_OPAQUE_MESSAGES,
		[GATEWAY_COUNTER_PLACED_READS] = SMBRDMA_COUNTER_RDMA_WRITES,
		[GATEWAY_COUNTER_PLACED_READ_BYTES] = SMBRDMA_COUNTER_RDMA_WRITE_BYTES,
		[GATEWAY_COUNTER_PLACED_WRITES] = SMBRDMA_COUNTER_RDMA_READS,
		[GATEWAY_COUNTER_PLACED_WRITE_BYTES] = SMBRDMA_COUNTER_RDMA_READ_BYTES,
		[GATEWAY_COUNTER_INVALID_REQUESTS] = SMBRDMA_COUNTER_SMB2_INVALID_REQUESTS,
		[GATEWAY_COUNTER_PAUSES] = SMBRDMA_COUNTER_SMB2_PAUSES,
	};
	struct section_stats *total = &handed->route.section->handed_stats;

	for (int i = 0; i < GATEWAY_NR_COUNTERS; i++) {
		total->counters[i] += conn->counters[sources[i]] - handed->counted.counters[i];
		handed->counted.counters[i] = conn->counters[sources[i]];
	}
	total->memory += conn->info.memory - handed->counted.memory;
	handed->counted.memory = conn->info.memory;
}

/* @conn is the module's last record of the connection, or NULL if that was lost. */
static void finish(struct handed *handed, const struct conn_record *conn)
{
	struct gateway_end end = {};

	if (handed->excluded)
		gateway_end_set(&end, GATEWAY_REASON_RECONFIGURED, "it is no longer admitted");
	else if (!conn)
		gateway_end_set(&end, GATEWAY_REASON_UNRECORDED, "the module's event was lost");
	else
		describe_end(&end, conn->info.reason);
	if (conn)
		count(handed, conn);
	section_record_end(&handed->route, &end);
	handed_destroy(handed);
}

static int by_id(const void *a, const void *b)
{
	const struct conn_record *first = a, *second = b;

	return (first->info.id > second->info.id) - (first->info.id < second->info.id);
}

static void drain_events(struct handed_set *set)
{
	struct pollfd readable = { events_fd(set->events), POLLIN, 0 };

	while (poll(&readable, 1, 0) > 0 && !events_dispatch(set->events))
		;
}

void handed_refresh(struct daemon *daemon)
{
	struct handed_set *set = daemon->handed;
	struct handed *handed, *next;
	bool lost = set->events_lost;
	struct conn_record *conns;
	int total;

	set->events_lost = false;
	if (LIST_EMPTY(&set->all))
		return;
	/* A dump lists connections in the order of their IDs. */
	total = netlink_list_conns(daemon->netlink, &conns);
	if (total < 0 && total != -ENOPROTOOPT) {
		set->events_lost = lost;
		return;
	}
	/* Then a connection that the dump lacks, and that is still here, has lost its event. */
	if (lost)
		drain_events(set);

	for (handed = LIST_FIRST(&set->all); handed; handed = next) {
		const struct conn_record key = { .info.id = handed->route.id };
		const struct conn_record *conn =
			total > 0 ? bsearch(&key, conns, total, sizeof(key), by_id) : NULL;

		next = LIST_NEXT(handed, link);
		if (conn && !handed->offer)
			count(handed, conn);
		else if (!conn && lost)
			finish(handed, NULL);
	}
	free(conns);
	sections_reap(daemon);
}

static void on_event(const struct module_event *event, void *context)
{
	struct handed_set *set = context;
	struct handed *handed;

	if (event->type == EVENT_OVERRUN || event->type == EVENT_MODULE_UNLOADED)
		set->events_lost = true;
	if (event->type != SMBRDMA_CMD_CONN_DEL_NTF || !event->conn.label[0])
		return;

	LIST_FOREACH(handed, &set->all, link) {
		if (handed->route.id == event->conn.info.id) {
			finish(handed, &event->conn);
			return;
		}
	}
}

static int on_events_ready(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct daemon *daemon = context;

	(void)source;
	(void)fd;
	(void)events;
	events_dispatch(daemon->handed->events);
	if (daemon->handed->events_lost)
		handed_refresh(daemon);
	sections_reap(daemon);
	return 0;
}

static void adopt(struct daemon *daemon, const struct conn_record *conn, const char *name)
{
	struct route route = {
		.section = section_find(daemon, RELAY_LISTENER, name),
		.id = conn->info.id,
		.client = conn->info.peer,
	};

	if (!route.section) {
		log_line(LOG_NOTICE,
			 "closing connection %" PRIu64 " from %s, since [listener %s] has gone",
			 route.id, address_text(&route.client), name);
		netlink_kill_conn(daemon->netlink, route.id);
		return;
	}
	route.server = listener_target(route.section->listener, &conn->info.local);
	if (handed_create(&route)) {
		route.section->accepted++;
		count_taken(route.section);
	}
}

void handed_adopt(struct daemon *daemon)
{
	struct conn_record *conns;
	int total = netlink_list_conns(daemon->netlink, &conns);

	if (total < 0 && total != -ENOPROTOOPT)
		log_line(
			LOG_WARNING,
			"cannot list the connections that were handed over earlier: %s; restart the daemon to count them",
			strerror(-total));
	for (int i = 0; i < total; i++) {
		const char *name = label_section(conns[i].label);
		char ours[SMBRDMA_LABEL_SIZE];

		if (!name || !conns[i].smb2_mode)
			continue;
		label_format(ours, daemon->tag, name);
		if (!strcmp(ours, conns[i].label))
			adopt(daemon, &conns[i], name);
	}
	free(conns);
	handed_review(daemon);
}

unsigned int handed_review(struct daemon *daemon)
{
	unsigned int uncut = 0;
	struct handed *handed;

	LIST_FOREACH(handed, &daemon->handed->all, link) {
		int err;

		if (section_admits(handed->route.section, &handed->route.client))
			continue;
		err = netlink_kill_conn(daemon->netlink, handed->route.id);
		handed->excluded |= !err;
		if (!err || err == -ENOENT || err == -ENOPROTOOPT)
			continue;
		log_line(LOG_ERR, "cannot cut connection %" PRIu64 ": %s", handed->route.id,
			 netlink_error(daemon->netlink));
		uncut++;
	}
	return uncut;
}

void handed_visit(struct daemon *daemon, route_visitor *visit, void *context)
{
	const struct handed *handed;

	LIST_FOREACH(handed, &daemon->handed->all, link)
		visit(&handed->route, context);
}

int handed_start(struct daemon *daemon, struct error *error)
{
	struct handed_set *set = calloc(1, sizeof(*set));

	if (!set)
		return error_set(error, ENOMEM, "out of memory");
	daemon->handed = set;
	set->events = events_open(EVENTS_CONNECTIONS, on_event, set, error);
	if (!set->events)
		return -EIO;
	if (sd_event_add_io(daemon->loop, &set->source, events_fd(set->events), EPOLLIN,
			    on_events_ready, daemon) < 0)
		return error_set(error, EIO, "cannot follow the module's connections");
	return 0;
}

void handed_stop(struct daemon *daemon)
{
	struct handed_set *set = daemon->handed;
	struct handed *handed, *next;

	if (!set)
		return;
	for (handed = LIST_FIRST(&set->all); handed; handed = next) {
		next = LIST_NEXT(handed, link);
		handed_destroy(handed);
	}
	sd_event_source_disable_unref(set->source);
	events_close(set->events);
	free(set);
}
