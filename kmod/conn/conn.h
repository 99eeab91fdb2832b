/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What listen/, socket/ and netlink/ may do with a connection, besides what
 * <net/smbrdma.h>, send.h and netns.h offer. The structure itself is private to conn/.
 */
#ifndef _SMBRDMA_CONN_CONN_H
#define _SMBRDMA_CONN_CONN_H

#include <net/smbrdma.h>

#include "host/memory.h"
#include "host/quota.h"
#include "snapshot.h"

struct rdma_cm_id;
struct rdma_conn_param;
struct smbrdma_child;
struct smbrdma_ulp;

/*
 * How an acceptor reports to its parent, the listener. These may sleep, and are never
 * called under the connection's lock.
 */
struct smbrdma_parent_ops {
	/* Negotiation has succeeded. */
	void (*established)(struct smbrdma_child *child);
	/* Teardown has finished with the QP. */
	void (*ended)(struct smbrdma_child *child);
	/* The connection is about to be freed. */
	void (*release)(struct smbrdma_child *child);
};

/* The part of a connection that belongs to its parent */
struct smbrdma_child {
	struct smbrdma_conn *conn;
	/* Set before smbrdma_conn_start(); NULL in a connector */
	const struct smbrdma_parent_ops *ops;
	void *parent;
	/* Guarded by the parent's lock */
	struct list_head node; /* on one of the parent's lists, until it is accepted */
	bool queued; /* that list is the accept queue */
};

/* How a connection calls an upper-layer protocol that the module itself runs on it */
struct smbrdma_ulp_ops {
	/*
	 * Unread data has left the peer without credits. Called under the connection's lock,
	 * and again while that lasts.
	 */
	void (*starved)(struct smbrdma_ulp *ulp);
	/* The connection is about to be freed, and every callback has been made. */
	void (*release)(struct smbrdma_ulp *ulp);
};

struct smbrdma_ulp {
	const struct smbrdma_ulp_ops *ops;
};

/* conn.c */
struct smbrdma_conn *smbrdma_conn_create(const struct smbrdma_params *params,
					 const struct smbrdma_snapshot *origin,
					 struct smbrdma_quota *quota);
struct smbrdma_child *smbrdma_conn_child(struct smbrdma_conn *conn);
void smbrdma_conn_start(struct smbrdma_conn *conn);
void smbrdma_conn_put(struct smbrdma_conn *conn);
void smbrdma_conn_close(struct smbrdma_conn *conn, enum smbrdma_reason reason);
void smbrdma_conn_shutdown(struct smbrdma_conn *conn, enum smbrdma_reason reason);
void smbrdma_conn_orphan(struct smbrdma_conn *conn);
void smbrdma_conn_wait_closed(struct smbrdma_conn *conn, long timeout);
int smbrdma_conn_error(const struct smbrdma_conn *conn);
int smbrdma_check_open(const struct smbrdma_conn *conn);

/* cm.c */
void smbrdma_cm_accept(struct smbrdma_conn *conn, struct rdma_cm_id *id,
		       const struct rdma_conn_param *request);

/* status.c */
void smbrdma_conn_snapshot(struct smbrdma_conn *conn, struct smbrdma_snapshot *snapshot);
bool smbrdma_conn_addresses(struct smbrdma_conn *conn, struct smbrdma_address *local,
			    struct smbrdma_address *peer);
const struct smbrdma_options *smbrdma_conn_options(const struct smbrdma_conn *conn);
size_t smbrdma_conn_unread(const struct smbrdma_conn *conn);
bool smbrdma_conn_starves_peer(struct smbrdma_conn *conn);
bool smbrdma_conn_worth_accepting(struct smbrdma_conn *conn);
void smbrdma_conn_set_owner(struct smbrdma_conn *conn, const char *module);
void smbrdma_conn_set_reader(struct smbrdma_conn *conn);
void smbrdma_conn_set_relay(struct smbrdma_conn *conn, const struct smbrdma_address *relay);
void smbrdma_conn_set_label(struct smbrdma_conn *conn, const char *label);
void smbrdma_conn_set_ulp(struct smbrdma_conn *conn, struct smbrdma_ulp *ulp);
void smbrdma_conn_set_smb2_mode(struct smbrdma_conn *conn, bool on);
void smbrdma_conn_count(struct smbrdma_conn *conn, enum smbrdma_counter counter, u64 amount);
u64 smbrdma_conn_id(const struct smbrdma_conn *conn);

/* observe.c */
int smbrdma_conn_visit_pending(struct smbrdma_conn *conn, u64 min_nsec, u64 *position,
			       smbrdma_pending_visitor *visit, void *context);

/* dma.c */
int smbrdma_conn_node(const struct smbrdma_conn *conn);
void smbrdma_conn_charge(struct smbrdma_conn *conn, long bytes);
bool smbrdma_conn_borrow(struct smbrdma_conn *conn, size_t bytes, enum smbrdma_need need);

/* tx.c */
void smbrdma_conn_set_frugal(struct smbrdma_conn *conn, bool frugal);
size_t smbrdma_send_overhead(struct smbrdma_conn *conn, u32 length);
size_t smbrdma_conn_unsent(struct smbrdma_conn *conn);

/* recv.c */
bool smbrdma_recv_ended(struct smbrdma_conn *conn);
void smbrdma_recv_each(struct smbrdma_conn *conn,
		       size_t (*take)(void *context, const void *data, size_t size), void *context);

/* mr.c */
int smbrdma_registration_wait(struct smbrdma_registration *registration);

/* rw.c */
int smbrdma_rw_add(struct smbrdma_conn *conn, const struct smbrdma_transfer *request, bool post);

#endif /* _SMBRDMA_CONN_CONN_H */
