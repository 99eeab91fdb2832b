// SPDX-License-Identifier: GPL-2.0
/* The entry point of smbdirectctl: finds the command that the arguments name, and runs it. */
#include <errno.h>
#include <locale.h>
#include <string.h>

#include "commands/command.h"
#include "commands/print/print.h"
#include "lib/spelling.h"
#include "lib/util.h"

/* Keep commands that share a name adjacent. The first of them runs when no verb is given. */
static const struct command *const commands[] = {
	&status_command,      &doctor_command,	      &monitor_command,
	&device_list_command, &listener_list_command, &listener_release_command,
	&conn_list_command,   &conn_show_command,     &conn_kill_command,
	&config_show_command, &config_set_command,    &config_reset_command,
	&ping_command,	      &perf_command,	      &selftest_command,
	&metrics_command,     &daemon_command,	      &reload_command,
	&setup_command,	      &run_command,	      &version_command,
};

/* Lists the commands called @name, or all. */
static int print_usage(FILE *out, const char *name)
{
	fputs("Usage: " PROGRAM " [--json] COMMAND [OPTIONS] [ARGUMENTS]\n\nCommands:\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		char words[32];

		snprintf(words, sizeof(words), "%s %s", commands[i]->name, commands[i]->verb ?: "");
		if (!name || !strcmp(name, commands[i]->name))
			fprintf(out, "  %-15s %s\n", words, commands[i]->summary);
	}
	fputs("\nExamples:\n"
	      "  " PROGRAM " doctor              find out why RDMA is not in use\n"
	      "  " PROGRAM " conn list --json    list the connections, for a script\n"
	      "  " PROGRAM " config set --help   explain one command\n"
	      "\nThe exit code is 0 for success, 1 for failure and 2 for wrong usage.\n",
	      out);
	return out == stdout ? EXIT_SUCCESS : EXIT_USAGE;
}

static bool is_option(const char *word, const char *letter, const char *name)
{
	return word && (!strcmp(word, letter) || !strcmp(word, name));
}

/*
 * Returns the index of the command named @word or, if @first is not negative, of the one with
 * verb @word and the name of commands[@first]. Reports a failure, and returns less than 0.
 */
static int find_command(const char *word, int first)
{
	const char *words[ARRAY_SIZE(commands)] = {};
	struct error error;
	size_t count = 0;
	int index;

	if (first < 0) {
		for (; count < ARRAY_SIZE(commands); count++)
			words[count] = commands[count]->name;
	} else {
		for (; first + count < ARRAY_SIZE(commands) &&
		       !strcmp(commands[first + count]->name, commands[first]->name);
		     count++)
			words[count] = commands[first + count]->verb;
	}
	index = word_find(word, "command", words, count, sizeof(*words), &error);
	if (index < 0)
		fail_usage(NULL, "%s", error.text);
	return index < 0 || first < 0 ? index : first + index;
}

static int dispatch(int argc, char **argv)
{
	bool help = false;
	int index;

	for (; is_option(*argv, "-j", "--json"); argc--, argv++)
		print_use_json();
	if (is_option(*argv, "-h", "--help") || (*argv && !strcmp(*argv, "help"))) {
		help = true;
		argc--, argv++;
	}
	if (!*argv)
		return print_usage(help ? stdout : stderr, NULL);
	if (is_option(*argv, "-V", "--version"))
		return command_run(&version_command, argc, argv);
	index = find_command(*argv, -1);
	if (index >= 0 && commands[index]->verb) {
		if (argv[1] ? is_option(argv[1], "-h", "--help") : help)
			return print_usage(stdout, commands[index]->name);
		if (argv[1] && *argv[1] != '-') {
			argc--, argv++;
			index = find_command(*argv, index);
		}
	}
	if (index < 0)
		return EXIT_USAGE;
	if (!help)
		return command_run(commands[index], argc, argv);
	command_print_help(commands[index]);
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	int status;

	if (argc < 1)
		return EXIT_USAGE;
	/* The locale is needed only for the widths of characters in tables. */
	setlocale(LC_CTYPE, "");
	status = dispatch(argc - 1, argv + 1);
	if (fflush(stdout) || ferror(stdout)) {
		fprintf(stderr, PROGRAM ": cannot write the output: %s\n", strerror(errno));
		return status ?: EXIT_FAILURE;
	}
	return status;
}
