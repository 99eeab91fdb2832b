// SPDX-License-Identifier: GPL-2.0
/* Collects what the checks find as JSON objects, and prints them as text. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "doctor.h"

#define TEXT_COLUMN 24
#define TEXT_WIDTH 76

void finding_add(struct doctor *doctor, enum severity severity, const char *format, ...)
{
	static const char *const names[] = { "ok", "skipped", "note", "warning", "problem" };
	struct json_object *finding = json_append(doctor->findings, json_new_object());
	va_list args;

	doctor->worst = MAX(doctor->worst, severity);
	json_set_text(finding, "check", doctor->check);
	json_set_text(finding, "status", names[severity]);
	va_start(args, format);
	json_set_vformat(finding, "finding", format, args);
	va_end(args);
	json_set(finding, "cure", NULL);
	json_set(finding, "line", NULL);
}

static struct json_object *latest(struct doctor *doctor)
{
	return json_object_array_get_idx(doctor->findings, json_length(doctor->findings) - 1);
}

void finding_set_cure(struct doctor *doctor, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	json_set_vformat(latest(doctor), "cure", format, args);
	va_end(args);
}

void finding_set_line(struct doctor *doctor, const char *line)
{
	json_set_text(latest(doctor), "line", line);
}

void finding_set_cause(struct doctor *doctor, const char *cause, struct json_object *connections)
{
	json_set_text(latest(doctor), "cause", cause);
	json_set(latest(doctor), "connections", connections);
}

bool check_has_passed(const struct doctor *doctor, const char *check)
{
	struct json_object *finding;
	bool ran = false;

	json_for_each(finding, doctor->findings) {
		const char *status = json_get_text(finding, "status");

		if (strcmp(json_get_text(finding, "check"), check))
			continue;
		if (strcmp(status, "ok") && strcmp(status, "note"))
			return false;
		ran = true;
	}
	return ran;
}

/* Breaks only at spaces outside quotes, so that a command can be copied. */
static void write_wrapped(const char *text, int column)
{
	while (*text) {
		const char *end = text + strcspn(text, " ");

		if (*text == '\'' && strchr(text + 1, '\''))
			end = strchrnul(strchr(text + 1, '\''), ' ');
		if (column && column + (end - text) >= TEXT_WIDTH) {
			printf("\n%*s", TEXT_COLUMN, "");
			column = 0;
		}
		column += printf("%s%.*s", column ? " " : "", (int)(end - text), text);
		text = end + strspn(end, " ");
	}
	putchar('\n');
}

void findings_write_text(struct json_object *findings)
{
	int problems = 0, warnings = 0;
	struct json_object *finding;

	json_for_each(finding, findings) {
		const char *status = json_get_text(finding, "status");

		problems += !strcmp(status, "problem");
		warnings += !strcmp(status, "warning");
		printf("%-9s%-*s", status, TEXT_COLUMN - 9, json_get_text(finding, "check"));
		write_wrapped(json_get_text(finding, "finding"), 0);
		if (json_get(finding, "cure")) {
			printf("%*s", TEXT_COLUMN, "cure: ");
			write_wrapped(json_get_text(finding, "cure"), 0);
		}
		if (json_get(finding, "line"))
			printf("%*s%s\n", TEXT_COLUMN + 4, "", json_get_text(finding, "line"));
	}
	printf("\n%d problem%s, %d warning%s\n", problems, problems == 1 ? "" : "s", warnings,
	       warnings == 1 ? "" : "s");
}
