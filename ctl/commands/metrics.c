// SPDX-License-Identifier: GPL-2.0
/* "metrics": prints the Prometheus page that the daemon can also serve over HTTP. */
#include "command.h"
#include "daemon/control.h"
#include "metrics/gateway.h"
#include "metrics/module.h"
#include "print/print.h"

static void write_page(struct json_object *page)
{
	fputs(json_get_text(page, "text"), stdout);
}

static int metrics(const struct call *call)
{
	struct json_object *daemon, *page = json_new_object();
	size_t size;
	char *text;
	FILE *out = checked(open_memstream(&text, &size));
	int err;

	control_status(&daemon);
	err = metrics_write_module(out, call->nl);
	metrics_write_gateway(out, daemon);
	json_object_put(daemon);
	if (fclose(out))
		checked(NULL);
	json_set(page, "text", checked(json_object_new_string(text)));
	json_set_text(page, "error", err ? netlink_error(call->nl) : NULL);
	free(text);
	print_prose(write_page, page);
	if (err)
		fprintf(stderr, PROGRAM ": %s\n", netlink_error(call->nl));
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command metrics_command = {
	.name = "metrics",
	.summary = "Print Prometheus metrics",
	.details =
		"The daemon serves the same page when its file has a [metrics] section. JSON wraps\n"
		"the page as \"text\"; 'status --json' has the same numbers as data.\n",
	.examples = "  " PROGRAM " metrics >/var/lib/prometheus/node-exporter/smbdirect.prom\n",
	.run = metrics,
};
