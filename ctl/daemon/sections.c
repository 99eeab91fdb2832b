// SPDX-License-Identifier: GPL-2.0
/* Keeps a struct section for each [listener] and [connector], across reloads. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/backoff.h"
#include "daemon/log.h"
#include "daemon/schedule.h"
#include "daemon/sections.h"
#include "lib/util.h"

struct section *section_find(struct daemon *daemon, enum relay_role role, const char *name)
{
	struct section *section;

	TAILQ_FOREACH(section, &daemon->sections, link) {
		if (section->role == role && !strcmp(section->name, name))
			return section;
	}
	return NULL;
}

static unsigned int find_free_stats_index(struct daemon *daemon)
{
	bool taken[GATEWAY_MAX_SECTIONS + 1] = {};
	const struct section *section;
	unsigned int stats_index = 0;

	TAILQ_FOREACH(section, &daemon->sections, link)
		taken[section->stats_index] = true;
	while (taken[stats_index])
		stats_index++;
	return stats_index;
}

static int prepare(struct daemon *daemon, enum relay_role role, const char *name,
		   struct error *error)
{
	struct section *section;
	unsigned int stats_index;

	if (section_find(daemon, role, name))
		return 0;
	stats_index = find_free_stats_index(daemon);
	section = malloc(sizeof(*section));
	if (!section)
		return error_set(error, ENOMEM, "out of memory");

	*section = (struct section){
		.daemon = daemon,
		.role = role,
		.state = SECTION_WAITING,
		.stats_index = stats_index,
	};
	snprintf(section->name, sizeof(section->name), "%s", name);
	for (unsigned int i = 0; i < daemon->worker_count; i++)
		daemon->workers[i].stats[stats_index] = (struct section_stats){};
	TAILQ_INSERT_TAIL(&daemon->sections, section, link);
	return 0;
}

int sections_check_room(struct daemon *daemon, const struct config *config, struct error *error)
{
	size_t count = config->listener_count + config->connector_count;
	const struct section *section;

	/* A section that is removed keeps its statistics until the switch is over. */
	TAILQ_FOREACH(section, &daemon->sections, link) {
		if (section->role == RELAY_LISTENER)
			count += !config_find_listener(config, section->name);
		else
			count += !config_find_connector(config, section->name);
	}
	if (count > GATEWAY_MAX_SECTIONS)
		return error_set(error, EINVAL, "%s: more than %u listeners and connectors",
				 daemon->config_path, GATEWAY_MAX_SECTIONS);
	return 0;
}

int sections_prepare(struct daemon *daemon, const struct config *config, struct error *error)
{
	int err = sections_check_room(daemon, config, error);

	for (size_t i = 0; !err && i < config->listener_count; i++)
		err = prepare(daemon, RELAY_LISTENER, config->listeners[i].name, error);
	for (size_t i = 0; !err && i < config->connector_count; i++)
		err = prepare(daemon, RELAY_CONNECTOR, config->connectors[i].name, error);
	return err;
}

void sections_switch(struct daemon *daemon, const struct config *config)
{
	struct section *section;

	TAILQ_FOREACH(section, &daemon->sections, link) {
		section->listener = NULL;
		section->connector = NULL;
		backoff_clear(section);
	}
	for (size_t i = 0; config && i < config->listener_count; i++) {
		section = section_find(daemon, RELAY_LISTENER, config->listeners[i].name);
		section->listener = &config->listeners[i];
	}
	for (size_t i = 0; config && i < config->connector_count; i++) {
		section = section_find(daemon, RELAY_CONNECTOR, config->connectors[i].name);
		section->connector = &config->connectors[i];
	}
}

void sections_reap(struct daemon *daemon)
{
	struct section *section = TAILQ_FIRST(&daemon->sections), *next;

	for (; section; section = next) {
		next = TAILQ_NEXT(section, link);
		if (section_is_retired(section) && !section->connection_count) {
			TAILQ_REMOVE(&daemon->sections, section, link);
			backoff_clear(section);
			free(section);
		}
	}
}

void section_total(const struct section *section, struct section_stats *total)
{
	const struct daemon *daemon = section->daemon;

	*total = section->handed_stats;
	for (unsigned int i = 0; i < daemon->worker_count; i++) {
		const volatile struct section_stats *part =
			&daemon->workers[i].stats[section->stats_index];

		for (int counter = 0; counter < GATEWAY_NR_COUNTERS; counter++)
			total->counters[counter] += part->counters[counter];
		total->memory += part->memory;
	}
	total->counters[GATEWAY_COUNTER_ACCEPTED] = section->accepted;
}

bool section_admits(const struct section *section, const struct smbrdma_address *client)
{
	return section->listener ? listener_admits(section->listener, client) :
				   !!section->connector;
}

/* A connector's server may be up and serve TCP, and still not be reachable over RDMA. */
static const char *cure_for(const struct section *section, enum gateway_reason reason)
{
	if (section->role == RELAY_CONNECTOR && reason == GATEWAY_REASON_SERVER_UNREACHABLE)
		return "start SMB Direct on the server (for Samba, the service smbdirect), check the way to it with \"smbdirectctl ping\", or correct \"server\"";
	return gateway_reason_cure(reason);
}

void section_record_end(const struct route *route, const struct gateway_end *end)
{
	struct section *section = route->section;
	const char *cure = cure_for(section, end->reason);
	struct daemon *daemon = section->daemon;
	struct recent_fault *recent;

	section->ends[end->reason]++;
	if (!cure || log_ratelimit())
		log_line(cure ? LOG_WARNING : LOG_DEBUG,
			 "%s %s: connection %" PRIu64 " from %s to %s ended: %s: %s%s%s",
			 section_kind(section), section->name, route->id,
			 address_text(&route->client), address_text(&route->server),
			 gateway_reason_name(end->reason), end->detail, cure ? "; " : "",
			 cure ?: "");
	if (backoff_note_end(route, end, monotonic_nsec()))
		schedule_reconcile(daemon);
	if (!cure)
		return;

	recent = &daemon->recent[daemon->fault_count++ % RECENT_FAULTS];
	*recent = (struct recent_fault){
		.peer = route->client,
		.id = route->id,
		.time_nsec = monotonic_nsec(),
		.end = *end,
		.cure = cure,
	};
	memcpy(recent->section, section->name, sizeof(recent->section));
}

static void log_refusals(struct section *section)
{
	static const struct {
		enum gateway_counter counter;
		enum gateway_reason reason;
	} kinds[] = {
		{ GATEWAY_COUNTER_OVERSIZED_REQUESTS, GATEWAY_REASON_REQUEST_TOO_LARGE },
		{ GATEWAY_COUNTER_OVERSIZED_REPLIES, GATEWAY_REASON_REPLY_TOO_LARGE },
		{ GATEWAY_COUNTER_SIGNED_PLACEMENTS, GATEWAY_REASON_SIGNED_PLACEMENT },
	};
	struct section_stats total;

	section_total(section, &total);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		uint64_t *logged = &section->logged_counters[kinds[i].counter];
		uint64_t count = total.counters[kinds[i].counter] - *logged;

		*logged += count;
		if (count && log_ratelimit())
			log_line(LOG_WARNING, "%s %s: %" PRIu64 " request%s failed: %s; %s",
				 section_kind(section), section->name, count, count == 1 ? "" : "s",
				 gateway_reason_name(kinds[i].reason),
				 gateway_reason_cure(kinds[i].reason));
	}
}

void sections_log_refusals(struct daemon *daemon)
{
	struct section *section;

	TAILQ_FOREACH(section, &daemon->sections, link)
		log_refusals(section);
}
