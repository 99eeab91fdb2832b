// SPDX-License-Identifier: GPL-2.0
/* Preloaded into a server, this makes each read of a file with the sticky bit take 900 ms. */
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names are reserved. */
ssize_t pread64(int fd, void *buffer, size_t size, off64_t offset)
{
	struct timespec delay = { .tv_nsec = 900000000 };
	struct stat status;

	if (!fstat(fd, &status) && status.st_mode & S_ISVTX)
		while (nanosleep(&delay, &delay))
			;
	return syscall(SYS_pread64, fd, buffer, size, offset);
}

ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
	return pread64(fd, buffer, size, offset);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
