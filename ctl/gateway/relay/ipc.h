/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The interface between the daemon and a worker process: commands to the worker and events from
 * it, one to a datagram, and statistics in shared memory.
 */
#ifndef CTL_GATEWAY_RELAY_IPC_H
#define CTL_GATEWAY_RELAY_IPC_H

#include "gateway/smb2/end.h"
#include "proto/smb2.h"

#define GATEWAY_MAX_SECTIONS 4096

/* One section's statistics in one worker. The worker updates them, and the daemon adds them up. */
struct section_stats {
	uint64_t counters[GATEWAY_NR_COUNTERS];
	uint64_t memory;
};

enum relay_role {
	RELAY_LISTENER,
	RELAY_CONNECTOR
};

enum ipc_command_type {
	/* Carries two sockets: the accepted one, then the one that is connecting to the server. */
	IPC_START,
	/* As IPC_START, for two connected TCP sockets. */
	IPC_START_TUNNEL,
	/* Stop reading requests, and end once those in flight are answered. */
	IPC_DRAIN,
	/* Send the client a lease break that another of its channels lost. */
	IPC_SEND_BREAK,
};

struct ipc_command {
	uint64_t tag; /* the daemon's ID for the connection */
	enum ipc_command_type type;
	union {
		struct {
			enum relay_role role;
			unsigned int stats_index;
		} start;
		enum gateway_reason drain_reason;
		uint8_t lease_break[SMB2_LEASE_BREAK_SIZE];
	};
};

enum ipc_event_type {
	IPC_AUTHENTICATED,
	IPC_ENDED, /* sent once, with the reason; output may still be flushing */
	IPC_LOST_BREAK,
	IPC_GONE, /* the connection's last event: both sockets are closed */
};

/* A worker parses untrusted input and could be compromised, so the daemon trusts no field. */
struct ipc_event {
	uint64_t tag;
	uint32_t type; /* enum ipc_event_type */
	union {
		uint8_t client_guid[SMB2_GUID_SIZE];
		struct gateway_end end;
		uint8_t lease_break[SMB2_LEASE_BREAK_SIZE];
	};
};

#endif
