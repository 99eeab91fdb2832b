// SPDX-License-Identifier: GPL-2.0
/* Chooses a worker for each connection, and queues commands to workers without blocking. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "daemon/dispatch.h"
#include "lib/socket.h"

struct queued_command {
	STAILQ_ENTRY(queued_command) link;
	struct ipc_command command;
	int fds[2]; /* -1 if the command carries no sockets */
};

static void drop_first_command(struct worker *worker)
{
	struct queued_command *queued = STAILQ_FIRST(&worker->commands);

	STAILQ_REMOVE_HEAD(&worker->commands, link);
	if (queued->fds[0] >= 0) {
		close(queued->fds[0]);
		close(queued->fds[1]);
	}
	free(queued);
}

static bool send_command(int fd, struct queued_command *queued)
{
	return !socket_pass(fd, &queued->command, sizeof(queued->command), queued->fds,
			    queued->fds[0] < 0 ? 0 : 2);
}

void dispatch_flush(struct worker *worker)
{
	uint32_t events = EPOLLIN;

	while (!STAILQ_EMPTY(&worker->commands) &&
	       send_command(worker->child.fd, STAILQ_FIRST(&worker->commands)))
		drop_first_command(worker);
	if (!STAILQ_EMPTY(&worker->commands))
		events |= EPOLLOUT;
	sd_event_source_set_io_events(worker->source, events);
}

int dispatch_command(struct worker *worker, const struct ipc_command *command, const int *fds)
{
	struct queued_command *queued = malloc(sizeof(*queued));

	if (!queued)
		return -ENOMEM;
	*queued = (struct queued_command){ .command = *command, .fds = { -1, -1 } };
	if (fds)
		memcpy(queued->fds, fds, sizeof(queued->fds));
	STAILQ_INSERT_TAIL(&worker->commands, queued, link);
	dispatch_flush(worker);
	return 0;
}

void dispatch_discard(struct worker *worker)
{
	while (!STAILQ_EMPTY(&worker->commands))
		drop_first_command(worker);
}

struct worker *dispatch_choose_worker(struct daemon *daemon)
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
