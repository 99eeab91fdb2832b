// SPDX-License-Identifier: GPL-2.0
/* The printer for --json. It indents only on a terminal, and never an event. */
#include <stdio.h>
#include <unistd.h>

#include "lib/util.h"
#include "print.h"

static void write_json(struct json_object *data, bool indent)
{
	int flags = indent ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0;

	puts(checked(
		(char *)json_object_to_json_string_ext(data,
						       flags | JSON_C_TO_STRING_NOSLASHESCAPE)));
}

static void write_document(const struct view *view __always_unused, struct json_object *data)
{
	write_json(data, isatty(STDOUT_FILENO));
}

static void write_event(const struct view *view __always_unused, struct json_object *object)
{
	write_json(object, false);
}

static void write_prose(void (*write)(struct json_object *) __always_unused,
			struct json_object *object)
{
	write_document(NULL, object);
}

static void write_error(const char *text)
{
	struct json_object *object = json_new_object();

	json_set_text(object, "error", text);
	write_json(object, false);
	json_object_put(object);
}

const struct printer json_printer = {
	.table = write_document,
	.record = write_document,
	.event = write_event,
	.prose = write_prose,
	.error = write_error,
};
