/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A command hands over all of its data as JSON, with a view that says which parts the text
 * printer shows and how. The JSON printer ignores the view.
 */
#ifndef CTL_COMMANDS_PRINT_PRINT_H
#define CTL_COMMANDS_PRINT_PRINT_H

#include "lib/json.h"

enum style {
	STYLE_TEXT, /* also booleans, and arrays of text */
	STYLE_NUMBER,
	STYLE_BYTES,
	STYLE_EXACT_BYTES,
	STYLE_BYTE_RATE,
	STYLE_MSEC,
	STYLE_NSEC,
	STYLE_ADDRESS,
	STYLE_OWNER,
	STYLE_SETTING, /* in the unit of the setting named by the key "setting", or else by @path */
	STYLE_HEADING, /* a heading for the lines that follow in a record; it has no path */
};

/* One column, line or field. A view is an array of these, ended by one with a NULL label. */
struct view {
	const char *label;
	const char *path; /* as for json_get() */
	enum style style;
	bool optional; /* left out where there is no value */
	/* In a record: @path leads to an array, which is shown as a table with this view. */
	const struct view *table;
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

/*
 * These drop the caller's reference to the data. An event is one line, and is flushed. Only the
 * text printer calls @write.
 */
void print_table(const struct view *view, struct json_object *array);
void print_record(const struct view *view, struct json_object *object);
void print_event(const struct view *view, struct json_object *object);
void print_prose(void (*write)(struct json_object *), struct json_object *object);

/* With --json, repeats on standard output an error that standard error already has. */
void print_error(const char *text);

#endif
