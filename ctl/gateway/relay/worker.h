/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CTL_GATEWAY_RELAY_WORKER_H
#define CTL_GATEWAY_RELAY_WORKER_H

#include "gateway/relay/ipc.h"

/*
 * Relays connections as the daemon orders through @daemon_fd, until that closes.
 * @accounts has GATEWAY_MAX_ACCOUNTS entries. Returns the process's exit code.
 */
int worker_run(int daemon_fd, struct section_stats *stats);

#endif
