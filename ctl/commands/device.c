// SPDX-License-Identifier: GPL-2.0
/* "device list": the RDMA devices and their ports. */
#include "command.h"
#include "describe.h"

const struct view device_table[] = {
	{ "DEVICE", "name", .rows = "ports" },
	{ "PORT", "number", .style = STYLE_NUMBER },
	{ "TRANSPORT", .path = "transport" },
	{ "STATE", .path = "state" },
	{ "MTU", "mtu", .style = STYLE_NUMBER },
	{ "INTERFACE", .path = "interface" },
	{ "CAPABLE", .path = "capable" },
	{ "CONNECTIONS", "connections", .style = STYLE_NUMBER },
	{ "RETRIES", "counters/retries", .style = STYLE_NUMBER, .optional = true },
	{ "SEQ-ERRORS", "counters/sequence-errors", .style = STYLE_NUMBER, .optional = true },
	{ "RNR", "counters/rnr", .style = STYLE_NUMBER, .optional = true },
	{ "CONGESTION", "counters/congestion", .style = STYLE_NUMBER, .optional = true },
	{ "PAUSES", "counters/pauses", .style = STYLE_NUMBER, .optional = true },
	{},
};

static int device_list(const struct call *call)
{
	struct json_object *devices = describe_all_devices(call->nl);

	if (!devices)
		return fail_netlink(call);
	print_table(device_table, devices);
	return EXIT_SUCCESS;
}

const struct command device_list_command = {
	.name = "device",
	.verb = "list",
	.summary = "List the RDMA devices and their ports",
	.details =
		"CAPABLE says whether a device can carry SMB Direct. MTU is that of RDMA, which\n"
		"on RoCE follows from the interface's.\n"
		"\n"
		"The counters are totals for all users of a port, shown where its driver offers\n"
		"them. RETRIES and SEQ-ERRORS grow while the fabric loses packets, RNR when a\n"
		"send finds no receive buffer, and CONGESTION and PAUSES while a link is full.\n",
	.examples = "  " PROGRAM " device list\n",
	.run = device_list,
};
