// SPDX-License-Identifier: GPL-2.0
/* "listener list": the module's listeners and their endpoints. */
#include "command.h"
#include "describe.h"

const struct view listener_table[] = {
	{ "ID", "id", STYLE_NUMBER, .rows = "endpoints" },
	{ "ADDRESS", "local", .style = STYLE_ADDRESS },
	{ "MAPPED-PORT", "mapped-port", STYLE_NUMBER, .optional = true },
	{ "INTERFACE", .path = "interface" },
	{ "DEVICE", .path = "device" },
	{ "TRANSPORT", .path = "transport" },
	{ "STATE", .path = "state" },
	{ "REQUESTS", "requests", .style = STYLE_NUMBER },
	{ "REFUSED", "refused", .style = STYLE_NUMBER },
	{ "OWNER", "owner", .style = STYLE_OWNER },
	{ "ERROR", "error", .optional = true },
	{},
};

static int listener_list(const struct call *call)
{
	struct json_object *listeners = describe_all_listeners(call->nl);

	if (!listeners)
		return fail_netlink(call);
	print_table(listener_table, listeners);
	return EXIT_SUCCESS;
}

const struct command listener_list_command = {
	.name = "listener",
	.verb = "list",
	.summary = "List the listeners and the addresses that they serve",
	.details =
		"A listener has a row for each of its addresses that has an RDMA device, and is\n"
		"\"waiting\" while there is none. REQUESTS and REFUSED count the whole listener.\n"
		"MAPPED-PORT is the TCP port to which iwpmd has moved an iWARP listener.\n",
	.examples = "  " PROGRAM " listener list\n",
	.run = listener_list,
};
