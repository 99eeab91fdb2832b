/* SPDX-License-Identifier: GPL-2.0 */
/* The connections that a tool knows of, in the order of their IDs. */
#ifndef BPF_CONNS_H
#define BPF_CONNS_H

#include <stddef.h>

#include "shared.h"

struct conn_stall {
	__u64 since; /* when the current stall began, or 0 if there is none */
	__u64 age_nsec;
	__u64 total_nsec; /* includes the current stall; only differences are meaningful */
	__u32 pid;
};

struct conn {
	/* Only the ID is known for a connection of another namespace that predates the tool. */
	struct smbrdma_info info;
	bool ended;
	bool in_summary; /* the summary needs it, so keep it after it ends */
	struct conn_stall stalls[SMBRDMA_NR_STALLS];
	__u64 data[]; /* private to the tool, and zeroed at first */
};

void conns_init(size_t data_size);
/* Returns NULL if the connection is not known. */
struct conn *conns_find(__u64 id);
/* Finds a connection, and adds it if it is new. */
struct conn *conns_get(__u64 id);
/* Returns NULL if @index is past the last connection. */
struct conn *conns_at(size_t index);
void conns_forget_ended(void);

#endif
