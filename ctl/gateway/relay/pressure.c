// SPDX-License-Identifier: GPL-2.0
/*
 * Judges how much memory is left, from /proc/meminfo and from the cgroup v2 hierarchy. Dirty
 * pages count as used: their writeback may itself have to pass through the gateway.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "gateway/relay/pressure.h"
#include "lib/units.h"
#include "lib/util.h"

#define MIB (1024LL * 1024)
#define HOST_RESERVE (128 * MIB)
/*
 * A cgroup keeps half of its limit, up to this. That is for the shares of all connections, for
 * socket buffers, and for what other workers are taking at the same moment.
 */
#define CGROUP_RESERVE (256 * MIB)
#define CGROUP_ROOT "/sys/fs/cgroup"
#define TEXT_SIZE 4096

/* Reads the start of a file. The text begins with a newline, so that every line follows one. */
static bool read_text(const char *directory, const char *name, char *text)
{
	char path[PATH_MAX + NAME_MAX];
	ssize_t size;
	int fd;

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	size = read(fd, text + 1, TEXT_SIZE - 2);
	close(fd);
	if (size <= 0)
		return false;
	text[0] = '\n';
	text[size + 1] = '\0';
	return true;
}

static long long number_after(const char *text, const char *label)
{
	const char *line = strstr(text, label);

	return line ? strtoll(line + strlen(label), NULL, 10) : 0;
}

static bool host_has_room(long long size)
{
	char text[TEXT_SIZE];
	long long kib;

	if (!read_text("/proc", "meminfo", text))
		return true;
	kib = number_after(text, "\nMemAvailable:") - number_after(text, "\nDirty:") -
	      number_after(text, "\nWriteback:");
	return kib * 1024 >= size + HOST_RESERVE;
}

/* A file that is missing, or says "max", gives @otherwise. */
static long long read_bytes(const char *cgroup, const char *name, long long otherwise)
{
	char text[TEXT_SIZE];

	return read_text(cgroup, name, text) && text[1] != 'm' ? number_after(text, "\n") :
								 otherwise;
}

static long long clean_cache(const char *cgroup)
{
	char text[TEXT_SIZE];

	if (!read_text(cgroup, "memory.stat", text))
		return 0;
	return number_after(text, "\nactive_file ") + number_after(text, "\ninactive_file ") -
	       number_after(text, "\nfile_dirty ") - number_after(text, "\nfile_writeback ");
}

static bool cgroup_has_room(const char *cgroup, long long limit, long long size, bool needed)
{
	long long reserve = MIN(limit / 2, CGROUP_RESERVE) / (needed ? 4 : 1);
	long long lacking = read_bytes(cgroup, "memory.current", 0) + size + reserve - limit;

	return lacking <= 0 || lacking <= clean_cache(cgroup);
}

/* As cgroups_have_room() last found */
static bool limited;

static bool cgroups_have_room(long long size, bool needed)
{
	/* Most daemons have no limit, and look for a new one only once a second. */
	static uint64_t unlimited_until;
	char text[TEXT_SIZE], cgroup[PATH_MAX];
	const char *own;

	if (monotonic_nsec() < unlimited_until || !read_text("/proc/self", "cgroup", text))
		return true;
	own = strstr(text, "\n0::");
	own = own ? own + strlen("\n0::") : "";
	snprintf(cgroup, sizeof(cgroup), CGROUP_ROOT "%.*s", (int)strcspn(own, "\n"), own);

	limited = false;
	for (; strlen(cgroup) >= strlen(CGROUP_ROOT); *strrchr(cgroup, '/') = '\0') {
		long long hard = read_bytes(cgroup, "memory.max", LLONG_MAX);
		long long high = read_bytes(cgroup, "memory.high", LLONG_MAX);

		if (MIN(hard, high) == LLONG_MAX)
			continue;
		limited = true;
		if (!cgroup_has_room(cgroup, MIN(hard, high), size, needed))
			return false;
	}
	if (!limited)
		unlimited_until = monotonic_nsec() + NSEC_PER_SEC;
	return true;
}

/* The module rations needed memory while the host is short, since it sees every worker. */
bool memory_has_room(size_t size, bool needed)
{
	return (needed || host_has_room(size)) && cgroups_have_room(size, needed);
}

bool memory_is_limited(void)
{
	cgroups_have_room(0, true);
	return limited;
}
