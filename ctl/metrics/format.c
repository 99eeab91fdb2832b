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

void metrics_sample(FILE *out, const char *name, uint64_t value, ...)
{
	const char *label;
	int labels = 0;
	va_list args;

	put_name(out, name);
	va_start(args, value);
	while ((label = va_arg(args, const char *))) {
		fputc(labels++ ? ',' : '{', out);
		put_label(out, label, va_arg(args, const char *));
	}
	va_end(args);
	fprintf(out, "%s %" PRIu64 "\n", labels ? "}" : "", value);
}

void metrics_sample_seconds(FILE *out, const char *name, uint64_t nsec, const char *label,
			    const char *value)
{
	put_name(out, name);
	fputc('{', out);
	put_label(out, label, value);
	fprintf(out, "} %llu.%09llu\n", nsec / NSEC_PER_SEC, nsec % NSEC_PER_SEC);
}
