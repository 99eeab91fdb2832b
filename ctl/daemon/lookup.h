/* SPDX-License-Identifier: GPL-2.0 */
/* Looks up a connector's server in a child process, so that the daemon's loop never waits. */
#ifndef CTL_DAEMON_LOOKUP_H
#define CTL_DAEMON_LOOKUP_H

#include <systemd/sd-event.h>

#include "config/config.h"
#include "daemon/child.h"

struct server_list {
	unsigned int count;
	struct smbrdma_address addresses[MAX_RESOLVED_ADDRESSES];
};

/* The owner zeroes it. */
struct lookup {
	char name[CONFIG_SERVER_TEXT_SIZE];
	struct server_list found; /* the latest answer for @name; a failure leaves it */
	struct error error; /* why the latest lookup failed, or empty */
	struct child child; /* its PID is 0 unless a lookup is under way */
	sd_event_source *source;
	void (*done)(struct lookup *lookup);
};

/* Returns 0 if @done will be called, or a negative errno. It replaces a lookup that is under way. */
int lookup_start(struct lookup *lookup, sd_event *loop, const char *name,
		 void (*done)(struct lookup *lookup));
void lookup_cancel(struct lookup *lookup);

#endif
