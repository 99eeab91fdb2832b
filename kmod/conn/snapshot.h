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

/* An SMB2 request that has no whole reply yet, and does not wait by design */
struct smbrdma_pending {
	u64 conn;
	u64 id;
	u64 nsec;
	u64 server_nsec;
	u32 command;
	u32 flags;
	u32 bytes;
};

typedef int smbrdma_pending_visitor(const struct smbrdma_pending *pending, void *context);

struct smbrdma_request_stats {
	u32 pending;
	u32 waiting; /* by design */
	u64 timed; /* requests that were pending and are done */
	u64 nsec; /* of those */
	u64 server_nsec;
	struct smbrdma_pending oldest; /* only in a snapshot */
};

struct smbrdma_path {
	u32 port; /* 0 until it has connected */
	u32 qp_number;
	u16 mtu; /* 0 if unknown */
	s16 traffic_class; /* negative if unknown */
};

/* How the fabric and the peer keep up with a connection */
struct smbrdma_pace {
	u64 round_trips; /* samples taken */
	u64 round_trip_nsec;
	u64 busy_nsec; /* in which posted work was not complete */
	u64 unacknowledged_nsec; /* since such work last had a completion */
	u32 peer_window; /* the most credits that the peer has left with this end */
};

/* What the adapter said when the QP failed */
struct smbrdma_failure {
	const char *text; /* static, or NULL */
	u32 status; /* an enum ib_wc_status, or 0 if it was no completion */
	u32 vendor_error;
};

struct smbrdma_snapshot {
	struct smbrdma_info info;
	struct smbrdma_stats stats;
	struct smbrdma_request_stats requests;
	struct smbrdma_path path;
	struct smbrdma_pace pace;
	struct smbrdma_failure failure;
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
