// SPDX-License-Identifier: GPL-2.0
/* Reads /sys and /proc files and runs other programs. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/util.h"
#include "system.h"

/* Exit codes of timeout(1) */
#define TIMEOUT_EXPIRED 124
#define TIMEOUT_NOT_FOUND 127

size_t read_start(char *text, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	size_t length = 0;
	va_list args;
	FILE *file;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	file = fopen(path, "re");
	if (file) {
		length = fread(text, 1, size - 1, file);
		fclose(file);
	}
	text[length] = '\0';
	return length;
}

bool path_exists(const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	return !access(path, F_OK);
}

static int run_into(const char *const argv[], int fd)
{
	posix_spawn_file_actions_t actions;
	int err, status;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fd, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	err = posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (err)
		return -err;
	if (waitpid(pid, &status, 0) < 0)
		return -errno;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int capture(const char *const argv[], char **output)
{
	int fd = memfd_create("output", MFD_CLOEXEC), result;
	off_t size;

	*output = NULL;
	if (fd < 0)
		return -errno;
	result = run_into(argv, fd);
	size = lseek(fd, 0, SEEK_END);
	if (!result && size >= 0)
		*output = checked(calloc(1, size + 1));
	if (!result && (size < 0 || pread(fd, *output, size, 0) != size)) {
		free(*output);
		*output = NULL;
		result = -EIO;
	}
	close(fd);
	return result;
}

int capture_within(const char *seconds, const char *const argv[], char **output)
{
	const char *const prefix[] = { "timeout", "--foreground", seconds };
	const char **limited;
	size_t count = 0;
	int result;

	while (argv[count++])
		;
	limited = checked(calloc(ARRAY_SIZE(prefix) + count, sizeof(*limited)));
	memcpy(mempcpy(limited, prefix, sizeof(prefix)), argv, count * sizeof(*argv));
	result = capture(limited, output);
	free(limited);
	if (result == TIMEOUT_NOT_FOUND)
		return -ENOENT;
	return result == TIMEOUT_EXPIRED ? -ETIMEDOUT : result;
}
