// SPDX-License-Identifier: GPL-2.0
/* The printer for people: tables, labelled records and one-line events, laid out by a view. */
#include <libsmartcols.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "lib/escape.h"
#include "lib/settings.h"
#include "lib/units.h"
#include "print.h"

#define CELL_SIZE 1024
#define NO_VALUE "-"

static void format_plain(struct json_object *value, char *cell)
{
	struct json_object *element;
	size_t used = 0;

	if (json_object_is_type(value, json_type_boolean)) {
		snprintf(cell, CELL_SIZE, json_object_get_boolean(value) ? "yes" : "no");
	} else if (json_object_is_type(value, json_type_array)) {
		json_for_each(element, value)
			if (used < CELL_SIZE)
				used += snprintf(cell + used, CELL_SIZE - used, "%s%s",
						 used ? "," : "", json_object_get_string(element));
	} else {
		snprintf(cell, CELL_SIZE, "%s", json_object_get_string(value));
	}
}

static void format_address(struct json_object *value, char *cell)
{
	const char *host = json_get_text(value, "address"), *port = json_get_text(value, "port");

	if (!*port)
		snprintf(cell, CELL_SIZE, "%s", host);
	else
		snprintf(cell, CELL_SIZE, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}

static void format_owner(struct json_object *value, char *cell)
{
	const char *name = json_get_text(value, "name");

	if (!strcmp(json_get_text(value, "kind"), "module"))
		snprintf(cell, CELL_SIZE, "[%s]", name);
	else if (json_get(value, "pid"))
		snprintf(cell, CELL_SIZE, "%s(%s)", name, json_get_text(value, "pid"));
	else
		snprintf(cell, CELL_SIZE, "%s", name);
}

static void format_setting(const struct view *item, struct json_object *object, char *cell)
{
	struct json_object *value = json_get(object, item->path);
	const char *name = json_get_text(object, "setting");
	struct error ignored;
	int id = setting_find(*name ? name : item->path, &ignored);

	if (id > 0)
		setting_format(id, value ? json_object_get_uint64(value) : SMBRDMA_NO_GROUP, cell);
}

/* Fills @cell, and returns whether there is a value. */
static bool format(const struct view *item, struct json_object *object, char *cell)
{
	struct json_object *value = json_get(object, item->path);
	uint64_t number = json_object_get_uint64(value);
	char raw[CELL_SIZE] = "";

	if (item->style == STYLE_SETTING)
		format_setting(item, object, raw);
	else if (!value)
		*raw = '\0';
	else if (item->style == STYLE_BYTES)
		bytes_format(number, raw);
	else if (item->style == STYLE_EXACT_BYTES)
		bytes_format_exact(number, raw);
	else if (item->style == STYLE_BYTE_RATE)
		snprintf(raw, sizeof(raw), "%s/s (%.3g Gbit/s)", bytes_text(number),
			 number * 8 / 1e9);
	else if (item->style == STYLE_MSEC)
		nsec_format(number * NSEC_PER_MSEC, raw);
	else if (item->style == STYLE_NSEC)
		nsec_format(number, raw);
	else if (item->style == STYLE_ADDRESS)
		format_address(value, raw);
	else if (item->style == STYLE_OWNER)
		format_owner(value, raw);
	else
		format_plain(value, raw);
	/* Escape here too: the daemon's status was parsed, not built with json_new_text(). */
	escape(*raw ? raw : NO_VALUE, cell, CELL_SIZE);
	return *raw;
}

static bool is_quantity(enum style style)
{
	return style != STYLE_TEXT && style != STYLE_ADDRESS && style != STYLE_OWNER;
}

/* Each column reads from @inner, an element of the view's @rows, or failing that from @outer. */
static void add_row(struct libscols_table *table, const struct view *view,
		    struct json_object *outer, struct json_object *inner)
{
	struct libscols_line *line = checked(scols_table_new_line(table, NULL));

	for (size_t i = 0; view[i].label; i++) {
		char cell[CELL_SIZE];

		if (format(&view[i], json_get(inner, view[i].path) ? inner : outer, cell))
			scols_column_set_flags(scols_table_get_column(table, i),
					       is_quantity(view[i].style) ? SCOLS_FL_RIGHT : 0);
		if (scols_line_set_data(line, i, cell))
			checked(NULL);
	}
}

static void write_table(const struct view *view, struct json_object *array)
{
	struct libscols_table *table = checked(scols_new_table());
	struct json_object *outer, *inner;

	/* Never cut or wrap to fit a terminal, and do not escape the cells a second time. */
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_enable_noencoding(table, true);
	scols_table_set_column_separator(table, "  ");
	for (const struct view *item = view; item->label; item++)
		checked(scols_table_new_column(table, item->label, 0,
					       item->optional ? SCOLS_FL_HIDDEN : 0));
	json_for_each(outer, array) {
		struct json_object *rows = view->rows ? json_get(outer, view->rows) : NULL;

		json_for_each(inner, rows)
			add_row(table, view, outer, inner);
		if (!json_length(rows))
			add_row(table, view, outer, NULL);
	}
	/* libsmartcols prints nothing, not even headings, for a table without rows. */
	if (json_length(array))
		scols_print_table(table);
	scols_unref_table(table);
}

static void write_list(const struct view *view, struct json_object *array)
{
	if (json_length(array)) {
		write_table(view, array);
		return;
	}
	for (const struct view *item = view; item->label; item++)
		if (!item->optional)
			printf("%s%s", item == view ? "" : "  ", item->label);
	putchar('\n');
}

static void write_record(const struct view *view, struct json_object *object)
{
	const char *indent = "";
	int width = 0;

	for (const struct view *item = view; item->label; item++)
		if (!item->table && item->style != STYLE_HEADING)
			width = MAX(width, (int)strlen(item->label));
	for (const struct view *item = view; item->label; item++) {
		char cell[CELL_SIZE];

		if (item->style == STYLE_HEADING) {
			printf("%s%s\n", item == view ? "" : "\n", item->label);
			indent = "  ";
		} else if (item->table) {
			struct json_object *array = json_get(object, item->path);

			if (json_length(array) || !item->optional)
				printf("\n%s%s\n", item->label, json_length(array) ? "" : ": none");
			write_table(item->table, array);
		} else if (format(item, object, cell) || !item->optional) {
			printf("%s%-*s  %s\n", indent, width, item->label, cell);
		}
	}
}

static void write_event(const struct view *view, struct json_object *object)
{
	for (const struct view *item = view; item->label; item++) {
		char cell[CELL_SIZE];

		if (format(item, object, cell))
			printf("%s%s%s%s", item == view ? "" : " ", item->label,
			       *item->label ? " " : "", cell);
	}
	putchar('\n');
}

static void write_prose(void (*write)(struct json_object *), struct json_object *object)
{
	write(object);
}

const struct printer text_printer = {
	.table = write_list,
	.record = write_record,
	.event = write_event,
	.prose = write_prose,
};
