/* SPDX-License-Identifier: GPL-2.0 */
/* The report of a reload: its JSON, which control.h describes, and its lines for people. */
#ifndef CTL_DAEMON_REPORT_H
#define CTL_DAEMON_REPORT_H

#include "daemon/state.h"
#include "lib/json.h"

struct json_object *report_create(bool dry_run);
/* Adds a cause for which nothing is applied, and drops the effects that were planned. */
void report_refuse(struct json_object *report, const char *error);
void report_add_cut(struct json_object *report, const struct route *route, const char *cause);
/* Says that @count of the cuts have failed. */
void report_uncut(struct json_object *report, unsigned int count);
void report_add_reverted(struct json_object *report, int setting, uint64_t old, uint64_t new);
/* @name is NULL for a section that has none. */
void report_add_not_started(struct json_object *report, const char *kind, const char *name,
			    enum section_state state, const char *error);

/* Calls @say for each effect, with a line that is safe to print. Returns how many there are. */
size_t report_tell(struct json_object *report, void (*say)(const char *line));

#endif
