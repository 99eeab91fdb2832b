/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The generic netlink family of the SMB Direct transport, as smbrdma.yaml
 * describes it.
 *
 * Anyone may read. Changes need CAP_NET_ADMIN in the initial user namespace.
 * Settings and devices are the host's; all else belongs to a network
 * namespace. Addresses are struct smbrdma_address. 64-bit attributes are not
 * padded, so they may be misaligned. Strings may hold any byte but NUL.
 */
#ifndef _UAPI_LINUX_SMBRDMA_NETLINK_H
#define _UAPI_LINUX_SMBRDMA_NETLINK_H

#define SMBRDMA_FAMILY_NAME "smbrdma"
#define SMBRDMA_FAMILY_VERSION 1

#define SMBRDMA_MCGRP_SETTINGS "settings"
#define SMBRDMA_MCGRP_DEVICES "devices"
#define SMBRDMA_MCGRP_LISTENERS "listeners" /* endpoints too */
#define SMBRDMA_MCGRP_CONNECTIONS "connections"

/*
 * A reply has the command of its request, and an event looks like the reply. But device
 * events lack CONNECTIONS and PORT_IFINDEX, and DEVICE_DEL has only INDEX and NAME.
 */
enum {
	SMBRDMA_CMD_SETTINGS_GET = 1, /* do: SMBRDMA_A_CONFIG_* */
	SMBRDMA_CMD_SETTINGS_SET, /* do: VALUES, RESET or both, atomically */
	SMBRDMA_CMD_SETTINGS_RESET, /* do: RESET, or nothing to reset all */
	SMBRDMA_CMD_SETTINGS_NTF,
	SMBRDMA_CMD_DEVICE_GET, /* dump: SMBRDMA_A_DEVICE_* */
	SMBRDMA_CMD_DEVICE_ADD_NTF,
	SMBRDMA_CMD_DEVICE_DEL_NTF,
	SMBRDMA_CMD_DEVICE_CHANGE_NTF, /* name, port state or GIDs */
	SMBRDMA_CMD_LISTENER_GET, /* dump: SMBRDMA_A_LISTENER_* */
	SMBRDMA_CMD_LISTENER_ADD_NTF,
	SMBRDMA_CMD_LISTENER_DEL_NTF,
	SMBRDMA_CMD_ENDPOINT_GET, /* dump: SMBRDMA_A_ENDPOINT_* */
	SMBRDMA_CMD_ENDPOINT_ADD_NTF,
	SMBRDMA_CMD_ENDPOINT_DEL_NTF,
	SMBRDMA_CMD_CONN_GET, /* do by ID, or dump: SMBRDMA_A_CONN_* */
	SMBRDMA_CMD_CONN_KILL, /* do by ID; ENOENT if there is none */
	SMBRDMA_CMD_CONN_ADD_NTF, /* it is established */
	SMBRDMA_CMD_CONN_DEL_NTF, /* it ended, failed to start or was refused */
	SMBRDMA_CMD_HISTORY_GET, /* dump: the latest CONN_DEL, oldest first */
	SMBRDMA_CMD_STATS_GET, /* do: SMBRDMA_A_STATS_* */
	SMBRDMA_CMD_REQUEST_GET, /* dump, from an age of NSEC if given: SMBRDMA_A_REQUEST_* */
	SMBRDMA_CMD_HISTOGRAM_GET, /* dump: SMBRDMA_A_HISTOGRAM_* */
	SMBRDMA_CMD_ENDPOINT_RELEASE, /* do by ADDRESS, which is about to leave the host */

	__SMBRDMA_CMD_MAX,
	SMBRDMA_CMD_MAX = __SMBRDMA_CMD_MAX - 1
};

/* A nest of settings has a u64 for each enum smbrdma_setting. */
enum {
	SMBRDMA_A_CONFIG_VALUES = 1, /* nest of settings */
	SMBRDMA_A_CONFIG_DEFAULTS, /* nest of settings */
	SMBRDMA_A_CONFIG_MINIMUMS, /* nest of settings */
	SMBRDMA_A_CONFIG_MAXIMUMS, /* nest of settings */
	SMBRDMA_A_CONFIG_RESET, /* u32, repeated: enum smbrdma_setting */

	__SMBRDMA_A_CONFIG_MAX,
	SMBRDMA_A_CONFIG_MAX = __SMBRDMA_A_CONFIG_MAX - 1
};

enum {
	SMBRDMA_A_PORT_NUMBER = 1, /* u32 */
	SMBRDMA_A_PORT_TRANSPORT, /* u32: enum smbrdma_transport */
	SMBRDMA_A_PORT_ACTIVE, /* flag */
	SMBRDMA_A_PORT_MTU, /* u32: the RDMA MTU in use, in bytes */
	SMBRDMA_A_PORT_IFINDEX, /* u32: RoCE and iWARP, if in this namespace */

	__SMBRDMA_A_PORT_MAX,
	SMBRDMA_A_PORT_MAX = __SMBRDMA_A_PORT_MAX - 1
};

enum {
	SMBRDMA_A_DEVICE_INDEX = 1, /* u32: as the rdma tool shows it */
	SMBRDMA_A_DEVICE_NAME, /* string */
	SMBRDMA_A_DEVICE_CAPABLE, /* flag: it can carry SMB Direct */
	SMBRDMA_A_DEVICE_CONNECTIONS, /* u32 */
	SMBRDMA_A_DEVICE_MAX_QUEUE_DEPTH, /* u32 */
	SMBRDMA_A_DEVICE_MAX_SEND_SGE, /* u32 */
	SMBRDMA_A_DEVICE_MAX_REGION_PAGES, /* u32 */
	SMBRDMA_A_DEVICE_PORT, /* nest, repeated: SMBRDMA_A_PORT_* */

	__SMBRDMA_A_DEVICE_MAX,
	SMBRDMA_A_DEVICE_MAX = __SMBRDMA_A_DEVICE_MAX - 1
};

/* A listener is what a socket or a module asked for. */
enum {
	SMBRDMA_A_LISTENER_ID = 1, /* u64 */
	SMBRDMA_A_LISTENER_ADDRESS, /* address; port 0: the standard ports */
	SMBRDMA_A_LISTENER_DEVICE, /* string, if restricted to one */
	SMBRDMA_A_LISTENER_IFINDEX, /* u32, if restricted to one */
	SMBRDMA_A_LISTENER_OWNER, /* string: a process or module name */
	SMBRDMA_A_LISTENER_PID, /* u32: absent for a module, 0 if not visible */
	SMBRDMA_A_LISTENER_BACKLOG, /* u32 */
	SMBRDMA_A_LISTENER_QUEUED, /* u32: negotiated and not yet accepted */
	SMBRDMA_A_LISTENER_REQUESTS, /* u64: all that arrived */
	SMBRDMA_A_LISTENER_REFUSED, /* u64: of those, refused before a QP */

	__SMBRDMA_A_LISTENER_MAX,
	SMBRDMA_A_LISTENER_MAX = __SMBRDMA_A_LISTENER_MAX - 1
};

/* An endpoint is one address of a listener that has an RDMA device. */
enum {
	SMBRDMA_A_ENDPOINT_LISTENER = 1, /* u64: its listener's ID */
	SMBRDMA_A_ENDPOINT_ADDRESS, /* address */
	SMBRDMA_A_ENDPOINT_IFINDEX, /* u32 */
	SMBRDMA_A_ENDPOINT_DEVICE, /* string */
	SMBRDMA_A_ENDPOINT_TRANSPORT, /* u32: enum smbrdma_transport */
	SMBRDMA_A_ENDPOINT_ERROR, /* u32: 0 if listening, or why not (errno) */
	SMBRDMA_A_ENDPOINT_MAPPED_PORT, /* u32: the real TCP port, if iwpmd has moved it */

	__SMBRDMA_A_ENDPOINT_MAX,
	SMBRDMA_A_ENDPOINT_MAX = __SMBRDMA_A_ENDPOINT_MAX - 1
};

enum {
	SMBRDMA_A_STALL_CAUSE = 1, /* u32: enum smbrdma_stall */
	SMBRDMA_A_STALL_COUNT, /* u64: begun */
	SMBRDMA_A_STALL_NSEC, /* u64: spent in those that have ended */
	SMBRDMA_A_STALL_CURRENT_NSEC, /* u64: the age of one in progress */
	SMBRDMA_A_STALL_PID, /* u32: the task held up, or the slow reader */

	__SMBRDMA_A_STALL_MAX,
	SMBRDMA_A_STALL_MAX = __SMBRDMA_A_STALL_MAX - 1
};

/* A pending SMB2 request: one that has no whole reply yet, and does not wait by design */
enum {
	SMBRDMA_A_REQUEST_CONN = 1, /* u64 */
	SMBRDMA_A_REQUEST_MESSAGE_ID, /* u64 */
	SMBRDMA_A_REQUEST_COMMAND, /* u32: enum smbrdma_command */
	SMBRDMA_A_REQUEST_FLAGS, /* u32: enum smbrdma_request_flag */
	SMBRDMA_A_REQUEST_BYTES, /* u32: the length of a READ or WRITE */
	SMBRDMA_A_REQUEST_NSEC, /* u64: its age */
	SMBRDMA_A_REQUEST_SERVER_NSEC, /* u64: of that, in the server program; 0 on a client */

	__SMBRDMA_A_REQUEST_MAX,
	SMBRDMA_A_REQUEST_MAX = __SMBRDMA_A_REQUEST_MAX - 1
};

/* Bucket N counts what is below 2^N microseconds and in no earlier one; the last has no bound. */
#define SMBRDMA_NR_BUCKETS 28

/* Of the SMB2 requests with a ROLE and a COMMAND, or of a sample of the RDMA operations OP */
enum {
	SMBRDMA_A_HISTOGRAM_ROLE = 1, /* u32: enum smbrdma_role; an acceptor is the server */
	SMBRDMA_A_HISTOGRAM_COMMAND, /* u32: enum smbrdma_command */
	SMBRDMA_A_HISTOGRAM_OP, /* u32: enum smbrdma_op */
	SMBRDMA_A_HISTOGRAM_BUCKETS, /* SMBRDMA_NR_BUCKETS of u64 */
	SMBRDMA_A_HISTOGRAM_NSEC, /* u64: the sum of the durations */
	SMBRDMA_A_HISTOGRAM_ERRORS, /* u64: replies with an error status */

	__SMBRDMA_A_HISTOGRAM_MAX,
	SMBRDMA_A_HISTOGRAM_MAX = __SMBRDMA_A_HISTOGRAM_MAX - 1
};

#define SMBRDMA_ROUND_TRIP_SAMPLES 4

enum {
	SMBRDMA_A_CONN_ID = 1, /* u64 */
	SMBRDMA_A_CONN_INFO, /* struct smbrdma_info, of any length */
	SMBRDMA_A_CONN_COUNTERS, /* nest: a u64 for each enum smbrdma_counter */
	SMBRDMA_A_CONN_STALL, /* nest, for each cause seen: SMBRDMA_A_STALL_* */
	SMBRDMA_A_CONN_OWNER, /* string: a process or module name */
	SMBRDMA_A_CONN_PID, /* u32: absent for a module, 0 if not visible */
	SMBRDMA_A_CONN_LISTENER, /* u64: the ID of the one that took it */
	SMBRDMA_A_CONN_RELAY, /* address: see SMBRDMA_SO_RELAY */
	SMBRDMA_A_CONN_ENDED_NSEC, /* u64: how long ago it ended */
	SMBRDMA_A_CONN_SMB2, /* flag: see SMBRDMA_SO_SMB2 */
	SMBRDMA_A_CONN_LABEL, /* string: see SMBRDMA_SO_LABEL */
	SMBRDMA_A_CONN_PENDING, /* u32: SMB2 requests */
	SMBRDMA_A_CONN_WAITING, /* u32: others, which wait by design */
	SMBRDMA_A_CONN_OLDEST, /* nest, if any is pending: SMBRDMA_A_REQUEST_* */
	SMBRDMA_A_CONN_TIMED, /* u64: requests that were pending and are done */
	SMBRDMA_A_CONN_TIMED_NSEC, /* u64: the sum of their durations */
	SMBRDMA_A_CONN_SERVER_NSEC, /* u64: of that, in the server program; 0 on a client */
	SMBRDMA_A_CONN_PORT, /* u32: of the device; this and the next once connected */
	SMBRDMA_A_CONN_QP_NUMBER, /* u32 */
	SMBRDMA_A_CONN_PATH_MTU, /* u32: in bytes; absent on iWARP */
	SMBRDMA_A_CONN_TRAFFIC_CLASS, /* u32: absent on iWARP, unless tos is set */
	SMBRDMA_A_CONN_ROUND_TRIPS, /* u64: how many were sampled */
	SMBRDMA_A_CONN_ROUND_TRIP_NSEC, /* u64: the least of the latest samples, or 0 */
	SMBRDMA_A_CONN_BUSY_NSEC, /* u64: the time in which posted work was not complete */
	SMBRDMA_A_CONN_UNACKNOWLEDGED_NSEC, /* u64: since such work last had a completion, or 0 */
	SMBRDMA_A_CONN_PEER_WINDOW, /* u32: the most credits that the peer has left with this end */
	SMBRDMA_A_CONN_FAILURE, /* string: what the adapter reported, if that ended it */
	SMBRDMA_A_CONN_COMPLETION_STATUS, /* u32: enum ib_wc_status, if that was a completion */
	SMBRDMA_A_CONN_VENDOR_ERROR, /* u32: of that completion */

	__SMBRDMA_A_CONN_MAX,
	SMBRDMA_A_CONN_MAX = __SMBRDMA_A_CONN_MAX - 1
};

enum {
	SMBRDMA_A_END_REASON = 1, /* u32: enum smbrdma_reason */
	SMBRDMA_A_END_COUNT, /* u64 */

	__SMBRDMA_A_END_MAX,
	SMBRDMA_A_END_MAX = __SMBRDMA_A_END_MAX - 1
};

/* Totals cover live and ended connections since the module was loaded. */
enum {
	SMBRDMA_A_STATS_CONNECTIONS = 1, /* u32: now */
	SMBRDMA_A_STATS_HANDSHAKES, /* u32: now, on the whole host */
	SMBRDMA_A_STATS_MEMORY, /* u64: now, on the whole host */
	SMBRDMA_A_STATS_REQUESTS, /* u64: that reached a listener */
	SMBRDMA_A_STATS_REFUSED, /* u64: of those, refused before a QP */
	SMBRDMA_A_STATS_ESTABLISHED, /* u64: in either role */
	SMBRDMA_A_STATS_COUNTERS, /* nest, as SMBRDMA_A_CONN_COUNTERS */
	SMBRDMA_A_STATS_STALL, /* nest, for each cause seen: SMBRDMA_A_STALL_* */
	SMBRDMA_A_STATS_END, /* nest, for each reason seen: SMBRDMA_A_END_* */
	SMBRDMA_A_STATS_VERSION, /* string: the module's release */
	SMBRDMA_A_STATS_PENDING, /* u32: SMB2 requests, now */
	SMBRDMA_A_STATS_OLDEST_NSEC, /* u64: the oldest one's wait for its server, or 0 */

	__SMBRDMA_A_STATS_MAX,
	SMBRDMA_A_STATS_MAX = __SMBRDMA_A_STATS_MAX - 1
};

#endif /* _UAPI_LINUX_SMBRDMA_NETLINK_H */
