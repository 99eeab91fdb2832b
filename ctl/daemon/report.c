// SPDX-License-Identifier: GPL-2.0
/* Builds the report of a reload, and words it alike for the daemon's log and for "reload". */
#include <stdlib.h>

#include "daemon/report.h"

static void word_change(struct json_object *change, bool dry_run __always_unused,
			struct error *line)
{
	const char *section = json_get_text(change, "section"), *key = json_get_text(change, "key");
	const char *old = json_get_text(change, "old"), *new = json_get_text(change, "new");

	if (!*key)
		error_set(line, 0, "[%s] %s", section, json_get_text(change, "change"));
	else
		error_set(line, 0, "[%s] %s: %.400s -> %.400s", section, key,
			  *old ? old : "(default)", *new ? new : "(default)");
}

static void word_reverted(struct json_object *reverted, bool dry_run, struct error *line)
{
	error_set(line, 0, "%s %s from %s, which was set at run time, to %s",
		  dry_run ? "would revert" : "reverted", json_get_text(reverted, "setting"),
		  json_get_text(reverted, "old"), json_get_text(reverted, "new"));
}

static void word_cut(struct json_object *cut, bool dry_run, struct error *line)
{
	const char *host = json_get_text(cut, "peer/address"), *id = json_get_text(cut, "id");
	bool is_ipv6 = strchr(host, ':');

	error_set(line, 0, "%s connection%s%s from %s%s%s:%s, since [%s] %s",
		  dry_run ? "would cut" : "cut", *id ? " " : "", id, is_ipv6 ? "[" : "", host,
		  is_ipv6 ? "]" : "", json_get_text(cut, "peer/port"),
		  json_get_text(cut, "section"),
		  strcmp(json_get_text(cut, "cause"), "not-allowed") ? "is removed" :
								       "no longer allows it");
}

static void word_not_started(struct json_object *section, bool dry_run, struct error *line)
{
	const char *verb = dry_run ? "would wait" : "is waiting";

	if (!strcmp(json_get_text(section, "state"), "failed"))
		verb = dry_run ? "would not start" : "cannot start";
	error_set(line, 0, "[%s] %s: %s", json_get_text(section, "section"), verb,
		  json_get_text(section, "error"));
}

static const struct {
	const char *key;
	void (*word)(struct json_object *effect, bool dry_run, struct error *line);
} effects[] = {
	{ "changes", word_change },
	{ "reverted", word_reverted },
	{ "cut", word_cut },
	{ "not-started", word_not_started },
};

static void clear_effects(struct json_object *report)
{
	for (size_t i = 0; i < ARRAY_SIZE(effects); i++)
		json_set(report, effects[i].key, json_new_array());
}

static bool is_dry_run(struct json_object *report)
{
	return json_object_get_boolean(json_get(report, "dry-run"));
}

struct json_object *report_create(bool dry_run)
{
	struct json_object *report = json_new_object();

	json_set_text(report, "result", dry_run ? "valid" : "reloaded");
	json_set_flag(report, "dry-run", dry_run);
	clear_effects(report);
	json_set(report, "warnings", json_new_array());
	json_set(report, "errors", json_new_array());
	return report;
}

void report_refuse(struct json_object *report, const char *error)
{
	struct json_object *errors = json_get(report, "errors");

	if (!json_length(errors)) {
		json_set_text(report, "result", "refused");
		json_set_text(report, "error", error);
		clear_effects(report);
	}
	json_append(errors, json_new_text(error));
}

static struct json_object *add_effect(struct json_object *report, const char *key)
{
	return json_append(json_get(report, key), json_new_object());
}

static void set_title(struct json_object *effect, const char *kind, const char *name)
{
	char *title = text_format("%s%s%s", kind, name ? " " : "", name ?: "");

	json_set_text(effect, "section", title);
	free(title);
}

void report_add_cut(struct json_object *report, const struct route *route, const char *cause)
{
	struct json_object *cut = add_effect(report, "cut");

	set_title(cut, section_kind(route->section), route->section->name);
	json_set_number_if(cut, "id", route->id, route->id);
	json_set_address(cut, "peer", &route->client);
	json_set_text(cut, "cause", cause);
}

void report_uncut(struct json_object *report, unsigned int count)
{
	struct error line;

	error_set(
		&line, 0,
		"reloaded, but could not cut %u of the excluded connections; as root, use 'smbdirectctl conn kill'",
		count);
	json_set_text(report, "error", line.text);
}

void report_add_reverted(struct json_object *report, int setting, uint64_t old, uint64_t new)
{
	struct json_object *reverted = add_effect(report, "reverted");

	json_set_text(reverted, "setting", setting_specs[setting].name);
	json_set_text(reverted, "old", setting_text(setting, old));
	json_set_text(reverted, "new", setting_text(setting, new));
}

void report_add_not_started(struct json_object *report, const char *kind, const char *name,
			    enum section_state state, const char *error)
{
	struct json_object *section = add_effect(report, "not-started");
	struct error line;

	set_title(section, kind, name);
	json_set_text(section, "state", state == SECTION_FAILED ? "failed" : "waiting");
	json_set_text(section, "error", error);
	if (state != SECTION_FAILED || json_get(report, "error"))
		return;
	word_not_started(section, is_dry_run(report), &line);
	error_set(&line, 0, "%s, but %s", json_get_text(report, "result"), line.text);
	json_set_text(report, "error", line.text);
}

size_t report_tell(struct json_object *report, void (*say)(const char *line))
{
	struct json_object *effect;
	struct error line;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(effects); i++) {
		json_for_each(effect, json_get(report, effects[i].key)) {
			effects[i].word(effect, is_dry_run(report), &line);
			say(line.text);
			count++;
		}
	}
	return count;
}
