/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The named things of the SMB Direct transport.
 *
 * Each list yields an enum here, and the strings of the module and its tools.
 * A number is a position in its list, so lists only ever grow at the end, and
 * a program must expect numbers that it does not know.
 */
#ifndef _UAPI_LINUX_SMBRDMA_NAMES_H
#define _UAPI_LINUX_SMBRDMA_NAMES_H

/* clang-format off */

enum smbrdma_unit {
	SMBRDMA_UNIT_COUNT,
	SMBRDMA_UNIT_BYTES,
	SMBRDMA_UNIT_MSEC,
	SMBRDMA_UNIT_GROUP,	/* a group ID, or SMBRDMA_NO_GROUP */
};

#define SMBRDMA_NO_GROUP	0xffffffffULL

/*
 * X(ID, name, unit, per_socket, minimum, maximum, default)
 *
 * SMBRDMA_SETTING_<ID> is the netlink attribute and, if per_socket, also the
 * socket option. Ranges and defaults are those of this release; netlink
 * reports the running module's.
 */
#define SMBRDMA_SETTINGS(X) \
	X(RECEIVE_CREDITS, "receive-credits", COUNT, 1, 1, 4096, 255) \
	X(SEND_CREDITS, "send-credits", COUNT, 1, 1, 4096, 255) \
	X(MAX_SEND_SIZE, "max-send-size", BYTES, 1, 128, 32768, 8136) \
	X(MAX_RECEIVE_SIZE, "max-receive-size", BYTES, 1, 128, 32768, 8192) \
	X(MAX_FRAGMENTED_SIZE, "max-fragmented-size", BYTES, 1, 131072, 16777215, 8389120) \
	X(MAX_READ_WRITE_SIZE, "max-read-write-size", BYTES, 1, 65536, 16777216, 8388608) \
	X(ACCEPT_TIMEOUT, "accept-timeout", MSEC, 1, 100, 3600000, 5000) \
	X(CONNECT_TIMEOUT, "connect-timeout", MSEC, 1, 100, 3600000, 120000) \
	X(KEEPALIVE_INTERVAL, "keepalive-interval", MSEC, 1, 100, 86400000, 120000) \
	X(KEEPALIVE_TIMEOUT, "keepalive-timeout", MSEC, 1, 100, 3600000, 5000) \
	X(CREDIT_TIMEOUT, "credit-timeout", MSEC, 1, 100, 86400000, 120000) \
	X(PORT, "port", COUNT, 1, 1, 65535, 445) \
	X(IWARP_PORT, "iwarp-port", COUNT, 1, 1, 65535, 5445) \
	X(TOS, "tos", COUNT, 1, 0, 255, 0) \
	X(ALLOWED_GROUP, "allowed-group", GROUP, 0, 0, SMBRDMA_NO_GROUP, SMBRDMA_NO_GROUP) \
	X(INITIATOR_DEPTH, "initiator-depth", COUNT, 1, 1, 255, 16) \
	X(RESPONDER_RESOURCES, "responder-resources", COUNT, 1, 1, 255, 16) \
	X(PLACEMENT_THRESHOLD, "placement-threshold", BYTES, 1, 1, 16777216, 32768) \
	X(MAX_CONNECTIONS, "max-connections", COUNT, 0, 1, 1048576, 16384) \
	X(MAX_CONNECTIONS_PER_PEER, "max-connections-per-peer", COUNT, 0, 1, 1048576, 1024) \
	X(MAX_HANDSHAKES, "max-handshakes", COUNT, 0, 1, 1048576, 1024) \
	X(MAX_MEMORY, "max-memory", BYTES, 0, 1048576, 1099511627776ULL, 4294967296ULL) \
	X(ACK_TIMEOUT, "ack-timeout", MSEC, 1, 0, 60000, 0)

/* X(ID, name) */
#define SMBRDMA_STATES(X) \
	X(CONNECTING, "connecting") \
	X(NEGOTIATING, "negotiating") \
	X(ESTABLISHED, "established") \
	X(CLOSING, "closing") \
	X(CLOSED, "closed")

/* X(ID, name) */
#define SMBRDMA_ROLES(X) \
	X(CONNECTOR, "connector") \
	X(ACCEPTOR, "acceptor")

/* X(ID, name) */
#define SMBRDMA_TRANSPORTS(X) \
	X(UNKNOWN, "unknown") \
	X(INFINIBAND, "infiniband") \
	X(ROCE, "roce") \
	X(IWARP, "iwarp")

/*
 * Why a connection ended, or a request for one was refused.
 *
 * X(ID, name, errno that its owner sees or 0 for end of file, meaning)
 */
#define SMBRDMA_REASONS(X) \
	X(NONE, "none", 0, "it has not ended") \
	X(LOCAL_CLOSE, "local-close", 0, "closed by its owner") \
	X(PEER_CLOSE, "peer-close", 0, "the peer disconnected") \
	X(ABORTED, "aborted", ECONNABORTED, "aborted by its owner") \
	X(KILLED, "killed", ECONNABORTED, "closed by an administrator") \
	X(LISTENER_CLOSED, "listener-closed", ECONNABORTED, "its listener closed before accepting it") \
	X(DEVICE_REMOVED, "device-removed", ENODEV, "the RDMA device was removed") \
	X(ADDRESS_CHANGED, "address-changed", ENETRESET, "the local address was removed, or moved to another port") \
	X(NO_ROUTE, "no-route", EHOSTUNREACH, "no RDMA device has a route to the peer") \
	X(UNREACHABLE, "unreachable", EHOSTUNREACH, "the peer did not answer, or its address has moved") \
	X(REJECTED, "rejected", ECONNREFUSED, "the peer rejected the request or is not listening") \
	X(CONNECT_FAILED, "connect-failed", ECONNABORTED, "the RDMA connection could not be set up") \
	X(NO_RESOURCES, "no-resources", ENOMEM, "memory or device resources ran out") \
	X(UNSUPPORTED_DEVICE, "unsupported-device", EOPNOTSUPP, "the device cannot carry SMB Direct") \
	X(NOT_ALLOWED, "not-allowed", EACCES, "the peer is outside the allowed networks") \
	X(ADDRESS_MISMATCH, "address-mismatch", EACCES, "the claimed address differs from the path's GID") \
	X(BACKLOG_FULL, "backlog-full", ENOBUFS, "the listener's backlog is full") \
	X(CONNECTION_LIMIT, "connection-limit", ENOBUFS, "max-connections was reached") \
	X(PEER_LIMIT, "peer-limit", ENOBUFS, "max-connections-per-peer was reached") \
	X(HANDSHAKE_LIMIT, "handshake-limit", ENOBUFS, "max-handshakes was reached") \
	X(MEMORY_LIMIT, "memory-limit", ENOBUFS, "max-memory was reached") \
	X(NEGOTIATE_TIMEOUT, "negotiate-timeout", ETIMEDOUT, "accept-timeout or connect-timeout passed") \
	X(KEEPALIVE_TIMEOUT, "keepalive-timeout", ETIMEDOUT, "the peer did not answer a keepalive") \
	X(CREDIT_TIMEOUT, "credit-timeout", ETIMEDOUT, "the peer granted no credit within credit-timeout") \
	X(CLOSE_TIMEOUT, "close-timeout", ETIMEDOUT, "accepted data could not be sent before closing") \
	X(SHORT_MESSAGE, "short-message", EPROTO, "a message was shorter than its header") \
	X(LONG_MESSAGE, "long-message", EPROTO, "a message exceeded the negotiated receive size") \
	X(BAD_VERSION, "bad-version", EPROTONOSUPPORT, "the peer does not speak version 1.0") \
	X(NEGOTIATE_REFUSED, "negotiate-refused", ECONNREFUSED, "the peer answered with an error status") \
	X(NO_CREDITS_REQUESTED, "no-credits-requested", EPROTO, "the peer asked for no credits") \
	X(NO_CREDITS_GRANTED, "no-credits-granted", EPROTO, "the negotiate response granted no credits") \
	X(BAD_RECEIVE_SIZE, "bad-receive-size", EPROTO, "the peer's receive size is below 128") \
	X(BAD_SEND_SIZE, "bad-send-size", EPROTO, "the peer's send size exceeds max-receive-size") \
	X(BAD_FRAGMENTED_SIZE, "bad-fragmented-size", EPROTO, "the peer's fragmented size is below 128 KiB") \
	X(BAD_DATA_OFFSET, "bad-data-offset", EPROTO, "a payload was misaligned or inside the header") \
	X(BAD_DATA_LENGTH, "bad-data-length", EPROTO, "a payload ran past the end of its message") \
	X(MESSAGE_TOO_LARGE, "message-too-large", EPROTO, "a message exceeded max-fragmented-size") \
	X(BAD_FRAGMENT, "bad-fragment", EPROTO, "a fragment disagreed with the length announced") \
	X(CREDIT_OVERRUN, "credit-overrun", EPROTO, "the peer sent without a credit") \
	X(BAD_OPERATION, "bad-operation", EPROTO, "the peer used an operation other than Send") \
	X(PEER_NOT_READY, "peer-not-ready", ECONNRESET, "the peer granted a credit with no receive behind it") \
	X(PEER_LOST, "peer-lost", ETIMEDOUT, "the peer stopped acknowledging packets") \
	X(REMOTE_ERROR, "remote-error", ECONNRESET, "the peer's adapter refused an operation or a key") \
	X(QUEUE_ERROR, "queue-error", ECONNRESET, "the local adapter failed an operation") \
	X(BAD_REQUEST, "bad-request", EPROTO, "an SMB2 request was malformed") \
	X(BAD_REPLY, "bad-reply", EPROTO, "the server wrote a malformed SMB2 reply") \
	X(SIGNED_PLACEMENT, "signed-placement", EPROTO, "a signed READ or WRITE used an RDMA channel") \
	X(REQUEST_TOO_LARGE, "request-too-large", EMSGSIZE, "a request and its WRITE data exceeded a frame") \
	X(REPLY_TOO_LARGE, "reply-too-large", EMSGSIZE, "a reply exceeded the client's fragmented size") \
	X(SERVER_REFUSED, "server-refused", ECONNABORTED, "the server turned the client away") \
	X(MTU_MISMATCH, "mtu-mismatch", EMSGSIZE, "the client's RDMA MTU exceeds the server's") \
	X(ADDRESS_RELEASED, "address-released", ENETRESET, "the server's address is about to leave its host")

/* X(ID, name): what work is waiting for */
#define SMBRDMA_STALLS(X) \
	X(PEER_CREDITS, "peer-credits") \
	X(SEND_QUEUE, "send-queue") \
	X(MEMORY_REGIONS, "memory-regions") \
	X(RDMA_CONTEXTS, "rdma-contexts") \
	X(SLOW_READER, "slow-reader") \
	X(SMALL_WINDOW, "small-window")

/* X(ID, name): a send is one fragment, a control message has no payload */
#define SMBRDMA_OPS(X) \
	X(SEND, "send") \
	X(READ, "read") \
	X(WRITE, "write") \
	X(REGISTER, "register") \
	X(INVALIDATE, "invalidate") \
	X(CONTROL, "control")

/* X(ID, name): the numbers are those of [MS-SMB2] 2.2.1 */
#define SMBRDMA_COMMANDS(X) \
	X(NEGOTIATE, "negotiate") \
	X(SESSION_SETUP, "session-setup") \
	X(LOGOFF, "logoff") \
	X(TREE_CONNECT, "tree-connect") \
	X(TREE_DISCONNECT, "tree-disconnect") \
	X(CREATE, "create") \
	X(CLOSE, "close") \
	X(FLUSH, "flush") \
	X(READ, "read") \
	X(WRITE, "write") \
	X(LOCK, "lock") \
	X(IOCTL, "ioctl") \
	X(CANCEL, "cancel") \
	X(ECHO, "echo") \
	X(QUERY_DIRECTORY, "query-directory") \
	X(CHANGE_NOTIFY, "change-notify") \
	X(QUERY_INFO, "query-info") \
	X(SET_INFO, "set-info") \
	X(OPLOCK_BREAK, "oplock-break")

/* X(ID, name) */
#define SMBRDMA_KEEPALIVES(X) \
	X(PROBE_SENT, "probe-sent") \
	X(PROBE_RECEIVED, "probe-received") \
	X(ANSWER_RECEIVED, "answer-received")

/* X(ID, name) */
#define SMBRDMA_DEVICE_EVENTS(X) \
	X(ADDED, "added") \
	X(REMOVED, "removed") \
	X(CHANGED, "changed")

/* X(ID, name, meaning): sends count when posted, transfers when complete */
#define SMBRDMA_COUNTERS(X) \
	X(MESSAGES_SENT, "messages-sent", "Whole messages sent") \
	X(MESSAGES_RECEIVED, "messages-received", "Whole messages received") \
	X(BYTES_SENT, "bytes-sent", "Payload bytes sent inline") \
	X(BYTES_RECEIVED, "bytes-received", "Payload bytes received inline") \
	X(FRAGMENTS_SENT, "fragments-sent", "Sends with a payload") \
	X(FRAGMENTS_RECEIVED, "fragments-received", "Receives with a payload") \
	X(EMPTY_SENT, "empty-sent", "Sends without a payload") \
	X(EMPTY_RECEIVED, "empty-received", "Receives without a payload") \
	X(CREDITS_GRANTED, "credits-granted", "Credits granted to the peer") \
	X(CREDITS_RECEIVED, "credits-received", "Credits granted by the peer") \
	X(RDMA_READS, "rdma-reads", "RDMA read transfers") \
	X(RDMA_READ_BYTES, "rdma-read-bytes", "Bytes fetched by RDMA read") \
	X(RDMA_WRITES, "rdma-writes", "RDMA write transfers") \
	X(RDMA_WRITE_BYTES, "rdma-write-bytes", "Bytes placed by RDMA write") \
	X(REGISTRATIONS, "registrations", "Memory regions registered") \
	X(REGISTERED_BYTES, "registered-bytes", "Bytes offered to the peer for direct placement") \
	X(LOCAL_INVALIDATIONS, "local-invalidations", "Own keys invalidated locally") \
	X(INVALIDATIONS_SENT, "invalidations-sent", "Keys of the peer invalidated by a send") \
	X(INVALIDATIONS_RECEIVED, "invalidations-received", "Own keys invalidated by the peer") \
	X(KEEPALIVES_SENT, "keepalives-sent", "Keepalive probes sent") \
	X(KEEPALIVES_RECEIVED, "keepalives-received", "Keepalive probes received") \
	X(STALLS, "stalls", "Stalls of any cause") \
	X(STALL_NSEC, "stall-nsec", "Nanoseconds spent in stalls that have ended") \
	X(SMB2_OPAQUE_MESSAGES, "smb2-opaque-messages", "Encrypted or compressed messages in SMB2 mode") \
	X(SMB2_INVALID_REQUESTS, "smb2-invalid-requests", "RDMA channel requests that broke the rules, in SMB2 mode") \
	X(SMB2_PAUSES, "smb2-pauses", "Times that the limits of SMB2 mode paused its input") \
	X(SMB_REQUESTS, "smb-requests", "SMB2 requests seen, each element of a compound by itself") \
	X(SMB_ERRORS, "smb-errors", "SMB2 requests whose reply had an error status") \
	X(OPAQUE_MESSAGES, "opaque-messages", "Encrypted or compressed messages, whose requests cannot be seen") \
	X(UNTRACKED_REQUESTS, "untracked-requests", "SMB2 requests that could not be followed to their reply")

#define __SMBRDMA_SETTING(id, ...)	SMBRDMA_SETTING_##id,
#define __SMBRDMA_STATE(id, ...)	SMBRDMA_STATE_##id,
#define __SMBRDMA_ROLE(id, ...)		SMBRDMA_ROLE_##id,
#define __SMBRDMA_TRANSPORT(id, ...)	SMBRDMA_TRANSPORT_##id,
#define __SMBRDMA_REASON(id, ...)	SMBRDMA_REASON_##id,
#define __SMBRDMA_STALL(id, ...)	SMBRDMA_STALL_##id,
#define __SMBRDMA_OP(id, ...)		SMBRDMA_OP_##id,
#define __SMBRDMA_COMMAND(id, ...)	SMBRDMA_COMMAND_##id,
#define __SMBRDMA_KEEPALIVE(id, ...)	SMBRDMA_KEEPALIVE_##id,
#define __SMBRDMA_DEVICE_EVENT(id, ...)	SMBRDMA_DEVICE_##id,
#define __SMBRDMA_COUNTER(id, ...)	SMBRDMA_COUNTER_##id,

/* Settings and counters are netlink attributes, which start at 1. */
enum smbrdma_setting { SMBRDMA_SETTING_UNSPEC, SMBRDMA_SETTINGS(__SMBRDMA_SETTING) SMBRDMA_NR_SETTINGS };
enum smbrdma_counter { SMBRDMA_COUNTER_UNSPEC, SMBRDMA_COUNTERS(__SMBRDMA_COUNTER) SMBRDMA_NR_COUNTERS };
enum smbrdma_state { SMBRDMA_STATES(__SMBRDMA_STATE) SMBRDMA_NR_STATES };
enum smbrdma_role { SMBRDMA_ROLES(__SMBRDMA_ROLE) SMBRDMA_NR_ROLES };
enum smbrdma_transport { SMBRDMA_TRANSPORTS(__SMBRDMA_TRANSPORT) SMBRDMA_NR_TRANSPORTS };
enum smbrdma_reason { SMBRDMA_REASONS(__SMBRDMA_REASON) SMBRDMA_NR_REASONS };
enum smbrdma_stall { SMBRDMA_STALLS(__SMBRDMA_STALL) SMBRDMA_NR_STALLS };
enum smbrdma_op { SMBRDMA_OPS(__SMBRDMA_OP) SMBRDMA_NR_OPS };
enum smbrdma_command { SMBRDMA_COMMANDS(__SMBRDMA_COMMAND) SMBRDMA_NR_COMMANDS };
enum smbrdma_keepalive { SMBRDMA_KEEPALIVES(__SMBRDMA_KEEPALIVE) SMBRDMA_NR_KEEPALIVES };
enum smbrdma_device_event { SMBRDMA_DEVICE_EVENTS(__SMBRDMA_DEVICE_EVENT) SMBRDMA_NR_DEVICE_EVENTS };

/* clang-format on */

/* The flags of an SMB2 request, in netlink and in the tracepoints */
enum smbrdma_request_flag {
	SMBRDMA_REQUEST_SERVED = 1 << 0, /* this end is the server */
	SMBRDMA_REQUEST_INTERIM = 1 << 1, /* it has had an interim reply */
	SMBRDMA_REQUEST_FAILED = 1 << 2, /* its reply had an error status */
	/* Its duration says nothing: it waits by design, is a CANCEL, or was not followed. */
	SMBRDMA_REQUEST_UNTIMED = 1 << 3,
	SMBRDMA_REQUEST_UNANSWERED = 1 << 4, /* its connection ended first */
};

/*
 * A fault is an end that neither an owner, the peer nor an administrator asked
 * for. So is a reason that this header does not know.
 */
static inline int smbrdma_reason_is_fault(unsigned int reason)
{
	switch (reason) {
	case SMBRDMA_REASON_NONE:
	case SMBRDMA_REASON_LOCAL_CLOSE:
	case SMBRDMA_REASON_PEER_CLOSE:
	case SMBRDMA_REASON_ABORTED:
	case SMBRDMA_REASON_KILLED:
	case SMBRDMA_REASON_LISTENER_CLOSED:
	case SMBRDMA_REASON_ADDRESS_RELEASED:
		return 0;
	default:
		return 1;
	}
}

#endif /* _UAPI_LINUX_SMBRDMA_NAMES_H */
