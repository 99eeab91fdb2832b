/* SPDX-License-Identifier: GPL-2.0 */
/* A section keeps its connections and counters across reloads, as long as it keeps its name. */
#ifndef CTL_DAEMON_SECTIONS_H
#define CTL_DAEMON_SECTIONS_H

#include "daemon/state.h"

/* Fails if there would be too many sections while switching to @config. */
int sections_check_room(struct daemon *daemon, const struct config *config, struct error *error);
/* Allocates the sections that are new in @config, as retired, so that switching cannot fail. */
int sections_prepare(struct daemon *daemon, const struct config *config, struct error *error);
/* Points each section at its part of @config, and retires the others. NULL retires all. */
void sections_switch(struct daemon *daemon, const struct config *config);
/* Frees the retired sections that have no connections left. */
void sections_reap(struct daemon *daemon);

/* Returns NULL if there is none. The section may be retired. */
struct section *section_find(struct daemon *daemon, enum relay_role role, const char *name);
/* Whether the configuration in force lets @client use the section. */
bool section_admits(const struct section *section, const struct smbrdma_address *client);
/* Counts and logs the end of a connection, and remembers it if it is a fault. */
void section_record_end(const struct route *route, const struct gateway_end *end);
/* Logs the requests that workers have made fail since the last call. */
void sections_log_refusals(struct daemon *daemon);
/* Adds up the section's statistics over all workers, and the connections that it handed over. */
void section_total(const struct section *section, struct section_stats *total);

#endif
