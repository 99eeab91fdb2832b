/* SPDX-License-Identifier: GPL-2.0 */
/* What the BPF programs and user space both see. */
#ifndef BPF_SHARED_H
#define BPF_SHARED_H

#include <linux/smbrdma.h>
#include <stdbool.h>

#define TASK_NAME_SIZE 16

/* A zero @conn or a zero @peer family matches every connection. */
struct filter {
	__u64 conn;
	struct smbrdma_network peer;
};

enum loss {
	LOSS_RING,
	LOSS_MAP,
	/* The kernel does not run a program that has interrupted or preempted itself. */
	LOSS_NESTED,
	NR_LOSSES
};

/* Every event starts with its type, as a __u32. */
enum event_type {
	EVENT_CONN,
	EVENT_CONN_END,
	EVENT_STALL,
	EVENT_CREDITS,
	EVENT_WINDOW,
	EVENT_OPERATION,
	EVENT_KEEPALIVE,
	EVENT_REQUEST,
};

/* The layout of EVENT_CONN, whose counters are zero, and of EVENT_CONN_END. */
struct conn_event {
	__u32 type;
	__u64 time;
	struct smbrdma_info info;
	__u64 counters[SMBRDMA_NR_COUNTERS];
};

/* The layout of all other events. A stall, an operation or a request is sent when it ends. */
struct event {
	__u32 type;
	__u32 kind; /* enum smbrdma_stall, smbrdma_op, smbrdma_keepalive or smbrdma_command */
	__u64 time;
	__u64 conn;
	__u64 nsec;
	union {
		/* The largest comes first, so that an initialiser clears all that BPF will copy. */
		struct {
			__u64 message_id;
			__u64 server_nsec;
			__u32 status;
			__u32 bytes;
			__u64 flags;
		} request;
		__u32 pid;
		__u32 window;
		struct {
			__u32 send;
			__u32 receive;
		} credits;
		struct {
			__u32 bytes;
			__u32 error;
		} op;
	};
};

/*
 * A tally is a sparse set of histograms, with a cell for each bucket in use. The members before
 * @bucket identify the histogram; a tool leaves at zero those that it does not group by.
 */
struct cell_key {
	__u64 conn;
	__u16 kind;
	union {
		__u16 size_order; /* the size is at most 2 to this power */
		__u16 role; /* in smbrdma-ops */
	};
	__u32 bucket;
};

struct cell_value {
	__u64 count;
	__u64 bytes;
	__u64 nsec;
	__u64 max_nsec;
	__u64 server_nsec; /* this and the next in smbrdma-ops */
	__u64 errors;
};

/*
 * Row 0 of a histogram is below 1 us, and row N below 2^N us. Percentiles come
 * from the buckets, which divide each row evenly.
 */
#define ROW_SHIFT 4
#define BUCKETS_PER_ROW (1U << ROW_SHIFT)
/* Pseudo-buckets for operations without a duration. They sort after all the real buckets. */
#define BUCKET_UNTIMED 0x10000
#define BUCKET_FAILED 0x10001

struct stall_key {
	__u64 conn;
	__u64 cause;
};

struct stall_state {
	__u64 since; /* CLOCK_MONOTONIC, or 0 between stalls */
	__u64 ended_nsec;
	__u32 pid;
};

/* In smbrdma-ops cell_key.kind is an enum smbrdma_command, or this. */
#define KIND_OPAQUE SMBRDMA_NR_COMMANDS

/* The values of cell_key.kind in smbrdma-top. */
enum traffic {
	TRAFFIC_SENT,
	TRAFFIC_RECEIVED,
	TRAFFIC_READ,
	TRAFFIC_WRITTEN,
	TRAFFIC_REGISTERED,
	NR_TRAFFIC
};

/* BPF has no instruction that counts leading zeros. */
static inline __u32 floor_log2(__u64 value)
{
	__u32 log = 0;

	for (__u32 step = 32; step; step /= 2) {
		if (value >> step) {
			value >>= step;
			log += step;
		}
	}
	return log;
}

static inline __u32 bucket_of(__u64 nsec)
{
	__u64 units = nsec * BUCKETS_PER_ROW / 1000;
	__u32 shift;

	if (units < BUCKETS_PER_ROW)
		return units;
	shift = floor_log2(units) - ROW_SHIFT;
	return shift * BUCKETS_PER_ROW + (units >> shift);
}

static inline __u32 role_of_request(__u32 flags)
{
	return flags & SMBRDMA_REQUEST_SERVED ? SMBRDMA_ROLE_ACCEPTOR : SMBRDMA_ROLE_CONNECTOR;
}

static inline __u32 size_order_of(__u32 bytes)
{
	return bytes <= 1 ? 0 : floor_log2(bytes - 1) + 1;
}

static inline bool filter_matches(const volatile struct filter *filter,
				  const struct smbrdma_info *info)
{
	__u32 bits = filter->peer.prefix_length;

	if (filter->conn && filter->conn != info->id)
		return false;
	if (!filter->peer.family)
		return true;
	if (filter->peer.family != info->peer.family)
		return false;
	for (__u32 i = 0; i < sizeof(info->peer.addr) && bits; i++) {
		__u32 used = bits < 8 ? bits : 8;

		if ((filter->peer.addr[i] ^ info->peer.addr[i]) >> (8 - used))
			return false;
		bits -= used;
	}
	return true;
}

#endif
