/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A command hands over all of its data, with a view that says what part of it people see and how.
 * The JSON printer ignores the view.
 */
#ifndef CTL_COMMANDS_PRINT_PRINT_H
#define CTL_COMMANDS_PRINT_PRINT_H

#include "lib/json.h"

enum style {
	STYLE_TEXT, /* also flags, and arrays of text */
	STYLE_NUMBER,
	STYLE_BYTES,
	STYLE_EXACT_BYTES,
	STYLE_BYTE_RATE,
	STYLE_MSEC,
	STYLE_NSEC,
	STYLE_ADDRESS,
	STYLE_OWNER,
	STYLE_SETTING, /* of the object's "setting", or else of the one that the path names */
	STYLE_HEADING, /* of the lines that follow in a record; it has no path */
};

/* A view is an array of these that ends with one without a label. */
struct view {
	const char *label;
	const char *path; /* as for data_get() */
	enum style style;
	bool optional; /* left out where there is no value */
	const struct view
		*table; /* in a record: the path leads to an array, shown with this view */
	const char *rows; /* in a table's first column: one row for each element of this array */
};

struct printer {
	void (*table)(const struct view *view, struct json_object *array);
	void (*record)(const struct view *view, struct json_object *object);
	void (*event)(const struct view *view, struct json_object *object);
	void (*prose)(void (*write)(struct json_object *), struct json_object *object);
	void (*error)(const char *text);
};

extern const struct printer text_printer, json_printer;

void print_use_json(void);

/* These put the data. An event is one line, and is flushed. Only text calls @write. */
void print_table(const struct view *view, struct json_object *array);
void print_record(const struct view *view, struct json_object *object);
void print_event(const struct view *view, struct json_object *object);
void print_prose(void (*write)(struct json_object *), struct json_object *object);

/* Adds to what standard error already says, for a reader of standard output. */
void print_error(const char *text);

#endif
