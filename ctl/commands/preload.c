// SPDX-License-Identifier: GPL-2.0
/* "run", which starts a server with the preload library; and finding that library. */
#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "preload.h"
#include "system.h"

/* As env(1) has them */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* The build tree has the same layout as a prefix. */
int preload_find(char path[PATH_MAX], struct error *error)
{
	char program[PATH_MAX];

	if (!realpath("/proc/self/exe", program))
		return error_set(error, errno, "cannot find this program's own file: %s",
				 strerror(errno));
	snprintf(path, PATH_MAX, "%s/lib/smbrdma/" PRELOAD_LIBRARY, dirname(dirname(program)));
	if (access(path, R_OK))
		return error_set(error, errno, "%s: %s; install it with this program", path,
				 strerror(errno));
	if (strpbrk(path, ":;$"))
		return error_set(error, EINVAL,
				 "%s cannot be preloaded from a path with ':', ';' or '$'", path);
	return 0;
}

bool preload_is_in(const char *process)
{
	char path[PATH_MAX], *line = NULL;
	bool found = false;
	size_t size = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "%s/maps", process);
	maps = fopen(path, "re");
	while (maps && !found && getline(&line, &size, maps) > 0)
		found = strstr(line, "/" PRELOAD_LIBRARY);
	if (maps)
		fclose(maps);
	free(line);
	return found;
}

enum smbd_state preload_smbd_state(void)
{
	enum smbd_state state = SMBD_STOPPED;
	glob_t processes = {};
	char name[32];

	glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &processes);
	for (size_t i = 0; i < processes.gl_pathc && state != SMBD_PRELOADED; i++) {
		read_start(name, sizeof(name), "%s/comm", processes.gl_pathv[i]);
		if (!strcmp(name, "smbd\n"))
			state = preload_is_in(processes.gl_pathv[i]) ? SMBD_PRELOADED : SMBD_PLAIN;
	}
	globfree(&processes);
	return state;
}

static void append_to_list(const char *variable, const char *item)
{
	const char *old = getenv(variable) ?: "";
	char *list = text_format("%s%s%s", old, *old ? ":" : "", item);

	if (setenv(variable, list, 1))
		checked(NULL);
	free(list);
}

static int run(const struct call *call)
{
	char path[PATH_MAX];
	struct error error;
	int err;

	if (preload_find(path, &error))
		return fail("%s", error.text);
	/* The loader splits LD_PRELOAD at spaces, but not LD_LIBRARY_PATH. */
	if (strchr(path, ' ')) {
		append_to_list("LD_LIBRARY_PATH", dirname(path));
		append_to_list("LD_PRELOAD", PRELOAD_LIBRARY);
	} else {
		append_to_list("LD_PRELOAD", path);
	}

	execvp(call->args[0], call->args);
	err = errno;
	fail("cannot run %s: %s", call->args[0], strerror(err));
	return err == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

const struct command run_command = {
	.name = "run",
	.args = "-- COMMAND...",
	.min_args = 1,
	.max_args = ANY_NUMBER,
	.takes_command = true,
	.summary = "Start an SMB server so that the daemon can hand it connections",
	.details =
		"The server runs in place of this command, with a library preloaded that lets its\n"
		"TCP listeners accept SMB Direct connections too. It must run as root. Without the\n"
		"daemon or the module it serves TCP as usual. For a service, use 'setup'.\n",
	.examples = "  " PROGRAM " run -- smbd --foreground\n",
	.run = run,
};
