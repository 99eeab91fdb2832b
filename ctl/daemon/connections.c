// SPDX-License-Identifier: GPL-2.0
/*
 * Connects each accepted client to its server, hands both sockets to a worker, and handles the
 * worker's events until the connection has gone.
 */
#include <errno.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/connections.h"
#include "daemon/dispatch.h"
#include "daemon/log.h"
#include "daemon/sections.h"
#include "daemon/transparent.h"
#include "lib/hand_off.h"
#include "lib/socket.h"
#include "lib/util.h"

static void record_end(struct connection *connection, const struct gateway_end *end)
{
	if (!connection->ended)
		section_record_end(&connection->route, end);
	connection->ended = true;
}

static void end_with(struct connection *connection, enum gateway_reason reason, const char *detail)
{
	struct gateway_end end = {};

	gateway_end_set(&end, reason, "%s", detail);
	record_end(connection, &end);
}

static void remove_rule(struct connection *connection)
{
	if (connection->routed.family)
		routing_remove(&connection->route.section->daemon->routing, &connection->routed,
			       &connection->route.server);
}

static void destroy(struct connection *connection)
{
	struct daemon *daemon = connection->route.section->daemon;

	remove_rule(connection);
	LIST_REMOVE(connection, link);
	connection->route.section->connection_count--;
	connection->route.section->tcp_count -= connection->over_tcp;
	connection->worker->connection_count--;
	free(connection);
	sections_reap(daemon);
	if (daemon->draining && LIST_EMPTY(&daemon->connections))
		sd_event_exit(daemon->loop, EXIT_SUCCESS);
}

/* Tells the module the socket's section, and returns its ID. An older module takes no label. */
static uint64_t label_socket(const struct section *section, int rdma_fd)
{
	char label[SMBRDMA_LABEL_SIZE];
	struct smbrdma_info info;

	label_format(label, section->daemon->tag, section->name);
	setsockopt(rdma_fd, SOL_SMBRDMA, SMBRDMA_SO_LABEL, label, strlen(label));
	return socket_get_info(rdma_fd, &info) ? 0 : info.id;
}

struct route connection_route(struct section *section, int fd, const struct smbrdma_address *client)
{
	struct route route = { .section = section, .client = *client };
	struct smbrdma_address local = socket_local_address(fd);

	route.start_nsec = monotonic_nsec();
	section->accepted++;
	if (section->role == RELAY_LISTENER) {
		route.server = listener_target(section->listener, &local);
		route.id = label_socket(section, fd);
	} else {
		route.server = section->connector->server;
	}
	return route;
}

/* Tells the module the connection's TCP address, which smbstatus and ss show. */
static void link_to_tcp(int rdma_fd, struct smbrdma_address relay)
{
	setsockopt(rdma_fd, SOL_SMBRDMA, SMBRDMA_SO_RELAY, &relay, sizeof(relay));
}

static int connect_for_listener(struct connection *connection, int client_fd, struct error *error)
{
	struct section *section = connection->route.section;
	struct smbrdma_address source = connection->route.client;
	int fd;

	if (section->listener->preserve_address)
		fd = transparent_connect(&section->daemon->routing, &source,
					 &connection->route.server, error);
	else
		fd = socket_connect_tcp(&connection->route.server, error);
	if (fd >= 0 && section->listener->preserve_address)
		connection->routed = source;
	link_to_tcp(client_fd, socket_local_address(fd));
	return fd;
}

int connection_open_rdma(struct route *route, struct error *error)
{
	int fd = socket_connect_rdma(&route->server, SOCKET_NO_WAIT, error);

	if (fd >= 0) {
		route->id = label_socket(route->section, fd);
		link_to_tcp(fd, route->client);
	}
	return fd;
}

enum gateway_reason connection_reason_of(int err)
{
	switch (-err) {
	case EPERM:
		return GATEWAY_REASON_ADDRESS_NOT_PRESERVED;
	case EMFILE:
	case ENFILE:
	case ENOMEM:
	case ENOBUFS:
		return GATEWAY_REASON_NO_RESOURCES;
	case EPROTONOSUPPORT:
	case EACCES:
		return GATEWAY_REASON_TRANSPORT_FAILED;
	default:
		return GATEWAY_REASON_SERVER_UNREACHABLE;
	}
}

/* Gives both sockets to a worker. Returns false if that fails, and they are still the caller's. */
static bool give_to_worker(const struct connection *draft, const int fds[2])
{
	struct connection *connection = malloc(sizeof(*connection));
	struct section *section = draft->route.section;
	struct worker *worker = dispatch_choose_worker(section->daemon);
	const struct ipc_command command = {
		.tag = draft->tag,
		.type = draft->over_tcp ? IPC_START_TUNNEL : IPC_START,
		.start = { section->role, section->stats_index },
	};

	if (!connection || !worker || dispatch_command(worker, &command, fds)) {
		free(connection);
		return false;
	}
	*connection = *draft;
	connection->worker = worker;
	worker->connection_count++;
	section->connection_count++;
	section->tcp_count += connection->over_tcp;
	LIST_INSERT_HEAD(&section->daemon->connections, connection, link);
	log_line(LOG_DEBUG, "%s %s: connection %" PRIu64 " from %s to %s", section_kind(section),
		 section->name, connection->route.id, address_text(&connection->route.client),
		 address_text(&connection->route.server));
	return true;
}

void connection_refuse(const struct route *route, int fd, enum gateway_reason reason,
		       const char *detail)
{
	end_with(&(struct connection){ .route = *route }, reason, detail);
	close(fd);
}

static void start(struct connection *draft, const int fds[2])
{
	draft->tag = ++draft->route.section->daemon->last_tag;
	if (give_to_worker(draft, fds))
		return;
	connection_refuse(&draft->route, fds[0], GATEWAY_REASON_NO_RESOURCES,
			  "no worker could take it");
	close(fds[1]);
	remove_rule(draft);
}

void connection_start(const struct route *route, const int fds[2], bool over_tcp)
{
	struct connection draft = { .route = *route, .over_tcp = over_tcp };

	if (over_tcp)
		draft.route.id = 0;
	start(&draft, fds);
}

void connection_relay(const struct route *route, int fd)
{
	struct connection draft = { .route = *route };
	struct error error;
	int server_fd = connect_for_listener(&draft, fd, &error);

	if (server_fd < 0)
		connection_refuse(route, fd, connection_reason_of(server_fd), error.text);
	else
		start(&draft, (int[]){ fd, server_fd });
}

/* All local addresses count as one server: each channel reaches it at the address it dialled. */
static bool same_server(const struct smbrdma_address *one, const struct smbrdma_address *other)
{
	return one->port == other->port &&
	       (address_same_host(one, other) ||
		(socket_host_is_local(one) && socket_host_is_local(other)));
}

/* Sends a lease break that @from lost on another channel of the same client to the same server. */
static void reroute_break(const struct connection *from, const uint8_t *lease_break)
{
	static const uint8_t no_guid[SMB2_GUID_SIZE];
	struct ipc_command command = { .type = IPC_SEND_BREAK };
	struct connection *other;

	if (!from->authenticated || !memcmp(from->client_guid, no_guid, SMB2_GUID_SIZE))
		return;
	LIST_FOREACH(other, &from->route.section->daemon->connections, link) {
		if (other->ended || !other->authenticated || other == from ||
		    memcmp(other->client_guid, from->client_guid, SMB2_GUID_SIZE) ||
		    !same_server(&other->route.server, &from->route.server))
			continue;
		command.tag = other->tag;
		memcpy(command.lease_break, lease_break, sizeof(command.lease_break));
		dispatch_command(other->worker, &command, NULL);
		return;
	}
}

void connections_handle_event(struct worker *worker, struct ipc_event *event)
{
	struct connection *connection;

	LIST_FOREACH(connection, &worker->daemon->connections, link) {
		if (connection->tag == event->tag && connection->worker == worker)
			break;
	}
	if (!connection)
		return;

	switch (event->type) {
	case IPC_AUTHENTICATED:
		connection->authenticated = true;
		memcpy(connection->client_guid, event->client_guid, SMB2_GUID_SIZE);
		break;
	case IPC_ENDED:
		event->end.detail[sizeof(event->end.detail) - 1] = '\0';
		if (event->end.reason < GATEWAY_NR_REASONS)
			record_end(connection, &event->end);
		break;
	case IPC_LOST_BREAK:
		reroute_break(connection, event->lease_break);
		break;
	case IPC_GONE:
		destroy(connection);
		break;
	}
}

void connections_abandon(struct worker *worker)
{
	struct connection *connection = LIST_FIRST(&worker->daemon->connections), *next;

	for (; connection; connection = next) {
		next = LIST_NEXT(connection, link);
		if (connection->worker != worker)
			continue;
		if (worker->daemon->draining)
			end_with(connection, GATEWAY_REASON_SHUTDOWN, "it was cut short");
		else
			end_with(connection, GATEWAY_REASON_WORKER_DIED, "its worker has gone");
		destroy(connection);
	}
}

void connections_review(struct daemon *daemon)
{
	struct connection *connection;

	LIST_FOREACH(connection, &daemon->connections, link) {
		const struct ipc_command command = {
			.tag = connection->tag,
			.type = IPC_DRAIN,
			.drain_reason = daemon->draining ? GATEWAY_REASON_SHUTDOWN :
							   GATEWAY_REASON_RECONFIGURED,
		};

		if (daemon->draining ||
		    !section_admits(connection->route.section, &connection->route.client))
			dispatch_command(connection->worker, &command, NULL);
	}
}

void connections_visit(struct daemon *daemon, route_visitor *visit, void *context)
{
	const struct connection *connection;

	LIST_FOREACH(connection, &daemon->connections, link) {
		if (!connection->ended)
			visit(&connection->route, context);
	}
}
