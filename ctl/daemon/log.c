// SPDX-License-Identifier: GPL-2.0
/* Formats, escapes and rate-limits the daemon's log lines. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/log.h"
#include "lib/escape.h"
#include "lib/units.h"
#include "lib/util.h"

#define BURST_LINES 50
#define BURST_NSEC (10 * NSEC_PER_SEC)

static int least_priority = LOG_INFO;
static bool to_journal;

void log_init(bool verbose)
{
	const char *journal = getenv("JOURNAL_STREAM");
	char identity[48];
	struct stat stream;

	least_priority = verbose ? LOG_DEBUG : LOG_INFO;
	if (!journal || fstat(STDERR_FILENO, &stream))
		return;
	snprintf(identity, sizeof(identity), "%llu:%llu", (unsigned long long)stream.st_dev,
		 (unsigned long long)stream.st_ino);
	to_journal = !strcmp(journal, identity);
}

void log_line(int priority, const char *format, ...)
{
	char raw[1536], text[2048];
	va_list arguments;

	if (priority > least_priority)
		return;
	va_start(arguments, format);
	vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);
	escape(raw, text, sizeof(text));
	if (to_journal)
		fprintf(stderr, "<%d>%s\n", priority, text);
	else
		fprintf(stderr, "smbdirectctl: %s\n", text);
}

bool log_ratelimit(void)
{
	static uint64_t burst_start;
	static unsigned int lines;
	uint64_t now = monotonic_nsec();

	if (now - burst_start > BURST_NSEC) {
		burst_start = now;
		lines = 0;
	}
	if (lines == BURST_LINES)
		log_line(LOG_WARNING,
			 "too many faults to log; \"smbdirectctl metrics\" counts all");
	return lines++ < BURST_LINES;
}
