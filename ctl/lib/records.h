/* SPDX-License-Identifier: GPL-2.0 */
/* What the module reports, decoded. Names are raw: escape them before showing them. */
#ifndef CTL_LIB_RECORDS_H
#define CTL_LIB_RECORDS_H

#include <linux/smbrdma.h>
#include <linux/smbrdma_netlink.h>

#include "settings.h"

#define OWNER_NAME_SIZE 64
#define DEVICE_MAX_PORTS 32
/* Stands for an attribute that the module left out, where 0 is a value. */
#define RECORD_ABSENT UINT32_MAX

struct settings_record {
	struct settings values, defaults, minimums, maximums;
};

struct port_record {
	uint32_t number, transport, mtu;
	uint32_t ifindex; /* 0 if it has no interface in this namespace */
	bool active;
};

struct device_record {
	uint32_t index;
	char name[SMBRDMA_DEVICE_NAME_SIZE];
	bool capable;
	uint32_t connections, max_queue_depth, max_send_sge, max_region_pages;
	unsigned int port_count;
	struct port_record ports[DEVICE_MAX_PORTS];
};

struct owner_record {
	char name[OWNER_NAME_SIZE]; /* empty if it has none yet */
	bool is_process;
	uint32_t pid; /* 0 if the process is outside our PID namespace */
};

struct listener_record {
	uint64_t id;
	struct smbrdma_address address;
	char device[SMBRDMA_DEVICE_NAME_SIZE];
	uint32_t ifindex;
	struct owner_record owner;
	uint32_t backlog, queued;
	uint64_t requests, refused;
};

struct endpoint_record {
	uint64_t listener;
	struct smbrdma_address address;
	char device[SMBRDMA_DEVICE_NAME_SIZE];
	uint32_t ifindex, transport;
	uint32_t error; /* 0 if listening, or a positive errno */
	uint32_t mapped_port; /* the real TCP port if iwpmd has moved it, or 0 */
};

struct stall_record {
	uint64_t count, nsec, current_nsec;
	uint32_t pid;
};

/* A pending SMB2 request */
struct request_record {
	uint64_t conn, message_id;
	uint32_t command, flags, bytes;
	uint64_t nsec, server_nsec;
};

/* Of requests if @op is RECORD_ABSENT, and otherwise of RDMA operations */
struct histogram_record {
	uint32_t role, command, op;
	uint64_t buckets[SMBRDMA_NR_BUCKETS];
	uint64_t nsec, errors;
};

struct conn_record {
	struct smbrdma_info info;
	uint64_t counters[SMBRDMA_NR_COUNTERS];
	struct stall_record stalls[SMBRDMA_NR_STALLS];
	struct owner_record owner;
	uint64_t listener; /* the ID of the listener that accepted it, or 0 */
	struct smbrdma_address relay; /* the gateway's TCP client address, or family 0 */
	bool smb2_mode;
	char label[SMBRDMA_LABEL_SIZE];
	uint64_t ended_nsec; /* how long ago it ended */

	uint32_t pending, waiting;
	struct request_record oldest; /* if any is pending */
	uint64_t timed, timed_nsec, server_nsec;

	uint32_t port, qp_number; /* the port is 0 until it has connected */
	uint32_t path_mtu; /* 0 if unknown */
	uint32_t traffic_class; /* or RECORD_ABSENT */
	uint64_t round_trips, round_trip_nsec, busy_nsec, unacknowledged_nsec;
	uint32_t peer_window;
	char failure[64];
	uint32_t completion_status, vendor_error; /* the status is 0 if no completion failed */
};

struct stats_record {
	uint32_t connections, handshakes;
	uint64_t memory, requests, refused, established;
	uint64_t counters[SMBRDMA_NR_COUNTERS];
	struct stall_record stalls[SMBRDMA_NR_STALLS];
	uint64_t ends[SMBRDMA_NR_REASONS];
	char version[64];
	uint32_t pending;
	uint64_t oldest_nsec;
};

struct nlmsghdr;

/*
 * Each fills @record, a struct of the matching name, from one message. Unknown attributes are
 * skipped.
 */
void settings_decode(struct nlmsghdr *message, void *record);
void device_decode(struct nlmsghdr *message, void *record);
void listener_decode(struct nlmsghdr *message, void *record);
void endpoint_decode(struct nlmsghdr *message, void *record);
void conn_decode(struct nlmsghdr *message, void *record);
void stats_decode(struct nlmsghdr *message, void *record);
void request_decode(struct nlmsghdr *message, void *record);
void histogram_decode(struct nlmsghdr *message, void *record);

#endif
