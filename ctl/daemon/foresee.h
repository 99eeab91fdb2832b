/* SPDX-License-Identifier: GPL-2.0 */
/* For a dry run: which sections of a new configuration would start. */
#ifndef CTL_DAEMON_FORESEE_H
#define CTL_DAEMON_FORESEE_H

#include "daemon/state.h"

/*
 * Calls @visit with a stand-in for each section of @config, which has the state and the error that
 * it would have once the host has @settings. It changes nothing.
 */
void foresee_sections(struct daemon *daemon, const struct config *config,
		      const struct settings *settings,
		      void (*visit)(const struct section *section, void *context), void *context);

#endif
