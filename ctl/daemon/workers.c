// SPDX-License-Identifier: GPL-2.0
/* Starts the worker processes, receives their events, and replaces any that die. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/connections.h"
#include "daemon/dispatch.h"
#include "daemon/log.h"
#include "daemon/schedule.h"
#include "daemon/workers.h"
#include "gateway/relay/worker.h"

#define STATS_SIZE (GATEWAY_MAX_SECTIONS * sizeof(struct section_stats))

/* Kills the worker and ends its connections. Returns its wait status. */
static int stop(struct worker *worker)
{
	const struct section *section;
	int status;

	worker->source = sd_event_source_disable_unref(worker->source);
	status = child_stop(&worker->child);
	dispatch_discard(worker);
	TAILQ_FOREACH(section, &worker->daemon->sections, link)
		worker->stats[section->stats_index].memory = 0;
	connections_abandon(worker);
	return status;
}

static int on_ready(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct worker *worker = context;
	pid_t pid = worker->child.pid;
	struct ipc_event event;
	ssize_t size;
	int status;

	(void)source;
	if (events & EPOLLOUT)
		dispatch_flush(worker);
	size = recv(fd, &event, sizeof(event), MSG_DONTWAIT);
	if (size == sizeof(event)) {
		connections_handle_event(worker, &event);
		return 0;
	}
	if (size < 0 && errno == EAGAIN)
		return 0;

	status = stop(worker);
	log_line(LOG_ERR, "worker %d ended (%s); starting another", pid,
		 WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it failed");
	repair_count(worker->daemon->repairs, REPAIR_WORKERS, 1);
	/* A worker that exited by itself may be unable to start, so do not restart it at once. */
	if (WIFSIGNALED(status))
		schedule_reconcile(worker->daemon);
	else
		schedule_retry(worker->daemon);
	return 0;
}

static int run(int daemon_fd, int extra_fd, void *stats)
{
	(void)extra_fd;
	return worker_run(daemon_fd, stats);
}

static int start(struct worker *worker, struct error *error)
{
	const struct child_spec spec = {
		.name = "smbdirect-relay",
		.extra_fd = -1,
		.run = run,
		.context = worker->stats,
	};
	int err;

	/* Only this worker inherits the mapping of its statistics. */
	madvise(worker->stats, STATS_SIZE, MADV_DOFORK);
	err = child_start(&worker->child, &spec, error);
	madvise(worker->stats, STATS_SIZE, MADV_DONTFORK);
	if (err)
		return err;

	err = sd_event_add_io(worker->daemon->loop, &worker->source, worker->child.fd, EPOLLIN,
			      on_ready, worker);
	if (err >= 0)
		return 0;
	child_stop(&worker->child);
	return error_set(error, -err, "cannot watch a worker: %s", strerror(-err));
}

bool workers_reconcile(struct daemon *daemon)
{
	struct error error;

	for (unsigned int i = 0; i < daemon->worker_count; i++) {
		if (!daemon->workers[i].child.pid && start(&daemon->workers[i], &error)) {
			log_line(LOG_ERR, "%s", error.text);
			return false;
		}
	}
	return true;
}

int workers_create(struct daemon *daemon, struct error *error)
{
	unsigned int count = sysconf(_SC_NPROCESSORS_ONLN);
	cpu_set_t cpus;

	if (!sched_getaffinity(0, sizeof(cpus), &cpus))
		count = CPU_COUNT(&cpus);
	daemon->workers = calloc(count, sizeof(*daemon->workers));
	if (!daemon->workers)
		return error_set(error, ENOMEM, "out of memory");

	for (; daemon->worker_count < count; daemon->worker_count++) {
		struct worker *worker = &daemon->workers[daemon->worker_count];

		worker->daemon = daemon;
		STAILQ_INIT(&worker->commands);
		worker->stats = mmap(NULL, STATS_SIZE, PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
		if (worker->stats == MAP_FAILED)
			return error_set(error, ENOMEM, "out of memory");
		madvise(worker->stats, STATS_SIZE, MADV_DONTFORK);
	}
	return 0;
}

void workers_destroy(struct daemon *daemon)
{
	for (unsigned int i = 0; i < daemon->worker_count; i++) {
		stop(&daemon->workers[i]);
		munmap(daemon->workers[i].stats, STATS_SIZE);
	}
	free(daemon->workers);
	daemon->worker_count = 0;
}
