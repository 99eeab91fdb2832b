/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel API of the SMB Direct transport.
 *
 * Every function may sleep unless it says otherwise. Callbacks run in atomic
 * context under a lock of the transport: they may wake, queue work and free,
 * but must not call back into it. Zero every parameter structure before
 * filling it in, so that fields added later keep their defaults.
 */
#ifndef _NET_SMBRDMA_H
#define _NET_SMBRDMA_H

#include <linux/bits.h>
#include <linux/smbrdma.h>
#include <linux/socket.h>
#include <linux/types.h>
#include <linux/uio.h>

struct net;
struct net_device;
struct smbrdma_conn;
struct smbrdma_listener;
struct smbrdma_registration;

/* Settings that override the host's; see smbrdma_options_set(). */
struct smbrdma_options {
	u64 is_set;
	u32 value[SMBRDMA_NR_SETTINGS];
};

/* As the socket options of the same names */
#define SMBRDMA_STANDARD_PORT BIT(0)
#define SMBRDMA_FREEBIND BIT(1)
#define SMBRDMA_V6ONLY BIT(2)
/* Keep reserves, so that sending and registering go on during reclaim. */
#define SMBRDMA_RECLAIM BIT(3)

/**
 * struct smbrdma_params - how to connect or listen
 * @net: the network namespace
 * @owner: the name of the calling module, or NULL for the current process
 * @flags: SMBRDMA_STANDARD_PORT and its neighbours
 * @local: the own address; a listener's wildcard follows all addresses (on
 *	AF_INET6 those of IPv4 too), and a connector may leave it zero
 * @ifindex: if set, listen on this interface only
 * @device: if set, listen on this RDMA device only
 * @options: overrides of the host's settings
 * @notify: optional; told which EPOLL* events may have become true
 * @context: its argument
 */
struct smbrdma_params {
	struct net *net;
	const char *owner;
	unsigned int flags;
	struct smbrdma_address local;
	int ifindex;
	char device[SMBRDMA_DEVICE_NAME_SIZE];
	struct smbrdma_options options;
	void (*notify)(void *context, __poll_t events);
	void *context;
};

int smbrdma_options_set(struct smbrdma_options *options, enum smbrdma_setting setting, u32 value);
u64 smbrdma_setting_get(enum smbrdma_setting setting);
int smbrdma_address_from_sockaddr(struct smbrdma_address *address, const struct sockaddr *sa,
				  int length);
int smbrdma_address_to_sockaddr(struct sockaddr_storage *storage,
				const struct smbrdma_address *address);
const char *smbrdma_reason_name(enum smbrdma_reason reason);

/* Whether an RDMA device serves this interface, or one stacked below it. */
bool smbrdma_netdev_capable(struct net_device *netdev);

/*
 * Listening. Time-outs are in jiffies: 0 does not wait, and running out gives
 * -EAGAIN. Such waits end on any signal, with -ERESTARTSYS. After
 * smbrdma_listener_shutdown(), smbrdma_accept() fails with -EINVAL.
 */
struct smbrdma_listener *smbrdma_listen(const struct smbrdma_params *params,
					const struct smbrdma_network *allow, unsigned int nr_allow,
					unsigned int backlog);
int smbrdma_listener_allow(struct smbrdma_listener *listener, const struct smbrdma_network *allow,
			   unsigned int nr_allow);
struct smbrdma_conn *smbrdma_accept(struct smbrdma_listener *listener, long timeout);
void smbrdma_listener_shutdown(struct smbrdma_listener *listener);
void smbrdma_listener_release(struct smbrdma_listener *listener);

/* Starts connecting; release the result even if that fails later. */
struct smbrdma_conn *smbrdma_connect(const struct smbrdma_params *params,
				     const struct smbrdma_address *peer);
int smbrdma_wait_established(struct smbrdma_conn *conn, long timeout);

/* These six never sleep, but are not for hard interrupts. */
void smbrdma_set_notify(struct smbrdma_conn *conn, void (*notify)(void *context, __poll_t events),
			void *context);
__poll_t smbrdma_poll(struct smbrdma_conn *conn);
void smbrdma_get_info(struct smbrdma_conn *conn, struct smbrdma_info *info);
bool smbrdma_is_established(const struct smbrdma_conn *conn);
/* Sends what was accepted, within a deadline, then disconnects. */
void smbrdma_shutdown(struct smbrdma_conn *conn);
/* Disconnects at once; every waiter wakes with an error. */
void smbrdma_abort(struct smbrdma_conn *conn);

/* Waits until an ended connection touches no memory and makes no callback. */
void smbrdma_wait_quiesced(struct smbrdma_conn *conn);
/*
 * Shuts down and gives up the handle, on which no other call may be running.
 * Registrations stay valid handles, and must still be deregistered.
 */
void smbrdma_release(struct smbrdma_conn *conn);

#define SMBRDMA_SEND_INVALIDATE BIT(0)
#define SMBRDMA_SEND_DONTWAIT BIT(1)

/**
 * struct smbrdma_message - one message to send, without a frame prefix
 * @pieces: its bytes, in kernel memory; the iterators are consumed
 * @nr_pieces: how many
 * @flags: SMBRDMA_SEND_*
 * @token: the peer's key to invalidate
 * @gfp: for buffers; it must allow sleeping
 * @done: if NULL the bytes are copied. Otherwise their pages, which must not
 *	be a stack, are lent until this is called: once, if the send returned 0
 * @context: its argument
 */
struct smbrdma_message {
	struct iov_iter *pieces;
	unsigned int nr_pieces;
	unsigned int flags;
	u32 token;
	gfp_t gfp;
	void (*done)(void *context, int error);
	void *context;
};

/*
 * Queues the whole message and returns 0 without waiting for the peer, or
 * fails. Any number of tasks may send. Only a fatal signal ends a wait.
 */
int smbrdma_send(struct smbrdma_conn *conn, const struct smbrdma_message *message);

/**
 * struct smbrdma_received - what came with the bytes of a read
 * @invalidated: the read ends with a frame that invalidated @token
 * @token: one of this end's keys
 */
struct smbrdma_received {
	bool invalidated;
	u32 token;
};

/*
 * Reads the stream of frames, each with its 4-byte prefix, as a socket does.
 * It returns what has arrived (at least a byte, or with MSG_WAITALL as much as
 * @timeout allows), 0 at the end, or an error. MSG_PEEK works, and a discarding
 * iterator skips bytes. With @received, it stops after an invalidating frame.
 */
ssize_t smbrdma_recv(struct smbrdma_conn *conn, struct iov_iter *to,
		     struct smbrdma_received *received, int flags, long timeout);

/*
 * Opens all of @memory (kernel pages; the iterator is not advanced) to the
 * peer. @flags are those of struct smbrdma_register_req. The keys are valid by
 * the time any later message reaches the peer.
 */
struct smbrdma_registration *smbrdma_register(struct smbrdma_conn *conn,
					      const struct iov_iter *memory, unsigned int flags,
					      gfp_t gfp);
const struct smbrdma_descriptor *smbrdma_descriptors(
	const struct smbrdma_registration *registration, unsigned int *count);
/* Returns once the peer can no longer reach the memory. It cannot fail. */
void smbrdma_deregister(struct smbrdma_registration *registration);

/**
 * struct smbrdma_transfer - an RDMA read or write
 * @op: SMBRDMA_OP_READ or SMBRDMA_OP_WRITE
 * @memory: all of it is moved; kernel pages, not a stack. The iterator is
 *	copied, but the vector behind it must last until the end
 * @descriptors: the peer's list, which is copied and never changed
 * @nr_descriptors: its length
 * @remote_offset: bytes of the list to skip
 * @gfp: for its state; it must allow sleeping
 * @done: called once if smbrdma_transfer_start() returned 0
 * @context: its argument
 *
 * No message overtakes a write that was started before it.
 */
struct smbrdma_transfer {
	enum smbrdma_op op;
	const struct iov_iter *memory;
	const struct smbrdma_descriptor *descriptors;
	unsigned int nr_descriptors;
	u64 remote_offset;
	gfp_t gfp;
	void (*done)(void *context, int error);
	void *context;
};

/* With @then, that message is sent after a write and posted with it. */
int smbrdma_transfer_start(struct smbrdma_conn *conn, const struct smbrdma_transfer *transfer,
			   const struct smbrdma_message *then);
/* The blocking form, which ignores @transfer's callback. */
int smbrdma_transfer_wait(struct smbrdma_conn *conn, const struct smbrdma_transfer *transfer);

#endif /* _NET_SMBRDMA_H */
