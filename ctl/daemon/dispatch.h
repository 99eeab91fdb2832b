/* SPDX-License-Identifier: GPL-2.0 */
/* Commands from the daemon to its workers. gateway/relay/ipc.h defines them. */
#ifndef CTL_DAEMON_DISPATCH_H
#define CTL_DAEMON_DISPATCH_H

#include "daemon/state.h"

/* Returns the running worker with the fewest connections, or NULL if none runs. */
struct worker *dispatch_choose_worker(struct daemon *daemon);
/*
 * Sends @command, or queues it if the worker's socket is full. @fds is NULL or two descriptors
 * to pass along, which are no longer the caller's if this returns 0. It can fail with -ENOMEM.
 */
int dispatch_command(struct worker *worker, const struct ipc_command *command, const int *fds);
/* Sends queued commands until the worker's socket is full again. */
void dispatch_flush(struct worker *worker);
/* Drops the queued commands of a worker that has stopped, and closes their descriptors. */
void dispatch_discard(struct worker *worker);

#endif
