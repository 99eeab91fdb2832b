/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel API of the SMB Direct transport ([MS-SMBD]). Each function has kernel-doc
 * at its definition.
 *
 * Callbacks run in atomic context under a lock of the transport: they may wake, queue
 * work and free, but must not call back into it. Zero every parameter structure before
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

/* Flags of struct smbrdma_params: SMBRDMA_SO_STANDARD_PORT, _FREEBIND and IPV6_V6ONLY */
#define SMBRDMA_STANDARD_PORT BIT(0)
#define SMBRDMA_FREEBIND BIT(1)
#define SMBRDMA_V6ONLY BIT(2)
/* Keep reserves, so that sending and registering go on during reclaim. */
#define SMBRDMA_RECLAIM BIT(3)
/* A listener leaves out the devices that are not iWARP, or those that are. */
#define SMBRDMA_ONLY_IWARP BIT(4)
#define SMBRDMA_NO_IWARP BIT(5)

/**
 * struct smbrdma_params - how to connect or listen
 * @net: the network namespace
 * @owner: the name of the calling module, or NULL for the current process
 * @flags: SMBRDMA_STANDARD_PORT, SMBRDMA_FREEBIND, SMBRDMA_V6ONLY, SMBRDMA_RECLAIM,
 *	SMBRDMA_ONLY_IWARP, SMBRDMA_NO_IWARP
 * @local: the local address; a listener's wildcard follows all addresses (on
 *	AF_INET6 those of IPv4 too), and a connector may leave it zero
 * @ifindex: if set, listen on or connect through this interface only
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

bool smbrdma_netdev_capable(struct net_device *netdev);

struct smbrdma_listener *smbrdma_listen(const struct smbrdma_params *params,
					const struct smbrdma_network *allow, unsigned int nr_allow,
					unsigned int backlog);
int smbrdma_listener_allow(struct smbrdma_listener *listener, const struct smbrdma_network *allow,
			   unsigned int nr_allow);
struct smbrdma_conn *smbrdma_accept(struct smbrdma_listener *listener, long timeout);
void smbrdma_listener_shutdown(struct smbrdma_listener *listener);
void smbrdma_listener_release(struct smbrdma_listener *listener);

struct smbrdma_conn *smbrdma_connect(const struct smbrdma_params *params,
				     const struct smbrdma_address *peer);
int smbrdma_wait_established(struct smbrdma_conn *conn, long timeout);

void smbrdma_set_notify(struct smbrdma_conn *conn, void (*notify)(void *context, __poll_t events),
			void *context);
__poll_t smbrdma_poll(struct smbrdma_conn *conn);
void smbrdma_get_info(struct smbrdma_conn *conn, struct smbrdma_info *info);
bool smbrdma_is_established(const struct smbrdma_conn *conn);
void smbrdma_shutdown(struct smbrdma_conn *conn);
void smbrdma_abort(struct smbrdma_conn *conn);

void smbrdma_wait_quiesced(struct smbrdma_conn *conn);
void smbrdma_release(struct smbrdma_conn *conn);

#define SMBRDMA_SEND_INVALIDATE BIT(0)
#define SMBRDMA_SEND_DONTWAIT BIT(1)
/* While memory is short, wait for the peer in mid-message rather than copy all of it at once. */
#define SMBRDMA_SEND_PACED BIT(2)

/**
 * struct smbrdma_message - one message to send, without a frame prefix
 * @pieces: its bytes, in kernel memory; the iterators are consumed
 * @nr_pieces: how many
 * @flags: SMBRDMA_SEND_*
 * @token: the peer's rkey, for SMBRDMA_SEND_INVALIDATE
 * @gfp: for buffers; it must allow sleeping
 * @done: if NULL the bytes are copied. Otherwise the device may read their
 *	pages, which must not be a stack, until this is called: once, if the
 *	send returned 0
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

int smbrdma_send(struct smbrdma_conn *conn, const struct smbrdma_message *message);

/**
 * struct smbrdma_received - what came with the bytes of a read
 * @invalidated: the read ends with a frame that invalidated @token
 * @token: one of this end's rkeys
 */
struct smbrdma_received {
	bool invalidated;
	u32 token;
};

ssize_t smbrdma_recv(struct smbrdma_conn *conn, struct iov_iter *to,
		     struct smbrdma_received *received, int flags, long timeout);

struct smbrdma_registration *smbrdma_register(struct smbrdma_conn *conn,
					      const struct iov_iter *memory, unsigned int flags,
					      gfp_t gfp);
const struct smbrdma_descriptor *smbrdma_descriptors(
	const struct smbrdma_registration *registration, unsigned int *count);
void smbrdma_deregister(struct smbrdma_registration *registration);

/**
 * struct smbrdma_transfer - an RDMA Read or Write
 * @op: SMBRDMA_OP_READ or SMBRDMA_OP_WRITE
 * @memory: all of it is moved; kernel pages, not a stack. The iterator is
 *	copied, but the vector behind it must last until the end
 * @descriptors: the peer's list, which is copied and never changed
 * @nr_descriptors: its length
 * @remote_offset: where to start in the peer's memory that the list describes
 * @gfp: for its state; it must allow sleeping
 * @done: called once if smbrdma_transfer_start() returned 0
 * @context: its argument
 *
 * No message overtakes an RDMA Write that was started before it.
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

int smbrdma_transfer_start(struct smbrdma_conn *conn, const struct smbrdma_transfer *transfer,
			   const struct smbrdma_message *then);
int smbrdma_transfer_wait(struct smbrdma_conn *conn, const struct smbrdma_transfer *transfer);
int smbrdma_write_ahead(struct smbrdma_conn *conn, const struct smbrdma_transfer *write);

/* Changes whenever a structure above grows; see smbrdma_api_layout(). */
#define SMBRDMA_API_LAYOUT                                                  \
	(sizeof(struct smbrdma_params) + sizeof(struct smbrdma_info) +      \
	 sizeof(struct smbrdma_message) + sizeof(struct smbrdma_received) + \
	 sizeof(struct smbrdma_transfer))

size_t smbrdma_api_layout(void);

#endif /* _NET_SMBRDMA_H */
