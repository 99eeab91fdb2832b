// SPDX-License-Identifier: GPL-2.0
/* smbrdma-life: every connection that ends or fails to start, and why. */
#include <err.h>
#include <stdlib.h>

#include "common/tool.h"
#include "life.skel.h"

#define LINE_FORMAT "%-8s %5s %-9s %-21s %-8s %8s %8s %8s %s\n"

static bool failed_only;
static bool heading_due = true;
/* Ends by reason. The extra element counts the reasons of a newer module. */
static __u64 interval_ends[SMBRDMA_NR_REASONS + 1], total_ends[SMBRDMA_NR_REASONS + 1];

static const char doc[] =
	"Print a line for each SMB Direct connection that ends or fails to start.\v"
	"Examples:\n"
	"  smbrdma-life                      lines now; a count of reasons at Ctrl-C\n"
	"  smbrdma-life --failed             show only faults\n"
	"  smbrdma-life -p 192.0.2.0/24 60   one network, with a count each minute\n"
	"  smbrdma-life --json               with every counter of each connection";

static const struct argp_option own_options[] = { { "failed", 'f', NULL, 0,
						    "Show only the ends that are faults", 0 },
						  {} };

static error_t parse_option(int key, char *arg __attribute__((unused)),
			    struct argp_state *state __attribute__((unused)))
{
	if (key != 'f')
		return ARGP_ERR_UNKNOWN;
	failed_only = true;
	return 0;
}

static __u64 bytes_out(const __u64 *counters)
{
	return counters[SMBRDMA_COUNTER_BYTES_SENT] + counters[SMBRDMA_COUNTER_RDMA_WRITE_BYTES];
}

static __u64 bytes_in(const __u64 *counters)
{
	return counters[SMBRDMA_COUNTER_BYTES_RECEIVED] + counters[SMBRDMA_COUNTER_RDMA_READ_BYTES];
}

static void put_end(const struct conn_event *end)
{
	struct json_object *line = line_begin("end", end->time), *counters;

	put_conn(line, &end->info);
	json_set_number(line, "nsec", end->info.age_nsec);
	json_set_number(line, "bytes-out", bytes_out(end->counters));
	json_set_number(line, "bytes-in", bytes_in(end->counters));
	json_set_text(line, "reason", reason_name(end->info.reason));
	counters = json_set(line, "counters", json_new_object());
	for (unsigned int i = SMBRDMA_COUNTER_UNSPEC + 1; i < SMBRDMA_NR_COUNTERS; i++)
		json_set_number(counters, counter_name(i), end->counters[i]);
	line_end(line);
}

static void print_end(const struct conn_event *end)
{
	const struct smbrdma_info *info = &end->info;
	char id[24];

	if (heading_due)
		printf("\n" LINE_FORMAT, "TIME", "CONN", "ROLE", "PEER", "DEVICE", "DURATION",
		       "OUT", "IN", "REASON");
	heading_due = false;
	snprintf(id, sizeof(id), "%llu", info->id);
	printf(LINE_FORMAT, clock_text(end->time), id, role_name(info->role),
	       address_text(&info->peer), info->device[0] ? escaped(info->device) : "-",
	       nsec_text(info->age_nsec), bytes_text(bytes_out(end->counters)),
	       bytes_text(bytes_in(end->counters)), reason_name(info->reason));
}

static void conn_end(const struct conn_event *end)
{
	__u32 reason = end->info.reason;

	if (failed_only && !smbrdma_reason_is_fault(reason))
		return;
	if (reason > SMBRDMA_NR_REASONS)
		reason = SMBRDMA_NR_REASONS;
	interval_ends[reason]++;
	total_ends[reason]++;
	if (options.json)
		put_end(end);
	else
		print_end(end);
}

static void report(const struct report *report)
{
	struct json_object *reasons = report->json ?
					      json_set(report->json, "reasons", json_new_object()) :
					      NULL;
	const __u64 *ends = report->summary ? total_ends : interval_ends;
	bool any = false;

	for (unsigned int reason = 0; reason <= SMBRDMA_NR_REASONS; reason++) {
		if (!ends[reason])
			continue;
		if (reasons)
			json_set_number(reasons, reason_name(reason), ends[reason]);
		else
			printf("%8llu %-20s %s\n", ends[reason], reason_name(reason),
			       reason_meaning(reason));
		interval_ends[reason] = 0;
		any = true;
	}
	if (!reasons && !any)
		printf("No connection %s.\n", failed_only ? "failed" : "ended");
	heading_due = true;
}

static const struct tool tool = {
	.subject = "the ends of SMB Direct connections",
	.doc = doc,
	.options = own_options,
	.parse_option = parse_option,
	.conn_end = conn_end,
	.report = report,
};

int main(int argc, char **argv)
{
	struct life_bpf *bpf;

	options_parse(&tool, argc, argv);
	bpf = life_bpf__open();
	if (!bpf)
		err(EXIT_FAILURE, "cannot open the BPF programs");
	bpf->rodata->filter = options.filter;
	session_run(&tool, bpf->skeleton);
	life_bpf__destroy(bpf);
	return EXIT_SUCCESS;
}
