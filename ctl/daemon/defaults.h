/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CTL_DAEMON_DEFAULTS_H
#define CTL_DAEMON_DEFAULTS_H

#include "daemon/state.h"

/*
 * Sets the module's settings from @defaults, and resets those that the previous [defaults] had
 * and this one lacks; all or nothing. If the module is not loaded, this succeeds and leaves
 * @daemon->defaults_pending set.
 */
int defaults_apply(struct daemon *daemon, const struct settings *defaults, struct error *error);
/* Returns what defaults_apply() would, and changes nothing. */
int defaults_foresee(struct daemon *daemon, const struct settings *defaults, struct error *error);
/* Writes the list of the keys of @defaults again if it has gone, and returns whether it did. */
bool defaults_restore_list(const struct settings *defaults);

#endif
