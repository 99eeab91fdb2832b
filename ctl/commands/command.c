// SPDX-License-Identifier: GPL-2.0
/* Parses a command's options, prints its help and reports its errors, from its struct command. */
#include <getopt.h>
#include <stdarg.h>
#include <string.h>

#include "command.h"
#include "lib/spelling.h"
#include "print/print.h"

/* For a long option getopt_long() returns this plus its index, which no letter can equal. */
#define LONG_OPTION 256

enum {
	OPTION_JSON = MAX_OPTIONS,
	OPTION_HELP,
	NR_OPTIONS
};

static const struct command_option *option_at(const struct command *command, int index)
{
	static const struct command_option json = { "json", 'j', NULL, "print JSON" };
	static const struct command_option help = { "help", 'h', NULL, "print this help" };

	if (index == OPTION_HELP)
		return &help;
	if (index == OPTION_JSON)
		return &json;
	return command->options[index].name ? &command->options[index] : NULL;
}

static void report_error(const char *format, va_list args)
{
	struct error error;

	vsnprintf(error.text, sizeof(error.text), format, args);
	error_set(&error, 0, "%s", error.text);
	fflush(stdout);
	fprintf(stderr, PROGRAM ": %s\n", error.text);
	print_error(error.text);
}

int fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report_error(format, args);
	va_end(args);
	return EXIT_FAILURE;
}

static void print_words(FILE *out, const struct command *command)
{
	fputs(PROGRAM, out);
	if (command)
		fprintf(out, " %s", command->name);
	if (command && command->verb)
		fprintf(out, " %s", command->verb);
}

int fail_usage(const struct command *command, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report_error(format, args);
	va_end(args);
	fputs("Try '", stderr);
	print_words(stderr, command);
	fputs(" --help'.\n", stderr);
	return EXIT_USAGE;
}

static void print_option(const struct command_option *option)
{
	char words[64];

	snprintf(words, sizeof(words), "%s %s", option->name, option->value ?: "");
	if (option->letter)
		printf("  -%c, --%-19s %s\n", option->letter, words, option->help);
	else
		printf("      --%-19s %s\n", words, option->help);
}

void command_print_help(const struct command *command)
{
	fputs("Usage: ", stdout);
	print_words(stdout, command);
	printf(" [OPTIONS]%s%s\n\n%s.\n", command->args ? " " : "", command->args ?: "",
	       command->summary);
	if (command->details)
		printf("\n%s", command->details);
	puts("\nOptions:");
	for (int i = 0; i < NR_OPTIONS; i++)
		if (option_at(command, i))
			print_option(option_at(command, i));
	printf("\nExamples:\n%s", command->examples);
}

static void describe_options(const struct command *command, struct option *names, char *letters)
{
	if (command->takes_command)
		*letters++ = '+';
	*letters++ = ':';
	for (int i = 0; i < NR_OPTIONS; i++) {
		const struct command_option *option = option_at(command, i);

		if (!option)
			continue;
		*names++ = (struct option){ option->name, !!option->value, NULL, LONG_OPTION + i };
		if (option->letter)
			*letters++ = option->letter;
		if (option->letter && option->value)
			*letters++ = ':';
	}
}

static int option_index(const struct command *command, int found)
{
	for (int i = 0; i < NR_OPTIONS; i++)
		if (option_at(command, i) &&
		    (found == LONG_OPTION + i || (found && found == option_at(command, i)->letter)))
			return i;
	return -1;
}

static int bad_option(const struct command *command, const struct option *names, const char *word)
{
	int index = option_index(command, optopt);
	struct error error;
	char name[64];

	if (index >= 0)
		return fail_usage(command, "--%s %s value", option_at(command, index)->name,
				  option_at(command, index)->value ? "needs a" : "takes no");
	if (optopt)
		return fail_usage(command, "unknown option '-%c'", optopt);
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word + 2, "="), word + 2);
	index = word_find(name, "option", names, NR_OPTIONS, sizeof(*names), &error);
	if (index >= 0)
		return fail_usage(command, "unknown option '%s'; did you mean '%s'?", name,
				  names[index].name);
	return fail_usage(command, "%s", error.text);
}

static bool has_word(const struct command *command, char **argv, const char *letter,
		     const char *name)
{
	while (*++argv && strcmp(*argv, "--") && (**argv == '-' || !command->takes_command))
		if (!strcmp(*argv, letter) || !strcmp(*argv, name))
			return true;
	return false;
}

static int run_parsed(struct call *call)
{
	const struct command *command = call->command;
	int status;

	if (call->arg_count < command->min_args)
		return fail_usage(command, "expected %s", command->args);
	if (call->arg_count > command->max_args)
		return fail_usage(command, "unexpected argument '%s'",
				  call->args[command->max_args]);
	call->nl = netlink_open();
	if (!call->nl)
		return fail("out of memory");
	status = command->run(call);
	netlink_close(call->nl);
	return status;
}

int command_run(const struct command *command, int argc, char **argv)
{
	struct option names[NR_OPTIONS + 1] = {};
	char letters[2 * NR_OPTIONS + 3] = "";
	struct call call = { .command = command };
	bool help = has_word(command, argv, "-h", "--help");
	int found;

	/* Look for --json first, so that a mistake in an earlier option is reported as JSON too. */
	if (has_word(command, argv, "-j", "--json"))
		print_use_json();
	describe_options(command, names, letters);
	while (!help && (found = getopt_long(argc, argv, letters, names, NULL)) != -1) {
		int index = option_index(command, found);

		if (index < 0)
			return bad_option(command, names, argv[optind - 1]);
		if (index == OPTION_HELP)
			help = true;
		else if (index == OPTION_JSON)
			print_use_json();
		else if (call.options[index])
			return fail_usage(command, "--%s is given twice",
					  command->options[index].name);
		else
			call.options[index] = command->options[index].value ? optarg : "";
	}
	if (help) {
		command_print_help(command);
		return EXIT_SUCCESS;
	}
	call.args = argv + optind;
	call.arg_count = argc - optind;
	return run_parsed(&call);
}
