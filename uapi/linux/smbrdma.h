/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * SMB Direct sockets: socket(AF_INET or AF_INET6, SOCK_STREAM, IPPROTO_SMBRDMA)
 *
 * The stream is made of frames: a zero byte, a 24-bit big-endian length above
 * zero, and that many bytes, which travel as one SMB Direct message. A frame
 * waits for room only before its first byte; the rest is always accepted,
 * unless SMBRDMA_SO_SHORT_WRITES is set.
 *
 * Structures are the same on 32 and 64 bits and grow only at the end. Reserved
 * fields and unknown flags must be zero.
 */
#ifndef _UAPI_LINUX_SMBRDMA_H
#define _UAPI_LINUX_SMBRDMA_H

#include <linux/ioctl.h>
#include <linux/smbrdma_names.h>
#include <linux/types.h>

#define SMBRDMA_RELEASE "1.0.0"

#define IPPROTO_SMBRDMA 259
#define SOL_SMBRDMA IPPROTO_SMBRDMA

#define SMBRDMA_PREFIX_SIZE 4
#define SMBRDMA_MAX_MESSAGE 0xffffff
#define SMBRDMA_DEVICE_NAME_SIZE 64
#define SMBRDMA_LABEL_SIZE 64

/* Limits of one socket */
#define SMBRDMA_MAX_NETWORKS 1024
#define SMBRDMA_MAX_BUFFERS 1024
#define SMBRDMA_MAX_BUFFER_SIZE (1U << 30)
#define SMBRDMA_MAX_REGIONS 2048 /* descriptors registered at once */
#define SMBRDMA_MAX_DESCRIPTORS 65536 /* in one transfer */
#define SMBRDMA_MAX_TRANSFERS 256 /* started and not yet collected */

/*
 * Options at SOL_SMBRDMA.
 *
 * Each per-socket SMBRDMA_SETTING_* is an option too: a __u32 that overrides
 * the host's setting. Set it before connect(), or on a listener at any time
 * for later connections (its ports only before listen()). On a connection
 * it reads back what was asked for; SMBRDMA_SO_INFO has what was negotiated.
 *
 * SO_BINDTODEVICE restricts a listener to one interface's addresses. SO_ERROR,
 * SO_RCVTIMEO, SO_SNDTIMEO, SO_LINGER, IPV6_V6ONLY and SIOCINQ work as for TCP.
 */
enum {
	/*
	 * int, before bind() or connect(): ignore the port in the address, and
	 * use "port" or "iwarp-port" according to the device.
	 */
	SMBRDMA_SO_STANDARD_PORT = 256,
	/* string, before bind(): listen on this RDMA device only */
	SMBRDMA_SO_DEVICE,
	/*
	 * int, before bind(): bind() and listen() succeed though the address
	 * is absent, has no RDMA device yet or cannot be listened on yet.
	 */
	SMBRDMA_SO_FREEBIND,
	/*
	 * struct smbrdma_network[], at any time: the peers that a listener
	 * admits. With no entries, which is the default, it admits all.
	 */
	SMBRDMA_SO_ALLOW,
	/* struct smbrdma_info, read only; still works once it has ended */
	SMBRDMA_SO_INFO,
	/* __u64[], read only, indexed by enum smbrdma_counter */
	SMBRDMA_SO_COUNTERS,
	/*
	 * struct smbrdma_address: the TCP address that stands for this
	 * connection at the other side of a relay. It is only reported.
	 */
	SMBRDMA_SO_RELAY,
	/*
	 * int, on a listener, or on a connection before it is first read,
	 * written or polled: SMB2 mode. The module does the RDMA of READs and
	 * WRITEs, and a server sees the stream that it would see over TCP.
	 */
	SMBRDMA_SO_SMB2,
	/*
	 * string, shorter than SMBRDMA_LABEL_SIZE, on a connection: a name by
	 * which to find it over netlink. It is only reported.
	 */
	SMBRDMA_SO_LABEL,
	/*
	 * struct smbrdma_charge, on a connection: the memory that its owner
	 * holds for it, which then counts against max-memory too.
	 */
	SMBRDMA_SO_CHARGE,
	/*
	 * int, on a connection: while memory is short, send a frame as it is
	 * written, and let a write wait for room in the middle of it. Until
	 * such a frame is whole, no credit is granted except with its bytes.
	 * The value is 0, 1 or SMBRDMA_SHORT_WRITES_ALWAYS.
	 */
	SMBRDMA_SO_SHORT_WRITES,
};

/* Act as if memory were short: for an owner whose own cgroup is. */
#define SMBRDMA_SHORT_WRITES_ALWAYS 2

/* A charge of up to this many bytes always succeeds. */
#define SMBRDMA_OWNER_SHARE (128U << 10)
/*
 * One message cannot do without the memory. It may come from the reserve, and
 * for one connection at a time from beyond max-memory.
 */
#define SMBRDMA_CHARGE_NEEDED (1U << 0)

/**
 * struct smbrdma_charge - the owner's own memory for a connection
 * @bytes: the new total, which lasts until it is changed or the socket is closed
 * @flags: SMBRDMA_CHARGE_*
 * @reserved: 0
 *
 * Raising the total fails with ENOBUFS while memory is short; no event says
 * when to try again. Lowering it always succeeds.
 */
struct smbrdma_charge {
	__aligned_u64 bytes;
	__u32 flags;
	__u32 reserved;
};

/* Control messages at SOL_SMBRDMA; each holds a __u32 token in host order. */
enum {
	/* sendmsg(): invalidate at the peer; data must start with a frame */
	SMBRDMA_CM_INVALIDATE = 1,
	/* recvmsg(): the frame that ends with this read invalidated it */
	SMBRDMA_CM_INVALIDATED,
};

/**
 * struct smbrdma_address - an IP address and port
 * @family: AF_INET, AF_INET6, or 0 if unknown; never an IPv4-mapped address
 * @port: in host order
 * @scope: the interface of a link-local address
 * @addr: in network order; IPv4 takes the first four bytes, the rest are 0
 */
struct smbrdma_address {
	__u16 family;
	__u16 port;
	__u32 scope;
	__u8 addr[16];
};

/**
 * struct smbrdma_network - a range of peers
 * @family: AF_INET or AF_INET6
 * @prefix_length: leading bits of @addr that must match
 * @addr: as in &struct smbrdma_address
 */
struct smbrdma_network {
	__u16 family;
	__u16 prefix_length;
	__u8 addr[16];
};

/**
 * struct smbrdma_info - a connection at one moment
 * @id: never reused; the same in netlink, tracepoints and logs
 * @age_nsec: time since it started, or its whole life once it has ended
 * @memory: bytes that it counts against max-memory
 * @local: own address
 * @peer: the peer's address
 * @state: enum smbrdma_state
 * @role: enum smbrdma_role
 * @transport: enum smbrdma_transport
 * @reason: enum smbrdma_reason
 * @send_size: largest fragment sent, with its header
 * @receive_size: largest fragment received, with its header
 * @max_send_message: the peer's fragmented size: the largest frame to write
 * @max_receive_message: own fragmented size
 * @max_read_write_size: most bytes in one transfer
 * @max_region_size: most bytes that surely register as one descriptor
 * @placement_threshold: size from which direct placement should be preferred
 * @initiator_depth: RDMA reads that may be outstanding towards the peer
 * @responder_resources: RDMA reads that the peer may have outstanding
 * @send_credits: credits held by this end
 * @receive_credits: credits held by the peer
 * @receive_window: credits that this end is now prepared to leave with it
 * @peer_credit_target: credits that the peer asks for
 * @stalled: a bit for each enum smbrdma_stall that is in progress
 * @device: the RDMA device's name
 */
struct smbrdma_info {
	__aligned_u64 id;
	__aligned_u64 age_nsec;
	__aligned_u64 memory;
	struct smbrdma_address local;
	struct smbrdma_address peer;
	__u32 state;
	__u32 role;
	__u32 transport;
	__u32 reason;
	__u32 send_size;
	__u32 receive_size;
	__u32 max_send_message;
	__u32 max_receive_message;
	__u32 max_read_write_size;
	__u32 max_region_size;
	__u32 placement_threshold;
	__u32 initiator_depth;
	__u32 responder_resources;
	__u32 send_credits;
	__u32 receive_credits;
	__u32 receive_window;
	__u32 peer_credit_target;
	__u32 stalled;
	char device[SMBRDMA_DEVICE_NAME_SIZE];
};

/**
 * struct smbrdma_descriptor - a buffer descriptor v1, exactly as on the wire
 * @offset: the remote address
 * @token: the remote key
 * @length: in bytes
 */
struct smbrdma_descriptor {
	__aligned_le64 offset;
	__le32 token;
	__le32 length;
};

/* Pin for reading only; such a buffer cannot be the target of placement. */
#define SMBRDMA_BUFFER_READ_ONLY (1U << 0)

/**
 * struct smbrdma_buffer_req - pin memory, against the caller's RLIMIT_MEMLOCK
 * @address: any alignment
 * @length: 1 to SMBRDMA_MAX_BUFFER_SIZE
 * @flags: SMBRDMA_BUFFER_*
 * @handle: out, never 0
 */
struct smbrdma_buffer_req {
	__aligned_u64 address;
	__aligned_u64 length;
	__u32 flags;
	__u32 handle;
};

/**
 * struct smbrdma_handle_req - name a buffer or a registration
 * @handle: as it was returned
 * @flags: none yet
 */
struct smbrdma_handle_req {
	__u32 handle;
	__u32 flags;
};

#define SMBRDMA_REMOTE_READ (1U << 0)
#define SMBRDMA_REMOTE_WRITE (1U << 1)
/* Fail with EMSGSIZE unless the range fits exactly one descriptor. */
#define SMBRDMA_REGISTER_SINGLE (1U << 2)

/**
 * struct smbrdma_register_req - open part of a buffer to the peer
 * @buffer: its handle
 * @flags: SMBRDMA_REMOTE_READ, SMBRDMA_REMOTE_WRITE or both, and
 *	SMBRDMA_REGISTER_*
 * @offset: into the buffer
 * @length: at least 1
 * @descriptors: points to room for @count of &struct smbrdma_descriptor
 * @count: in: the room; out: the number written, or with ENOSPC, needed
 * @handle: out, never 0: names the registration
 */
struct smbrdma_register_req {
	__u32 buffer;
	__u32 flags;
	__u32 offset;
	__u32 length;
	__aligned_u64 descriptors;
	__u32 count;
	__u32 handle;
};

/* The frame invalidates @token at the peer. */
#define SMBRDMA_TRANSFER_INVALIDATE (1U << 0)

/**
 * struct smbrdma_transfer_req - start an RDMA read or write
 * @cookie: returned in the completion
 * @buffer: its handle
 * @flags: SMBRDMA_TRANSFER_*
 * @offset: into the buffer
 * @length: 1 to max_read_write_size
 * @descriptors: points to the peer's list, which is copied
 * @count: entries in the list, which may describe more than is moved
 * @token: see SMBRDMA_TRANSFER_INVALIDATE
 * @remote_offset: where to start in the peer's memory that the list describes
 * @frame: for a write, 0 or one whole frame, prefix included, to post with it
 * @frame_length: its size
 * @reserved: 0
 *
 * No frame overtakes a write that was started before it, so a reply need not
 * wait for the completion. The call never waits for room: EAGAIN means that
 * nothing was done, since SMBRDMA_MAX_TRANSFERS are uncollected or @frame must
 * wait for POLLOUT. EBUSY means that another frame is half written.
 */
struct smbrdma_transfer_req {
	__aligned_u64 cookie;
	__u32 buffer;
	__u32 flags;
	__u32 offset;
	__u32 length;
	__aligned_u64 descriptors;
	__u32 count;
	__u32 token;
	__aligned_u64 remote_offset;
	__aligned_u64 frame;
	__u32 frame_length;
	__u32 reserved;
};

/**
 * struct smbrdma_completion - the end of a transfer; its range is free again
 * @cookie: from the request
 * @error: 0, or a positive errno, in which case the connection has ended
 * @length: bytes moved
 */
struct smbrdma_completion {
	__aligned_u64 cookie;
	__u32 error;
	__u32 length;
};

/**
 * struct smbrdma_collect_req - take completions, without waiting
 * @completions: points to room for @count of &struct smbrdma_completion
 * @count: the room
 * @flags: none yet
 *
 * The ioctl returns the number taken. POLLPRI says that there are some.
 */
struct smbrdma_collect_req {
	__aligned_u64 completions;
	__u32 count;
	__u32 flags;
};

/*
 * Direct placement. Buffers can be added and removed at any time; the rest needs
 * a connection. Removing a buffer fails with EBUSY while a registration or an
 * uncollected transfer uses it. Descriptors work as soon as REGISTER returns,
 * and are dead as soon as DEREGISTER does; that is needed even if the peer
 * invalidated them.
 */
#define SMBRDMA_IOC_MAGIC 0xBD
#define SMBRDMA_IOC_ADD_BUFFER _IOWR(SMBRDMA_IOC_MAGIC, 1, struct smbrdma_buffer_req)
#define SMBRDMA_IOC_REMOVE_BUFFER _IOW(SMBRDMA_IOC_MAGIC, 2, struct smbrdma_handle_req)
#define SMBRDMA_IOC_REGISTER _IOWR(SMBRDMA_IOC_MAGIC, 3, struct smbrdma_register_req)
#define SMBRDMA_IOC_DEREGISTER _IOW(SMBRDMA_IOC_MAGIC, 4, struct smbrdma_handle_req)
#define SMBRDMA_IOC_READ _IOW(SMBRDMA_IOC_MAGIC, 5, struct smbrdma_transfer_req)
#define SMBRDMA_IOC_WRITE _IOW(SMBRDMA_IOC_MAGIC, 6, struct smbrdma_transfer_req)
#define SMBRDMA_IOC_COLLECT _IOW(SMBRDMA_IOC_MAGIC, 7, struct smbrdma_collect_req)

#endif /* _UAPI_LINUX_SMBRDMA_H */
