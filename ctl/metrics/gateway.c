// SPDX-License-Identifier: GPL-2.0
/*
 * The gateway's metrics, made from the daemon's status. Labels are only section names and fixed
 * lists, so the number of series is bounded.
 */
#include <string.h>

#include "gateway/smb2/names.h"
#include "lib/json.h"
#include "lib/util.h"
#include "metrics/format.h"
#include "metrics/gateway.h"

struct family {
	const char *name, *type, *help;
	void (*write)(FILE *out, const struct family *family, const char *kind,
		      struct json_object *section);
	const char *path; /* of the value in a section's status, as for json_get() */
};

static void write_up(FILE *out, const struct family *family, const char *kind,
		     struct json_object *section)
{
	metrics_sample(out, family->name,
		       !strcmp(json_get_text(section, family->path), "listening"), "kind", kind,
		       "section", json_get_text(section, "name"), NULL);
}

static void write_number(FILE *out, const struct family *family, const char *kind,
			 struct json_object *section)
{
	metrics_sample(out, family->name, json_get_number(section, family->path), "kind", kind,
		       "section", json_get_text(section, "name"), NULL);
}

static void write_ends(FILE *out, const struct family *family, const char *kind,
		       struct json_object *section)
{
	struct json_object *ends = json_get(section, family->path);

	if (!json_object_is_type(ends, json_type_object))
		return;
	json_object_object_foreach(ends, reason, count)
		metrics_sample(out, family->name, json_object_get_uint64(count), "kind", kind,
			       "section", json_get_text(section, "name"), "reason", reason, NULL);
}

#define COUNTER_FAMILY(id, name, meaning) \
	{ "gateway_" name "_total", "counter", meaning, write_number, "counters/" name },

static const struct family families[] = {
	{ "gateway_up", "gauge", "Whether a section accepts connections", write_up, "state" },
	{ "gateway_connections", "gauge", "Connections now", write_number, "connections" },
	{ "gateway_handed_connections", "gauge", "Of those, the ones that the server holds",
	  write_number, "handed-over" },
	{ "gateway_tcp_connections", "gauge", "Connections now that have fallen back to TCP",
	  write_number, "over-tcp" },
	{ "gateway_memory_bytes", "gauge", "Memory held in buffers", write_number, "memory" },
	{ "gateway_connections_ended_total", "counter", "Connections ended", write_ends, "ends" },
	GATEWAY_COUNTERS(COUNTER_FAMILY)
};

static void write_sections(FILE *out, const struct family *family, const char *kind,
			   struct json_object *sections)
{
	if (json_object_is_type(sections, json_type_array))
		for (size_t i = 0; i < json_object_array_length(sections); i++)
			family->write(out, family, kind, json_object_array_get_idx(sections, i));
}

static void write_repairs(FILE *out, struct json_object *repairs)
{
	struct json_object *repair;

	if (repairs)
		metrics_family(out, "daemon_repairs_total", "counter",
			       "Things that the daemon had set up and found gone");
	json_for_each(repair, repairs)
		metrics_sample(out, "daemon_repairs_total", json_get_number(repair, "count"),
			       "kind", json_get_text(repair, "name"), NULL);
}

void metrics_write_gateway(FILE *out, struct json_object *status)
{
	metrics_family(out, "daemon_up", "gauge", "Whether the daemon answers");
	metrics_sample(out, "daemon_up", !!status, NULL);
	write_repairs(out, json_get(status, "repairs"));
	for (size_t i = 0; status && i < ARRAY_SIZE(families); i++) {
		metrics_family(out, families[i].name, families[i].type, families[i].help);
		write_sections(out, &families[i], "listener", json_get(status, "listeners"));
		write_sections(out, &families[i], "connector", json_get(status, "connectors"));
	}
}
