// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "lib/json.h"
#include "lib/units.h"
#include "lib/util.h"
#include "daemon/sections.h"
#include "daemon/status.h"

#define COUNTER_NAME(id, name, meaning) name,

static struct json_object *describe_section(const struct section *section)
{
	static const char *const counter_names[] = { GATEWAY_COUNTERS(COUNTER_NAME) };
	static const char *const state_names[] = {
		[SECTION_LISTENING] = "listening",
		[SECTION_WAITING] = "waiting",
		[SECTION_FAILED] = "failed",
	};
	struct json_object *object = data_object();
	struct json_object *counters = data_object(), *ends = data_object();
	const struct smbrdma_address *target = section->listener ? &section->listener->forward :
								   &section->connector->server;
	struct account total;

	section_total(section, &total);
	for (int counter = 0; counter < GATEWAY_NR_COUNTERS; counter++)
		data_put_number(counters, counter_names[counter], total.counters[counter]);
	for (int reason = 0; reason < GATEWAY_NR_REASONS; reason++)
		data_put_number(ends, gateway_reason_name(reason), section->ends[reason]);

	data_put_text(object, "name", section->name);
	data_put_text(object, "state", state_names[section->state]);
	if (section->state != SECTION_LISTENING)
		data_put_text(object, "error", section->error.text);
	data_put_address(object, "target", target);
	data_put_number(object, "connections", section->connection_count);
	data_put_number(object, "memory", total.memory);
	data_put(object, "counters", counters);
	data_put(object, "ends", ends);
	return object;
}

static struct json_object *describe_sections(struct daemon *daemon, enum relay_role role)
{
	struct json_object *array = data_array();
	const struct section *section;

	TAILQ_FOREACH(section, &daemon->sections, link) {
		if (section->role == role && !section_is_retired(section))
			data_append(array, describe_section(section));
	}
	return array;
}

static struct json_object *describe_recent(const struct daemon *daemon)
{
	uint64_t count = daemon->fault_count, now = monotonic_nsec();
	struct json_object *array = data_array();

	for (uint64_t i = count > RECENT_FAULTS ? count - RECENT_FAULTS : 0; i < count; i++) {
		const struct recent_fault *recent = &daemon->recent[i % RECENT_FAULTS];
		struct json_object *object = data_object();

		data_put_text(object, "section", recent->section);
		data_put_address(object, "peer", &recent->peer);
		data_put_text(object, "reason", gateway_reason_name(recent->fault.reason));
		data_put_text(object, "detail", recent->fault.detail);
		data_put_text(object, "cure", gateway_reason_cure(recent->fault.reason));
		data_put_number(object, "id", recent->id);
		data_put_number(object, "age", (now - recent->time_nsec) / NSEC_PER_MSEC);
		data_append(array, object);
	}
	return array;
}

struct json_object *status_describe(struct daemon *daemon)
{
	struct json_object *status = data_object();

	data_put_number(status, "pid", getpid());
	data_put_number(status, "workers", daemon->worker_count);
	data_put_text(status, "config", daemon->config_path);
	data_put_flag(status, "draining", daemon->draining);
	data_put(status, "listeners", describe_sections(daemon, RELAY_LISTENER));
	data_put(status, "connectors", describe_sections(daemon, RELAY_CONNECTOR));
	data_put(status, "recent", describe_recent(daemon));
	return status;
}
