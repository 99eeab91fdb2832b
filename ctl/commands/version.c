// SPDX-License-Identifier: GPL-2.0
/* "version": the releases of this program and of the loaded module. */
#include "command.h"
#include "print/print.h"

static int version(const struct call *call)
{
	static const struct view view[] = {
		{ PROGRAM, .path = "version" },
		{ "module", "module", .optional = true },
		{},
	};
	struct json_object *versions = json_new_object();
	struct stats_record stats;

	json_set_text(versions, "version", SMBRDMA_RELEASE);
	json_set_text(versions, "module",
		      netlink_get_stats(call->nl, &stats) ? NULL : stats.version);
	print_record(view, versions);
	return EXIT_SUCCESS;
}

const struct command version_command = {
	.name = "version",
	.summary = "Print this program's release, and the module's if it is loaded",
	.examples = "  " PROGRAM " version\n",
	.run = version,
};
