/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SMBRDMA_SOCKET_SOCKET_H
#define _SMBRDMA_SOCKET_SOCKET_H

#include <net/inet_sock.h>

#include "compat/compat.h"
#include "conn/conn.h"
#include "conn/send.h"
#include "listen/listener.h"
#include "smb2/mode.h"

struct tcp_info;

/* The frame being written, which may take several calls of sendmsg() */
struct smbrdma_writer {
	struct mutex lock; /* guards the rest; dropped while waiting for room */
	struct smbrdma_send_ctx ctx;
	u8 prefix[SMBRDMA_PREFIX_SIZE];
	u32 prefix_size; /* bytes of the prefix written so far */
	u32 rkey;
	bool invalidate;
	bool mid_frame;
	/* Read without the lock */
	bool takes_rest; /* the rest of the frame needs no room */
	u8 short_writes; /* SMBRDMA_SO_SHORT_WRITES; set under the socket lock */
	int error; /* set for good by a bad prefix, after which the framing is lost */
};

/* A socket's state for direct placement: what its ioctls have created */
struct smbrdma_placement {
	struct mutex lock; /* guards both tables, and raising the users of a pin */
	struct xarray buffers;
	struct xarray registrations;
	u32 next_buffer, next_registration;
	u32 nr_buffers;
	atomic_t transfers; /* started and not yet collected */
	spinlock_t completed_lock; /* guards completed; nests inside the connection's lock */
	struct list_head completed;
};

/* Bits of smbrdma_sock.mode */
#define SMBRDMA_MODE_SMB2 BIT(0)
#define SMBRDMA_MODE_FIXED BIT(1) /* the connection has been used */

/*
 * The socket lock guards the fields from params to conn. Either listener or conn is
 * set, once; it may then be read without the lock, and lasts until the socket is
 * released.
 */
struct smbrdma_sock {
	struct inet_sock inet;
	struct smbrdma_params params;
	struct smbrdma_network *allow;
	unsigned int nr_allow;
	unsigned int backlog;
	struct list_head bound; /* on bound_socks, so also guarded by bound_lock */
	bool accepts_smb2; /* SMBRDMA_SO_SMB2, for the connections that it accepts */
	size_t charge; /* SMBRDMA_SO_CHARGE */
	struct smbrdma_smb2 *smb2; /* set once, and belongs to conn */
	struct smbrdma_listener *listener;
	struct smbrdma_conn *conn;

	atomic_t mode;
	bool error_posted; /* sk_err has been set; guarded by the connection's lock */
	struct smbrdma_writer writer;
	struct smbrdma_placement placement;
};

/* The pinned user memory behind one buffer handle */
struct smbrdma_pin {
	struct mm_struct *mm;
	atomic_t users; /* registrations and transfers, which prevent its removal */
	bool writable;
	u32 offset; /* into the first page */
	u32 length;
	u32 nr_pages;
	struct bio_vec pages[];
};

static inline struct smbrdma_sock *smbrdma_sk(struct sock *sk)
{
	return container_of(sk, struct smbrdma_sock, inet.sk);
}

static inline struct smbrdma_conn *smbrdma_sock_conn(struct smbrdma_sock *ssk)
{
	/* Pairs with smbrdma_sock_attach(). */
	return smp_load_acquire(&ssk->conn);
}

static inline struct smbrdma_listener *smbrdma_sock_listener(struct smbrdma_sock *ssk)
{
	/* Pairs with start_listening(). */
	return smp_load_acquire(&ssk->listener);
}

/* Whether SMB2 mode is chosen; unlike smbrdma_sock_use_mode(), this leaves the choice open. */
static inline bool smbrdma_sock_is_smb2(struct smbrdma_sock *ssk)
{
	/* Pairs with choose_mode(). */
	return atomic_read_acquire(&ssk->mode) & SMBRDMA_MODE_SMB2;
}

/* Samba takes ENOMEM for a passing shortage, and would retry an ended connection for ever. */
static inline int smbrdma_sock_errno(struct smbrdma_sock *ssk, int err)
{
	return err == -ENOMEM && smbrdma_sock_is_smb2(ssk) ? -ECONNABORTED : err;
}

/* socket.c */
void smbrdma_sock_wake(struct sock *sk, __poll_t events);
int smbrdma_socket_init(void);
void smbrdma_socket_exit(void);

/* bind.c */
int smbrdma_sock_address(struct sock *sk, const struct sockaddr *sa, int length,
			 struct smbrdma_address *address);
int smbrdma_sock_bind(struct socket *sock, struct sockaddr *sa, int length);
int smbrdma_sock_prepare_listen(struct smbrdma_sock *ssk);
void smbrdma_sock_unbind(struct smbrdma_sock *ssk);
int smbrdma_sock_getname(struct socket *sock, struct sockaddr *sa, int peer);

/* generic.c */
void smbrdma_sock_claim_generic(struct sock *sk);
void smbrdma_sock_inherit_generic(struct sock *sk, struct sock *parent);
int smbrdma_sock_set_generic(struct socket *sock, int name, sockptr_t value, unsigned int length);
int smbrdma_sock_set_rcvlowat(struct sock *sk, int bytes);

/* options.c */
int smbrdma_sock_setsockopt(struct socket *sock, int level, int name, sockptr_t value,
			    unsigned int length);
int smbrdma_sock_getsockopt(struct socket *sock, int level, int name, char __user *value,
			    int __user *length);

/* stream.c */
int smbrdma_frame_begin(struct smbrdma_conn *conn, struct smbrdma_send_ctx *ctx, const u8 *prefix);
int smbrdma_sock_sendmsg(struct socket *sock, struct msghdr *msg, size_t size);
ssize_t smbrdma_sock_sendpage(struct socket *sock, struct page *page, int offset, size_t size,
			      int flags);
int smbrdma_sock_recvmsg(struct socket *sock, struct msghdr *msg, size_t size, int flags);
__poll_t smbrdma_sock_poll(struct file *file, struct socket *sock, poll_table *wait);

/* smb2.c */
int smbrdma_sock_set_smb2(struct smbrdma_sock *ssk, bool on);
bool smbrdma_sock_use_mode(struct smbrdma_sock *ssk);
int smbrdma_sock_send_smb2(struct smbrdma_sock *ssk, struct msghdr *msg, bool splice);
int smbrdma_sock_recv_smb2(struct smbrdma_sock *ssk, struct msghdr *msg, int flags);
bool smbrdma_tcp_option_ignored(int level, int name);
void smbrdma_sock_tcp_info(struct smbrdma_sock *ssk, struct tcp_info *info);

/* pin.c */
struct smbrdma_pin *smbrdma_pin(u64 address, u64 length, bool writable);
void smbrdma_unpin(struct smbrdma_pin *pin);
int smbrdma_pin_range(struct smbrdma_pin *pin, u32 offset, u32 length, bool write,
		      struct iov_iter *iter);

/* ioctl.c */
int smbrdma_sock_ioctl(struct socket *sock, unsigned int command, unsigned long argument);
bool smbrdma_placement_in_use(struct smbrdma_sock *ssk);
void smbrdma_placement_destroy(struct smbrdma_sock *ssk);

#endif /* _SMBRDMA_SOCKET_SOCKET_H */
