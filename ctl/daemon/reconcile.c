// SPDX-License-Identifier: GPL-2.0
/* Loads the configuration, and brings the workers, listening sockets and HTTP server into line. */
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "daemon/connections.h"
#include "daemon/defaults.h"
#include "daemon/handed.h"
#include "daemon/http.h"
#include "daemon/listen.h"
#include "daemon/log.h"
#include "daemon/reconcile.h"
#include "daemon/schedule.h"
#include "daemon/sections.h"
#include "daemon/workers.h"
#include "lib/units.h"
#include "lib/util.h"

void reconcile(struct daemon *daemon)
{
	struct error error;
	bool complete;

	if (daemon->draining)
		return;
	if (daemon->defaults_pending && defaults_apply(daemon, &daemon->config->defaults, &error)) {
		log_line(LOG_ERR, "%s", error.text);
		daemon->defaults_pending = false;
	}
	complete = workers_reconcile(daemon);
	complete &= listen_reconcile(daemon);
	complete &= http_reconcile(daemon);
	if (!complete)
		schedule_retry(daemon);
}

/* A number that differs after the file has been written or replaced */
static uint64_t file_stamp(const char *path)
{
	struct stat status = {};

	stat(path, &status);
	return status.st_ctim.tv_sec * NSEC_PER_SEC + status.st_ctim.tv_nsec + status.st_size;
}

bool config_file_changed(const struct daemon *daemon)
{
	return file_stamp(daemon->config_path) != daemon->config_stamp;
}

int configure(struct daemon *daemon, struct error *error)
{
	uint64_t stamp = file_stamp(daemon->config_path);
	struct config *config = config_load(daemon->config_path, error);
	int err;

	if (!config)
		return -EINVAL;
	err = sections_prepare(daemon, config, error) ?:
		      defaults_apply(daemon, &config->defaults, error);
	if (err) {
		sections_reap(daemon);
		config_free(config);
		return err;
	}

	sections_switch(daemon, config);
	if (daemon->config)
		config_free(daemon->config);
	daemon->config = config;
	daemon->config_stamp = stamp;
	reconcile(daemon);
	connections_review(daemon);
	handed_review(daemon);
	sections_reap(daemon);
	return 0;
}

static int find_failure(struct daemon *daemon, struct error *error)
{
	const struct section *section;

	TAILQ_FOREACH(section, &daemon->sections, link) {
		if (!section_is_retired(section) && section->state == SECTION_FAILED)
			return error_set(error, EINVAL, "reloaded, but %s %s cannot start: %s",
					 section_kind(section), section->name, section->error.text);
	}
	if (http_error(daemon))
		return error_set(error, EINVAL, "reloaded, but %s", http_error(daemon));
	return 0;
}

int reload(struct daemon *daemon, struct error *error)
{
	int err;

	if (daemon->draining)
		return error_set(error, EINVAL, "the daemon is shutting down");

	sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, monotonic_nsec() / 1000);
	err = configure(daemon, error);
	sd_notify(0, "READY=1");
	if (err) {
		log_line(LOG_ERR, "%s; the old configuration stays in force", error->text);
		return err;
	}
	log_line(LOG_INFO, "reloaded %s", daemon->config_path);
	return find_failure(daemon, error);
}
