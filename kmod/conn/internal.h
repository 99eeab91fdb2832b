/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A connection, and what the files that run it offer each other.
 *
 * conn->lock guards every field that does not say otherwise, and with them the
 * credit rule and the order of posting. Completions and the timer take it in
 * softirq context. The mutexes nest outside it:
 *
 *	tx.sender -> transfers.issuer -> lock
 *	rx.reader -> lock
 *
 * The device may be used under the lock until the state is CLOSED, or between
 * smbrdma_device_enter() and smbrdma_device_leave(). Teardown waits for the
 * latter, so nothing there may touch user memory or sleep through a close.
 */
#ifndef _SMBRDMA_CONN_INTERNAL_H
#define _SMBRDMA_CONN_INTERNAL_H

#include <linux/kref.h>
#include <linux/poll.h>
#include <net/smbrdma.h>
#include <rdma/rdma_cm.h>

#include "compat/compat.h"
#include "conn.h"
#include "host/reason.h"
#include "host/workqueue.h"
#include "proto/credits.h"
#include "proto/wire.h"

enum smbrdma_fragment_kind {
	SMBRDMA_FRAGMENT_CONTROL, /* never holds a payload */
	SMBRDMA_FRAGMENT_SMALL,
	SMBRDMA_FRAGMENT_FULL,
	SMBRDMA_NR_FRAGMENT_KINDS
};

/*
 * The verbs objects. The send queue is shared out once, so that messages,
 * transfers and registrations never wait for each other's slots.
 */
struct smbrdma_qp {
	/* Fixed once the QP exists */
	struct ib_device *device;
	struct ib_pd *pd;
	struct ib_cq *cq;
	irq_poll_fn *core_poll;
	struct ib_qp *ib_qp;
	u32 port;
	u32 max_sge;
	u32 max_receives;
	u32 max_rw_slots;
	u32 max_mr_pages;
	u32 signal_interval;
	bool signal_all;
	bool always_invalidate;
	struct ib_cqe recv_cqe;
	struct ib_cqe error_cqe; /* of requests that retire nothing */

	u32 send_slots;
	u32 rw_slots;
	u32 mr_slots;
	struct list_head chains; /* added and not yet retired, oldest first */
	struct ib_send_wr *first_wr, *last_wr; /* added and not yet posted */
	u32 unsignalled;
	u32 serial;
	bool abandoned; /* completions no longer retire anything */
	enum smbrdma_reason async_error; /* set without the lock, by a QP event */
	atomic_t pollers; /* CPUs inside core_poll() */
};

struct smbrdma_tx {
	struct mutex mutex; /* one kernel sender queues fragments at a time */
	wait_queue_head_t wait;
	struct list_head queue; /* fragments that wait to be posted */
	struct list_head free[SMBRDMA_NR_FRAGMENT_KINDS];
	u32 nr_free;
	u32 queued; /* memory of fragments accepted and not completed */
	bool mid_message;
	bool response_due;
	bool keepalive_due;
	bool wants_room; /* a sender was turned away since the last wake-up */
	bool busy; /* a fragment was taken since the last trim */
};

struct smbrdma_rx {
	struct mutex mutex; /* guards reading, and the receives on it */
	struct list_head reading;
	wait_queue_head_t wait; /* for data, and for changes of state */
	struct list_head spare;
	struct list_head posted;
	struct list_head completed;
	struct smbrdma_rx_buf *negotiate; /* holds the peer's negotiate message */
	size_t unread; /* on arrived and reading, with prefixes */
	u32 remaining;
	u32 rkey;
	bool has_rkey;
	bool prefixed; /* the message in progress has got its prefix */
	bool stopped; /* nothing more will arrive */
	bool discarding; /* there is no reader any more */
	pid_t reader_pid;
};

struct smbrdma_rw {
	struct mutex mutex; /* guards the progress of pending transfers */
	struct list_head pending; /* not yet wholly on the send queue */
	u32 writes_started;
	u32 writes_issued;
	u32 reads; /* chunks on the send queue */
};

struct smbrdma_mr_pool {
	wait_queue_head_t wait;
	struct list_head free;
	struct list_head active;
	u32 count;
	u32 waiters;
};

/* All in jiffies */
struct smbrdma_deadlines {
	struct timer_list timer;
	unsigned long state; /* for the handshake, or for closing */
	unsigned long last_rx;
	unsigned long response;
	unsigned long credit;
	unsigned long trim;
	bool awaiting_response;
	bool trimming;
};

struct smbrdma_conn {
	spinlock_t lock; /* see above */
	enum smbrdma_state state; /* may be read without the lock */
	enum smbrdma_reason reason;
	bool qp_ready; /* the QP exists, and has its first receive */
	bool connected; /* rdma_cm has established it, so it may have sent */
	bool negotiated; /* from then on the terms are fixed */
	bool quiesced;
	struct smbrdma_terms terms;
	struct smbrdma_depths depths;
	struct smbrdma_credits credits;
	struct smbrdma_qp qp;
	struct smbrdma_tx tx;
	struct smbrdma_rx rx;
	struct smbrdma_rw rw;
	struct smbrdma_mr_pool mrs;
	struct smbrdma_deadlines deadlines;
	struct list_head msgbufs; /* every one that is mapped */
	size_t memory;
	void (*notify)(void *context, __poll_t events);
	void *context;

	struct smbrdma_stats stats;
	u32 stalled;
	u64 ended;
	struct smbrdma_address local, peer, relay;
	enum smbrdma_transport transport;
	char device_name[SMBRDMA_DEVICE_NAME_SIZE];
	u32 device_index;
	struct smbrdma_owner owner;
	bool legacy_depths; /* the request had legacy iWARP private data */

	/* Fixed from the start */
	u64 id;
	u64 started;
	enum smbrdma_role role;
	unsigned int flags;
	struct net *net;
	struct smbrdma_options options;
	struct rdma_cm_id *cm_id;
	u64 listener_id;

	struct smbrdma_child child;
	struct smbrdma_quota quota;
	struct kref refs; /* its owner, its teardown, and each registration */
	refcount_t active_refs; /* and one until it is CLOSED */
	struct work_struct setup_work;
	struct work_struct io_work;
	struct work_struct teardown_work;
	struct work_struct finish_work;
};

#define smbrdma_option(conn, name) ((conn)->options.value[SMBRDMA_SETTING_##name])
#define smbrdma_jiffies(conn, name) msecs_to_jiffies(smbrdma_option(conn, name))
#define smbrdma_count(conn, name, amount) \
	((conn)->stats.counters[SMBRDMA_COUNTER_##name] += (amount))

static inline bool smbrdma_is_closed(const struct smbrdma_conn *conn)
{
	return READ_ONCE(conn->state) == SMBRDMA_STATE_CLOSED;
}

static inline void smbrdma_notify_owner(struct smbrdma_conn *conn, __poll_t events)
{
	if (conn->notify)
		conn->notify(conn->context, events);
}

/* conn.c */
void smbrdma_conn_set_state(struct smbrdma_conn *conn, enum smbrdma_state state);
void smbrdma_conn_begin_closing(struct smbrdma_conn *conn);
void smbrdma_conn_close_locked(struct smbrdma_conn *conn, enum smbrdma_reason reason);
void smbrdma_queue_io_work(struct smbrdma_conn *conn);
bool smbrdma_conn_get_active(struct smbrdma_conn *conn);
void smbrdma_conn_put_active(struct smbrdma_conn *conn);

/*
 * Waits for something that the end of the connection also brings about, and
 * that a caller cannot walk away from since the device holds its memory. A task
 * that is dying gives the fabric a few seconds, then ends the connection.
 */
#define SMBRDMA_DYING_GRACE (5 * HZ)
#define smbrdma_wait_or_abort(conn, wq, condition)                                         \
	do {                                                                               \
		if ((current->flags & PF_EXITING || wait_event_killable(wq, condition)) && \
		    !wait_event_timeout(wq, condition, SMBRDMA_DYING_GRACE)) {             \
			smbrdma_abort(conn);                                               \
			wait_event_idle(wq, condition);                                    \
		}                                                                          \
	} while (0)

/* status.c */
void smbrdma_get_info_locked(struct smbrdma_conn *conn, struct smbrdma_info *info);
__poll_t smbrdma_poll_locked(struct smbrdma_conn *conn);
void smbrdma_stall_change(struct smbrdma_conn *conn, enum smbrdma_stall cause, pid_t pid);

static inline void smbrdma_stall(struct smbrdma_conn *conn, enum smbrdma_stall cause, bool stalled,
				 pid_t pid)
{
	if (unlikely(stalled != !!(conn->stalled & BIT(cause))))
		smbrdma_stall_change(conn, cause, pid);
}

/* cm.c */
void smbrdma_cm_setup(struct work_struct *work);

/* negotiate.c */
int smbrdma_negotiate_prepare(struct smbrdma_conn *conn);
void smbrdma_negotiate_begin(struct smbrdma_conn *conn);
void smbrdma_negotiate_finish(struct smbrdma_conn *conn);

/* timer.c */
void smbrdma_timer_init(struct smbrdma_conn *conn);
void smbrdma_timer_arm(struct smbrdma_conn *conn);
void smbrdma_timer_note_rx(struct smbrdma_conn *conn);
void smbrdma_timer_schedule_trim(struct smbrdma_conn *conn);

#endif /* _SMBRDMA_CONN_INTERNAL_H */
