// SPDX-License-Identifier: GPL-2.0
/* Works out what a new configuration changes, applies it, and logs that. */
#include <errno.h>
#include <inttypes.h>
#include <systemd/sd-daemon.h>

#include "config/meaning.h"
#include "daemon/admit.h"
#include "daemon/connections.h"
#include "daemon/defaults.h"
#include "daemon/dial.h"
#include "daemon/foresee.h"
#include "daemon/handed.h"
#include "daemon/http.h"
#include "daemon/listen.h"
#include "daemon/log.h"
#include "daemon/reconcile.h"
#include "daemon/reload.h"
#include "daemon/report.h"
#include "daemon/sections.h"
#include "lib/netlink.h"

struct plan {
	const struct config *config;
	struct json_object *report;
};

bool config_file_changed(const struct daemon *daemon)
{
	return config_stamp(daemon->config_path) != daemon->config_stamp;
}

/* On success it takes over @config. Connections that were handed over are left to the caller. */
static int apply(struct daemon *daemon, struct config *config, uint64_t stamp, struct error *error)
{
	int err = sections_prepare(daemon, config, error) ?:
			  defaults_apply(daemon, &config->defaults, error);

	if (!err) {
		sections_switch(daemon, config);
		config_free(daemon->config);
		daemon->config = config;
		daemon->config_stamp = stamp;
		reconcile(daemon);
		dials_review(daemon);
		connections_review(daemon);
	}
	sections_reap(daemon);
	return err;
}

static void log_lines(int priority, const char *prefix, const struct config_lines *lines)
{
	for (size_t i = 0; i < lines->count; i++)
		log_line(priority, "%s%s", prefix, lines->lines[i]);
}

int configure(struct daemon *daemon, struct error *error)
{
	uint64_t stamp = config_stamp(daemon->config_path);
	struct config *config = config_read(daemon->config_path, NULL);
	int err;

	log_lines(LOG_WARNING, "warning: ", &config->warnings);
	log_lines(LOG_ERR, "", &config->errors);
	err = config->errors.count ? error_set(error, EINVAL, "the configuration is not valid") :
				     apply(daemon, config, stamp, error);
	if (err)
		config_free(config);
	return err;
}

/* A connection that an earlier reload excluded may still be draining; that one has reported it. */
static void plan_cut(const struct route *route, void *context)
{
	const struct section *section = route->section;
	const struct listener_config *listener = NULL;
	const struct plan *plan = context;

	if (!section_admits(section, &route->client))
		return;
	if (section->listener)
		listener = config_find_listener(plan->config, section->name);
	else if (config_find_connector(plan->config, section->name))
		return;
	if (!listener || !listener_admits(listener, &route->client))
		report_add_cut(plan->report, route, listener ? "not-allowed" : "section-removed");
}

/*
 * Lists the values from "config set" that @config overwrites. Returns the host's settings as they
 * will be, which are all 0 without the module.
 */
static struct settings plan_settings(struct daemon *daemon, const struct plan *plan)
{
	const struct settings *old = &daemon->config->defaults, *new = &plan->config->defaults;
	struct settings_record host;

	if (netlink_get_settings(daemon->netlink, &host))
		return (struct settings){};
	for (int id = 1; id < SMBRDMA_NR_SETTINGS; id++) {
		uint64_t before = (old->present[id] ? old : &host.defaults)->value[id];
		uint64_t after = (new->present[id] ? new : &host.defaults)->value[id];
		uint64_t now = host.values.value[id];

		if (!old->present[id] && !new->present[id])
			continue;
		if (now != before && now != after && !daemon->defaults_pending)
			report_add_reverted(plan->report, id, now, after);
		host.values.value[id] = after;
	}
	return host.values;
}

static void note_section(const struct section *section, void *report)
{
	struct error error;

	if (section_is_retired(section))
		return;
	if (section->state != SECTION_LISTENING)
		report_add_not_started(report, section_kind(section), section->name, section->state,
				       section->error.text);
	else if (listen_check(section, &error))
		report_add_not_started(report, section_kind(section), section->name,
				       SECTION_WAITING, error.text);
}

static void foresee(struct daemon *daemon, const struct plan *plan, const struct settings *host)
{
	struct error error;

	if (sections_check_room(daemon, plan->config, &error) ||
	    defaults_foresee(daemon, &plan->config->defaults, &error)) {
		report_refuse(plan->report, error.text);
		return;
	}
	foresee_sections(daemon, plan->config, host, note_section, plan->report);
	if (http_foresee(daemon, plan->config, &error))
		report_add_not_started(plan->report, "metrics", NULL, SECTION_FAILED, error.text);
}

static void finish(struct daemon *daemon, struct json_object *report)
{
	unsigned int uncut = handed_review(daemon);
	const struct section *section;

	if (uncut)
		report_uncut(report, uncut);
	TAILQ_FOREACH(section, &daemon->sections, link)
		note_section(section, report);
	if (http_error(daemon))
		report_add_not_started(report, "metrics", NULL, SECTION_FAILED, http_error(daemon));
}

static void read_and_apply(struct daemon *daemon, bool dry_run, struct json_object *report)
{
	uint64_t stamp = config_stamp(daemon->config_path);
	struct config *config = config_read(daemon->config_path, NULL);
	struct plan plan = { config, report };
	struct settings host;
	struct error error;

	json_set(report, "warnings", config_describe_lines(&config->warnings));
	for (size_t i = 0; i < config->errors.count; i++)
		report_refuse(report, config->errors.lines[i]);
	if (config->errors.count) {
		config_free(config);
		return;
	}

	json_set(report, "changes", config_compare(daemon->config, config));
	host = plan_settings(daemon, &plan);
	admit_visit(daemon, plan_cut, &plan);
	dials_visit(daemon, plan_cut, &plan);
	connections_visit(daemon, plan_cut, &plan);
	handed_visit(daemon, plan_cut, &plan);

	if (dry_run)
		foresee(daemon, &plan, &host);
	else if (apply(daemon, config, stamp, &error))
		report_refuse(report, error.text);
	else
		finish(daemon, report);
	if (config != daemon->config)
		config_free(config);
}

static void log_effect(const char *line)
{
	log_line(LOG_NOTICE, "reload: %s", line);
}

static void log_report(const struct daemon *daemon, struct json_object *report)
{
	struct json_object *errors = json_get(report, "errors"), *line;

	json_for_each(line, json_get(report, "warnings"))
		log_line(LOG_WARNING, "warning: %s", json_object_get_string(line));
	json_for_each(line, errors)
		log_line(LOG_ERR, "%s", json_object_get_string(line));
	if (json_length(errors)) {
		log_line(LOG_ERR, "not reloaded; the old configuration stays in force");
		return;
	}
	report_tell(report, log_effect);
	log_line(LOG_INFO, "reloaded %s", daemon->config_path);
}

struct json_object *reload(struct daemon *daemon, bool dry_run)
{
	struct json_object *report = report_create(dry_run);

	if (daemon->draining) {
		report_refuse(report, "the daemon is shutting down");
	} else if (dry_run) {
		read_and_apply(daemon, true, report);
	} else {
		sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, monotonic_nsec() / 1000);
		read_and_apply(daemon, false, report);
		sd_notify(0, "READY=1");
		log_report(daemon, report);
	}
	return report;
}
