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
#include "lib/socket.h"
#include "lib/util.h"

static void record_end(struct connection *connection, const struct gateway_end *end)
{
	const char *cure = gateway_reason_cure(end->reason);
	struct section *section = connection->section;
	struct daemon *daemon = section->daemon;
	struct recent_fault *recent;

	if (connection->ended)
		return;
	connection->ended = true;
	section->ends[end->reason]++;
	if (!cure || log_ratelimit())
		log_line(cure ? LOG_WARNING : LOG_DEBUG,
			 "%s %s: connection %" PRIu64 " from %s to %s ended: %s: %s%s%s",
			 section_kind(section), section->name, connection->id,
			 address_text(&connection->client), address_text(&connection->server),
			 gateway_reason_name(end->reason), end->detail, cure ? "; " : "",
			 cure ?: "");
	if (!cure)
		return;

	recent = &daemon->recent[daemon->fault_count++ % RECENT_FAULTS];
	*recent = (struct recent_fault){
		.peer = connection->client,
		.id = connection->id,
		.time_nsec = monotonic_nsec(),
		.end = *end,
	};
	memcpy(recent->section, section->name, sizeof(recent->section));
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
		routing_remove(&connection->section->daemon->routing, &connection->routed,
			       &connection->server);
}

static void destroy(struct connection *connection)
{
	struct daemon *daemon = connection->section->daemon;

	remove_rule(connection);
	LIST_REMOVE(connection, link);
	connection->section->connection_count--;
	connection->worker->connection_count--;
	free(connection);
	sections_reap(daemon);
	if (daemon->draining && LIST_EMPTY(&daemon->connections))
		sd_event_exit(daemon->loop, EXIT_SUCCESS);
}

/*
 * By default the server is at the address that the client connected to. To keep the client's
 * address, a loopback "forward" must take the client's IP version.
 */
static struct smbrdma_address choose_forward(const struct listener_config *listener, int fd)
{
	static const struct smbrdma_address loopback4 = { AF_INET, .addr = { 127, 0, 0, 1 } };
	static const struct smbrdma_address loopback6 = { AF_INET6, .addr[15] = 1 };
	struct smbrdma_address local = socket_local_address(fd), forward = listener->forward;

	if (!forward.family) {
		forward = local;
		forward.port = SMB_TCP_PORT;
	} else if (listener->preserve_address && forward.family != local.family) {
		forward = local.family == AF_INET ? loopback4 : loopback6;
		forward.port = listener->forward.port;
	}
	return forward;
}

/* Tells the module the connection's TCP address, which smbstatus and ss show, and learns its ID. */
static void link_to_tcp(struct connection *connection, int rdma_fd, struct smbrdma_address relay)
{
	struct smbrdma_info info;

	setsockopt(rdma_fd, SOL_SMBRDMA, SMBRDMA_SO_RELAY, &relay, sizeof(relay));
	if (!socket_get_info(rdma_fd, &info))
		connection->id = info.id;
}

static int connect_for_listener(struct connection *connection, int client_fd, struct error *error)
{
	struct section *section = connection->section;
	struct smbrdma_address source = connection->client;
	int fd;

	connection->server = choose_forward(section->listener, client_fd);
	if (section->listener->preserve_address)
		fd = transparent_connect(&section->daemon->routing, &source, &connection->server,
					 error);
	else
		fd = socket_connect_tcp(&connection->server, error);
	if (fd >= 0 && section->listener->preserve_address)
		connection->routed = source;
	link_to_tcp(connection, client_fd, socket_local_address(fd));
	return fd;
}

static int connect_for_connector(struct connection *connection, int client_fd, struct error *error)
{
	int fd;

	socket_tune_tcp(client_fd);
	connection->server = connection->section->connector->server;
	fd = socket_connect_rdma(&connection->server, SOCKET_NO_WAIT, error);
	if (fd >= 0)
		link_to_tcp(connection, fd, connection->client);
	return fd;
}

static enum gateway_reason reason_of_connect_error(int err)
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
static bool hand_over(const struct connection *draft, const int fds[2])
{
	struct connection *connection = malloc(sizeof(*connection));
	struct section *section = draft->section;
	struct worker *worker = dispatch_choose_worker(section->daemon);
	const struct ipc_command command = {
		.tag = draft->tag,
		.type = IPC_START,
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
	LIST_INSERT_HEAD(&section->daemon->connections, connection, link);
	log_line(LOG_DEBUG, "%s %s: connection %" PRIu64 " from %s to %s", section_kind(section),
		 section->name, connection->id, address_text(&connection->client),
		 address_text(&connection->server));
	return true;
}

void connection_open(struct section *section, int fd, const struct smbrdma_address *client)
{
	struct connection draft = {
		.section = section,
		.tag = ++section->daemon->last_tag,
		.client = *client,
	};
	struct error error;
	int fds[2] = { fd };

	section->accepted++;
	if (section->role == RELAY_LISTENER)
		fds[1] = connect_for_listener(&draft, fd, &error);
	else
		fds[1] = connect_for_connector(&draft, fd, &error);

	if (fds[1] < 0) {
		end_with(&draft, reason_of_connect_error(fds[1]), error.text);
		close(fd);
	} else if (!hand_over(&draft, fds)) {
		end_with(&draft, GATEWAY_REASON_NO_RESOURCES, "no worker could take it");
		close(fds[0]);
		close(fds[1]);
		remove_rule(&draft);
	}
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
	LIST_FOREACH(other, &from->section->daemon->connections, link) {
		if (other->ended || !other->authenticated || other == from ||
		    memcmp(other->client_guid, from->client_guid, SMB2_GUID_SIZE) ||
		    !same_server(&other->server, &from->server))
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

static bool is_admitted(const struct connection *connection)
{
	const struct listener_config *listener = connection->section->listener;

	if (!listener)
		return connection->section->connector;
	for (size_t i = 0; i < listener->allow_count; i++) {
		if (network_contains(&listener->allow[i], &connection->client))
			return true;
	}
	return !listener->allow_count;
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

		if (daemon->draining || !is_admitted(connection))
			dispatch_command(connection->worker, &command, NULL);
	}
}
