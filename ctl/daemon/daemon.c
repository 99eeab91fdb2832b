// SPDX-License-Identifier: GPL-2.0
/* The daemon's main process: start-up, signals, the event loop and shutdown. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "daemon/admit.h"
#include "daemon/connections.h"
#include "daemon/control_server.h"
#include "daemon/daemon.h"
#include "daemon/dial.h"
#include "daemon/handed.h"
#include "daemon/http.h"
#include "daemon/listen.h"
#include "daemon/lock.h"
#include "daemon/log.h"
#include "daemon/reconcile.h"
#include "daemon/reload.h"
#include "daemon/schedule.h"
#include "daemon/sections.h"
#include "daemon/upkeep.h"
#include "daemon/watchers.h"
#include "daemon/workers.h"
#include "lib/escape.h"
#include "lib/netlink.h"
#include "lib/runtime.h"
#include "lib/util.h"

/* Workers have a shorter deadline for draining; this one covers a worker that is stuck. */
#define SHUTDOWN_USEC (20 * 1000 * 1000)
/* Retry the lock: the sweeper of a daemon that was just killed may still hold it. */
#define LOCK_ATTEMPTS 20

static void start_draining(struct daemon *daemon)
{
	log_line(LOG_INFO, "shutting down");
	sd_notify(0, "STOPPING=1");
	daemon->draining = true;
	listen_close_all(daemon);
	admit_stop(daemon);
	dials_review(daemon);
	connections_review(daemon);
	/* An sd-event timer without a handler ends the loop when it fires. */
	if (LIST_EMPTY(&daemon->connections) ||
	    sd_event_add_time_relative(daemon->loop, NULL, CLOCK_MONOTONIC, SHUTDOWN_USEC, 0, NULL,
				       NULL) < 0)
		sd_event_exit(daemon->loop, EXIT_SUCCESS);
}

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *info, void *context)
{
	struct daemon *daemon = context;

	(void)source;
	if (info->ssi_signo == SIGHUP)
		json_object_put(reload(daemon, false));
	else if (!daemon->draining)
		start_draining(daemon);
	else if (info->ssi_signo == SIGINT)
		sd_event_exit(daemon->loop, EXIT_SUCCESS);
	return 0;
}

static int on_reconcile_timer(sd_event_source *source, uint64_t usec, void *daemon)
{
	(void)source;
	(void)usec;
	reconcile(daemon);
	return 0;
}

static int create_loop(struct daemon *daemon, struct error *error)
{
	static const int handled[] = { SIGHUP, SIGINT, SIGTERM };
	int err = sd_event_new(&daemon->loop);
	sigset_t signals;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&signals);
	for (size_t i = 0; err >= 0 && i < ARRAY_SIZE(handled); i++) {
		sigaddset(&signals, handled[i]);
		sigprocmask(SIG_BLOCK, &signals, NULL);
		err = sd_event_add_signal(daemon->loop, NULL, handled[i], on_signal, daemon);
	}
	if (err >= 0)
		err = schedule_init(daemon, on_reconcile_timer);
	if (err >= 0)
		err = sd_event_set_watchdog(daemon->loop, true);
	if (err < 0)
		return error_set(error, -err, "cannot make an event loop: %s", strerror(-err));
	return 0;
}

/*
 * Writeback to a mount through a connector passes through the daemon, so the daemon's own
 * allocations must not wait for writeback. Workers inherit the flag.
 */
static bool become_io_flusher(void)
{
	return !prctl(PR_SET_IO_FLUSHER, 1, 0, 0, 0);
}

static int start(struct daemon *daemon, struct error *error)
{
	bool is_io_flusher = become_io_flusher();

	child_prepare();
	daemon->tag = runtime_tag();
	daemon->netlink = netlink_open();
	if (!daemon->netlink)
		return error_set(error, ENOMEM, "out of memory");
	if (create_loop(daemon, error) ||
	    routing_open(&daemon->routing, daemon->lock_fd, daemon->repairs, error) ||
	    workers_create(daemon, error) || watchers_start(daemon, error) ||
	    handed_start(daemon, error) || control_server_start(daemon, error) ||
	    configure(daemon, error) || upkeep_start(daemon, error))
		return -1;
	handed_adopt(daemon);

	if (!is_io_flusher && daemon->config->connector_count)
		log_line(LOG_WARNING, "without CAP_SYS_RESOURCE, a mount through a connector "
				      "can deadlock when memory is short");
	if (TAILQ_EMPTY(&daemon->sections))
		log_line(LOG_NOTICE, "%s has no [listener] or [connector]", daemon->config_path);
	sd_notify(0, "READY=1");
	return 0;
}

static void stop(struct daemon *daemon)
{
	daemon->draining = true;
	listen_close_all(daemon);
	admit_stop(daemon);
	dials_review(daemon);
	upkeep_stop(daemon);
	http_stop(daemon);
	workers_destroy(daemon);
	routing_close(&daemon->routing);
	control_server_stop(daemon);
	watchers_stop(daemon);
	handed_stop(daemon);
	sections_switch(daemon, NULL);
	sections_reap(daemon);
	if (daemon->config)
		config_free(daemon->config);
	if (daemon->netlink)
		netlink_close(daemon->netlink);
	sd_event_source_unref(daemon->reconcile_timer);
	sd_event_unref(daemon->loop);
}

/* Symbolic links stay unresolved, so that a reload follows one that was changed. */
static char *make_absolute(const char *path)
{
	char directory[PATH_MAX], *absolute;

	if (*path == '/' || !getcwd(directory, sizeof(directory)))
		return strdup(path);
	return asprintf(&absolute, "%s/%s", directory, path) < 0 ? NULL : absolute;
}

int daemon_run(const char *path, bool verbose)
{
	struct daemon daemon = { .config_path = make_absolute(path) };
	struct error error = { "out of memory" };
	int status = EXIT_FAILURE;

	log_init(verbose);
	TAILQ_INIT(&daemon.sections);
	daemon.lock_fd = daemon.config_path ? lock_take(LOCK_ATTEMPTS, &error) : -1;
	if (daemon.lock_fd < 0 || start(&daemon, &error))
		log_line(LOG_ERR, "%s", error.text);
	else if (!sd_event_loop(daemon.loop))
		status = EXIT_SUCCESS;
	stop(&daemon);
	if (daemon.lock_fd >= 0)
		close(daemon.lock_fd);
	free(daemon.config_path);
	return status;
}
