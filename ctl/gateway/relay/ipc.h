/* SPDX-License-Identifier: GPL-2.0 */
/* What the daemon and a worker say to each other, a datagram at a time, and what they share. */
#ifndef CTL_GATEWAY_ORDERS_H
#define CTL_GATEWAY_ORDERS_H

#include "gateway/smb2/end.h"
#include "gateway/smb2/smb2.h"

#define GATEWAY_MAX_ACCOUNTS 4096

/* A section's figures in one worker, which alone writes them. */
struct account {
	uint64_t counters[GATEWAY_NR_COUNTERS];
	uint64_t memory;
};

enum relay_role {
	RELAY_LISTENER,
	RELAY_CONNECTOR
};

enum order_type {
	/* With two sockets: the accepted one, then the one that is connecting to the server. */
	ORDER_START,
	ORDER_DRAIN,
	ORDER_SEND_BREAK,
};

struct order {
	uint64_t tag; /* names the connection */
	enum order_type type;
	union {
		struct {
			enum relay_role role;
			unsigned int account;
		} start;
		enum gateway_reason drain_reason;
		uint8_t lease_break[SMB2_LEASE_BREAK_SIZE];
	};
};

enum report_type {
	REPORT_AUTHENTICATED,
	REPORT_ENDED, /* once; it may still be flushing */
	REPORT_LOST_BREAK,
	REPORT_GONE, /* the last: both sockets are closed */
};

/* A worker parses what strangers send, so the daemon trusts none of this. */
struct report {
	uint64_t tag;
	uint32_t type; /* enum report_type */
	union {
		uint8_t client_guid[SMB2_GUID_SIZE];
		struct fault fault;
		uint8_t lease_break[SMB2_LEASE_BREAK_SIZE];
	};
};

#endif
