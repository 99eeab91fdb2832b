/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The drop-in: <linux/smbdirect.h> on smbrdma's kernel API, for the cifs and ksmbd of
 * Linux 7.1 and later. cifs is the only caller that connects, and ksmbd the only one that
 * listens.
 */
#ifndef _SMBRDMA_DROP_IN_INTERNAL_H
#define _SMBRDMA_DROP_IN_INTERNAL_H

#include <linux/kref.h>
#include <linux/module.h>
#include <linux/rwsem.h>
#include <linux/seq_file.h>
#include <net/smbrdma.h>
#include <net/sock.h>

/* It includes little of what it needs. */
#include <linux/smbdirect.h>

/* cifs sends a compound as a header and a body for each of up to ten requests. */
#define MAX_PIECES 24

/**
 * struct smbdirect_socket - a listener or a connection
 * @params: what it connects or listens with
 * @limits: what the caller asked for and, once connected, what was negotiated
 * @listener: set once it listens
 * @conn: set once it is connected or accepted
 * @is_client: @conn came from connecting
 * @refs: held by the caller until it releases the socket, and by each MR
 * @release_work: ends the release of a client
 * @release_lock: read-held to register or deregister; write-held to set @released
 * @released: its MRs have been revoked, and it makes no more
 * @mrs_lock: guards @mrs
 * @mrs: the open ones
 * @pieces_lock: held from the first piece of a message to its last, if it has several
 * @pieces: those so far
 */
struct smbdirect_socket {
	struct smbrdma_params params;
	struct smbdirect_socket_parameters limits;
	struct smbrdma_listener *listener;
	struct smbrdma_conn *conn;
	bool is_client;
	struct kref refs;
	struct work_struct release_work;

	struct rw_semaphore release_lock;
	bool released;
	spinlock_t mrs_lock; /* see above */
	struct list_head mrs;

	struct mutex pieces_lock; /* see above */
	struct iov_iter pieces[MAX_PIECES];
};

/* socket.c */
void socket_put(struct smbdirect_socket *socket);

/* parameters.c */
void limits_update(struct smbdirect_socket *socket);

/* mr.c */
bool mrs_held_by_current(struct smbdirect_socket *socket);
void mrs_revoke_all(struct smbdirect_socket *socket);
int mrs_init(void);
void mrs_exit(void);

#endif /* _SMBRDMA_DROP_IN_INTERNAL_H */
