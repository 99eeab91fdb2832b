// SPDX-License-Identifier: GPL-2.0
/* Creates and locks the runtime directory. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/lock.h"
#include "lib/runtime.h"

#define PAUSE_USEC 100000

static const char *lock_path(char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/lock", runtime_directory());
	return path;
}

int lock_take(int attempts, struct error *error)
{
	const char *directory = runtime_directory();
	char path[PATH_MAX];
	int fd;

	if (!mkdir(directory, 0755))
		chmod(directory, 0755);
	fd = open(lock_path(path), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	if (fd < 0)
		return error_set(error, errno,
				 "cannot create %s: %s; run as root, or set SMBDIRECT_RUNTIME_DIR",
				 path, strerror(errno));

	while (flock(fd, LOCK_EX | LOCK_NB)) {
		if (!--attempts) {
			close(fd);
			return error_set(error, EBUSY, "a daemon is already running with %s",
					 directory);
		}
		usleep(PAUSE_USEC);
	}
	return fd;
}

bool lock_is_in_place(int fd)
{
	struct stat held, named;
	char path[PATH_MAX];

	return !fstat(fd, &held) && !lstat(lock_path(path), &named) &&
	       held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}
