/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the configuration in force, at the start and on request. */
#ifndef CTL_DAEMON_RELOAD_H
#define CTL_DAEMON_RELOAD_H

#include "daemon/state.h"
#include "lib/json.h"

/* Reads the files for the first time, and applies them. */
int configure(struct daemon *daemon, struct error *error);
/*
 * Reads them again, and returns the report that control.h describes. If they are wrong, the old
 * configuration stays in force. A @dry_run changes nothing, and logs nothing.
 */
struct json_object *reload(struct daemon *daemon, bool dry_run);
/* Whether a reload would read other texts than those in force */
bool config_file_changed(const struct daemon *daemon);

#endif
