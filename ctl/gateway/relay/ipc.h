/* SPDX-License-Identifier: GPL-2.0 */
/* What the daemon and a worker say to each other, a datagram at a time, and what they share. */
#ifndef CTL_GATEWAY_RELAY_IPC_H
#define CTL_GATEWAY_RELAY_IPC_H

#include "gateway/smb2/end.h"
#include "gateway/smb2/smb2.h"

#define GATEWAY_MAX_SECTIONS 4096

/* A section's figures in one worker, which alone writes them. */
struct section_stats {
	uint64_t counters[GATEWAY_NR_COUNTERS];
	uint64_t memory;
};

enum relay_role {
	RELAY_LISTENER,
	RELAY_CONNECTOR
};

enum ipc_command_type {
	/* With two sockets: the accepted one, then the one that is connecting to the server. */
	IPC_START,
	IPC_DRAIN,
	IPC_SEND_BREAK,
};

struct ipc_command {
	uint64_t tag; /* names the connection */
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
	IPC_ENDED, /* once; it may still be flushing */
	IPC_LOST_BREAK,
	IPC_GONE, /* the last: both sockets are closed */
};

/* A worker parses what strangers send, so the daemon trusts none of this. */
struct ipc_event {
	uint64_t tag;
	uint32_t type; /* enum report_type */
	union {
		uint8_t client_guid[SMB2_GUID_SIZE];
		struct gateway_end end;
		uint8_t lease_break[SMB2_LEASE_BREAK_SIZE];
	};
};

#endif
