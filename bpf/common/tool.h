/* SPDX-License-Identifier: GPL-2.0 */
/* The interface between a tracing tool and the code that all of them share. */
#ifndef BPF_TOOL_H
#define BPF_TOOL_H

#include <argp.h>
#include <bpf/libbpf.h>
#include <json.h>

#include "ctl/lib/address.h"
#include "ctl/lib/escape.h"
#include "ctl/lib/names.h"
#include "ctl/lib/units.h"
#include "ctl/lib/util.h"

#include "conns.h"
#include "output.h"
#include "tally.h"

struct options {
	struct filter filter;
	__u64 interval_nsec; /* 0 for a summary alone */
	__u64 count; /* 0 for no limit */
	__u32 ring_size, map_size; /* 0 keeps the sizes that the BPF programs declare */
	bool json;
	bool verbose;
};

/* One interval, or the whole run. Times are of CLOCK_MONOTONIC. */
struct report {
	bool summary;
	__u64 began, ended;
	const struct tally *tally;
	__u64 lost[NR_LOSSES];
	/* With --json, the line to add to; otherwise NULL, and the tool prints text. */
	struct json_object *json;
};

/* Only the report callback is required. */
struct tool {
	const char *subject; /* completes the banner "Tracing ..." */
	const char *doc; /* the help text, in argp's format */
	const struct argp_option *options;
	argp_parser_t parse_option;
	__u64 default_interval_nsec;
	/* The tool takes a duration instead of an interval, and owns all of standard output. */
	bool records;
	size_t conn_data_size;

	/* Called once the programs are attached and the existing connections are known. */
	void (*start)(void);
	void (*event)(const struct event *event);
	void (*conn_end)(const struct conn_event *event);
	/* Called at least once a second, after the stalls of every connection are updated. */
	void (*tick)(void);
	void (*before_report)(const struct report *report);
	void (*report)(const struct report *report);
};

extern struct options options;

/* Fills in the options, or exits. */
void options_parse(const struct tool *tool, int argc, char **argv);
/* Returns a bit mask of the names in a comma-separated @list. Bad input ends the program. */
__u32 options_parse_list(struct argp_state *state, const char *list,
			 const char *(*name_of)(unsigned int), unsigned int nr_names);
/* Returns the argument of --threshold in nanoseconds. Bad input ends the program. */
__u64 options_parse_threshold(struct argp_state *state, const char *text);

/* Loads the programs and runs until the count or a signal. Any failure ends the program. */
void session_run(const struct tool *tool, struct bpf_object_skeleton *skeleton);
/* Ends the run early, with its summary. */
void session_stop(void);

#endif
