// SPDX-License-Identifier: GPL-2.0
/* Looks for each thing that can go missing, has its owner restore it, and reports that. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "daemon/control_server.h"
#include "daemon/defaults.h"
#include "daemon/http.h"
#include "daemon/listen.h"
#include "daemon/lock.h"
#include "daemon/reconcile.h"
#include "daemon/sections.h"
#include "daemon/upkeep.h"

#define INTERVAL_USEC 1000000

void upkeep_routes(struct daemon *daemon)
{
	unsigned int restored = 0;
	struct error error;
	int err = routing_restore_routes(&daemon->routing, &restored, &error);

	repair_report(daemon->repairs, REPAIR_ROUTES, restored, err ? &error : NULL);
}

void upkeep_rules(struct daemon *daemon)
{
	const struct connection *connection;
	unsigned int restored = 0;
	bool failed = false;
	struct error error;

	LIST_FOREACH(connection, &daemon->connections, link) {
		int added = 0;

		if (connection->routed.family)
			added = routing_restore_rule(&daemon->routing, &connection->routed,
						     &connection->route.server, &error);
		restored += added > 0;
		failed |= added < 0;
	}
	repair_report(daemon->repairs, REPAIR_RULES, restored, failed ? &error : NULL);
}

/* Returns 1 if it has taken a new lock, 0 if the old one holds, or a negative errno. */
static int restore_lock(struct daemon *daemon, struct error *error)
{
	int fd;

	if (lock_is_in_place(daemon->lock_fd))
		return 0;
	fd = lock_take(1, error);
	if (fd < 0)
		return fd;
	close(daemon->lock_fd);
	daemon->lock_fd = fd;
	routing_change_lock(&daemon->routing, fd);
	return 1;
}

/* Without the lock, the other files may be another daemon's. */
static void keep_runtime_directory(struct daemon *daemon)
{
	unsigned int restored = 0;
	struct error error;
	int result = restore_lock(daemon, &error);

	if (result >= 0) {
		restored = result + defaults_restore_list(&daemon->config->defaults);
		result = control_server_restore(daemon, &error);
	}
	repair_report(daemon->repairs, REPAIR_RUNTIME, restored + (result > 0),
		      result < 0 ? &error : NULL);
}

static void keep_sweeper(struct daemon *daemon)
{
	struct error error;
	int result = routing_restore_sweeper(&daemon->routing, &error);

	repair_report(daemon->repairs, REPAIR_SWEEPER, result > 0, result < 0 ? &error : NULL);
}

/* If one cannot be opened again, its section or the metrics server says why. */
static void keep_sockets(struct daemon *daemon)
{
	unsigned int dead = listen_close_dead(daemon) + http_stop_if_deaf(daemon);

	if (dead)
		reconcile(daemon);
	repair_report(daemon->repairs, REPAIR_SOCKETS, dead, NULL);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *context)
{
	struct daemon *daemon = context;

	(void)usec;
	keep_runtime_directory(daemon);
	keep_sweeper(daemon);
	keep_sockets(daemon);
	if (*daemon->repairs[REPAIR_ROUTES].error.text)
		upkeep_routes(daemon);
	if (*daemon->repairs[REPAIR_RULES].error.text)
		upkeep_rules(daemon);
	sections_log_refusals(daemon);

	sd_event_source_set_time_relative(source, INTERVAL_USEC);
	sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
	return 0;
}

int upkeep_start(struct daemon *daemon, struct error *error)
{
	int err = sd_event_add_time_relative(daemon->loop, &daemon->upkeep_timer, CLOCK_MONOTONIC,
					     INTERVAL_USEC, 0, on_timer, daemon);

	return err < 0 ? error_set(error, -err, "cannot make a timer: %s", strerror(-err)) : 0;
}

void upkeep_stop(struct daemon *daemon)
{
	daemon->upkeep_timer = sd_event_source_disable_unref(daemon->upkeep_timer);
}
