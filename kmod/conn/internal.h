/* SPDX-License-Identifier: GPL-2.0 */
/*
 * struct smbrdma_conn, which only the files of conn/ see. It holds the connection's
 * state of [MS-SMBD] 3.1.1.1.
 *
 * conn->lock guards every field that does not say otherwise, and with them the credit
 * rule and the order of posting. Completions and the timer take it in softirq context.
 * The mutexes nest outside it:
 *
 *	tx.mutex -> rw.mutex -> lock
 *	rx.mutex -> lock
 *
 * The QP, the PD and the device may be used under the lock until the state is CLOSED,
 * or with an active reference (smbrdma_conn_get_active()). Teardown waits for active
 * references, so their holders must not touch user memory, and must wake when the
 * connection closes.
 */
#ifndef _SMBRDMA_CONN_INTERNAL_H
#define _SMBRDMA_CONN_INTERNAL_H

#include <linux/hashtable.h>
#include <linux/kref.h>
#include <linux/poll.h>
#include <net/smbrdma.h>
#include <rdma/rdma_cm.h>

#include "compat/compat.h"
#include "conn.h"
#include "host/histogram.h"
#include "host/quirks.h"
#include "host/reason.h"
#include "host/workqueue.h"
#include "proto/credits.h"
#include "proto/scan.h"
#include "proto/wire.h"

/* The sizes of send buffer; each has a free list. */
enum smbrdma_fragment_kind {
	SMBRDMA_FRAGMENT_CONTROL, /* a negotiate or empty message */
	SMBRDMA_FRAGMENT_SMALL, /* a short payload, or one that stays in the sender's pages */
	SMBRDMA_FRAGMENT_FULL, /* the negotiated send size */
	SMBRDMA_NR_FRAGMENT_KINDS
};

/*
 * The QP with its CQ and PD. A slot is one entry of the send queue. The slots are
 * divided once between Sends, RDMA Reads and Writes, and MR work requests, so that no
 * kind can starve another.
 */
struct smbrdma_qp {
	/* Fixed once the QP exists */
	struct ib_device *device;
	struct ib_pd *pd;
	struct ib_cq *cq;
	irq_poll_fn *core_poll; /* ib_core's CQ handler, which poll_cq() wraps */
	struct ib_qp *ib_qp;
	u32 port;
	int node; /* the device's NUMA node, or NUMA_NO_NODE */
	u32 max_sge;
	u32 max_inline; /* the longest Send that is copied into its work request */
	u32 max_receives; /* the most credits that the receive queue can back */
	u32 max_rw_slots;
	u32 max_mr_pages; /* of the host */
	u32 mr_page_size; /* the device's, which may be smaller */
	u32 signal_interval; /* signal at least one work request in this many */
	u32 quirks; /* of enum smbrdma_quirk; known as soon as the device is */
	struct ib_cqe recv_cqe;
	struct ib_cqe error_cqe; /* for work requests that matter only if they fail */

	/* The slots that are free */
	u32 send_slots;
	u32 rw_slots;
	u32 mr_slots;
	struct list_head chains; /* added and not yet retired, oldest first */
	struct ib_send_wr *first_wr, *last_wr; /* added and not yet posted */
	u32 unsignalled; /* work requests added since the last signalled one */
	u32 serial; /* of the latest operation, for tracing */
	unsigned long moved; /* when a chain was last retired, or added to an empty queue */
	u64 busy; /* the jiffies up to then in which there were chains */
	struct smbrdma_failure failure;
	bool abandoned; /* teardown has begun to fail the chains; ignore completions */
	enum smbrdma_reason async_error; /* set without the lock, by a QP event */
	const char *async_text; /* likewise */
	bool progress_due; /* this batch of completions may let something be sent */
};

/* The free send buffers of one kind */
struct smbrdma_fragment_cache {
	struct list_head list; /* the most recently used first */
	u32 count;
	u32 fewest; /* the least that count has been since the last trim */
	u32 shed; /* fragments freed for lack of room here, and not yet missed */
	u32 missed; /* those that were needed again, for which the cache has grown */
};

struct smbrdma_tx {
	struct mutex mutex; /* keeps the fragments of concurrent smbrdma_send() calls apart */
	wait_queue_head_t wait; /* senders, for room on the queue */
	struct list_head queue; /* fragments that wait for a credit or a slot */
	struct smbrdma_fragment_cache caches[SMBRDMA_NR_FRAGMENT_KINDS];
	u32 queued_bytes; /* bytes of fragments committed and not yet completed */
	bool mid_message; /* the last fragment sent was not the end of its message */
	bool response_due; /* the peer has set SMB_DIRECT_RESPONSE_REQUESTED */
	bool keepalive_due; /* the next message sets that flag */
	bool probe_due; /* probe.c wants any message sent */
	bool wants_room; /* a sender was turned away since the last wake-up */
	bool frugal; /* the owner is short of memory; read and written without the lock */
};

/* A receive buffer goes round the lists: spare, posted, completed, reading, spare. */
struct smbrdma_rx {
	struct mutex mutex; /* serialises readers, and guards the reading list */
	struct list_head reading;
	wait_queue_head_t wait; /* for data, and for changes of state */
	struct list_head spare;
	struct list_head posted;
	struct list_head completed;
	struct smbrdma_rx_buf *negotiate; /* holds the peer's negotiate message */
	size_t unread; /* bytes on completed and reading, frame prefixes included */
	u32 unannounced; /* bytes that have arrived since the reader was last woken */
	bool message_ended; /* among those */
	u32 missing; /* bytes that the message in progress still lacks */
	u32 rkey; /* ours, which the message in progress has invalidated */
	bool has_rkey;
	bool prefixed; /* the message in progress has been given its frame prefix */
	bool stopped; /* nothing more will arrive */
	bool discarding; /* there is no reader any more */
	pid_t reader_pid; /* the last task to read, which a slow-reader stall names */
};

struct smbrdma_rw {
	struct mutex mutex; /* held while pending transfers are mapped and issued */
	struct list_head pending; /* transfers that are not yet wholly on the send queue */
	/* A fragment waits until the RDMA Writes started before it have been issued. */
	u32 writes_started;
	u32 writes_issued;
	u32 chunks_done;
	u32 reads; /* RDMA Read chunks on the send queue */
	u32 nr_mrs; /* in rdma_rw's pool, free or in use; guarded by the mutex */
};

struct smbrdma_mr_pool {
	wait_queue_head_t wait; /* for a free MR, a slot or a completion */
	struct list_head free;
	struct list_head in_use;
	struct smbrdma_mr *reserve; /* for SMBRDMA_RECLAIM, once it registers; never trimmed */
	u32 count;
	u32 used;
	u32 peak; /* of used, since the last trim */
	u32 waiters;
	bool trimming; /* trim_work is pending or running */
	atomic_t last_key; /* for a device without LOCAL_INV; see next_key() */
	struct delayed_work trim_work;
};

struct smbrdma_probe {
	struct timer_list timer;
	u64 messages; /* sent and received, when the timer last fired */
	bool asleep; /* the next post starts the timer */
	bool due; /* there have been messages since the last probe */
};

/* The state of timing.c */
struct smbrdma_sampler {
	unsigned long last[SMBRDMA_NR_FABRIC_OPS]; /* the jiffy of each kind's latest sample */
	u32 in_flight; /* bytes of those kinds */
	u64 nr_round_trips;
	u64 round_trips[SMBRDMA_ROUND_TRIP_SAMPLES]; /* the latest, in nanoseconds */
};

/* Measures the time in which it has any user. */
struct smbrdma_stopwatch {
	u64 nsec;
	u64 since;
	u32 users;
};

/* The state of observe.c */
struct smbrdma_observer {
	struct list_head pending; /* oldest first */
	struct list_head waiting; /* requests that wait by design */
	/* Those of both whose replies are passing, in that order */
	struct smbrdma_request *answered, **answered_end;
	struct smbrdma_request *free;
	u32 nr_entries; /* on all those lists */
	u32 replies; /* final ones, in the message that is passing */
	u64 multiplier; /* of the hash; random, since the peer chooses the IDs */
	u64 serial; /* of the latest request */
	u64 first_arriving; /* the first serial of a message that is not yet whole, or 0 */
	u64 encrypted; /* requests, less replies */
	struct smbrdma_request_stats stats;
	struct smbrdma_stopwatch fetching, placing;
	struct smbrdma_scan requests, replying;
	DECLARE_HASHTABLE(open, 6); /* the requests that are not answered, by MessageId */
};

/* Times in jiffies, all served by the one timer */
struct smbrdma_deadlines {
	struct timer_list timer;
	unsigned long state; /* the deadline of the handshake, or of closing */
	unsigned long idle_since; /* when the keepalive interval began */
	unsigned long response; /* the deadline for the answer to a keepalive */
	unsigned long credit; /* the deadline of a peer-credits stall */
	unsigned long delivery; /* when our grants next count as delivered, on siw */
	unsigned long round_trip; /* a duration: that of the handshake, which is at least one */
	unsigned long relief; /* when a peer that our reader starves next gets a credit */
	unsigned long patience; /* when the reader is to blame for a small window's running out */
	unsigned long trim; /* when idle buffers are next freed */
	unsigned long announcement; /* when the reader hears of a message that has stopped short */
	bool awaiting_response;
	bool announcing;
	bool relieving;
	bool patient;
	bool trimming;
};

struct smbrdma_conn {
	spinlock_t lock; /* see the top of this file */
	enum smbrdma_state state; /* may be read without the lock */
	enum smbrdma_reason reason;
	bool qp_ready; /* the QP exists, and has its first receive */
	bool connected; /* rdma_cm has reported ESTABLISHED */
	bool peer_unaware; /* ib_cm has connected, and no disconnect has come or been answered */
	bool negotiated; /* negotiation has succeeded, and the terms are fixed */
	bool sent_all; /* it closed only once it had nothing left to send */
	bool quiesced; /* the owner's memory has been returned; set without the lock */
	struct smbrdma_terms terms;
	struct smbrdma_depths depths;
	struct smbrdma_credits credits;
	struct smbrdma_qp qp;
	struct smbrdma_tx tx;
	struct smbrdma_rx rx;
	struct smbrdma_rw rw;
	struct smbrdma_mr_pool mrs;
	struct smbrdma_deadlines deadlines;
	struct smbrdma_probe probe;
	struct smbrdma_sampler sampler;
	struct smbrdma_observer observer;
	struct list_head msgbufs; /* the send and receive buffers that are DMA-mapped */
	atomic_long_t memory; /* bytes charged for those, and by the ULP */
	void (*notify)(void *context, __poll_t events);
	void *context;
	struct smbrdma_ulp *ulp;

	struct smbrdma_stats stats;
	u32 stalled; /* a bit for each enum smbrdma_stall in progress */
	u64 ended;
	struct smbrdma_address local, peer, relay;
	struct smbrdma_path path;
	enum smbrdma_transport transport;
	char device_name[SMBRDMA_DEVICE_NAME_SIZE];
	u32 device_index;
	struct smbrdma_owner owner;
	char label[SMBRDMA_LABEL_SIZE];
	bool smb2_mode;
	bool legacy_depths; /* the connect request had an IRD/ORD header, so answer with one */

	/* Fixed from the start */
	u64 id;
	u64 started;
	enum smbrdma_role role;
	unsigned int flags;
	struct net *net;
	struct smbrdma_histograms __percpu *histograms; /* the namespace's */
	int ifindex; /* an acceptor's interface; the only one that a connector may use, or 0 */
	struct smbrdma_options options;
	struct rdma_cm_id *cm_id;
	u64 listener_id;

	struct smbrdma_child child;
	struct smbrdma_quota quota;
	struct kref refs; /* held by the owner, by teardown and by each registration */
	refcount_t active_refs; /* hold off teardown; the state has one until CLOSED */
	struct work_struct setup_work; /* creates the QP, then connects or accepts */
	struct work_struct io_work; /* the parts of I/O that may sleep */
	struct work_struct teardown_work;
	struct delayed_work finish_work; /* the second half of teardown */
};

#define smbrdma_option(conn, name) ((conn)->options.value[SMBRDMA_SETTING_##name])
#define smbrdma_jiffies(conn, name) msecs_to_jiffies(smbrdma_option(conn, name))
#define smbrdma_has_quirk(conn, name) ((conn)->qp.quirks & SMBRDMA_QUIRK_##name)
#define smbrdma_count(conn, name, amount) \
	((conn)->stats.counters[SMBRDMA_COUNTER_##name] += (amount))

/* Active references are anonymous, so this catches only a use during or after teardown. */
#define smbrdma_assert_active(conn) lockdep_assert(refcount_read(&(conn)->active_refs))

static inline bool smbrdma_is_closed(const struct smbrdma_conn *conn)
{
	return READ_ONCE(conn->state) == SMBRDMA_STATE_CLOSED;
}

static inline void smbrdma_notify_owner(struct smbrdma_conn *conn, __poll_t events)
{
	lockdep_assert_held(&conn->lock);

	if (conn->notify)
		conn->notify(conn->context, events);
}

/* conn.c */
void smbrdma_conn_set_state(struct smbrdma_conn *conn, enum smbrdma_state state);
void smbrdma_conn_begin_closing(struct smbrdma_conn *conn);
void smbrdma_conn_close_locked(struct smbrdma_conn *conn, enum smbrdma_reason reason);
void smbrdma_conn_disconnected(struct smbrdma_conn *conn);
void smbrdma_queue_io_work(struct smbrdma_conn *conn);
bool smbrdma_conn_get_active(struct smbrdma_conn *conn);
void smbrdma_conn_put_active(struct smbrdma_conn *conn);

/*
 * Waits for @condition, which closing the connection must also make true. The caller
 * cannot simply return on a fatal signal, since the device still has its memory. So a
 * dying task gives the fabric a few seconds, then aborts the connection and waits
 * again.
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

/* Records whether work waits for @cause. @pid is the task held up, or the slow reader. */
static inline void smbrdma_stall(struct smbrdma_conn *conn, enum smbrdma_stall cause, bool stalled,
				 pid_t pid)
{
	lockdep_assert_held(&conn->lock);

	if (unlikely(stalled != !!(conn->stalled & BIT(cause))))
		smbrdma_stall_change(conn, cause, pid);
}

/* Whether unread data has left the peer without credits, whatever is to blame */
static inline bool smbrdma_is_starving_peer(const struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	return conn->stalled & BIT(SMBRDMA_STALL_SLOW_READER) || conn->deadlines.patient;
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
bool smbrdma_timer_out_of_patience(struct smbrdma_conn *conn);
void smbrdma_timer_note_answer(struct smbrdma_conn *conn);
void smbrdma_timer_schedule_trim(struct smbrdma_conn *conn);

#endif /* _SMBRDMA_CONN_INTERNAL_H */
