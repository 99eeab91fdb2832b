// SPDX-License-Identifier: GPL-2.0
/* Parses and formats counts, sizes and times with their units. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "units.h"

/* A table of units runs from the largest down to scale 1. The first spelling is the one printed. */
struct unit {
	uint64_t scale;
	const char *spellings[6];
};

static const struct unit size_units[] = {
	{ 1ULL << 40, { "TiB", "T", "TB", "Ti" } }, { 1ULL << 30, { "GiB", "G", "GB", "Gi" } },
	{ 1ULL << 20, { "MiB", "M", "MB", "Mi" } }, { 1ULL << 10, { "KiB", "K", "KB", "Ki" } },
	{ 1, { "", "B", "byte", "bytes" } },
};

static const struct unit time_units[] = {
	{ 86400000, { "d", "day", "days" } },
	{ 3600000, { "h", "hour", "hours" } },
	{ 60000, { "min", "m", "minute", "minutes" } },
	{ 1000, { "s", "sec", "secs", "second", "seconds" } },
	{ 1, { "ms", "", "msec", "milliseconds" } },
};

static const struct unit no_units[] = { { 1, { "" } } };

static uint64_t find_scale(const struct unit *unit, const char *suffix)
{
	do {
		for (const char *const *spelling = unit->spellings; *spelling; spelling++)
			if (!strcasecmp(suffix, *spelling))
				return unit->scale;
	} while (unit++->scale > 1);
	return 0;
}

static int parse(const char *text, const struct unit *units, const char *wanted, uint64_t *result,
		 struct error *error)
{
	uint64_t whole, scale, fraction = 0, divisor = 1;
	char *end;

	if (!isdigit((unsigned char)*text))
		return error_set(error, EINVAL, "'%.64s' is not %s", text, wanted);
	errno = 0;
	whole = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (end[0] == '.' && isdigit((unsigned char)end[1])) {
		for (end++; isdigit((unsigned char)*end) && divisor < 1000000; end++) {
			fraction = fraction * 10 + (*end - '0');
			divisor *= 10;
		}
	}
	scale = find_scale(units, end + strspn(end, " \t"));
	/* Without a unit, the point in "1.000" is more likely a thousands separator. */
	if (!scale || (scale == 1 && divisor > 1))
		return error_set(error, EINVAL, "'%.64s' is not %s", text, wanted);
	if (fraction * scale % divisor)
		return error_set(error, EINVAL, "'%.64s' is not whole; use a smaller unit", text);
	if (errno || __builtin_mul_overflow(whole, scale, &whole) ||
	    __builtin_add_overflow(whole, fraction * scale / divisor, result))
		return error_set(error, EINVAL, "'%.64s' is too large", text);
	return 0;
}

int count_parse(const char *text, uint64_t *count, struct error *error)
{
	return parse(text, no_units, "a whole number", count, error);
}

int bytes_parse(const char *text, uint64_t *bytes, struct error *error)
{
	return parse(text, size_units, "a size such as 8192, 8K or 1MiB", bytes, error);
}

int msec_parse(const char *text, uint64_t *msec, struct error *error)
{
	return parse(text, time_units, "a time such as 500ms, 5s or 2min", msec, error);
}

int seconds_parse(const char *text, uint64_t least_msec, uint64_t most_msec, uint64_t *msec,
		  struct error *error)
{
	bool bare = *text && !text[strspn(text, "0123456789.")];
	char with_unit[64];

	snprintf(with_unit, sizeof(with_unit), "%.60s%s", text, bare ? "s" : "");
	if (msec_parse(with_unit, msec, error))
		return -EINVAL;
	if (*msec < least_msec || *msec > most_msec)
		return error_set(error, EINVAL, "'%s' is outside the range %s to %s", with_unit,
				 exact_msec_text(least_msec), exact_msec_text(most_msec));
	return 0;
}

/* Three significant digits, without trailing zeros. */
static char *format_rounded(double value, const char *suffix, char *text)
{
	snprintf(text, UNITS_TEXT_SIZE, value >= 999.5 ? "%.0f%s" : "%.3g%s", value, suffix);
	return text;
}

char *bytes_format(uint64_t bytes, char *text)
{
	const struct unit *unit = size_units;

	while (unit->scale > 1 && bytes < unit->scale)
		unit++;
	return format_rounded((double)bytes / unit->scale,
			      unit->scale > 1 ? unit->spellings[0] : "B", text);
}

char *nsec_format(uint64_t nsec, char *text)
{
	unsigned long long seconds = nsec / NSEC_PER_SEC;

	if (nsec < 1000)
		return format_rounded(nsec, nsec ? "ns" : "s", text);
	if (nsec < NSEC_PER_MSEC)
		return format_rounded(nsec / 1e3, "us", text);
	if (nsec < NSEC_PER_SEC)
		return format_rounded(nsec / 1e6, "ms", text);
	if (seconds < 60)
		return format_rounded(nsec / 1e9, "s", text);
	if (seconds < 3600)
		snprintf(text, UNITS_TEXT_SIZE, "%llum%02llus", seconds / 60, seconds % 60);
	else if (seconds < 86400)
		snprintf(text, UNITS_TEXT_SIZE, "%lluh%02llum", seconds / 3600, seconds / 60 % 60);
	else
		snprintf(text, UNITS_TEXT_SIZE, "%llud%02lluh", seconds / 86400,
			 seconds / 3600 % 24);
	return text;
}

static char *format_exact(uint64_t value, const struct unit *unit, char *text)
{
	while (unit->scale > 1 && (!value || value % unit->scale))
		unit++;
	snprintf(text, UNITS_TEXT_SIZE, "%" PRIu64 "%s", value / unit->scale, unit->spellings[0]);
	return text;
}

char *bytes_format_exact(uint64_t bytes, char *text)
{
	return format_exact(bytes, size_units, text);
}

char *msec_format_exact(uint64_t msec, char *text)
{
	return format_exact(msec, time_units, text);
}
