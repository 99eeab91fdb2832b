// SPDX-License-Identifier: GPL-2.0
/* Builds the daemon's JSON answer to a status request. */
#include <unistd.h>

#include "daemon/handed.h"
#include "daemon/reload.h"
#include "daemon/sections.h"
#include "daemon/status.h"
#include "lib/json.h"
#include "lib/units.h"
#include "lib/util.h"

#define COUNTER_NAME(id, name, meaning) name,

static const struct smbrdma_address *target_of(const struct section *section)
{
	const struct connector_config *connector = section->connector;

	if (!connector)
		return &section->listener->forward;
	if (*connector->host && !strcmp(section->lookup.name, connector_server_text(connector)))
		return section->lookup.found.addresses;
	return &connector->server;
}

static struct json_object *describe_section(const struct section *section)
{
	static const char *const counter_names[] = { GATEWAY_COUNTERS(COUNTER_NAME) };
	static const char *const state_names[] = {
		[SECTION_LISTENING] = "listening",
		[SECTION_WAITING] = "waiting",
		[SECTION_FAILED] = "failed",
	};
	struct json_object *object = json_new_object();
	struct json_object *counters = json_new_object(), *ends = json_new_object();
	struct section_stats total;

	section_total(section, &total);
	for (int counter = 0; counter < GATEWAY_NR_COUNTERS; counter++)
		json_set_number(counters, counter_names[counter], total.counters[counter]);
	for (int reason = 0; reason < GATEWAY_NR_REASONS; reason++)
		json_set_number(ends, gateway_reason_name(reason), section->ends[reason]);

	json_set_text(object, "name", section->name);
	json_set_text(object, "state", state_names[section->state]);
	if (section->state != SECTION_LISTENING)
		json_set_text(object, "error", section->error.text);
	json_set_address(object, "target", target_of(section));
	json_set_number(object, "connections", section->connection_count);
	if (section->listener) {
		json_set_text(object, "hand-off", hand_off_names[section->listener->hand_off]);
		json_set_number(object, "handed-over", section->handed_count);
		json_set_text(object, "hand-off-error", section->hand_off_error.text);
		json_set_text(object, "hand-off-cause",
			      hand_off_cause_names[section->hand_off_cause]);
	} else {
		json_set_text(object, "server-name", section->connector->host);
		json_set_text(object, "fallback", section->connector->fallback ? "tcp" : "no");
		json_set_number(object, "over-tcp", section->tcp_count);
		json_set_text(object, "fallback-cause", section->fallback_cause.text);
	}
	json_set_number(object, "memory", total.memory);
	json_set(object, "counters", counters);
	json_set(object, "ends", ends);
	return object;
}

static struct json_object *describe_sections(struct daemon *daemon, enum relay_role role)
{
	struct json_object *array = json_new_array();
	const struct section *section;

	TAILQ_FOREACH(section, &daemon->sections, link) {
		if (section->role == role && !section_is_retired(section))
			json_append(array, describe_section(section));
	}
	return array;
}

static struct json_object *describe_recent(const struct daemon *daemon)
{
	uint64_t count = daemon->fault_count, now = monotonic_nsec();
	struct json_object *array = json_new_array();

	for (uint64_t i = count > RECENT_FAULTS ? count - RECENT_FAULTS : 0; i < count; i++) {
		const struct recent_fault *recent = &daemon->recent[i % RECENT_FAULTS];
		struct json_object *object = json_new_object();

		json_set_text(object, "section", recent->section);
		json_set_address(object, "peer", &recent->peer);
		json_set_text(object, "reason", gateway_reason_name(recent->end.reason));
		json_set_text(object, "detail", recent->end.detail);
		json_set_text(object, "cure", recent->cure);
		json_set_number(object, "id", recent->id);
		json_set_number(object, "age", (now - recent->time_nsec) / NSEC_PER_MSEC);
		json_append(array, object);
	}
	return array;
}

static struct json_object *describe_repairs(const struct daemon *daemon)
{
	struct json_object *array = json_new_array();

	for (int kind = 0; kind < NR_REPAIRS; kind++) {
		struct json_object *object = json_append(array, json_new_object());
		const struct repair *repair = &daemon->repairs[kind];

		json_set_text(object, "name", repair_specs[kind].name);
		json_set_text(object, "what", repair_specs[kind].noun);
		json_set_number(object, "count", repair->count);
		json_set_number_if(object, "age",
				   (monotonic_nsec() - repair->time_nsec) / NSEC_PER_MSEC,
				   repair->count);
		json_set_text(object, "error", repair->error.text);
		json_set_text(object, "cure", repair_specs[kind].cure);
	}
	return array;
}

struct json_object *status_describe(struct daemon *daemon)
{
	struct json_object *status = json_new_object();

	handed_refresh(daemon);
	json_set_number(status, "pid", getpid());
	json_set_number(status, "workers", daemon->worker_count);
	json_set_text(status, "config", daemon->config_path);
	json_set_flag(status, "config-changed", config_file_changed(daemon));
	json_set_flag(status, "draining", daemon->draining);
	json_set(status, "listeners", describe_sections(daemon, RELAY_LISTENER));
	json_set(status, "connectors", describe_sections(daemon, RELAY_CONNECTOR));
	json_set(status, "recent", describe_recent(daemon));
	json_set(status, "repairs", describe_repairs(daemon));
	return status;
}
