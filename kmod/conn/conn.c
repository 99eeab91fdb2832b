// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's states, references and teardown:
 *
 *	CONNECTING -> NEGOTIATING -> ESTABLISHED -> CLOSING -> CLOSED
 *
 * Any state may go straight to CLOSED, in process or softirq context. Teardown starts
 * once the last active reference is gone. It frees every RDMA resource with no help
 * from the peer or the owner, whose handle stays valid until it is released.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "disconnect.h"
#include "host/device.h"
#include "host/settings.h"
#include "host/trace.h"
#include "internal.h"
#include "mr.h"
#include "netns.h"
#include "observe.h"
#include "probe.h"
#include "rw.h"
#include "rx.h"
#include "tx.h"

#define CLOSE_DEADLINE (30 * HZ)
/* An answer that comes this soon lets a connection return its quota before its end is reported. */
#define DISCONNECT_WAIT (HZ / 4)

/* The only place where the state changes. It wakes every waiter. */
void smbrdma_conn_set_state(struct smbrdma_conn *conn, enum smbrdma_state state)
{
	lockdep_assert_held(&conn->lock);

	trace_smbrdma_conn_state(conn->id, conn->state, state, conn->reason);
	/* Release, so that a lockless reader of the state also sees the terms or the reason. */
	smp_store_release(&conn->state, state);

	smbrdma_timer_arm(conn);
	wake_up_all(&conn->rx.wait);
	wake_up_all(&conn->tx.wait);
	wake_up_all(&conn->mrs.wait);
	smbrdma_notify_owner(conn, smbrdma_poll_locked(conn));
}

/**
 * smbrdma_is_established() - test whether a connection accepts new work
 * @conn: the connection
 *
 * Context: Any context.
 * Return: true from the end of negotiation until the connection begins to close.
 */
bool smbrdma_is_established(const struct smbrdma_conn *conn)
{
	/* Pairs with smbrdma_conn_set_state(). */
	return smp_load_acquire(&conn->state) == SMBRDMA_STATE_ESTABLISHED;
}
EXPORT_SYMBOL_GPL(smbrdma_is_established);

/* Returns why the connection ended, as a negative errno; 0 if it is open or ended in order. */
int smbrdma_conn_error(const struct smbrdma_conn *conn)
{
	int err;

	/* Pairs with smbrdma_conn_set_state(). */
	if (smp_load_acquire(&conn->state) != SMBRDMA_STATE_CLOSED)
		return 0;

	err = smbrdma_reason_errno(conn->reason);
	return err || conn->negotiated ? err : -ECONNRESET;
}

/* Returns 0 if new work can be accepted, or else the negative errno with which it fails. */
int smbrdma_check_open(const struct smbrdma_conn *conn)
{
	/* Pairs with smbrdma_conn_set_state(). */
	enum smbrdma_state state = smp_load_acquire(&conn->state);

	if (likely(state == SMBRDMA_STATE_ESTABLISHED))
		return 0;
	if (state < SMBRDMA_STATE_ESTABLISHED)
		return -ENOTCONN;
	return smbrdma_conn_error(conn) ?: -EPIPE;
}

/* Whether, after an end for @reason, the CQ may still hold messages to deliver. */
static bool may_have_more(enum smbrdma_reason reason)
{
	return reason == SMBRDMA_REASON_PEER_CLOSE || reason == SMBRDMA_REASON_PEER_LOST ||
	       reason == SMBRDMA_REASON_LOCAL_CLOSE;
}

/* Ends the connection, if it is still open ([MS-SMBD] 3.1.7.1). The first reason is kept. */
void smbrdma_conn_close_locked(struct smbrdma_conn *conn, enum smbrdma_reason reason)
{
	int cause;

	lockdep_assert_held(&conn->lock);

	if (conn->state == SMBRDMA_STATE_CLOSED)
		return;

	if (!conn->reason)
		conn->reason = reason;
	conn->ended = ktime_get_ns();
	if (!conn->negotiated || !may_have_more(conn->reason))
		conn->rx.stopped = true;
	for (cause = 0; cause < SMBRDMA_NR_STALLS; cause++)
		smbrdma_stall(conn, cause, false, 0);

	smbrdma_conn_set_state(conn, SMBRDMA_STATE_CLOSED);
	/* Drop the active reference that the open state held. */
	smbrdma_conn_put_active(conn);
}

void smbrdma_conn_close(struct smbrdma_conn *conn, enum smbrdma_reason reason)
{
	spin_lock_bh(&conn->lock);
	smbrdma_conn_close_locked(conn, reason);
	spin_unlock_bh(&conn->lock);
}

/**
 * smbrdma_abort() - disconnect at once
 * @conn: the connection
 *
 * Whatever has not been sent is lost, and every waiter wakes with an error. The caller
 * must still release @conn.
 *
 * Context: Process or softirq context. Does not sleep.
 */
void smbrdma_abort(struct smbrdma_conn *conn)
{
	smbrdma_conn_close(conn, SMBRDMA_REASON_ABORTED);
}
EXPORT_SYMBOL_GPL(smbrdma_abort);

/* Starts an orderly close, which smbrdma_progress() ends once everything has been sent. */
void smbrdma_conn_begin_closing(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	conn->deadlines.state = jiffies + CLOSE_DEADLINE;
	smbrdma_conn_set_state(conn, SMBRDMA_STATE_CLOSING);
	smbrdma_progress(conn);
}

/* As smbrdma_shutdown(), but the connection ends for @reason, if that is set. */
void smbrdma_conn_shutdown(struct smbrdma_conn *conn, enum smbrdma_reason reason)
{
	spin_lock_bh(&conn->lock);
	if (conn->state < SMBRDMA_STATE_ESTABLISHED) {
		smbrdma_conn_close_locked(conn, reason ?: SMBRDMA_REASON_ABORTED);
	} else if (conn->state == SMBRDMA_STATE_ESTABLISHED) {
		conn->reason = reason;
		smbrdma_conn_begin_closing(conn);
	}
	spin_unlock_bh(&conn->lock);
}

/**
 * smbrdma_shutdown() - send what was accepted, then disconnect
 * @conn: the connection
 *
 * It returns at once. New sends fail from now on, and the connection ends after 30 s
 * even if the peer has not taken everything. One that is not yet established is
 * aborted.
 *
 * Context: Process or softirq context. Does not sleep.
 */
void smbrdma_shutdown(struct smbrdma_conn *conn)
{
	smbrdma_conn_shutdown(conn, SMBRDMA_REASON_NONE);
}
EXPORT_SYMBOL_GPL(smbrdma_shutdown);

/*
 * Detaches the owner and shuts down. Unread data is dropped: it would withhold credits,
 * without which the peer cannot grant those that the last sends need.
 */
void smbrdma_conn_orphan(struct smbrdma_conn *conn)
{
	smbrdma_set_notify(conn, NULL, NULL);
	smbrdma_recv_discard(conn);
	smbrdma_shutdown(conn);
}

/**
 * smbrdma_release() - shut a connection down and give up its handle
 * @conn: the connection, on which no other call may be running
 *
 * The notify callback is not called again, but those of sends and transfers in flight
 * are. Registrations stay valid handles, and must still be deregistered.
 *
 * Context: Process context. May sleep.
 */
void smbrdma_release(struct smbrdma_conn *conn)
{
	smbrdma_conn_orphan(conn);
	smbrdma_conn_put(conn);
}
EXPORT_SYMBOL_GPL(smbrdma_release);

/**
 * smbrdma_wait_quiesced() - wait until an ended connection has let go of all
 *	memory
 * @conn: a connection that has ended or been shut down
 *
 * Afterwards the device touches no memory of the caller, and no callback is made. A
 * fatal signal aborts the connection after a few seconds, and the wait goes on.
 *
 * Context: Process context. May sleep.
 */
void smbrdma_wait_quiesced(struct smbrdma_conn *conn)
{
	/* Pairs with teardown(). */
	smbrdma_wait_or_abort(conn, conn->rx.wait, smp_load_acquire(&conn->quiesced));
}
EXPORT_SYMBOL_GPL(smbrdma_wait_quiesced);

/* For SO_LINGER: a signal or @timeout also ends the wait. */
void smbrdma_conn_wait_closed(struct smbrdma_conn *conn, long timeout)
{
	wait_event_interruptible_timeout(conn->rx.wait, smbrdma_is_closed(conn), timeout);
}

static bool has_outcome(const struct smbrdma_conn *conn)
{
	/* Pairs with smbrdma_conn_set_state(). */
	return smp_load_acquire(&conn->state) >= SMBRDMA_STATE_ESTABLISHED;
}

/**
 * smbrdma_wait_established() - wait for the outcome of smbrdma_connect()
 * @conn: the connection
 * @timeout: in jiffies; 0 does not wait
 *
 * Context: Process context. May sleep.
 * Return: 0 if negotiation succeeded, -EAGAIN on time-out, -ERESTARTSYS on any
 *	signal, or the negative errno of the reason that it failed.
 */
int smbrdma_wait_established(struct smbrdma_conn *conn, long timeout)
{
	long left = wait_event_interruptible_timeout(conn->rx.wait, has_outcome(conn), timeout);

	if (left <= 0)
		return left ?: -EAGAIN;
	/* A connection that was established and has ended since may still have data to read. */
	return conn->negotiated ? 0 : smbrdma_check_open(conn);
}
EXPORT_SYMBOL_GPL(smbrdma_wait_established);

/*
 * Takes an active reference, which holds off teardown, so that the QP and the device
 * can be used without conn->lock. It fails once the connection is CLOSED.
 */
bool smbrdma_conn_get_active(struct smbrdma_conn *conn)
{
	return !smbrdma_is_closed(conn) && refcount_inc_not_zero(&conn->active_refs);
}

/* Whether teardown may have to wait for a connect, and so must keep off the other queues. */
static bool may_be_connecting(const struct smbrdma_conn *conn)
{
	return conn->role == SMBRDMA_ROLE_CONNECTOR && !conn->negotiated;
}

/* Dropping the last active reference, which implies CLOSED, starts teardown. */
void smbrdma_conn_put_active(struct smbrdma_conn *conn)
{
	if (refcount_dec_and_test(&conn->active_refs))
		queue_work(may_be_connecting(conn) ? smbrdma_connect_wq : smbrdma_teardown_wq,
			   &conn->teardown_work);
}

static struct workqueue_struct *finish_queue(const struct smbrdma_conn *conn)
{
	return may_be_connecting(conn) ? smbrdma_connect_wq : smbrdma_mgmt_wq;
}

/* The peer knows of the end, or can no longer be told, so teardown need not wait for it. */
void smbrdma_conn_disconnected(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	WRITE_ONCE(conn->peer_unaware, false);
	smbrdma_expedite_work(finish_queue(conn), &conn->finish_work);
}

void smbrdma_queue_io_work(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	if (conn->state != SMBRDMA_STATE_CLOSED)
		queue_work(smbrdma_io_wq, &conn->io_work);
}

/* Does what completion handlers cannot, because it allocates or takes a mutex. */
static void io_work(struct work_struct *work)
{
	struct smbrdma_conn *conn = container_of(work, typeof(*conn), io_work);
	enum smbrdma_reason async_error = READ_ONCE(conn->qp.async_error);
	unsigned int noio;

	if (async_error)
		smbrdma_conn_close(conn, async_error);
	if (!smbrdma_conn_get_active(conn))
		return;

	noio = memalloc_noio_save();
	if (!conn->negotiated) {
		smbrdma_negotiate_finish(conn);
	} else {
		smbrdma_rx_grow(conn);
		smbrdma_rw_resume(conn);
	}
	memalloc_noio_restore(noio);
	smbrdma_conn_put_active(conn);
}

/*
 * The connection is CLOSED and has no active reference, so nothing posts to the QP or
 * arms a timer any more. Reclaim may be waiting for the memory that this returns.
 */
static void teardown(struct work_struct *work)
{
	struct smbrdma_conn *conn = container_of(work, typeof(*conn), teardown_work);
	unsigned int noio = memalloc_noio_save();

	timer_delete_sync(&conn->deadlines.timer);
	timer_delete_sync(&conn->probe.timer);
	smbrdma_qp_drain(conn);

	spin_lock_bh(&conn->lock);
	smbrdma_sq_abandon(conn);
	spin_unlock_bh(&conn->lock);
	smbrdma_qp_destroy(conn);
	smbrdma_mr_dereg_all(conn);

	spin_lock_bh(&conn->lock);
	smbrdma_sq_fail_all(conn);
	smbrdma_rw_fail_all(conn);
	smbrdma_tx_fail_all(conn);
	smbrdma_rx_stop(conn);
	smbrdma_observe_stop(conn);
	spin_unlock_bh(&conn->lock);
	smbrdma_overdraft_end(&conn->memory);
	smbrdma_msgbufs_unmap(conn);
	smbrdma_qp_dealloc_pd(conn);
	memalloc_noio_restore(noio);

	/* Pairs with smbrdma_wait_quiesced(). */
	smp_store_release(&conn->quiesced, true);
	wake_up_all(&conn->rx.wait);

	/* finish() takes the lock too, so it cannot free the connection before we let go. */
	spin_lock_bh(&conn->lock);
	queue_delayed_work(finish_queue(conn), &conn->finish_work,
			   conn->peer_unaware ? DISCONNECT_WAIT : 0);
	spin_unlock_bh(&conn->lock);
}

/* The rest of teardown, which may allocate and block, since reclaim does not wait for it. */
static void finish(struct work_struct *work)
{
	struct smbrdma_conn *conn = container_of(work, typeof(*conn), finish_work.work);

	cancel_work_sync(&conn->setup_work);
	cancel_work_sync(&conn->io_work);
	cancel_delayed_work_sync(&conn->mrs.trim_work);
	if (conn->child.ops)
		conn->child.ops->ended(&conn->child);
	/* Device removal waits only for the rdma_cm ID, so it must outlive every other resource. */
	if (!smbrdma_disconnect_repeat(conn)) {
		if (conn->cm_id)
			smbrdma_cm_id_destroy(conn->cm_id);
		smbrdma_quota_return(&conn->quota);
	}
	smbrdma_netns_remove(conn);
	smbrdma_conn_put(conn);
}

static void free_conn(struct kref *refs)
{
	struct smbrdma_conn *conn = container_of(refs, typeof(*conn), refs);

	if (conn->ulp)
		conn->ulp->ops->release(conn->ulp);
	smbrdma_rx_free_all(conn);
	smbrdma_mr_free_all(conn);
	if (conn->child.ops)
		conn->child.ops->release(&conn->child);
	put_net(conn->net);
	kfree(conn);
}

void smbrdma_conn_put(struct smbrdma_conn *conn)
{
	kref_put(&conn->refs, free_conn);
}

static void init_parts(struct smbrdma_conn *conn)
{
	int kind;

	spin_lock_init(&conn->lock);
	mutex_init(&conn->tx.mutex);
	mutex_init(&conn->rx.mutex);
	mutex_init(&conn->rw.mutex);
	init_waitqueue_head(&conn->tx.wait);
	init_waitqueue_head(&conn->rx.wait);
	init_waitqueue_head(&conn->mrs.wait);

	INIT_LIST_HEAD(&conn->qp.chains);
	INIT_LIST_HEAD(&conn->tx.queue);
	for (kind = 0; kind < SMBRDMA_NR_FRAGMENT_KINDS; kind++)
		INIT_LIST_HEAD(&conn->tx.caches[kind].list);
	INIT_LIST_HEAD(&conn->rx.reading);
	INIT_LIST_HEAD(&conn->rx.spare);
	INIT_LIST_HEAD(&conn->rx.posted);
	INIT_LIST_HEAD(&conn->rx.completed);
	INIT_LIST_HEAD(&conn->rw.pending);
	INIT_LIST_HEAD(&conn->mrs.free);
	INIT_LIST_HEAD(&conn->mrs.in_use);
	INIT_LIST_HEAD(&conn->msgbufs);
	INIT_LIST_HEAD(&conn->child.node);
	conn->child.conn = conn;

	INIT_WORK(&conn->setup_work, smbrdma_cm_setup);
	INIT_WORK(&conn->io_work, io_work);
	INIT_DELAYED_WORK(&conn->mrs.trim_work, smbrdma_mr_trim);
	INIT_WORK(&conn->teardown_work, teardown);
	INIT_DELAYED_WORK(&conn->finish_work, finish);
	smbrdma_timer_init(conn);
	smbrdma_probe_init(conn);
	smbrdma_observe_init(conn);
}

/*
 * Creates the connection that @origin describes, which takes over @quota. On failure it
 * returns NULL and gives @quota back. The caller gets the owner's reference, and an
 * active one that holds off teardown until smbrdma_conn_start().
 */
struct smbrdma_conn *smbrdma_conn_create(const struct smbrdma_params *params,
					 const struct smbrdma_snapshot *origin,
					 struct smbrdma_quota *quota)
{
	struct smbrdma_conn *conn = kzalloc(sizeof(*conn), GFP_KERNEL);

	if (!conn)
		goto return_quota;

	conn->id = origin->info.id;
	conn->role = origin->info.role;
	conn->local = origin->info.local;
	conn->peer = origin->info.peer;
	conn->owner = origin->owner;
	conn->listener_id = origin->listener;
	conn->device_index = U32_MAX;
	conn->qp.node = NUMA_NO_NODE;
	conn->started = ktime_get_ns();
	conn->flags = params->flags;
	conn->net = params->net;
	conn->ifindex = params->ifindex;
	conn->quota = *quota;
	conn->options = params->options;
	smbrdma_options_resolve(&conn->options);
	init_parts(conn);

	kref_init(&conn->refs);
	kref_get(&conn->refs);
	refcount_set(&conn->active_refs, 2);
	if (smbrdma_netns_add(conn))
		goto free;

	get_net(conn->net);
	return conn;

free:
	kfree(conn);
return_quota:
	smbrdma_quota_return(quota);
	return NULL;
}

struct smbrdma_child *smbrdma_conn_child(struct smbrdma_conn *conn)
{
	return &conn->child;
}

/* Starts the negotiation timer ([MS-SMBD] 3.1.2.1), and allows teardown. */
void smbrdma_conn_start(struct smbrdma_conn *conn)
{
	spin_lock_bh(&conn->lock);
	smbrdma_timer_arm(conn);
	spin_unlock_bh(&conn->lock);
	smbrdma_conn_put_active(conn);
}
