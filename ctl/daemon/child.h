/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The daemon's child processes, which give up its privileges. Each is joined to
 * it by a socket, and ends when that closes, so none outlives even a crash.
 */
#ifndef CTL_DAEMON_CHILD_H
#define CTL_DAEMON_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

#include "lib/error.h"

struct child_spec {
	const char *name; /* as ps shows it */
	int extra_fd; /* one more descriptor to keep, or -1 */
	bool keeps_net_admin;
	int (*run)(int daemon_fd, int extra_fd, void *context);
	void *context;
};

struct child {
	pid_t pid; /* 0 if it is not running */
	int fd; /* SOCK_SEQPACKET */
};

/* Raises the limits that children inherit, and chooses their user. */
void child_prepare(void);

/* Returns 0 or a negative errno. */
int child_start(struct child *child, const struct child_spec *spec, struct error *error);
/* Kills it, and returns its wait status. */
int child_stop(struct child *child);

/* In a child that takes no commands: sleeps until the daemon has closed its socket or died. */
void child_wait_for_daemon(int daemon_fd);

#endif
