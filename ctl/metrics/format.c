// SPDX-License-Identifier: GPL-2.0
/* Writes families and samples in Prometheus's text format. */
#include <inttypes.h>
#include <stdarg.h>

#include "lib/escape.h"
#include "lib/units.h"
#include "metrics/format.h"

static void put_name(FILE *out, const char *name)
{
	fputs("smbdirect_", out);
	for (; *name; name++)
		fputc(*name == '-' ? '_' : *name, out);
}

static void put_label(FILE *out, const char *label, const char *value)
{
	char text[ESCAPED_SIZE];

	fprintf(out, "%s=\"", label);
	for (const char *at = escape(value, text, sizeof(text)); *at; at++) {
		if (*at == '"' || *at == '\\')
			fputc('\\', out);
		fputc(*at, out);
	}
	fputc('"', out);
}

void metrics_family(FILE *out, const char *name, const char *type, const char *help)
{
	fputs("# HELP ", out);
	put_name(out, name);
	fprintf(out, " %s\n# TYPE ", help);
	put_name(out, name);
	fprintf(out, " %s\n", type);
}

static void put_series(FILE *out, const char *name, va_list labels)
{
	const char *label;
	int count = 0;

	put_name(out, name);
	while ((label = va_arg(labels, const char *))) {
		fputc(count++ ? ',' : '{', out);
		put_label(out, label, va_arg(labels, const char *));
	}
	if (count)
		fputc('}', out);
}

void metrics_sample(FILE *out, const char *name, uint64_t value, ...)
{
	va_list labels;

	va_start(labels, value);
	put_series(out, name, labels);
	va_end(labels);
	fprintf(out, " %" PRIu64 "\n", value);
}

void metrics_sample_seconds(FILE *out, const char *name, uint64_t nsec, ...)
{
	va_list labels;

	va_start(labels, nsec);
	put_series(out, name, labels);
	va_end(labels);
	fprintf(out, " %llu.%09llu\n", nsec / NSEC_PER_SEC, nsec % NSEC_PER_SEC);
}
