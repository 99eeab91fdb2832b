/* SPDX-License-Identifier: GPL-2.0 */
/* The connections that a tool knows of, in the order of their IDs. */
#ifndef BPF_CONNS_H
#define BPF_CONNS_H

#include <stddef.h>

#include "shared.h"

struct conn_stall {
	__u64 since; /* the start of the one in progress, or 0 */
	__u64 age_nsec;
	__u64 total_nsec; /* with the one in progress; only its growth has a meaning */
	__u32 pid;
};

struct conn {
	/* Only the ID is set for one of another network namespace that was already there. */
	struct smbrdma_info info;
	bool ended;
	bool in_summary; /* so it is remembered after its end */
	struct conn_stall stalls[SMBRDMA_NR_STALLS];
	__u64 data[]; /* the tool's own, zeroed at first */
};

void conns_init(size_t data_size);
/* Adds the connection if it is new. */
struct conn *conns_get(__u64 id);
/* NULL past the last */
struct conn *conns_at(size_t index);
void conns_forget_ended(void);

#endif
