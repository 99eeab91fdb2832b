// SPDX-License-Identifier: GPL-2.0
/* The commands that run the daemon and tell it to reload. */
#include <errno.h>
#include <string.h>

#include "command.h"
#include "config/config.h"
#include "daemon/control.h"
#include "daemon/daemon.h"
#include "lib/util.h"
#include "print/print.h"

enum {
	OPTION_CONFIG,
	OPTION_CHECK,
	OPTION_VERBOSE
};

static int print_result(const char *text)
{
	static const struct view view[] = { { "configuration", .path = "result" }, {} };
	struct json_object *result = json_new_object();

	json_set_text(result, "result", text);
	print_event(view, result);
	return EXIT_SUCCESS;
}

static int run_or_check(const struct call *call)
{
	const char *path = call->options[OPTION_CONFIG] ?: CONFIG_DEFAULT_PATH;
	struct config *config;
	struct error error;

	if (!call->options[OPTION_CHECK])
		return daemon_run(path, call->options[OPTION_VERBOSE]);

	config = config_load(path, &error);
	if (!config)
		return fail("%s", error.text);
	config_free(config);
	return print_result("valid");
}

static int reload_failed(int err, char *cause)
{
	if (err == -ESRCH)
		return fail(
			"no daemon is running; start it with 'systemctl start smbdirect' or '" PROGRAM
			" daemon'");
	if (err == -EPERM || err == -EACCES)
		return fail("not permitted: run this as root, or as the daemon's user");
	if (!cause)
		return fail("cannot reach the daemon: %s", strerror(-err));
	for (char *at = strchr(cause, '\n'); at; at = strchr(at, '\n'))
		*at = at[1] ? ' ' : '\0';
	return fail("%s", cause);
}

static int reload(const struct call *call __always_unused)
{
	char *cause;
	int err = control_reload(&cause);

	if (err) {
		err = reload_failed(err, cause);
		free(cause);
		return err;
	}
	return print_result("reloaded");
}

const struct command daemon_command = {
	.name = "daemon",
	.summary = "Run the listeners and connectors of the configuration file",
	.details = "It stays in the foreground. SIGHUP reloads the file, and SIGTERM stops it once\n"
		   "the requests in flight have finished.\n",
	.options = {
		[OPTION_CONFIG] = { "config", 'c', "FILE", "in place of " CONFIG_DEFAULT_PATH },
		[OPTION_CHECK] = { "check", 0, NULL, "only validate the file" },
		[OPTION_VERBOSE] = { "verbose", 'v', NULL, "log every connection, not only faults" },
	},
	.examples = "  " PROGRAM " daemon\n"
		    "  " PROGRAM " daemon --check -c new.conf\n",
	.run = run_or_check,
};

const struct command reload_command = {
	.name = "reload",
	.summary = "Make the running daemon read its file again",
	.details = "Connections that the changes do not affect stay up. If the file is wrong, the\n"
		   "old configuration keeps running and the error is printed here.\n",
	.examples = "  " PROGRAM " reload\n",
	.run = reload,
};
