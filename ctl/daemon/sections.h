/* SPDX-License-Identifier: GPL-2.0 */
/* The list of sections. One keeps its connections and counters as long as it keeps its name. */
#ifndef CTL_DAEMON_SECTIONS_H
#define CTL_DAEMON_SECTIONS_H

#include "daemon/state.h"

/* Adds those that are new in @config, as retired ones, so that switching cannot fail. */
int sections_prepare(struct daemon *daemon, const struct config *config, struct error *error);
/* Retires those that are not in @config; NULL retires all. */
void sections_switch(struct daemon *daemon, const struct config *config);
/* Frees the retired ones that nothing uses. */
void sections_reap(struct daemon *daemon);

/* Its figures over all workers. */
void section_total(const struct section *section, struct section_stats *total);

#endif
