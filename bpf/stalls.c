// SPDX-License-Identifier: GPL-2.0
/* smbrdma-stalls: what work waits for before it can be posted, and for how long. */
#include <bpf/bpf.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/tool.h"
#include "stalls.skel.h"

/* The kernel gives the initial PID namespace this inode number. */
#define INITIAL_PID_NAMESPACE 0xEFFFFFFCU

#define LINE_FORMAT "%-8s %5s %-21s %-14s %8s %-7s %7s %s\n"

enum {
	BY_CAUSE,
	BY_CONNECTION,
	NR_GROUPINGS
};

/* For each cause, the start of the last stall that was announced while in progress */
struct announced {
	__u64 since[SMBRDMA_NR_STALLS];
};

static struct stalls_bpf *bpf;
static __u64 threshold_nsec = 10 * NSEC_PER_MSEC;
static bool by_conn = true;
static bool heading_due = true;

static const char doc[] =
	"Show why SMB Direct connections wait, and for how long.\v"
	"Causes:\n"
	"  peer-credits    the peer has granted no credit to send with\n"
	"  send-queue      the local send queue is full\n"
	"  memory-regions  every memory region is in use\n"
	"  rdma-contexts   every RDMA read and write context is in use\n"
	"  slow-reader     the local reader is behind, so the peer gets no credits\n"
	"  small-window    the reader keeps up, but the peer may have too few credits\n"
	"\n"
	"Examples:\n"
	"  smbrdma-stalls                stalls from 10ms live; histograms at Ctrl-C\n"
	"  smbrdma-stalls -t 0 -c 7      every stall of connection 7\n"
	"  smbrdma-stalls -b cause 5     all connections together, every 5 seconds\n"
	"  smbrdma-stalls 1 1            is anything stuck now?\n"
	"  smbrdma-stalls -t 1s --json   for a log";

static const struct argp_option own_options[] = {
	{ "by", 'b', "LIST", 0, "Make histograms by cause, or by cause,connection (the default)",
	  0 },
	{ "threshold", 't', "TIME", 0, "Print a line for stalls this long (default: 10ms)", 0 },
	{}
};

static const char *grouping_name(unsigned int by)
{
	return by == BY_CAUSE ? "cause" : "connection";
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	switch (key) {
	case 'b':
		by_conn = options_parse_list(state, arg, grouping_name, NR_GROUPINGS) &
			  (1U << BY_CONNECTION);
		return 0;
	case 't':
		threshold_nsec = options_parse_threshold(state, arg);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* Tracepoints give the host's PIDs, which in a container's /proc are other tasks. */
static bool read_proc_name(__u32 pid, char *name)
{
	struct stat namespace;
	char path[32];
	size_t length;
	FILE *file;

	if (stat("/proc/self/ns/pid", &namespace) || namespace.st_ino != INITIAL_PID_NAMESPACE)
		return false;
	snprintf(path, sizeof(path), "/proc/%u/comm", pid);
	file = fopen(path, "re");
	if (!file)
		return false;
	length = fread(name, 1, TASK_NAME_SIZE, file);
	fclose(file);
	if (length)
		name[length - 1] = '\0';
	return length;
}

static const char *task_name(__u32 pid, char *name)
{
	if (pid && (read_proc_name(pid, name) ||
		    !bpf_map_lookup_elem(bpf_map__fd(bpf->maps.exited_tasks), &pid, name)))
		return name;
	return NULL;
}

static void put_stall(struct json_object *object, const struct event *stall, bool ongoing)
{
	put_conn(object, &conns_get(stall->conn)->info);
	json_set_text(object, "cause", stall_name(stall->kind));
	json_set_number(object, "nsec", stall->nsec);
	json_set_flag(object, "ongoing", ongoing);
	json_set_number(object, "pid", stall->pid);
	json_set_text(object, "task", task_name(stall->pid, (char[TASK_NAME_SIZE]){}));
}

static void print_stall(const struct event *stall, bool ongoing)
{
	char id[24], pid[16], name[TASK_NAME_SIZE];

	if (heading_due)
		printf("\n" LINE_FORMAT, "TIME", "CONN", "PEER", "CAUSE", "WAITED", "STATE", "PID",
		       "TASK");
	heading_due = false;
	snprintf(id, sizeof(id), "%llu", stall->conn);
	snprintf(pid, sizeof(pid), "%u", stall->pid);
	printf(LINE_FORMAT, clock_text(stall->time), id,
	       address_text(&conns_get(stall->conn)->info.peer), stall_name(stall->kind),
	       nsec_text(stall->nsec), ongoing ? "ongoing" : "ended", pid,
	       escaped(task_name(stall->pid, name) ?: "-"));
}

static void announce(const struct event *stall, bool ongoing)
{
	struct json_object *line;

	if (!options.json) {
		print_stall(stall, ongoing);
		return;
	}
	line = line_begin("stall", stall->time);
	put_stall(line, stall, ongoing);
	line_end(line);
}

static void stall_ended(const struct event *stall)
{
	announce(stall, false);
}

/* Describes the stall of this cause, if one is in progress and has reached the threshold. */
static bool find_ongoing(const struct conn *conn, unsigned int cause, struct event *event)
{
	const struct conn_stall *stall = &conn->stalls[cause];

	*event = (struct event){
		.kind = cause,
		.time = stall->since + stall->age_nsec,
		.conn = conn->info.id,
		.nsec = stall->age_nsec,
		.pid = stall->pid,
	};
	return stall->since && stall->age_nsec >= threshold_nsec;
}

static void announce_ongoing(void)
{
	struct event stall;
	struct conn *conn;

	for (size_t i = 0; (conn = conns_at(i)); i++) {
		struct announced *announced = (void *)conn->data;

		for (unsigned int cause = 0; cause < SMBRDMA_NR_STALLS; cause++) {
			if (!find_ongoing(conn, cause, &stall) ||
			    announced->since[cause] == conn->stalls[cause].since)
				continue;
			announced->since[cause] = conn->stalls[cause].since;
			announce(&stall, true);
		}
	}
}

static void report_ongoing(struct json_object *stalls)
{
	struct event stall;
	struct conn *conn;

	for (size_t i = 0; (conn = conns_at(i)); i++) {
		for (unsigned int cause = 0; cause < SMBRDMA_NR_STALLS; cause++) {
			if (!find_ongoing(conn, cause, &stall))
				continue;
			if (stalls)
				put_stall(json_append(stalls, json_new_object()), &stall, true);
			else
				print_stall(&stall, true);
		}
	}
}

static void put_group(struct json_object *object, const struct histogram *histogram)
{
	json_set_text(object, "cause", stall_name(histogram->key.kind));
	if (by_conn)
		put_conn(object, &conns_get(histogram->key.conn)->info);
	put_histogram(object, histogram);
}

static void print_group(const struct histogram *histogram)
{
	printf("\n%s", stall_name(histogram->key.kind));
	if (by_conn)
		printf(" on connection %llu (%s)", histogram->key.conn,
		       address_text(&conns_get(histogram->key.conn)->info.peer));
	printf(": count %llu, total %s", histogram->timed.count, nsec_text(histogram->timed.nsec));
	print_histogram(histogram);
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
		puts("No stall ended.");
	heading_due = true;
	report_ongoing(report->json ? json_set(report->json, "ongoing", json_new_array()) : NULL);
}

static const struct tool tool = {
	.subject = "SMB Direct stalls",
	.doc = doc,
	.options = own_options,
	.parse_option = parse_option,
	.conn_data_size = sizeof(struct announced),
	.start = announce_ongoing,
	.event = stall_ended,
	.tick = announce_ongoing,
	.report = report,
};

int main(int argc, char **argv)
{
	options_parse(&tool, argc, argv);
	bpf = stalls_bpf__open();
	if (!bpf)
		err(EXIT_FAILURE, "cannot open the BPF programs");
	bpf->rodata->filter = options.filter;
	bpf->rodata->threshold_nsec = threshold_nsec;
	bpf->rodata->by_conn = by_conn;
	session_run(&tool, bpf->skeleton);
	stalls_bpf__destroy(bpf);
	return EXIT_SUCCESS;
}
