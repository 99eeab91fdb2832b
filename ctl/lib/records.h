/* SPDX-License-Identifier: GPL-2.0 */
/* What the module reports, decoded. Names are raw: escape them before showing them. */
#ifndef CTL_LIB_RECORDS_H
#define CTL_LIB_RECORDS_H

#include <linux/smbrdma.h>

#include "settings.h"

#define OWNER_NAME_SIZE 64
#define DEVICE_MAX_PORTS 32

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
};

struct stats_record {
	uint32_t connections, handshakes;
	uint64_t memory, requests, refused, established;
	uint64_t counters[SMBRDMA_NR_COUNTERS];
	struct stall_record stalls[SMBRDMA_NR_STALLS];
	uint64_t ends[SMBRDMA_NR_REASONS];
	char version[64];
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

#endif
