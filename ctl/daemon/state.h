/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The daemon's state. One thread uses all of it, so there are no locks.
 *
 * Each section of the configuration file has listening sockets. For each connection that one
 * accepts, the daemon either hands the socket to the server (handed.c), or connects to the server
 * and gives both sockets to a worker, which reports how the connection ended (connections.c).
 * A connector may have several ways to its server to try first (dial.c).
 */
#ifndef CTL_DAEMON_STATE_H
#define CTL_DAEMON_STATE_H

#include <sys/queue.h>
#include <systemd/sd-event.h>

#include "config/config.h"
#include "daemon/lookup.h"
#include "daemon/repairs.h"
#include "daemon/routing.h"
#include "gateway/relay/ipc.h"
#include "lib/hand_off.h"

#define RECENT_FAULTS 32

enum section_state {
	SECTION_LISTENING,
	SECTION_WAITING,
	SECTION_FAILED
};

/*
 * A [listener] or [connector]. One that a reload removed is "retired": it has no configuration,
 * and stays until its connections have gone.
 */
struct section {
	TAILQ_ENTRY(section) link;
	struct daemon *daemon;
	enum relay_role role;
	char name[CONFIG_NAME_SIZE];
	const struct listener_config *listener;
	const struct connector_config *connector;

	enum section_state state;
	struct error error; /* why it is waiting or has failed */
	LIST_HEAD(, listen_socket) sockets;

	unsigned int stats_index; /* its place in each worker's @stats */
	size_t connection_count, handed_count; /* all; and of those, the ones handed over */
	uint64_t accepted, ends[GATEWAY_NR_REASONS];
	struct section_stats handed_stats; /* and what else the daemon counts itself */
	uint64_t
		logged_counters[GATEWAY_NR_COUNTERS]; /* as sections_log_refusals() last saw them */
	LIST_HEAD(, streak) streaks; /* of clients whose connections fail */
	struct error hand_off_error; /* why the latest connection was not handed over, or empty */
	enum hand_off_cause hand_off_cause;

	/* A connector's */
	LIST_HEAD(, dial) dials;
	struct lookup lookup;
	size_t tcp_count; /* of its connections, the ones that have fallen back */
	struct error fallback_cause; /* why the latest connection fell back, or empty */
};

/* Where a connection comes from and leads to */
struct route {
	struct section *section;
	uint64_t id; /* the module's connection ID, or 0 if there is none */
	struct smbrdma_address client, server;
	uint64_t start_nsec; /* when the daemon began to serve it; 0 if an earlier daemon did */
};

typedef void route_visitor(const struct route *route, void *context);

/* A relayed connection */
struct connection {
	LIST_ENTRY(connection) link;
	struct route route;
	struct worker *worker;
	uint64_t tag;
	struct smbrdma_address routed; /* our TCP address if it has a routing rule, else family 0 */
	bool authenticated, ended, over_tcp;
	uint8_t client_guid[SMB2_GUID_SIZE];
};

/* The daemon's handle on a worker process, which runs gateway/relay/worker.c. */
struct worker {
	struct daemon *daemon;
	struct child child;
	sd_event_source *source;
	struct section_stats *stats; /* memory shared with the worker process */
	STAILQ_HEAD(, queued_command) commands; /* queued while the worker's socket is full */
	size_t connection_count;
};

struct recent_fault {
	char section[CONFIG_NAME_SIZE];
	struct smbrdma_address peer;
	uint64_t id, time_nsec;
	struct gateway_end end;
	const char *cure;
};

struct daemon {
	sd_event *loop;
	sd_event_source *reconcile_timer, *upkeep_timer;
	int lock_fd;
	char *config_path;
	uint64_t config_stamp; /* of the files, when @config was read */
	struct config *config;
	uint32_t tag; /* runtime_tag() */
	bool draining;

	struct netlink *netlink;
	bool defaults_pending; /* the module has yet to be given [defaults] */
	struct routing routing;

	TAILQ_HEAD(, section) sections;
	LIST_HEAD(, waiting) waiting;
	LIST_HEAD(, connection) connections;
	uint64_t last_tag;
	struct worker *workers;
	unsigned int worker_count;

	struct recent_fault recent[RECENT_FAULTS];
	uint64_t fault_count;
	struct repair repairs[NR_REPAIRS];

	struct handed_set *handed;
	struct watchers *watchers;
	struct control_server *control;
	struct http_server *http;
};

static inline const char *section_kind(const struct section *section)
{
	return section->role == RELAY_LISTENER ? "listener" : "connector";
}

static inline bool section_is_retired(const struct section *section)
{
	return !section->listener && !section->connector;
}

#endif
