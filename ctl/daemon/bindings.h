/* SPDX-License-Identifier: GPL-2.0 */
/* Which listening sockets a section needs on this host, or why it can have none. */
#ifndef CTL_DAEMON_BINDINGS_H
#define CTL_DAEMON_BINDINGS_H

#include "daemon/state.h"
#include "lib/socket.h"

/* One pass over a section's bindings. The caller zeroes the outcome, @state and @error. */
struct scan {
	struct section *section;
	const struct settings *settings; /* the host's */
	bool dry_run; /* add no routes */
	/* Called for each binding; returns 0, or a negative errno and sets @error. */
	int (*want)(struct scan *scan, const struct binding *binding, struct error *error);
	void *context;

	enum section_state state;
	struct error error;
};

void bindings_scan(struct scan *scan);
/* Whether two sockets for sections of that @role cannot both listen */
bool bindings_overlap(enum relay_role role, const struct binding *a, const struct binding *b);

#endif
