/* SPDX-License-Identifier: GPL-2.0 */
/* What a command declares. Dispatch, option parsing and help all come from it. */
#ifndef CTL_COMMANDS_COMMAND_H
#define CTL_COMMANDS_COMMAND_H

#include <stdio.h>
#include <stdlib.h>

#include "lib/netlink.h"
#include "lib/util.h"

#define PROGRAM "smbdirectctl"
#define MAX_OPTIONS 12
#define ANY_NUMBER 0xffff

struct command_option {
	const char *name;
	char letter;
	const char *value; /* the argument's name in the help, or NULL if it takes none */
	const char *help;
};

struct call {
	const struct command *command;
	/* Values, indexed as command->options; NULL if not given */
	const char *options[MAX_OPTIONS];
	char **args;
	int arg_count;
	struct netlink *nl;
};

struct command {
	const char *name, *verb; /* the verb may be NULL */
	const char *args;
	int min_args, max_args;
	bool takes_command; /* the first argument ends the options */
	const char *summary, *details, *examples;
	struct command_option options[MAX_OPTIONS + 1];
	int (*run)(const struct call *call); /* returns the exit code */
};

extern const struct command status_command, doctor_command, monitor_command;
extern const struct command config_show_command, config_set_command, config_reset_command;
extern const struct command device_list_command, listener_list_command, listener_release_command;
extern const struct command conn_list_command, conn_show_command, conn_kill_command;
extern const struct command ping_command, perf_command, selftest_command, metrics_command;
extern const struct command daemon_command, reload_command, run_command, setup_command;
extern const struct command version_command;

/* Parses @argv from its second word on, and runs the command. Returns the exit code. */
int command_run(const struct command *command, int argc, char **argv);
void command_print_help(const struct command *command);

/*
 * Print an error. fail() returns EXIT_FAILURE, and fail_usage() EXIT_USAGE; @command may be
 * NULL.
 */
int fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
int fail_usage(const struct command *command, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

static inline int fail_netlink(const struct call *call)
{
	return fail("%s", netlink_error(call->nl));
}

static inline int fail_option(const struct call *call, int option, const struct error *error)
{
	return fail_usage(call->command, "--%s: %s", call->command->options[option].name,
			  error->text);
}

#endif
