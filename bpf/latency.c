// SPDX-License-Identifier: GPL-2.0
/* smbrdma-latency: how long the adapter, the fabric and the peer's adapter take. */
#include <err.h>
#include <stdlib.h>

#include "common/tool.h"
#include "latency.skel.h"

enum {
	BY_OPERATION,
	BY_SIZE,
	BY_CONNECTION,
	NR_GROUPINGS
};

static __u32 grouping;
static __u32 wanted_ops = ((1U << SMBRDMA_NR_OPS) - 1) & ~(1U << SMBRDMA_OP_CONTROL);

static const char doc[] =
	"Histograms of the time from posting an RDMA operation to its completion.\v"
	"Examples:\n"
	"  smbrdma-latency                    one for each operation, at Ctrl-C\n"
	"  smbrdma-latency 1 10               every second, ten times\n"
	"  smbrdma-latency -o read -b size    RDMA reads, for each size\n"
	"  smbrdma-latency -b connection 5 1  which connection is the slow one?\n"
	"  smbrdma-latency -p 192.0.2.7 -j    one peer, as JSON";

static const struct argp_option own_options[] = {
	{ "by", 'b', "LIST", 0, "Split each operation by size, connection or both", 0 },
	{ "operation", 'o', "LIST", 0,
	  "Any of send, read, write, register, invalidate and control (default: all but control)",
	  0 },
	{}
};

static const char *grouping_name(unsigned int by)
{
	static const char *const names[NR_GROUPINGS] = { "operation", "size", "connection" };

	return names[by];
}

static bool grouped(unsigned int by)
{
	return grouping & (1U << by);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	switch (key) {
	case 'b':
		grouping |= options_parse_list(state, arg, grouping_name, NR_GROUPINGS);
		return 0;
	case 'o':
		wanted_ops = options_parse_list(state, arg, op_name, SMBRDMA_NR_OPS);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void put_group(struct json_object *object, const struct histogram *histogram)
{
	json_set_text(object, "operation", op_name(histogram->key.kind));
	if (grouped(BY_SIZE))
		json_set_number(object, "max-size", 1ULL << histogram->key.size_order);
	if (grouped(BY_CONNECTION))
		put_conn(object, &conns_get(histogram->key.conn)->info);
	json_set_number(object, "bytes", histogram->bytes);
	json_set_number(object, "untimed", histogram->untimed);
	json_set_number(object, "failed", histogram->failed);
	put_histogram(object, histogram);
}

static void print_group(const struct histogram *histogram)
{
	printf("\n%s", op_name(histogram->key.kind));
	if (grouped(BY_SIZE))
		printf(" of up to %s", exact_bytes_text(1ULL << histogram->key.size_order));
	if (grouped(BY_CONNECTION))
		printf(" on connection %llu (%s)", histogram->key.conn,
		       address_text(&conns_get(histogram->key.conn)->info.peer));
	printf(": count %llu, %s", histogram->timed.count, bytes_text(histogram->bytes));
	print_histogram(histogram);
	if (histogram->untimed)
		printf("%llu more had been posted before tracing began.\n", histogram->untimed);
	if (histogram->failed)
		printf("%llu more failed, or were cut off by a disconnect.\n", histogram->failed);
}

static void report(const struct report *report)
{
	struct json_object *groups =
		report->json ? json_set(report->json, "histograms", json_new_array()) : NULL;
	struct histogram histogram;
	size_t position = 0;

	while (tally_next(report->tally, &position, &histogram)) {
		if (groups)
			put_group(json_append(groups, json_new_object()), &histogram);
		else
			print_group(&histogram);
	}
	if (!groups && !position)
		puts("No operation completed.");
}

static const struct tool tool = {
	.subject = "RDMA operations",
	.doc = doc,
	.options = own_options,
	.parse_option = parse_option,
	.report = report,
};

int main(int argc, char **argv)
{
	struct latency_bpf *bpf;

	options_parse(&tool, argc, argv);
	bpf = latency_bpf__open();
	if (!bpf)
		err(EXIT_FAILURE, "cannot open the BPF programs");
	bpf->rodata->filter = options.filter;
	bpf->rodata->wanted_ops = wanted_ops;
	bpf->rodata->by_size = grouped(BY_SIZE);
	bpf->rodata->by_conn = grouped(BY_CONNECTION);
	session_run(&tool, bpf->skeleton);
	latency_bpf__destroy(bpf);
	return EXIT_SUCCESS;
}
