/* SPDX-License-Identifier: GPL-2.0 */
/* The module's host-wide state, through generic netlink. */
#ifndef SELFTESTS_HOST_H
#define SELFTESTS_HOST_H

#include <linux/smbrdma.h>
#include <stdint.h>
#include <sys/types.h>

#include "network.h"

struct host_stats {
	uint64_t connections;
	uint64_t handshakes;
	uint64_t memory;
	uint64_t refused;
	uint64_t established;
	uint64_t pending, oldest_nsec;
	uint64_t ended[SMBRDMA_NR_REASONS];
};

struct host_snapshot {
	uint64_t settings[SMBRDMA_NR_SETTINGS];
	struct host_stats stats;
};

uint64_t host_setting(enum smbrdma_setting setting);
void host_set(enum smbrdma_setting setting, uint64_t value);
struct host_stats host_stats(void);
void host_kill(uint64_t id);
/* How many endpoints are listening on exactly this address and port */
int host_endpoints(union address address);

typedef void host_inspector(const void *message, size_t length);
/* Calls @inspect for every message of every netlink dump. */
void host_list_all(host_inspector *inspect);
/* Forks a child that repeats every dump for ever, even while the module is unloaded. */
pid_t host_keep_listing(void);

void host_save(struct host_snapshot *snapshot);
/* Undoes a case's changes, and fails if it left a connection or memory behind. */
void host_restore(const struct host_snapshot *snapshot);

#endif
