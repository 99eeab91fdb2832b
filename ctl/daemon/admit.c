// SPDX-License-Identifier: GPL-2.0
/* Holds an accepted connection, unread, for as long as backoff.c asks. */
#include <stdlib.h>

#include "daemon/admit.h"
#include "daemon/backoff.h"
#include "daemon/connections.h"
#include "daemon/dial.h"
#include "daemon/handed.h"
#include "daemon/sections.h"
#include "lib/util.h"

#define ACCURACY_USEC 10000

struct waiting {
	LIST_ENTRY(waiting) link;
	struct route route;
	int fd;
	bool turn_away;
	sd_event_source *timer;
};

/* The module checked "allow" at the request, and a reload may have changed it since. */
static void serve(const struct route *route, int fd)
{
	if (!section_admits(route->section, &route->client))
		connection_refuse(route, fd, GATEWAY_REASON_RECONFIGURED,
				  "it is no longer admitted");
	else if (route->section->listener)
		handed_open(route, fd);
	else
		dial_start(route, fd);
}

static void end_wait(struct waiting *waiting)
{
	const struct route *route = &waiting->route;
	struct section *section = route->section;
	int fd = waiting->fd;

	waiting->route.start_nsec = monotonic_nsec();
	if (section->daemon->draining)
		connection_refuse(route, fd, GATEWAY_REASON_SHUTDOWN,
				  "it had not reached the server");
	else if (waiting->turn_away && section_admits(section, &route->client))
		connection_refuse(route, fd, GATEWAY_REASON_HELD_OFF,
				  "its client keeps repeating a fault");
	else
		serve(route, fd);

	section->connection_count--;
	sd_event_source_disable_unref(waiting->timer);
	LIST_REMOVE(waiting, link);
	free(waiting);
	sections_reap(section->daemon);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *waiting)
{
	(void)source;
	(void)usec;
	end_wait(waiting);
	return 0;
}

void admit(struct section *section, int fd, const struct smbrdma_address *client)
{
	const struct route route = connection_route(section, fd, client);
	struct backoff_verdict verdict = backoff_judge(&route, route.start_nsec);
	struct waiting *waiting = verdict.wait_nsec ? calloc(1, sizeof(*waiting)) : NULL;

	if (!waiting || sd_event_add_time(section->daemon->loop, &waiting->timer, CLOCK_MONOTONIC,
					  (route.start_nsec + verdict.wait_nsec) / 1000,
					  ACCURACY_USEC, on_timer, waiting) < 0) {
		free(waiting);
		serve(&route, fd);
		return;
	}
	waiting->route = route;
	waiting->fd = fd;
	waiting->turn_away = verdict.turn_away;
	LIST_INSERT_HEAD(&section->daemon->waiting, waiting, link);
	section->connection_count++;
	section->handed_stats.counters[GATEWAY_COUNTER_DELAYED]++;
}

void admit_stop(struct daemon *daemon)
{
	struct waiting *waiting = LIST_FIRST(&daemon->waiting), *next;

	for (; waiting; waiting = next) {
		next = LIST_NEXT(waiting, link);
		end_wait(waiting);
	}
}

void admit_visit(struct daemon *daemon, route_visitor *visit, void *context)
{
	const struct waiting *waiting;

	LIST_FOREACH(waiting, &daemon->waiting, link)
		visit(&waiting->route, context);
}
