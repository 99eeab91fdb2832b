// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/connections.h"
#include "daemon/log.h"
#include "daemon/reconcile.h"
#include "daemon/workers.h"
#include "gateway/relay/worker.h"

#define ACCOUNTS_SIZE (GATEWAY_MAX_ACCOUNTS * sizeof(struct account))

struct queued_order {
	STAILQ_ENTRY(queued_order) link;
	struct order order;
	int fds[2]; /* -1 if it has none */
};

static void drop_first_order(struct worker *worker)
{
	struct queued_order *queued = STAILQ_FIRST(&worker->orders);

	STAILQ_REMOVE_HEAD(&worker->orders, link);
	if (queued->fds[0] >= 0) {
		close(queued->fds[0]);
		close(queued->fds[1]);
	}
	free(queued);
}

static bool send_order(int fd, struct queued_order *queued)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(queued->fds))];
	} control = {};
	struct iovec vector = { &queued->order, sizeof(queued->order) };
	struct msghdr message = { .msg_iov = &vector, .msg_iovlen = 1 };

	if (queued->fds[0] >= 0) {
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(sizeof(queued->fds));
		memcpy(CMSG_DATA(&control.header), queued->fds, sizeof(queued->fds));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	return sendmsg(fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

static void send_orders(struct worker *worker)
{
	while (!STAILQ_EMPTY(&worker->orders) &&
	       send_order(worker->child.fd, STAILQ_FIRST(&worker->orders)))
		drop_first_order(worker);
	sd_event_source_set_io_events(worker->source,
				      STAILQ_EMPTY(&worker->orders) ? EPOLLIN : EPOLLIN | EPOLLOUT);
}

int worker_order(struct worker *worker, const struct order *order, const int *fds)
{
	struct queued_order *queued = malloc(sizeof(*queued));

	if (!queued)
		return -ENOMEM;
	*queued = (struct queued_order){ .order = *order, .fds = { -1, -1 } };
	if (fds)
		memcpy(queued->fds, fds, sizeof(queued->fds));
	STAILQ_INSERT_TAIL(&worker->orders, queued, link);
	send_orders(worker);
	return 0;
}

/* Returns its wait status. */
static int stop(struct worker *worker)
{
	const struct section *section;
	int status;

	worker->source = sd_event_source_disable_unref(worker->source);
	status = child_stop(&worker->child);
	while (!STAILQ_EMPTY(&worker->orders))
		drop_first_order(worker);
	TAILQ_FOREACH(section, &worker->daemon->sections, link)
		worker->accounts[section->account].memory = 0;
	connections_abandon(worker);
	return status;
}

static int on_ready(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct worker *worker = context;
	pid_t pid = worker->child.pid;
	struct report report;
	ssize_t size;
	int status;

	(void)source;
	if (events & EPOLLOUT)
		send_orders(worker);
	size = recv(fd, &report, sizeof(report), MSG_DONTWAIT);
	if (size == sizeof(report)) {
		connections_take_report(worker, &report);
		return 0;
	}
	if (size < 0 && errno == EAGAIN)
		return 0;

	status = stop(worker);
	log_line(LOG_ERR, "worker %d ended (%s); starting another", pid,
		 WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it failed");
	/* One that cannot even start must not be restarted in a tight loop. */
	if (WIFSIGNALED(status))
		reconcile_soon(worker->daemon);
	else
		reconcile_later(worker->daemon);
	return 0;
}

static int run(int daemon_fd, int extra_fd, void *accounts)
{
	(void)extra_fd;
	return worker_run(daemon_fd, accounts);
}

static int start(struct worker *worker, struct error *error)
{
	const struct child_spec spec = {
		.name = "smbdirect-relay",
		.extra_fd = -1,
		.run = run,
		.context = worker->accounts,
	};
	int err;

	/* No other child inherits its accounts. */
	madvise(worker->accounts, ACCOUNTS_SIZE, MADV_DOFORK);
	err = child_start(&worker->child, &spec, error);
	madvise(worker->accounts, ACCOUNTS_SIZE, MADV_DONTFORK);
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

struct worker *workers_choose(struct daemon *daemon)
{
	struct worker *best = NULL;

	for (unsigned int i = 0; i < daemon->worker_count; i++) {
		struct worker *worker = &daemon->workers[i];

		if (worker->child.pid &&
		    (!best || worker->connection_count < best->connection_count))
			best = worker;
	}
	return best;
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
		STAILQ_INIT(&worker->orders);
		worker->accounts = mmap(NULL, ACCOUNTS_SIZE, PROT_READ | PROT_WRITE,
					MAP_SHARED | MAP_ANONYMOUS, -1, 0);
		if (worker->accounts == MAP_FAILED)
			return error_set(error, ENOMEM, "out of memory");
		madvise(worker->accounts, ACCOUNTS_SIZE, MADV_DONTFORK);
	}
	return 0;
}

void workers_destroy(struct daemon *daemon)
{
	for (unsigned int i = 0; i < daemon->worker_count; i++) {
		stop(&daemon->workers[i]);
		munmap(daemon->workers[i].accounts, ACCOUNTS_SIZE);
	}
	free(daemon->workers);
	daemon->worker_count = 0;
}
