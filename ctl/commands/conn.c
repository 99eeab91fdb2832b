// SPDX-License-Identifier: GPL-2.0
/* "conn list", "conn show" and "conn kill": the module's connections. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "command.h"
#include "describe.h"
#include "lib/spelling.h"
#include "lib/units.h"

enum {
	OPTION_PEER,
	OPTION_DEVICE,
	OPTION_STATE
};

struct conn_filter {
	struct smbrdma_network peers; /* family 0 for any */
	uint16_t peer_port;
	const char *device;
	int state; /* negative for any */
};

#define FILTER_OPTIONS                                                                          \
	{                                                                                       \
		[OPTION_PEER] = { "peer", 'p', "ADDRESS",                                       \
				  "only this address, address and port, or network" },          \
		[OPTION_DEVICE] = { "device", 'd', "NAME", "only this RDMA device" },           \
		[OPTION_STATE] = { "state", 's', "STATE",                                       \
				   "connecting, negotiating, established, closing or closed" }, \
	}

static const struct view conn_table[] = {
	{ "ID", "id", .style = STYLE_NUMBER },
	{ "STATE", .path = "state" },
	{ "LOCAL", "local", .style = STYLE_ADDRESS },
	{ "PEER", "peer", .style = STYLE_ADDRESS },
	{ "DEVICE", .path = "device" },
	{ "AGE", "age", .style = STYLE_MSEC },
	{ "SENT", "counters/bytes-sent", .style = STYLE_BYTES },
	{ "RECEIVED", "counters/bytes-received", .style = STYLE_BYTES },
	{ "PLACED", "placed-bytes", .style = STYLE_BYTES },
	{ "OWNER", "owner", .style = STYLE_OWNER },
	{ "SERVED", "served", .optional = true },
	{ "STALLED", "stalled", .optional = true },
	{},
};

static const struct view stall_table[] = {
	{ "CAUSE", .path = "cause" },
	{ "COUNT", "count", .style = STYLE_NUMBER },
	{ "TIME", "nsec", .style = STYLE_NSEC },
	{ "IN PROGRESS", "current-nsec", STYLE_NSEC, .optional = true },
	{ "PID", "pid", STYLE_NUMBER, .optional = true },
	{},
};

static const struct view conn_details[] = {
	{ "Connection", .style = STYLE_HEADING },
	{ "ID", .path = "id" },
	{ "State", .path = "state" },
	{ "Reason", "reason", .optional = true },
	{ "Meaning", "explanation", .optional = true },
	{ "Adapter's error", "adapter-error", .optional = true },
	{ "Completion status", "completion-status", .optional = true },
	{ "Vendor's error", "vendor-error", .optional = true },
	{ "Age", "age", .style = STYLE_MSEC },
	{ "Role", .path = "role" },
	{ "Local", "local", .style = STYLE_ADDRESS },
	{ "Peer", "peer", .style = STYLE_ADDRESS },
	{ "TCP client", "relay", STYLE_ADDRESS, .optional = true },
	{ "Device", .path = "device" },
	{ "Transport", .path = "transport" },
	{ "Owner", "owner", .style = STYLE_OWNER },
	{ "Served by", "served", .optional = true },
	{ "Section", "section", .optional = true },
	{ "Listener", "listener", .optional = true },
	{ "Memory", "memory", .style = STYLE_BYTES },
	{ "SMB requests", .style = STYLE_HEADING },
	{ "Pending", .path = "pending-requests" },
	{ "Oldest pending", "oldest-pending", .style = STYLE_MSEC },
	{ "Its command", "oldest-command", .optional = true },
	{ "Its time in the server", "oldest-in-server", STYLE_MSEC, .optional = true },
	{ "Waiting by design", .path = "waiting-requests" },
	{ "Seen", .path = "counters/smb-requests" },
	{ "Errors", .path = "counters/smb-errors" },
	{ "Mean time", "mean-request-nsec", STYLE_NSEC, .optional = true },
	{ "Of that, in the server", "mean-server-nsec", STYLE_NSEC, .optional = true },
	{ "Opaque messages", .path = "counters/opaque-messages" },
	{ "Path", .style = STYLE_HEADING },
	{ "Port", .path = "device-port" },
	{ "QP number", .path = "qp-number" },
	{ "Path MTU", .path = "path-mtu" },
	{ "Traffic class", .path = "traffic-class" },
	{ "Round trip", "round-trip-nsec", .style = STYLE_NSEC },
	{ "Negotiated", .style = STYLE_HEADING },
	{ "Send size", "send-size", .style = STYLE_EXACT_BYTES },
	{ "Receive size", "receive-size", .style = STYLE_EXACT_BYTES },
	{ "Largest message out", "max-send-message", .style = STYLE_EXACT_BYTES },
	{ "Largest message in", "max-receive-message", .style = STYLE_EXACT_BYTES },
	{ "Largest RDMA transfer", "max-read-write-size", .style = STYLE_EXACT_BYTES },
	{ "RDMA read depth out", .path = "initiator-depth" },
	{ "RDMA read depth in", .path = "responder-resources" },
	{ "Credits", .style = STYLE_HEADING },
	{ "Held here", .path = "send-credits" },
	{ "Most ever held here", .path = "peer-window" },
	{ "Held by the peer", .path = "receive-credits" },
	{ "On offer to the peer", .path = "receive-window" },
	{ "Asked for by the peer", .path = "peer-credit-target" },
	{ "Inline", .style = STYLE_HEADING },
	{ "Sent", "counters/bytes-sent", .style = STYLE_BYTES },
	{ "Received", "counters/bytes-received", .style = STYLE_BYTES },
	{ "Messages sent", .path = "counters/messages-sent" },
	{ "Messages received", .path = "counters/messages-received" },
	{ "Placed directly", .style = STYLE_HEADING },
	{ "By RDMA read", "counters/rdma-read-bytes", .style = STYLE_BYTES },
	{ "By RDMA write", "counters/rdma-write-bytes", .style = STYLE_BYTES },
	{ "Offered to the peer", "counters/registered-bytes", .style = STYLE_BYTES },
	{ "Stalls", "stalls", .table = stall_table },
	{},
};

static int parse_peer(const char *text, struct conn_filter *filter, struct error *error)
{
	struct smbrdma_address address;

	if (strchr(text, '/'))
		return network_parse(text, &filter->peers, error);
	if (address_parse(text, &address, error))
		return -EINVAL;
	filter->peers.family = address.family;
	filter->peers.prefix_length = address.family == AF_INET ? 32 : 128;
	memcpy(filter->peers.addr, address.addr, sizeof(address.addr));
	filter->peer_port = address.port;
	return 0;
}

static int parse_filter(const struct call *call, struct conn_filter *filter)
{
#define STATE_NAME(id, name) name,
	static const char *const states[] = { SMBRDMA_STATES(STATE_NAME) };
	struct error error;

	*filter = (struct conn_filter){ .device = call->options[OPTION_DEVICE], .state = -1 };
	if (call->options[OPTION_PEER] && parse_peer(call->options[OPTION_PEER], filter, &error))
		return fail_option(call, OPTION_PEER, &error);
	if (call->options[OPTION_STATE]) {
		filter->state = table_find(call->options[OPTION_STATE], "state", states, &error);
		if (filter->state < 0)
			return fail_option(call, OPTION_STATE, &error);
	}
	return EXIT_SUCCESS;
}

static bool matches(const struct conn_filter *filter, const struct smbrdma_info *info)
{
	return (!filter->peers.family || network_contains(&filter->peers, &info->peer)) &&
	       (!filter->peer_port || filter->peer_port == info->peer.port) &&
	       (!filter->device || !strcmp(filter->device, info->device)) &&
	       (filter->state < 0 || filter->state == (int)info->state);
}

static int conn_list(const struct call *call)
{
	struct conn_record *conns;
	struct json_object *all;
	struct conn_filter filter;
	int count, status = parse_filter(call, &filter);

	if (status)
		return status;
	count = netlink_list_conns(call->nl, &conns);
	if (count < 0)
		return fail_netlink(call);
	all = json_new_array();
	for (int i = 0; i < count; i++)
		if (matches(&filter, &conns[i].info))
			json_append(all, describe_conn(json_new_object(), &conns[i]));
	free(conns);
	print_table(conn_table, all);
	return EXIT_SUCCESS;
}

static int parse_id(const struct call *call, uint64_t *id)
{
	struct error error;

	if (count_parse(call->args[0], id, &error))
		return fail_usage(call->command,
				  "'%.64s' is not an ID from '" PROGRAM " conn list'",
				  call->args[0]);
	return EXIT_SUCCESS;
}

static bool find_ended(struct netlink *nl, uint64_t id, struct conn_record *conn)
{
	struct conn_record *history;
	int i = netlink_list_history(nl, &history);

	while (i > 0 && history[i - 1].info.id != id)
		i--;
	if (i > 0)
		*conn = history[i - 1];
	free(history);
	return i > 0;
}

static int conn_show(const struct call *call)
{
	struct conn_record conn;
	uint64_t id;
	int err = parse_id(call, &id);

	if (err)
		return err;
	err = netlink_get_conn(call->nl, id, &conn);
	if (err && (err != -ENOENT || !find_ended(call->nl, id, &conn)))
		return fail_netlink(call);
	print_record(conn_details, describe_conn(json_new_object(), &conn));
	return EXIT_SUCCESS;
}

static void report_kill(uint64_t id)
{
	static const struct view view[] = { { "closed connection", .path = "id" }, {} };
	struct json_object *result = json_new_object();

	json_set_number(result, "id", id);
	print_event(view, result);
}

/* @id is 0 for any. A connection that ends by itself meanwhile is no error. */
static int kill_matching(const struct call *call, const struct conn_filter *filter, uint64_t id)
{
	struct conn_record *conns;
	int count = netlink_list_conns(call->nl, &conns), err = MIN(count, 0);
	bool matched = false;

	for (int i = 0; i < count && (!err || err == -ENOENT); i++) {
		if ((id && id != conns[i].info.id) || !matches(filter, &conns[i].info))
			continue;
		matched = true;
		err = netlink_kill_conn(call->nl, conns[i].info.id);
		if (!err)
			report_kill(conns[i].info.id);
	}
	free(conns);
	if (err && err != -ENOENT)
		return fail_netlink(call);
	return matched ? EXIT_SUCCESS : fail("no connection matches");
}

static int conn_kill(const struct call *call)
{
	bool filtered = call->options[OPTION_PEER] || call->options[OPTION_DEVICE] ||
			call->options[OPTION_STATE];
	struct conn_filter filter;
	int status = parse_filter(call, &filter);
	uint64_t id = 0;

	if (!status && call->arg_count)
		status = parse_id(call, &id);
	if (status)
		return status;
	if (!call->arg_count && !filtered)
		return fail_usage(call->command, "give an ID, or --peer, --device or --state");
	if (filtered && (id || !call->arg_count))
		return kill_matching(call, &filter, id);

	if (netlink_kill_conn(call->nl, id))
		return fail_netlink(call);
	report_kill(id);
	return EXIT_SUCCESS;
}

const struct command conn_list_command = {
	.name = "conn",
	.verb = "list",
	.summary = "List the connections of this network namespace",
	.details =
		"SENT and RECEIVED went inline, in messages. PLACED is what this end moved by RDMA\n"
		"read and write, which in SMB only the server does. SERVED is \"hand-off\" if the\n"
		"OWNER is an SMB server that the daemon gave the socket to, and \"relay\" if the\n"
		"daemon carries it to or from TCP.\n",
	.options = FILTER_OPTIONS,
	.examples = "  " PROGRAM " conn list\n"
		    "  " PROGRAM " conn list --peer 192.0.2.0/24 --state established --json\n",
	.run = conn_list,
};

const struct command conn_show_command = {
	.name = "conn",
	.verb = "show",
	.args = "ID",
	.min_args = 1,
	.max_args = 1,
	.summary = "Show one connection, live or recently ended",
	.details = "For a relayed connection, smbstatus shows the address given as TCP client.\n",
	.examples = "  " PROGRAM " conn show 42\n",
	.run = conn_show,
};

const struct command conn_kill_command = {
	.name = "conn",
	.verb = "kill",
	.args = "[ID]",
	.max_args = 1,
	.summary = "Close connections at once",
	.details =
		"It closes the one with this ID, or all that 'conn list' shows with the same options.\n"
		"An owner gets an error. An SMB client will usually connect again.\n",
	.options = FILTER_OPTIONS,
	.examples = "  " PROGRAM " conn kill 42\n"
		    "  " PROGRAM " conn kill --peer 192.0.2.7\n",
	.run = conn_kill,
};
