// SPDX-License-Identifier: GPL-2.0
/* Passes a command's output to the text printer or, with --json, to the JSON printer. */
#include <stdio.h>

#include "print.h"

static const struct printer *printer = &text_printer;

void print_use_json(void)
{
	printer = &json_printer;
}

void print_table(const struct view *view, struct json_object *array)
{
	printer->table(view, array);
	json_object_put(array);
}

void print_record(const struct view *view, struct json_object *object)
{
	printer->record(view, object);
	json_object_put(object);
}

void print_event(const struct view *view, struct json_object *object)
{
	flockfile(stdout);
	printer->event(view, object);
	fflush(stdout);
	funlockfile(stdout);
	json_object_put(object);
}

void print_prose(void (*write)(struct json_object *), struct json_object *object)
{
	printer->prose(write, object);
	json_object_put(object);
}

void print_error(const char *text)
{
	if (printer->error)
		printer->error(text);
}
