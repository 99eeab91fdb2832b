// SPDX-License-Identifier: GPL-2.0
/* Prints the report: both hosts, each check's result, and the verdict. */
#include <stdio.h>
#include <string.h>

#include "commands/doctor/doctor.h"
#include "commands/print/print.h"
#include "lib/units.h"
#include "selftest.h"

static const struct view run_view[] = {
	{ "Selftest against", "peer", .style = STYLE_ADDRESS },
	{ "Started", .path = "time" },
	{ "Took", "elapsed-nsec", .style = STYLE_NSEC },
	{},
};

static const struct view device_view[] = {
	{ "DEVICE", "name", .rows = "ports" },
	{ "DRIVER", .path = "driver" },
	{ "FIRMWARE", .path = "firmware" },
	{ "PCI ID", "pci-id", .optional = true },
	{ "PORT", "number", .style = STYLE_NUMBER },
	{ "TRANSPORT", .path = "transport" },
	{ "STATE", .path = "state" },
	{ "MTU", "mtu", .style = STYLE_NUMBER },
	{ "RATE", .path = "rate" },
	{ "QUEUE", "max-queue-depth", .style = STYLE_NUMBER },
	{ "SGE", "max-send-sge", .style = STYLE_NUMBER },
	{ "MR PAGES", "max-region-pages", .style = STYLE_NUMBER },
	{},
};

static const struct view host_view[] = {
	{ "  Kernel", .path = "kernel" },
	{ "  Machine", .path = "machine" },
	{ "  Page size", "page-size", .style = STYLE_EXACT_BYTES },
	{ "  Module", .path = "module" },
	{ "  smbdirectctl", .path = "version" },
	{ "  Address", "connection/local", STYLE_ADDRESS, .optional = true },
	{ "  Interface", "interface", .optional = true },
	{ "  Interface's MTU", "interface-mtu", .optional = true },
	{ "  RDMA port", "port", .optional = true },
	{ "  Send size", "connection/send-size", STYLE_EXACT_BYTES, .optional = true },
	{ "  Receive size", "connection/receive-size", STYLE_EXACT_BYTES, .optional = true },
	{ "  Largest message out", "connection/max-send-message", STYLE_EXACT_BYTES,
	  .optional = true },
	{ "  Largest RDMA transfer", "connection/max-read-write-size", STYLE_EXACT_BYTES,
	  .optional = true },
	{ "  Largest descriptor", "connection/max-region-size", STYLE_EXACT_BYTES,
	  .optional = true },
	{ "  Credits the peer asks for", "connection/peer-credit-target", .optional = true },
	{ "  RDMA read depth out", "connection/initiator-depth", .optional = true },
	{ "  RDMA read depth in", "connection/responder-resources", .optional = true },
	{ "Its devices", "devices", .table = device_view },
	{},
};

static void write_host(const char *heading, struct json_object *host)
{
	printf("\n%s%s\n", heading, host ? "" : ": unknown");
	if (host)
		text_printer.record(host_view, host);
}

static void write_report(struct json_object *report)
{
	struct json_object *check;
	int skipped = 0;

	text_printer.record(run_view, report);
	write_host("Client", json_get(report, "client"));
	write_host("Server", json_get(report, "server"));
	putchar('\n');
	findings_write_text(json_get(report, "checks"));
	json_for_each(check, json_get(report, "checks"))
		skipped += !strcmp(json_get_text(check, "status"), "skipped");
	printf("Result: %s", json_get_text(report, "result"));
	if (skipped)
		printf("; %d skipped in whole or in part, which is not a pass", skipped);
	putchar('\n');
}

void report_print(struct selftest *test, uint64_t elapsed)
{
	static const char *const verdicts[] = {
		[STATUS_OK] = "passed",
		[STATUS_WARNING] = "warning",
		[STATUS_SKIPPED] = "incomplete",
		[STATUS_PROBLEM] = "failed",
	};
	struct json_object *report = json_new_object();

	json_set_text(report, "result", verdicts[test->worst]);
	json_set_address(report, "peer", test->server);
	json_set_time(report, "time", time(NULL) * 1000ULL - elapsed / NSEC_PER_MSEC);
	json_set_number(report, "elapsed-nsec", elapsed);
	json_set(report, "client", test->hosts[CLIENT]);
	json_set(report, "server", test->hosts[SERVER]);
	json_set(report, "checks", test->checks);
	print_prose(write_report, report);
}
