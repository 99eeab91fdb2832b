/* SPDX-License-Identifier: GPL-2.0 */
/* Asks SMB servers to negotiate, over TCP or SMB Direct, to see whether they answer. */
#ifndef CTL_COMMANDS_DOCTOR_PROBE_H
#define CTL_COMMANDS_DOCTOR_PROBE_H

#include "lib/address.h"

#define PROBE_SECONDS 4

enum probe_result {
	PROBE_UNREACHABLE, /* no connection was made */
	PROBE_SILENT, /* connected, but no answer came in time */
	PROBE_CLOSED, /* connected, but the connection ended before an answer */
	PROBE_REFUSED, /* Samba's answer to a client outside "hosts allow" */
	PROBE_NOT_SMB,
	PROBE_ANSWERED,
};

struct probe {
	struct smbrdma_address server;
	bool rdma;
	const void *section; /* for the caller */

	enum probe_result result;
	int code; /* the errno, with PROBE_UNREACHABLE */
	unsigned int reason; /* why SMB Direct ended, or 0 */
	struct error error; /* what happened, unless the server answered */

	uint8_t answer[8];
	size_t received;
};

struct probes {
	struct probe *all; /* the caller frees it */
	size_t count;
};

void probes_add(struct probes *probes, const struct smbrdma_address *server, bool rdma,
		const void *section);
/* Runs them side by side, so that any number of them take at most PROBE_SECONDS. */
void probes_run(struct probes *probes);

#endif
