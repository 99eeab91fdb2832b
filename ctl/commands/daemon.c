// SPDX-License-Identifier: GPL-2.0
/* The commands that run the daemon and tell it to reload. */
#include <errno.h>
#include <string.h>

#include "command.h"
#include "config/meaning.h"
#include "daemon/control.h"
#include "daemon/daemon.h"
#include "daemon/report.h"
#include "lib/escape.h"
#include "lib/util.h"
#include "print/print.h"

enum {
	OPTION_CONFIG,
	OPTION_CHECK,
	OPTION_VERBOSE
};

enum {
	OPTION_DRY_RUN
};

static void complain(const char *prefix, struct json_object *text)
{
	struct error safe;

	fprintf(stderr, PROGRAM ": %s%s\n", prefix,
		escape(json_object_get_string(text), safe.text, sizeof(safe.text)));
}

/* Prints and drops @result, whose warnings and errors go to standard error. Returns the exit code. */
static int conclude(void (*write)(struct json_object *), struct json_object *result)
{
	struct json_object *errors = json_get(result, "errors"), *error = json_get(result, "error");
	struct json_object *line;

	json_for_each(line, json_get(result, "warnings"))
		complain("warning: ", line);
	print_prose(write, json_object_get(result));
	fflush(stdout);
	json_for_each(line, errors)
		complain("", line);
	if (error && !json_length(errors))
		complain("", error);
	json_object_put(result);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void write_check(struct json_object *result)
{
	if (!json_get(result, "error"))
		puts("configuration valid");
}

static int check(const char *path)
{
	struct config *config = config_read(path, NULL);
	struct json_object *result = json_new_object();

	json_set_text(result, "result", config->errors.count ? "invalid" : "valid");
	json_set(result, "files", config_describe_lines(&config->files));
	json_set(result, "warnings", config_describe_lines(&config->warnings));
	json_set(result, "errors", config_describe_lines(&config->errors));
	if (config->errors.count)
		json_set_text(result, "error", config->errors.lines[0]);
	else
		config_describe(result, config);
	config_free(config);
	return conclude(write_check, result);
}

static int run_or_check(const struct call *call)
{
	const char *path = call->options[OPTION_CONFIG] ?: CONFIG_DEFAULT_PATH;

	if (call->options[OPTION_CHECK])
		return check(path);
	return daemon_run(path, call->options[OPTION_VERBOSE]);
}

static int reload_failed(int err)
{
	if (err == -ESRCH)
		return fail(
			"no daemon is running; start it with 'systemctl start smbdirect' or '" PROGRAM
			" daemon'");
	if (err == -EPERM || err == -EACCES)
		return fail("not permitted: run this as root, or as the daemon's user");
	if (err == -EOPNOTSUPP)
		return fail("the running daemon is too old for --dry-run; restart it");
	return fail("cannot reach the daemon: %s", strerror(-err));
}

static void say(const char *line)
{
	puts(line);
}

static void write_report(struct json_object *report)
{
	bool dry_run = json_object_get_boolean(json_get(report, "dry-run"));
	bool has_effects = report_tell(report, say);

	if (json_get(report, "error"))
		return;
	if (dry_run)
		puts(has_effects ? "dry run: nothing was changed" :
				   "a reload would change nothing");
	else if (has_effects || !json_get(report, "changes"))
		puts("configuration reloaded");
	else
		puts("configuration reloaded; nothing changed");
}

/* A daemon that has run since before an upgrade sends at most an error. */
static void complete_old_report(struct json_object *report, int err)
{
	static const char warning[] =
		"the running daemon is too old to read drop-ins or to say what changed; restart it";

	if (!err)
		json_set_text(report, "result", "reloaded");
	json_append(json_set(report, "warnings", json_new_array()), json_new_text(warning));
}

static int reload(const struct call *call)
{
	struct json_object *report;
	int err = control_reload(call->options[OPTION_DRY_RUN], &report);

	if (!report)
		return reload_failed(err);
	if (!json_get(report, "result"))
		complete_old_report(report, err);
	return conclude(write_report, report);
}

const struct command daemon_command = {
	.name = "daemon",
	.summary = "Run the listeners and connectors of the configuration file",
	.details = "It stays in the foreground. SIGHUP reloads the file, and SIGTERM stops it once\n"
		   "the requests in flight have finished.\n",
	.options = {
		[OPTION_CONFIG] = { "config", 'c', "FILE", "in place of " CONFIG_DEFAULT_PATH },
		[OPTION_CHECK] = { "check", 0, NULL, "only report the errors of the file and its drop-ins" },
		[OPTION_VERBOSE] = { "verbose", 'v', NULL, "log every connection, not only faults" },
	},
	.examples = "  " PROGRAM " daemon\n"
		    "  " PROGRAM " daemon --check -c new.conf\n"
		    "  " PROGRAM " daemon --check --json | jq .listeners\n",
	.run = run_or_check,
};

const struct command reload_command = {
	.name = "reload",
	.summary = "Make the running daemon read its files again",
	.details =
		"It prints what changed, the connections that it cut, the values from 'config set'\n"
		"that it reverted, and the sections that could not start. Other connections stay\n"
		"up. If a file is wrong, the old configuration keeps running.\n",
	.options = { [OPTION_DRY_RUN] = { "dry-run", 'n', NULL,
					  "only print what a reload would do" } },
	.examples = "  " PROGRAM " reload --dry-run\n"
		    "  " PROGRAM " reload\n",
	.run = reload,
};
