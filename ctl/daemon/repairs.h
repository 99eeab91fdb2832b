/* SPDX-License-Identifier: GPL-2.0 */
/* The record of what the daemon has set up and then found gone. */
#ifndef CTL_DAEMON_REPAIRS_H
#define CTL_DAEMON_REPAIRS_H

#include <stdint.h>

#include "lib/error.h"

/* clang-format off */

#define REPAIR_CURE_ROUTING \
	"find what deletes them; in networkd.conf, set ManageForeignRoutingPolicyRules=no and ManageForeignRoutes=no"
#define REPAIR_CURE_PROCESS "see the kernel's log for a crash or a lack of memory"

/* X(ID, name, noun, cure). The names are a released interface: only add to them. */
#define REPAIRS(X) \
	X(RULES, "rules", "routing rules", REPAIR_CURE_ROUTING) \
	X(ROUTES, "routes", "routes of the gateway's table", REPAIR_CURE_ROUTING) \
	X(RUNTIME, "runtime-files", "files of the runtime directory", \
	  "find what removes them; if Samba's hand-off socket went too, restart Samba") \
	X(SOCKETS, "listening-sockets", "listening sockets", "find what closes them, as \"ss -K\" does") \
	X(SWEEPER, "sweeper", "the sweeper", REPAIR_CURE_PROCESS) \
	X(WORKERS, "workers", "a worker", REPAIR_CURE_PROCESS) \
	X(HTTP, "metrics-server", "the metrics server", REPAIR_CURE_PROCESS)

#define REPAIR_ID(id, ...) REPAIR_##id,

enum repair_kind { REPAIRS(REPAIR_ID) NR_REPAIRS };

/* clang-format on */

struct repair {
	uint64_t count, time_nsec; /* how many were lost, and when the latest was */
	struct error error; /* why they are still missing, or empty */
};

extern const struct repair_spec {
	const char *name, *noun, *cure;
} repair_specs[NR_REPAIRS];

/* @repairs is indexed by kind. This only counts, for a caller that logs the loss itself. */
void repair_count(struct repair *repairs, enum repair_kind kind, unsigned int count);
/* Counts and logs a check that has put back @restored things, and has failed unless @error is NULL. */
void repair_report(struct repair *repairs, enum repair_kind kind, unsigned int restored,
		   const struct error *error);

#endif
