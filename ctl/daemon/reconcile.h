/* SPDX-License-Identifier: GPL-2.0 */
/* Makes what runs agree with the configuration and with the state of the host. */
#ifndef CTL_DAEMON_RECONCILE_H
#define CTL_DAEMON_RECONCILE_H

#include "daemon/state.h"

/* Starts and stops whatever differs. What cannot start is retried every second. */
void reconcile(struct daemon *daemon);

/* Reads the file and applies it. On failure the old configuration stays in force. */
int configure(struct daemon *daemon, struct error *error);
/* As configure(), but it logs, tells systemd, and also fails if a section could not start. */
int reload(struct daemon *daemon, struct error *error);
/* Whether a reload would read another text than the one in force */
bool config_file_changed(const struct daemon *daemon);

#endif
