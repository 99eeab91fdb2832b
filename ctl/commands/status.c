// SPDX-License-Identifier: GPL-2.0
/* "status": the module's totals, devices, listeners and recent ends, and the daemon's state. */
#include <errno.h>
#include <string.h>

#include "command.h"
#include "daemon/control.h"
#include "describe.h"

#define RECENT_SHOWN 10

enum {
	OPTION_ALL
};

static const struct view listener_section_table[] = {
	{ "NAME", .path = "name" },
	{ "STATE", .path = "state" },
	{ "TARGET", "target", STYLE_ADDRESS, .optional = true },
	{ "CONNECTIONS", "connections", .style = STYLE_NUMBER },
	{ "HANDED OVER", "handed-over", STYLE_NUMBER, .optional = true },
	{ "MEMORY", "memory", .style = STYLE_BYTES },
	{ "ERROR", "error", .optional = true },
	{},
};

static const struct view connector_section_table[] = {
	{ "NAME", .path = "name" },
	{ "STATE", .path = "state" },
	{ "SERVER", "server-name", .optional = true },
	{ "TARGET", "target", STYLE_ADDRESS, .optional = true },
	{ "CONNECTIONS", "connections", .style = STYLE_NUMBER },
	{ "OVER TCP", "over-tcp", STYLE_NUMBER, .optional = true },
	{ "FALLBACKS", "counters/tcp-fallbacks", STYLE_NUMBER, .optional = true },
	{ "MEMORY", "memory", .style = STYLE_BYTES },
	{ "ERROR", "error", .optional = true },
	{ "WHY TCP", "fallback-cause", .optional = true },
	{},
};

static const struct view recent_table[] = {
	{ "AGO", "ended", .style = STYLE_MSEC },    { "ID", "id", .style = STYLE_NUMBER },
	{ "PEER", "peer", .style = STYLE_ADDRESS }, { "REASON", .path = "reason" },
	{ "MEANING", .path = "explanation" },	    {},
};

static const struct view fault_table[] = {
	{ "AGO", "age", .style = STYLE_MSEC },
	{ "ID", "id", .style = STYLE_NUMBER },
	{ "SECTION", .path = "section" },
	{ "PEER", "peer", .style = STYLE_ADDRESS },
	{ "REASON", .path = "reason" },
	{ "CURE", .path = "cure" },
	{},
};

static const struct view status_view[] = {
	{ "Module", .path = "module" },
	{ "Daemon", .path = "daemon-state" },
	{ "Configuration", "daemon/config", .optional = true },
	{ "Connections", .path = "connections" },
	{ "Memory", "memory", .style = STYLE_BYTES },
	{ "Since the module was loaded", .style = STYLE_HEADING },
	{ "Requests", .path = "requests" },
	{ "Refused", .path = "refused" },
	{ "Established", .path = "established" },
	{ "Sent inline", "counters/bytes-sent", .style = STYLE_BYTES },
	{ "Received inline", "counters/bytes-received", .style = STYLE_BYTES },
	{ "RDMA read", "counters/rdma-read-bytes", .style = STYLE_BYTES },
	{ "RDMA written", "counters/rdma-write-bytes", .style = STYLE_BYTES },
	{ "Stalls", .path = "counters/stalls" },
	{ "Time in stalls", "counters/stall-nsec", .style = STYLE_NSEC },
	{ "Devices", "devices", .table = device_table },
	{ "Listeners", "listeners", .table = listener_table },
	{ "The daemon's listeners", "daemon/listeners", .optional = true,
	  .table = listener_section_table },
	{ "The daemon's connectors", "daemon/connectors", .optional = true,
	  .table = connector_section_table },
	{ "Recent closes and refusals", "recent", .table = recent_table },
	{ "Recent faults in the gateway", "daemon/recent", .optional = true, .table = fault_table },
	{},
};

/*
 * Shows the latest RECENT_SHOWN faults and as many routine ends, so that neither hides the
 * other.
 */
static struct json_object *describe_recent(struct netlink *nl, bool all)
{
	struct conn_record *history;
	int count = netlink_list_history(nl, &history), left[2] = {};
	struct json_object *recent = count < 0 ? NULL : json_new_array();

	for (int i = 0; i < count; i++)
		left[smbrdma_reason_is_fault(history[i].info.reason)]++;
	for (int i = 0; i < count; i++)
		if (left[smbrdma_reason_is_fault(history[i].info.reason)]-- <= RECENT_SHOWN || all)
			json_append(recent, describe_conn(json_new_object(), &history[i]));
	free(history);
	return recent;
}

static void put_daemon(struct json_object *object)
{
	struct json_object *daemon;
	int err = control_status(&daemon);
	const char *state = "running";

	if (err)
		state = err == -ESRCH ? "stopped" : "unreachable";
	else if (json_object_get_boolean(json_get(daemon, "draining")))
		state = "stopping";
	json_set_text(object, "daemon-state", state);
	json_set(object, "daemon", daemon);
}

static int status(const struct call *call)
{
	struct stats_record stats;
	struct json_object *all;

	if (netlink_get_stats(call->nl, &stats))
		return fail_netlink(call);
	all = describe_stats(json_new_object(), &stats);
	if (!json_set(all, "devices", describe_all_devices(call->nl)) ||
	    !json_set(all, "listeners", describe_all_listeners(call->nl)) ||
	    !json_set(all, "recent", describe_recent(call->nl, call->options[OPTION_ALL]))) {
		json_object_put(all);
		return fail_netlink(call);
	}
	put_daemon(all);
	print_record(status_view, all);
	return EXIT_SUCCESS;
}

const struct command status_command = {
	.name = "status",
	.summary = "Show totals, devices, listeners, and recent closes and refusals",
	.options = { [OPTION_ALL] = { "all", 'a', NULL,
				      "show every close that the module remembers" } },
	.examples = "  " PROGRAM " status\n"
		    "  " PROGRAM " status --json | jq '.recent[].reason'\n",
	.run = status,
};
