// SPDX-License-Identifier: GPL-2.0
/*
 * smbrdma-timeline: SMB requests, credits, stalls and operations in the Trace Event format.
 *
 * A connection is a "process" there, which makes it a group of tracks. Events
 * are only stored while recording, and formatted afterwards.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/requests.h"
#include "common/tool.h"
#include "timeline.skel.h"

#define RING_SIZE (16 << 20)
/* This many events make a file of about 200 MB, and viewers struggle with more. */
#define DEFAULT_MAX_EVENTS 1000000

struct track {
	__u64 end_time; /* 0 until the connection ends */
	bool shown;
};

static const char *path;
static FILE *out;
static uint64_t max_events = DEFAULT_MAX_EVENTS;
static struct event *events;
static size_t nr_events, room;
static bool truncated;
static __u64 origin;

static const char doc[] =
	"Record SMB requests, credits, stalls and RDMA operations, for ui.perfetto.dev.\v"
	"Examples:\n"
	"  smbrdma-timeline -o trace.json          5 seconds of every connection\n"
	"  smbrdma-timeline -c 7 -o trace.json 30  30 seconds of one\n"
	"  smbrdma-timeline 500ms | gzip >trace.json.gz";

static const struct argp_option own_options[] = {
	{ "max-events", 'm', "COUNT", 0, "Stop early after this many (default: 1000000)", 0 },
	{ "output", 'o', "FILE", 0, "Write here instead of to standard output", 0 },
	{}
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct error error;

	switch (key) {
	case 'm':
		if (count_parse(arg, &max_events, &error) || !max_events)
			argp_error(state, "--max-events must be a number from 1, not \"%s\"",
				   escaped(arg));
		return 0;
	case 'o':
		path = arg;
		return 0;
	case ARGP_KEY_END:
		if (!path && isatty(STDOUT_FILENO))
			argp_error(state, "the trace is not for a terminal: give --output FILE");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct track *track_of(struct conn *conn)
{
	return (struct track *)conn->data;
}

/* Called after attaching, so that a run which cannot trace leaves an existing file alone. */
static void open_output(void)
{
	out = path ? fopen(path, "we") : stdout;
	if (!out)
		err(EXIT_FAILURE, "cannot write to \"%s\"", escaped(path));
}

static void store(const struct event *event)
{
	if (nr_events == max_events) {
		truncated = true;
		session_stop();
		return;
	}
	if (nr_events == room) {
		room = room * 2 + 4096;
		events = checked(reallocarray(events, room, sizeof(*events)));
	}
	events[nr_events++] = *event;
}

static void conn_end(const struct conn_event *end)
{
	struct conn *conn = conns_get(end->info.id);

	conn->in_summary = true;
	track_of(conn)->end_time = end->time;
}

/* What began before the recording is cut off at its start. */
static struct json_object *entry_begin(const char *phase, const char *name, __u64 conn, __u64 time)
{
	struct json_object *entry = json_new_object();
	__u64 nsec = time > origin ? time - origin : 0;
	char usec[32];

	snprintf(usec, sizeof(usec), "%llu.%03llu", nsec / 1000, nsec % 1000);
	json_set_text(entry, "ph", phase);
	json_set_text(entry, "name", name);
	json_set_number(entry, "pid", conn);
	json_set_number(entry, "tid", conn);
	json_object_object_add(entry, "ts", checked(json_object_new_double_s(nsec / 1e3, usec)));
	return entry;
}

static void entry_end(struct json_object *entry)
{
	static const char *separator = "";

	fprintf(out, "%s\n%s", separator,
		json_object_to_json_string_ext(entry, JSON_C_TO_STRING_PLAIN));
	separator = ",";
	json_object_put(entry);
}

/* Uses asynchronous slices, the only kind in the format that may overlap without nesting. */
static void write_slice(const struct event *event, const char *category, const char *name,
			struct json_object *args)
{
	static __u64 nr_slices;
	struct json_object *edges[] = {
		entry_begin("b", name, event->conn, event->time - event->nsec),
		entry_begin("e", name, event->conn, event->time),
	};
	char id[24];

	snprintf(id, sizeof(id), "0x%llx", ++nr_slices);
	json_object_object_add(edges[0], "args", args);
	for (size_t i = 0; i < ARRAY_SIZE(edges); i++) {
		json_set_text(edges[i], "cat", category);
		json_set_text(json_set(edges[i], "id2", json_new_object()), "local", id);
		entry_end(edges[i]);
	}
}

static void write_stall(const struct event *stall, bool ongoing)
{
	struct json_object *args = json_new_object();
	char name[64];

	snprintf(name, sizeof(name), "stall: %s", stall_name(stall->kind));
	json_set_number(args, "pid", stall->pid);
	json_set_number(args, "nsec", stall->nsec);
	json_set_flag(args, "ongoing", ongoing);
	write_slice(stall, "stall", name, args);
}

static void write_operation(const struct event *event)
{
	struct json_object *args;

	/* The operation was posted before the recording began, so its start is unknown. */
	if (!event->nsec)
		return;
	args = json_new_object();
	json_set_number(args, "bytes", event->op.bytes);
	if (event->op.error)
		json_set_text(args, "error", strerror(event->op.error));
	write_slice(event, "operation", op_name(event->kind), args);
}

static void write_request(const struct event *request, bool ongoing)
{
	struct json_object *args = json_new_object();
	char name[64];

	snprintf(name, sizeof(name), "SMB %s", command_name(request->kind));
	put_request(args, request, ongoing);
	write_slice(request, "request", name, args);
}

static void write_pending(void)
{
	struct event *pending;
	size_t count = requests_pending(0, &pending);

	for (size_t i = 0; i < count; i++) {
		track_of(conns_get(pending[i].conn))->shown = true;
		write_request(&pending[i], true);
	}
	free(pending);
}

static void write_instant(const char *prefix, const char *detail, __u64 conn, __u64 time)
{
	struct json_object *entry;
	char name[64];

	snprintf(name, sizeof(name), "%s: %s", prefix, detail);
	entry = entry_begin("i", name, conn, time);
	json_set_text(entry, "s", "p");
	entry_end(entry);
}

static void write_credits(const struct event *event)
{
	struct json_object *entry = entry_begin("C", "credits", event->conn, event->time);
	struct json_object *args = json_set(entry, "args", json_new_object());

	json_set_number(args, "send", event->credits.send);
	json_set_number(args, "receive", event->credits.receive);
	entry_end(entry);
}

static void write_window(const struct event *event)
{
	struct json_object *entry = entry_begin("C", "window", event->conn, event->time);

	json_set_number(json_set(entry, "args", json_new_object()), "credits", event->window);
	entry_end(entry);
}

static void write_event(const struct event *event)
{
	track_of(conns_get(event->conn))->shown = true;
	switch (event->type) {
	case EVENT_STALL:
		write_stall(event, false);
		break;
	case EVENT_CREDITS:
		write_credits(event);
		break;
	case EVENT_WINDOW:
		write_window(event);
		break;
	case EVENT_OPERATION:
		write_operation(event);
		break;
	case EVENT_REQUEST:
		write_request(event, false);
		break;
	case EVENT_KEEPALIVE:
		write_instant("keepalive", keepalive_name(event->kind), event->conn, event->time);
		break;
	}
}

/* Writes the connection's unfinished stalls and its end, and names its track unless it is empty. */
static void finish_track(struct conn *conn)
{
	const struct smbrdma_info *info = &conn->info;
	struct track *track = track_of(conn);
	struct json_object *entry;
	char name[160];

	for (unsigned int cause = 0; cause < SMBRDMA_NR_STALLS; cause++) {
		const struct conn_stall *stall = &conn->stalls[cause];
		struct event event = {
			.kind = cause,
			.time = stall->since + stall->age_nsec,
			.conn = info->id,
			.nsec = stall->age_nsec,
			.pid = stall->pid,
		};

		if (stall->since) {
			write_stall(&event, true);
			track->shown = true;
		}
	}
	if (track->end_time)
		write_instant("end", reason_name(info->reason), info->id, track->end_time);
	else if (!track->shown)
		return;
	snprintf(name, sizeof(name), "connection %llu (%s)", info->id, address_text(&info->peer));
	entry = entry_begin("M", "process_name", info->id, origin);
	json_set_text(json_set(entry, "args", json_new_object()), "name", name);
	entry_end(entry);
}

static void write_trace(const struct report *report)
{
	struct json_object *notes = json_new_object();
	struct conn *conn;

	origin = report->began;
	fputs("{\"traceEvents\":[", out);
	/* First, since formatting takes long, and what is pending changes meanwhile. */
	write_pending();
	for (size_t i = 0; i < nr_events; i++)
		write_event(&events[i]);
	for (size_t i = 0; (conn = conns_at(i)); i++)
		finish_track(conn);

	json_set_number(notes, "monotonic-origin-nsec", origin);
	json_set_flag(notes, "truncated", truncated);
	put_losses(notes, report->lost);
	fprintf(out, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":%s}\n",
		json_object_to_json_string_ext(notes, JSON_C_TO_STRING_PLAIN));
	json_object_put(notes);
	if (fflush(out) || ferror(out) || (path && fclose(out)))
		err(EXIT_FAILURE, "cannot write the trace");

	fprintf(stderr, "Recorded %zu events in %s.\n", nr_events,
		nsec_text(report->ended - report->began));
	if (truncated)
		fputs("WARNING: the recording stopped early, at --max-events\n", stderr);
}

static const struct tool tool = {
	.subject = "SMB Direct",
	.doc = doc,
	.options = own_options,
	.parse_option = parse_option,
	.default_interval_nsec = 5 * NSEC_PER_SEC,
	.records = true,
	.conn_data_size = sizeof(struct track),
	.start = open_output,
	.event = store,
	.conn_end = conn_end,
	.report = write_trace,
};

int main(int argc, char **argv)
{
	struct timeline_bpf *bpf;

	options_parse(&tool, argc, argv);
	bpf = timeline_bpf__open();
	if (!bpf)
		err(EXIT_FAILURE, "cannot open the BPF programs");
	bpf->rodata->filter = options.filter;
	bpf_map__set_max_entries(bpf->maps.events, RING_SIZE);
	session_run(&tool, bpf->skeleton);
	timeline_bpf__destroy(bpf);
	free(events);
	return EXIT_SUCCESS;
}
