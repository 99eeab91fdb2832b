// SPDX-License-Identifier: GPL-2.0
/* smbrdma-ops: how long SMB requests take, and whether in the server or in the transport. */
#include <err.h>
#include <stdlib.h>

#include "common/requests.h"
#include "common/tool.h"
#include "ops.skel.h"

#define LINE_FORMAT "%-8s %5s %-21s %-15s %8s %8s %8s %s\n"

enum {
	BY_COMMAND,
	BY_CONNECTION,
	NR_GROUPINGS
};

static __u64 threshold_nsec = 100 * NSEC_PER_MSEC;
static __u32 wanted_commands = (1U << SMBRDMA_NR_COMMANDS) - 1;
static bool by_conn;
static bool heading_due = true;

/* The requests that were over the threshold at the last tick, sorted */
static struct event *ongoing;
static size_t nr_ongoing;

static const char doc[] =
	"Show how long SMB requests take, and on a server, where.\v"
	"Examples:\n"
	"  smbrdma-ops                 requests from 100ms live; histograms at Ctrl-C\n"
	"  smbrdma-ops 1 1             is any request stuck now?\n"
	"  smbrdma-ops -C read 5       READs, every 5 seconds\n"
	"  smbrdma-ops -b connection   which client is the slow one?\n"
	"  smbrdma-ops -t 1s --json    for a log";

static const struct argp_option own_options[] = {
	{ "by", 'b', "LIST", 0,
	  "Make histograms by command (the default), or by command,connection", 0 },
	{ "command", 'C', "LIST", 0, "Trace only these, such as read,write,create", 0 },
	{ "threshold", 't', "TIME", 0, "Print a line for requests this long (default: 100ms)", 0 },
	{}
};

static const char *grouping_name(unsigned int by)
{
	return by == BY_COMMAND ? "command" : "connection";
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	switch (key) {
	case 'b':
		by_conn = options_parse_list(state, arg, grouping_name, NR_GROUPINGS) &
			  (1U << BY_CONNECTION);
		return 0;
	case 'C':
		wanted_commands = options_parse_list(state, arg, command_name, SMBRDMA_NR_COMMANDS);
		return 0;
	case 't':
		threshold_nsec = options_parse_threshold(state, arg);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void print_request(const struct event *request, bool is_ongoing)
{
	const char *state = is_ongoing ? "ongoing" : "ended";
	__u32 flags = request->request.flags;
	char id[24], status[16];

	if (heading_due)
		printf("\n" LINE_FORMAT, "TIME", "CONN", "PEER", "COMMAND", "SIZE", "TOOK",
		       "SERVER", "STATE");
	heading_due = false;
	snprintf(id, sizeof(id), "%llu", request->conn);
	snprintf(status, sizeof(status), "0x%08x", request->request.status);
	if (flags & SMBRDMA_REQUEST_UNANSWERED)
		state = "unanswered";
	else if (flags & SMBRDMA_REQUEST_FAILED)
		state = status;
	printf(LINE_FORMAT, clock_text(request->time), id,
	       address_text(&conns_get(request->conn)->info.peer), command_name(request->kind),
	       request->request.bytes ? bytes_text(request->request.bytes) : "-",
	       nsec_text(request->nsec),
	       flags & SMBRDMA_REQUEST_SERVED ? nsec_text(request->request.server_nsec) : "-",
	       state);
}

/* Adds the request to @object, or without one prints it as text. */
static void show(struct json_object *object, const struct event *request, bool is_ongoing)
{
	if (!object) {
		print_request(request, is_ongoing);
		return;
	}
	put_conn(object, &conns_get(request->conn)->info);
	put_request(object, request, is_ongoing);
}

static void announce(const struct event *request, bool is_ongoing)
{
	struct json_object *line = options.json ? line_begin("request", request->time) : NULL;

	show(line, request, is_ongoing);
	if (line)
		line_end(line);
}

static void request_ended(const struct event *request)
{
	announce(request, false);
}

static int compare_requests(const void *first, const void *second)
{
	const struct event *a = first, *b = second;

	return COMPARE(a->conn, b->conn) ?: COMPARE(a->request.message_id, b->request.message_id);
}

static void announce_ongoing(void)
{
	struct event *pending;
	size_t count = requests_pending(threshold_nsec, &pending), kept = 0;

	qsort(pending, count, sizeof(*pending), compare_requests);
	for (size_t i = 0; i < count; i++) {
		if (pending[i].kind >= SMBRDMA_NR_COMMANDS ||
		    !(wanted_commands & (1U << pending[i].kind)))
			continue;
		if (!nr_ongoing ||
		    !bsearch(&pending[i], ongoing, nr_ongoing, sizeof(*ongoing), compare_requests))
			announce(&pending[i], true);
		pending[kept++] = pending[i];
	}
	free(ongoing);
	ongoing = pending;
	nr_ongoing = kept;
}

static __u64 count_of(const struct histogram *histogram)
{
	return histogram->timed.count + histogram->untimed + histogram->failed;
}

static void put_group(struct json_object *object, const struct histogram *histogram)
{
	bool served = histogram->key.role == SMBRDMA_ROLE_ACCEPTOR;
	const struct cell_value *timed = &histogram->timed;

	json_set_text(object, "side", smb_role_name(histogram->key.role));
	if (by_conn)
		put_conn(object, &conns_get(histogram->key.conn)->info);
	if (histogram->key.kind == KIND_OPAQUE) {
		json_set_number(object, "messages", histogram->untimed);
		return;
	}
	json_set_text(object, "command", command_name(histogram->key.kind));
	json_set_number(object, "requests", count_of(histogram));
	json_set_number(object, "errors", histogram->errors);
	json_set_number(object, "untimed", histogram->untimed);
	json_set_number(object, "unanswered", histogram->failed);
	json_set_number(object, "bytes", histogram->bytes);
	json_set_number_if(object, "server-nsec", timed->server_nsec, served);
	json_set_number_if(object, "transport-nsec", timed->nsec - timed->server_nsec, served);
	put_histogram(object, histogram);
}

static void print_group(const struct histogram *histogram)
{
	const struct cell_value *timed = &histogram->timed;
	bool opaque = histogram->key.kind == KIND_OPAQUE;

	printf("\n%s, as %s", opaque ? "opaque" : command_name(histogram->key.kind),
	       smb_role_name(histogram->key.role));
	if (by_conn)
		printf(" on connection %llu (%s)", histogram->key.conn,
		       address_text(&conns_get(histogram->key.conn)->info.peer));
	if (opaque) {
		printf(": %llu encrypted or compressed messages\n", histogram->untimed);
		return;
	}
	printf(": count %llu, errors %llu", count_of(histogram), histogram->errors);
	if (histogram->bytes)
		printf(", %s", bytes_text(histogram->bytes));
	print_histogram(histogram);
	if (timed->count && histogram->key.role == SMBRDMA_ROLE_ACCEPTOR)
		printf("On average %s in the server and %s in the transport.\n",
		       nsec_text(timed->server_nsec / timed->count),
		       nsec_text((timed->nsec - timed->server_nsec) / timed->count));
	if (timed->count && histogram->untimed)
		printf("%llu of them were not timed.\n", histogram->untimed);
	if (histogram->failed)
		printf("%llu of them were cut off by a disconnect.\n", histogram->failed);
}

/* Returns a new element of the report's array @key; or NULL for text. */
static struct json_object *add_to(const struct report *report, const char *key)
{
	return report->json ? json_append(json_get(report->json, key), json_new_object()) : NULL;
}

static void report(const struct report *report)
{
	struct histogram histogram;
	size_t position = 0;

	if (report->json) {
		json_set(report->json, "histograms", json_new_array());
		json_set(report->json, "opaque", json_new_array());
		json_set(report->json, "ongoing", json_new_array());
	}
	while (tally_next(report->tally, &position, &histogram)) {
		const char *key = histogram.key.kind == KIND_OPAQUE ? "opaque" : "histograms";

		if (report->json)
			put_group(add_to(report, key), &histogram);
		else
			print_group(&histogram);
	}
	if (!report->json && !position)
		puts("No request ended.");
	heading_due = true;
	for (size_t i = 0; i < nr_ongoing; i++)
		show(add_to(report, "ongoing"), &ongoing[i], true);
}

static const struct tool tool = {
	.subject = "SMB requests",
	.doc = doc,
	.options = own_options,
	.parse_option = parse_option,
	.start = announce_ongoing,
	.event = request_ended,
	.tick = announce_ongoing,
	.report = report,
};

int main(int argc, char **argv)
{
	struct ops_bpf *bpf;

	options_parse(&tool, argc, argv);
	bpf = ops_bpf__open();
	if (!bpf)
		err(EXIT_FAILURE, "cannot open the BPF programs");
	bpf->rodata->filter = options.filter;
	bpf->rodata->wanted_commands = wanted_commands;
	bpf->rodata->threshold_nsec = threshold_nsec;
	bpf->rodata->by_conn = by_conn;
	session_run(&tool, bpf->skeleton);
	ops_bpf__destroy(bpf);
	free(ongoing);
	return EXIT_SUCCESS;
}
