// SPDX-License-Identifier: GPL-2.0
/*
 * Looks up a connector's server, tries each of its addresses over SMB Direct and then, with
 * "fallback = tcp", over TCP. The client's first bytes wait in its socket meanwhile, so it notices
 * only a delay. A worker gets the first connection that works.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "daemon/connections.h"
#include "daemon/dial.h"
#include "daemon/log.h"
#include "daemon/sections.h"
#include "lib/socket.h"
#include "lib/util.h"

/* Clients give up long before connect-timeout, so an attempt that others follow gets only this. */
#define ATTEMPT_USEC (5 * 1000 * 1000)
#define ACCURACY_USEC 10000

struct dial {
	LIST_ENTRY(dial) link;
	struct route route;
	int client_fd;
	struct server_list servers; /* empty while it awaits the lookup */
	unsigned int attempts; /* begun so far: one for each address over RDMA, then over TCP */
	int server_fd; /* of the attempt that is under way, or -1 */
	sd_event_source *source, *timer;
	int rdma_err;
	struct error rdma_error, tcp_error; /* why the latest attempt of each kind failed */
};

static void try_next(struct dial *dial);

static bool is_over_tcp(const struct dial *dial)
{
	return dial->attempts > dial->servers.count;
}

static void stop_watching(struct dial *dial)
{
	dial->source = sd_event_source_disable_unref(dial->source);
	dial->timer = sd_event_source_disable_unref(dial->timer);
}

static void drop_attempt(struct dial *dial)
{
	stop_watching(dial);
	if (dial->server_fd >= 0)
		close(dial->server_fd);
	dial->server_fd = -1;
}

static void destroy(struct dial *dial)
{
	dial->route.section->connection_count--;
	LIST_REMOVE(dial, link);
	free(dial);
}

static void give_up(struct dial *dial, enum gateway_reason reason, const char *detail)
{
	drop_attempt(dial);
	connection_refuse(&dial->route, dial->client_fd, reason, detail);
	destroy(dial);
}

static void note_fallback(const struct dial *dial)
{
	struct section *section = dial->route.section;

	section->handed_stats.counters[GATEWAY_COUNTER_TCP_FALLBACKS]++;
	section->fallback_cause = dial->rdma_error;
	if (log_ratelimit())
		log_line(
			LOG_WARNING,
			"connector %s: falling back to TCP for %s to %s, since SMB Direct failed: %s",
			section->name, address_text(&dial->route.client),
			address_text(&dial->route.server), dial->rdma_error.text);
}

static void hand_to_worker(struct dial *dial)
{
	stop_watching(dial);
	if (is_over_tcp(dial))
		note_fallback(dial);
	else
		dial->route.section->fallback_cause = (struct error){};
	connection_start(&dial->route, (int[]){ dial->client_fd, dial->server_fd },
			 is_over_tcp(dial));
	destroy(dial);
}

static void attempt_failed(struct dial *dial, int code)
{
	struct error *error = is_over_tcp(dial) ? &dial->tcp_error : &dial->rdma_error;

	if (is_over_tcp(dial))
		error_set(error, code, "%s", strerror(code));
	else
		dial->rdma_err = socket_explain(dial->server_fd, code, error);
	error_set(error, code, "%s: %s", address_text(&dial->route.server), error->text);
	drop_attempt(dial);
	try_next(dial);
}

static int on_connect(sd_event_source *source __always_unused, int fd, uint32_t events, void *dial)
{
	socklen_t size = sizeof(int);
	int code = 0;

	if (events & (EPOLLERR | EPOLLHUP)) {
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &size);
		attempt_failed(dial, code ?: ECONNRESET);
	} else {
		hand_to_worker(dial);
	}
	return 0;
}

static int on_timer(sd_event_source *source __always_unused, uint64_t usec __always_unused,
		    void *dial)
{
	attempt_failed(dial, ETIMEDOUT);
	return 0;
}

static void await_attempt(struct dial *dial)
{
	sd_event *loop = dial->route.section->daemon->loop;

	if (sd_event_add_io(loop, &dial->source, dial->server_fd, EPOLLOUT, on_connect, dial) < 0 ||
	    sd_event_add_time_relative(loop, &dial->timer, CLOCK_MONOTONIC, ATTEMPT_USEC,
				       ACCURACY_USEC, on_timer, dial) < 0)
		give_up(dial, GATEWAY_REASON_NO_RESOURCES, "out of memory");
}

static int connect_rdma(struct dial *dial)
{
	int fd = connection_open_rdma(&dial->route, &dial->rdma_error);

	if (fd < 0)
		dial->rdma_err = fd;
	return fd;
}

/* A port in "server" is SMB Direct's, and says nothing of TCP's. */
static int connect_tcp(struct dial *dial)
{
	const struct smbrdma_address *accept = &dial->route.section->connector->accept;
	struct smbrdma_address *server = &dial->route.server;

	server->port = SMB_TCP_PORT;
	if (address_equal(accept, server) ||
	    (accept->port == server->port && address_is_any(accept) &&
	     socket_host_is_local(server)))
		return error_set(&dial->tcp_error, ELOOP, "%s is this connector itself",
				 address_text(server));
	return socket_connect_tcp(server, &dial->tcp_error);
}

static void try_next(struct dial *dial)
{
	unsigned int count = dial->servers.count;
	unsigned int limit = dial->route.section->connector->fallback ? 2 * count : count;

	while (dial->server_fd < 0 && dial->attempts < limit) {
		dial->route.server = dial->servers.addresses[dial->attempts++ % count];
		dial->server_fd = is_over_tcp(dial) ? connect_tcp(dial) : connect_rdma(dial);
	}
	if (dial->server_fd < 0) {
		if (is_over_tcp(dial))
			error_set(&dial->rdma_error, 0, "%s; and over TCP, %s",
				  dial->rdma_error.text, dial->tcp_error.text);
		give_up(dial, connection_reason_of(dial->rdma_err), dial->rdma_error.text);
	} else if (dial->attempts == limit && !is_over_tcp(dial)) {
		/* With nothing else to try, the worker can wait out connect-timeout. */
		hand_to_worker(dial);
	} else {
		await_attempt(dial);
	}
}

/* Lets the section's clients that await a lookup go on with @servers. */
static void proceed(struct section *section, const struct server_list *servers)
{
	struct dial *dial = LIST_FIRST(&section->dials), *next;

	for (; dial; dial = next) {
		next = LIST_NEXT(dial, link);
		if (dial->servers.count)
			continue;
		dial->servers = *servers;
		if (servers->count)
			try_next(dial);
		else
			give_up(dial, GATEWAY_REASON_SERVER_UNREACHABLE,
				section->lookup.error.text);
	}
}

static void on_lookup(struct lookup *lookup)
{
	struct section *section = container_of(lookup, struct section, lookup);

	if (*lookup->error.text && lookup->found.count && log_ratelimit())
		log_line(LOG_WARNING, "connector %s: %s; using the addresses that it had before",
			 section->name, lookup->error.text);
	proceed(section, &lookup->found);
}

/* Clients that come during a lookup share it. */
static void find_servers(struct section *section)
{
	const struct connector_config *connector = section->connector;
	struct lookup *lookup = &section->lookup;

	if (!*connector->host)
		proceed(section, &(struct server_list){ 1, { connector->server } });
	else if (!lookup->child.pid && lookup_start(lookup, section->daemon->loop,
						    connector_server_text(connector), on_lookup))
		on_lookup(lookup);
}

void dial_start(const struct route *route, int fd)
{
	struct dial *dial = malloc(sizeof(*dial));

	if (!dial) {
		connection_refuse(route, fd, GATEWAY_REASON_NO_RESOURCES, "out of memory");
		return;
	}
	*dial = (struct dial){ .route = *route, .client_fd = fd, .server_fd = -1 };
	socket_tune_tcp(fd);
	LIST_INSERT_HEAD(&route->section->dials, dial, link);
	route->section->connection_count++;
	find_servers(route->section);
}

static void give_up_all(struct section *section, enum gateway_reason reason)
{
	struct dial *dial = LIST_FIRST(&section->dials), *next;

	lookup_cancel(&section->lookup);
	for (; dial; dial = next) {
		next = LIST_NEXT(dial, link);
		give_up(dial, reason, "it had not reached the server");
	}
}

static void end_fallback(struct section *section)
{
	struct dial *dial = LIST_FIRST(&section->dials), *next;

	section->fallback_cause = (struct error){};
	for (; dial; dial = next) {
		next = LIST_NEXT(dial, link);
		if (is_over_tcp(dial))
			give_up(dial, GATEWAY_REASON_RECONFIGURED, "it may no longer use TCP");
	}
}

void dials_review(struct daemon *daemon)
{
	struct section *section;

	TAILQ_FOREACH(section, &daemon->sections, link) {
		if (section->connector && !section->connector->fallback)
			end_fallback(section);
		if (daemon->draining) {
			give_up_all(section, GATEWAY_REASON_SHUTDOWN);
		} else if (!section->connector) {
			give_up_all(section, GATEWAY_REASON_RECONFIGURED);
		} else if (section->lookup.child.pid &&
			   strcmp(section->lookup.name,
				  connector_server_text(section->connector))) {
			lookup_cancel(&section->lookup);
			find_servers(section);
		}
	}
}

void dials_visit(struct daemon *daemon, route_visitor *visit, void *context)
{
	const struct section *section;
	const struct dial *dial;

	TAILQ_FOREACH(section, &daemon->sections, link) {
		LIST_FOREACH(dial, &section->dials, link)
			visit(&dial->route, context);
	}
}
