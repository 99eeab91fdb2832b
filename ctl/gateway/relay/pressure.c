// SPDX-License-Identifier: GPL-2.0
/* Judges from /proc/meminfo whether the host is short of memory. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gateway/relay/pressure.h"

/* Twice the buffers that a connector's connection may hold for its requests. */
#define SHORT_KIB (128 * 1024)

static long long kib_of(const char *meminfo, const char *label)
{
	const char *line = strstr(meminfo, label);

	return line ? strtoll(line + strlen(label), NULL, 10) : 0;
}

bool memory_is_short(void)
{
	int fd = open("/proc/meminfo", O_RDONLY | O_CLOEXEC);
	char text[2048];
	ssize_t size;

	if (fd < 0)
		return false;
	size = read(fd, text, sizeof(text) - 1);
	close(fd);
	if (size <= 0)
		return false;
	text[size] = '\0';
	return kib_of(text, "\nMemAvailable:") <
	       SHORT_KIB + kib_of(text, "\nDirty:") + kib_of(text, "\nWriteback:");
}
