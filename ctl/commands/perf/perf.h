/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CTL_COMMANDS_PERF_PERF_H
#define CTL_COMMANDS_PERF_PERF_H

#include "lib/address.h"
#include "wire.h"

struct perf_plan {
	enum perf_mode mode;
	uint32_t size, depth, connections;
	uint64_t count; /* operations to do on each connection */
	uint64_t nsec; /* time limit, or 0; the test ends at this or at @count */
	bool verify;
};

extern const char *const perf_mode_names[PERF_NR_MODES];

/* Raises the soft limits on open files and pinned memory to the hard ones. */
void perf_raise_limits(void);

/* Both return the exit code. The client uses the first of @servers that answers. */
int perf_run_client(const struct perf_plan *plan, const struct smbrdma_address *servers, int count);
int perf_run_server(const struct smbrdma_address *wanted, const struct smbrdma_network *allowed);

#endif
