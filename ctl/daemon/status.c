// SPDX-License-Identifier: GPL-2.0
#include <json.h>
#include <unistd.h>

#include "common/escape.h"
#include "common/units.h"
#include "common/util.h"
#include "daemon/sections.h"
#include "daemon/status.h"

#define COUNTER_NAME(id, name, meaning) name,

static void add_text(struct json_object *object, const char *key, const char *raw)
{
	char text[4096];

	json_object_object_add(object, key,
			       json_object_new_string(escape(raw, text, sizeof(text))));
}

static void add_number(struct json_object *object, const char *key, uint64_t number)
{
	json_object_object_add(object, key, json_object_new_uint64(number));
}

static struct json_object *describe_section(const struct section *section)
{
	static const char *const counter_names[] = { GATEWAY_COUNTERS(COUNTER_NAME) };
	static const char *const state_names[] = {
		[SECTION_LISTENING] = "listening",
		[SECTION_WAITING] = "waiting",
		[SECTION_FAILED] = "failed",
	};
	struct json_object *object = json_object_new_object();
	struct json_object *counters = json_object_new_object(), *ends = json_object_new_object();
	const struct smbrdma_address *target = section->listener ? &section->listener->forward :
								   &section->connector->server;
	struct account total;

	section_total(section, &total);
	for (int counter = 0; counter < GATEWAY_NR_COUNTERS; counter++)
		add_number(counters, counter_names[counter], total.counters[counter]);
	for (int reason = 0; reason < GATEWAY_NR_REASONS; reason++)
		add_number(ends, gateway_reason_name(reason), section->ends[reason]);

	add_text(object, "name", section->name);
	add_text(object, "state", state_names[section->state]);
	if (section->state != SECTION_LISTENING)
		add_text(object, "error", section->error.text);
	if (target->family)
		add_text(object, "target", address_text(target));
	add_number(object, "connections", section->connection_count);
	add_number(object, "memory", total.memory);
	json_object_object_add(object, "counters", counters);
	json_object_object_add(object, "ends", ends);
	return object;
}

static struct json_object *describe_sections(struct daemon *daemon, enum relay_role role)
{
	struct json_object *array = json_object_new_array();
	const struct section *section;

	TAILQ_FOREACH(section, &daemon->sections, link) {
		if (section->role == role && !section_is_retired(section))
			json_object_array_add(array, describe_section(section));
	}
	return array;
}

static struct json_object *describe_recent(const struct daemon *daemon)
{
	uint64_t count = daemon->fault_count, now = monotonic_nsec();
	struct json_object *array = json_object_new_array();

	for (uint64_t i = count > RECENT_FAULTS ? count - RECENT_FAULTS : 0; i < count; i++) {
		const struct recent_fault *recent = &daemon->recent[i % RECENT_FAULTS];
		struct json_object *object = json_object_new_object();

		add_text(object, "section", recent->section);
		add_text(object, "peer", address_text(&recent->peer));
		add_text(object, "reason", gateway_reason_name(recent->fault.reason));
		add_text(object, "detail", recent->fault.detail);
		add_text(object, "cure", gateway_reason_cure(recent->fault.reason));
		add_number(object, "id", recent->id);
		add_number(object, "age", (now - recent->time_nsec) / NSEC_PER_MSEC);
		json_object_array_add(array, object);
	}
	return array;
}

struct json_object *status_describe(struct daemon *daemon)
{
	struct json_object *status = json_object_new_object();

	add_number(status, "pid", getpid());
	add_number(status, "workers", daemon->worker_count);
	add_text(status, "config", daemon->config_path);
	json_object_object_add(status, "draining", json_object_new_boolean(daemon->draining));
	json_object_object_add(status, "listeners", describe_sections(daemon, RELAY_LISTENER));
	json_object_object_add(status, "connectors", describe_sections(daemon, RELAY_CONNECTOR));
	json_object_object_add(status, "recent", describe_recent(daemon));
	return status;
}
