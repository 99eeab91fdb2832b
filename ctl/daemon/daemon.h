/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CTL_DAEMON_DAEMON_H
#define CTL_DAEMON_DAEMON_H

#include <stdbool.h>

/*
 * Runs the daemon with the configuration file at @path until it is stopped. Returns the exit
 * code.
 */
int daemon_run(const char *path, bool verbose);

#endif
