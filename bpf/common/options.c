// SPDX-License-Identifier: GPL-2.0
/* The command line that all the tools share. */
#include "tool.h"

#include <stdlib.h>
#include <string.h>

#define MIN_INTERVAL_MSEC 100
#define MAX_INTERVAL_MSEC (24 * 3600 * 1000)
#define MAX_RING_SIZE (1U << 30)
#define MAX_MAP_SIZE (1U << 24)

enum {
	OPTION_MAP_SIZE = 256,
	OPTION_RING_SIZE
};

struct options options;

/* Keep --json first: options_parse() skips it for a tool that writes nothing but JSON. */
static const struct argp_option common_options[] = {
	{ "json", 'j', NULL, 0, "Print one JSON object a line", 0 },
	{ "connection", 'c', "ID", 0, "Trace only this connection", 0 },
	{ "peer", 'p', "ADDRESS[/BITS]", 0, "Trace only this peer, or this network of them", 0 },
	{ "map-size", OPTION_MAP_SIZE, "COUNT", 0, "Entries in each of the kernel's maps", 0 },
	{ "ring-size", OPTION_RING_SIZE, "BYTES", 0, "Room for events that wait to be read", 0 },
	{ "verbose", 'v', NULL, 0, "Show libbpf's messages", 0 },
	{ NULL, 'h', NULL, OPTION_HIDDEN, NULL, 0 },
	{}
};

static __u64 parse_positive(struct argp_state *state, const char *what, const char *text)
{
	struct error error;
	uint64_t number = 0;

	if (count_parse(text, &number, &error) || !number)
		argp_error(state, "the %s must be a number from 1, not \"%s\"", what,
			   escaped(text));
	return number;
}

/* A bare number is in seconds here, as for vmstat. */
static __u64 parse_interval(struct argp_state *state, const char *what, const char *text)
{
	struct error error;
	uint64_t parsed;
	double msec = 0;
	char *end;

	if (!text[strspn(text, "0123456789.")]) {
		msec = strtod(text, &end) * 1000;
		if (*end)
			msec = 0;
	} else if (!msec_parse(text, &parsed, &error)) {
		msec = parsed;
	}
	if (msec < MIN_INTERVAL_MSEC || msec > MAX_INTERVAL_MSEC)
		argp_error(state, "the %s must be from 100ms to a day, like 2 or 500ms, not \"%s\"",
			   what, escaped(text));
	return msec * NSEC_PER_MSEC;
}

static __u32 parse_size(struct argp_state *state, const char *option, const char *text, __u32 most)
{
	struct error error;
	uint64_t size = 0;

	if (bytes_parse(text, &size, &error) || !size || size > most)
		argp_error(state, "%s must be from 1 to %uM, not \"%s\"", option, most >> 20,
			   escaped(text));
	return size;
}

static error_t parse_common(int key, char *arg, struct argp_state *state)
{
	const struct tool *tool = state->input;
	struct error error;

	switch (key) {
	case 'j':
		options.json = true;
		return 0;
	case 'c':
		if (options.filter.conn)
			argp_error(state, "--connection can be given only once");
		options.filter.conn = parse_positive(state, "connection", arg);
		return 0;
	case 'p':
		if (options.filter.peer.family)
			argp_error(state, "--peer can be given only once");
		if (network_parse(arg, &options.filter.peer, &error))
			argp_error(state, "--peer: %s", error.text);
		return 0;
	case OPTION_MAP_SIZE:
		options.map_size = parse_size(state, "--map-size", arg, MAX_MAP_SIZE);
		return 0;
	case OPTION_RING_SIZE:
		options.ring_size = parse_size(state, "--ring-size", arg, MAX_RING_SIZE);
		return 0;
	case 'v':
		options.verbose = true;
		return 0;
	case 'h':
		argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
		return 0;
	case ARGP_KEY_ARG:
		if (state->arg_num == 0)
			options.interval_nsec =
				parse_interval(state, tool->records ? "duration" : "interval", arg);
		else if (state->arg_num == 1 && !tool->records)
			options.count = parse_positive(state, "count", arg);
		else
			argp_error(state, "unexpected argument \"%s\"", escaped(arg));
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

void options_parse(const struct tool *tool, int argc, char **argv)
{
	const struct argp own = { .options = tool->options, .parser = tool->parse_option };
	const struct argp_child children[] = { { .argp = &own }, {} };
	const struct argp argp = {
		.options = tool->records ? common_options + 1 : common_options,
		.parser = parse_common,
		.args_doc = tool->records ? "[DURATION]" : "[INTERVAL [COUNT]]",
		.doc = tool->doc,
		.children = children,
	};

	options.interval_nsec = tool->default_interval_nsec;
	options.count = tool->records ? 1 : 0;
	argp_err_exit_status = EXIT_USAGE;
	if (argp_parse(&argp, argc, argv, 0, NULL, (void *)tool))
		exit(EXIT_USAGE);
}

__u32 options_parse_list(struct argp_state *state, const char *list,
			 const char *(*name_of)(unsigned int), unsigned int nr_names)
{
	char *copy = checked(strdup(list)), *rest = copy, *word;
	__u32 chosen = 0;

	while ((word = strsep(&rest, ","))) {
		char choices[256] = "";
		unsigned int i;

		for (i = 0; i < nr_names && strcmp(word, name_of(i)); i++) {
			size_t used = strlen(choices);

			snprintf(choices + used, sizeof(choices) - used, "%s%s", i ? ", " : "",
				 name_of(i));
		}
		if (i == nr_names)
			argp_error(state, "\"%s\" is not one of: %s", escaped(word), choices);
		chosen |= 1U << i;
	}
	free(copy);
	return chosen;
}

__u64 options_parse_threshold(struct argp_state *state, const char *text)
{
	struct error error;
	uint64_t msec;
	__u64 nsec = 0;

	if (msec_parse(text, &msec, &error))
		argp_error(state, "--threshold: %s", error.text);
	else if (__builtin_mul_overflow(msec, NSEC_PER_MSEC, &nsec))
		argp_error(state, "--threshold: \"%s\" is too long", escaped(text));
	return nsec;
}
