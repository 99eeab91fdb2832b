/* SPDX-License-Identifier: GPL-2.0 */
/* A copy of a connection's state and counters, which can outlive the connection. */
#ifndef _SMBRDMA_CONN_SNAPSHOT_H
#define _SMBRDMA_CONN_SNAPSHOT_H

#include <linux/pid.h>
#include <linux/sched.h>
#include <linux/smbrdma.h>
#include <linux/string.h>

struct smbrdma_owner {
	char name[32];
	pid_t pid; /* 0 for a module */
};

struct smbrdma_stall_stats {
	u64 count;
	u64 nsec;
	u64 since; /* when the stall in progress began, in ktime_get_ns() */
	pid_t pid;
};

struct smbrdma_stats {
	u64 counters[SMBRDMA_NR_COUNTERS];
	struct smbrdma_stall_stats stalls[SMBRDMA_NR_STALLS];
};

struct smbrdma_snapshot {
	struct smbrdma_info info;
	struct smbrdma_stats stats;
	struct smbrdma_owner owner;
	struct smbrdma_address relay;
	char label[SMBRDMA_LABEL_SIZE];
	bool smb2_mode;
	u64 listener; /* its ID, or 0 in a connector */
	u64 ended; /* in ktime_get_ns(), or 0 if it has not ended */
};

static inline void smbrdma_owner_init(struct smbrdma_owner *owner, const char *module)
{
	strscpy_pad(owner->name, module ?: current->comm, sizeof(owner->name));
	owner->pid = module ? 0 : task_tgid_nr(current);
}

#endif /* _SMBRDMA_CONN_SNAPSHOT_H */
