/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The daemon's child processes, which drop the privileges that they do not need. Each
 * has a socket pair with the daemon and exits when that closes, even after a crash; the
 * sweeper first removes the routing rules.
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
	pid_t pid; /* 0 if the child is not running */
	int fd; /* the daemon's end of the SOCK_SEQPACKET pair */
};

/* Raises the limits that children inherit, and chooses their user. */
void child_prepare(void);

/* Returns 0 or a negative errno. */
int child_start(struct child *child, const struct child_spec *spec, struct error *error);
bool child_is_alive(const struct child *child);
/* Kills the child, and returns its wait status. */
int child_stop(struct child *child);
/* Whether this process may change settings and routes */
bool has_net_admin(void);

/* In a child that takes no commands: sleeps until the daemon has closed its socket or died. */
void child_wait_for_daemon(int daemon_fd);

#endif
