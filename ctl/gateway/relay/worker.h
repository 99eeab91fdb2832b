/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CTL_GATEWAY_RELAY_WORKER_H
#define CTL_GATEWAY_RELAY_WORKER_H

#include "gateway/relay/ipc.h"

/*
 * Relays connections as commanded through @daemon_fd, until the daemon closes it. @stats has
 * GATEWAY_MAX_SECTIONS entries. Returns the process's exit code.
 */
int worker_run(int daemon_fd, struct section_stats *stats);

#endif
