/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The gateway's counters and end reasons. Their names are a released interface: only add to
 * them.
 */
#ifndef CTL_GATEWAY_SMB2_NAMES_H
#define CTL_GATEWAY_SMB2_NAMES_H

/* clang-format off */

/* X(ID, name, meaning) */
#define GATEWAY_COUNTERS(X) \
	X(ACCEPTED, "accepted", "Connections accepted") \
	X(REQUESTS, "requests", "Messages passed to the server") \
	X(REPLIES, "replies", "Messages passed to the client") \
	X(OPAQUE, "opaque-messages", "Encrypted or compressed messages, passed untouched") \
	X(PLACED_READS, "placed-reads", "SMB2 READs whose data moved by RDMA") \
	X(PLACED_READ_BYTES, "placed-read-bytes", "Bytes of SMB2 READs moved by RDMA") \
	X(PLACED_WRITES, "placed-writes", "SMB2 WRITEs whose data moved by RDMA") \
	X(PLACED_WRITE_BYTES, "placed-write-bytes", "Bytes of SMB2 WRITEs moved by RDMA") \
	X(INVALID_REQUESTS, "invalid-requests", "RDMA channel requests that broke the rules") \
	X(PAUSES, "pauses", "Times that a connection's limits paused its input") \
	X(REROUTED_BREAKS, "rerouted-breaks", "Lease breaks sent again on another channel") \
	X(HANDED_OVER, "handed-over", "Connections handed over to the server") \
	X(FALLBACKS, "fallbacks", "Connections relayed because they could not be handed over") \
	X(OVERSIZED_REQUESTS, "oversized-requests", "Requests that failed because the server could not take them") \
	X(OVERSIZED_REPLIES, "oversized-replies", "Requests that failed because the client could not take the reply") \
	X(SIGNED_PLACEMENTS, "signed-placements", "Requests that failed because they were signed and had an RDMA channel") \
	X(DELAYED, "delayed", "Connections that had to wait because of their client's earlier faults") \
	X(TCP_FALLBACKS, "tcp-fallbacks", "Connections carried over TCP because SMB Direct failed")

/* Why the gateway ended a connection. X(ID, name, cure or NULL if it is routine) */
#define GATEWAY_REASONS(X) \
	X(CLIENT_CLOSED, "client-closed", NULL) \
	X(SERVER_CLOSED, "server-closed", NULL) \
	X(SHUTDOWN, "shutdown", NULL) \
	X(RECONFIGURED, "reconfigured", NULL) \
	X(TRANSPORT_FAILED, "transport-failed", \
	  "see \"smbdirectctl conn show ID\" for the transport's reason") \
	X(SERVER_UNREACHABLE, "server-unreachable", \
	  "start the SMB server, or correct \"forward\"") \
	X(SERVER_REFUSED, "server-refused", \
	  "admit the client in \"hosts allow\" and \"hosts deny\" of smb.conf") \
	X(ADDRESS_NOT_PRESERVED, "address-not-preserved", \
	  "run the daemon with CAP_NET_ADMIN, or set \"preserve-address = no\"") \
	X(SIGNED_PLACEMENT, "signed-placement", \
	  "require signing (\"server signing = mandatory\"), so that clients send data inline, or turn it off") \
	X(REPLY_TOO_LARGE, "reply-too-large", \
	  "lower the client's rsize, or \"smb2 max read\" and \"smb2 max trans\" in smb.conf, to 131072") \
	X(REQUEST_TOO_LARGE, "request-too-large", \
	  "lower the client's wsize or the server's \"smb2 max write\" to 131072, or raise the server's max-fragmented-size") \
	X(BAD_REQUEST, "bad-request", "check that the client speaks SMB 3") \
	X(BAD_REPLY, "bad-reply", "check that \"forward\" or \"server\" names an SMB 3 server") \
	X(MEMORY_LOCK, "memory-lock", \
	  "raise the daemon's memory-lock limit (LimitMEMLOCK=infinity, ulimit -l)") \
	X(NO_RESOURCES, "no-resources", "free memory, or raise the daemon's limit on open files") \
	X(WORKER_DIED, "worker-died", "see the kernel's log for a crash or a lack of memory") \
	X(HAND_OFF_FAILED, "hand-off-failed", \
	  "run \"smbdirectctl doctor\", or set \"hand-off = auto\" to relay instead") \
	X(UNRECORDED, "unrecorded", NULL) \
	X(COMPRESSED_REQUEST, "compressed-request", "turn SMB compression off on the client") \
	X(RDMA_TRANSFORM, "rdma-transform", \
	  "turn RDMA transforms or encryption off on the server, or let it serve SMB Direct itself") \
	X(ENCRYPTED_REPLY, "encrypted-reply", \
	  "have the client encrypt too (\"seal\"), or turn encryption off on the server") \
	X(HELD_OFF, "held-off", NULL)

#define __GATEWAY_COUNTER(id, ...)	GATEWAY_COUNTER_##id,
#define __GATEWAY_REASON(id, ...)	GATEWAY_REASON_##id,

enum gateway_counter { GATEWAY_COUNTERS(__GATEWAY_COUNTER) GATEWAY_NR_COUNTERS };
enum gateway_reason { GATEWAY_REASONS(__GATEWAY_REASON) GATEWAY_NR_REASONS };

/* clang-format on */

#endif
