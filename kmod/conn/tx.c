// SPDX-License-Identifier: GPL-2.0
/*
 * The transmit path: the pool of send buffers, and the queue on which fragments wait
 * for credits ([MS-SMBD] 3.1.5.1).
 *
 * smbrdma_progress() posts whatever credits and send queue slots allow, and puts the
 * grant that proto/credits.c has computed into each header. Whoever frees a credit, a
 * slot or a buffer calls it directly, so no thread stands between a sender and the
 * wire.
 */
#include <linux/slab.h>

#include "host/trace.h"
#include "observe.h"
#include "rx.h"
#include "tx.h"

#define CONTROL_SIZE SMBRDMA_RESPONSE_SIZE
/* Holds most SMB2 requests, and replies without data. */
#define SMALL_SIZE 512U
/* No new message starts while this many bytes are queued or in flight. */
#define QUEUE_LIMIT SZ_1M
/* A cache grows beyond this, to what the bursts need, only if they recur. */
#define MIN_CACHED 32U
/* The timer frees no more of a kind at once, since it holds the lock. */
#define MAX_TRIMMED 2048U

static u32 fragment_size(struct smbrdma_conn *conn, enum smbrdma_fragment_kind kind)
{
	if (kind == SMBRDMA_FRAGMENT_FULL)
		return conn->terms.send_size;
	return kind == SMBRDMA_FRAGMENT_SMALL ? SMALL_SIZE : CONTROL_SIZE;
}

static struct smbrdma_fragment *fragment_create(struct smbrdma_conn *conn,
						enum smbrdma_fragment_kind kind, gfp_t gfp)
{
	struct smbrdma_fragment *fragment = kzalloc_node(sizeof(*fragment), gfp, conn->qp.node);
	int err;

	if (!fragment)
		return ERR_PTR(-ENOMEM);

	err = smbrdma_msgbuf_init(conn, &fragment->buf, fragment_size(conn, kind), DMA_TO_DEVICE,
				  gfp);
	if (err) {
		kfree(fragment);
		return ERR_PTR(err);
	}
	fragment->kind = kind;
	return fragment;
}

static void fragment_destroy(struct smbrdma_conn *conn, struct smbrdma_fragment *fragment)
{
	smbrdma_msgbuf_destroy(conn, &fragment->buf);
	kfree(fragment);
}

static void fragment_cache(struct smbrdma_conn *conn, struct smbrdma_fragment *fragment)
{
	struct smbrdma_fragment_cache *cache = &conn->tx.caches[fragment->kind];

	lockdep_assert_held(&conn->lock);

	list_add(&fragment->chain.node, &cache->list);
	cache->count++;
}

/* Returns a cached fragment of this kind, or NULL. */
struct smbrdma_fragment *smbrdma_fragment_take(struct smbrdma_conn *conn,
					       enum smbrdma_fragment_kind kind)
{
	struct smbrdma_fragment_cache *cache = &conn->tx.caches[kind];
	struct smbrdma_fragment *fragment;

	lockdep_assert_held(&conn->lock);

	if (!cache->count)
		return NULL;

	fragment = list_first_entry(&cache->list, typeof(*fragment), chain.node);
	list_del(&fragment->chain.node);
	cache->count--;
	cache->fewest = min(cache->fewest, cache->count);
	return fragment;
}

static void note_miss(struct smbrdma_conn *conn, struct smbrdma_fragment_cache *cache)
{
	if (cache->shed) {
		cache->shed--;
		cache->missed++;
	}
	smbrdma_timer_schedule_trim(conn);
}

/* Returns a fragment with room for @payload bytes, cached or new, or an ERR_PTR(). */
struct smbrdma_fragment *smbrdma_fragment_get(struct smbrdma_conn *conn, u32 payload, gfp_t gfp)
{
	enum smbrdma_fragment_kind kind = SMBRDMA_FRAGMENT_FULL;
	struct smbrdma_fragment *fragment;

	if (SMBRDMA_DATA_OFFSET + payload <= SMALL_SIZE && conn->terms.send_size > SMALL_SIZE)
		kind = SMBRDMA_FRAGMENT_SMALL;

	spin_lock_bh(&conn->lock);
	fragment = smbrdma_fragment_take(conn, kind);
	if (!fragment)
		note_miss(conn, &conn->tx.caches[kind]);
	spin_unlock_bh(&conn->lock);

	return fragment ?: fragment_create(conn, kind, gfp);
}

/* The memory of the fragments that send @length bytes from the sender's own pages */
size_t smbrdma_send_overhead(struct smbrdma_conn *conn, u32 length)
{
	u32 size = conn->terms.send_size;
	/* A payload that is too short to be mapped is copied. */
	u32 buffer = size - SMBRDMA_DATA_OFFSET < SMBRDMA_MIN_ZERO_COPY ? size : SMALL_SIZE;

	return (size_t)DIV_ROUND_UP(length, size - SMBRDMA_DATA_OFFSET) *
	       smbrdma_buffer_footprint(buffer);
}

/* Puts @count new fragments in the cache. */
int smbrdma_tx_reserve(struct smbrdma_conn *conn, enum smbrdma_fragment_kind kind, u32 count)
{
	smbrdma_assert_active(conn);

	while (count--) {
		struct smbrdma_fragment *fragment = fragment_create(conn, kind, GFP_KERNEL);

		if (IS_ERR(fragment))
			return PTR_ERR(fragment);

		spin_lock_bh(&conn->lock);
		fragment_cache(conn, fragment);
		spin_unlock_bh(&conn->lock);
	}
	return 0;
}

/* Whether senders may take memory beyond SMBRDMA_TX_SHARE */
bool smbrdma_tx_may_borrow(const struct smbrdma_conn *conn)
{
	return !READ_ONCE(conn->tx.frugal) && smbrdma_memory_has_room(0, SMBRDMA_FOR_SPEED);
}

/* Fragments count in the sender's cgroup, whose limit only the owner watches. */
void smbrdma_conn_set_frugal(struct smbrdma_conn *conn, bool frugal)
{
	WRITE_ONCE(conn->tx.frugal, frugal);
}

static bool has_room(const struct smbrdma_conn *conn, u32 limit)
{
	return conn->tx.queued_bytes < SMBRDMA_TX_SHARE ||
	       (conn->tx.queued_bytes < limit && smbrdma_tx_may_borrow(conn));
}

/* Returns whether a new message may start. If not, senders are woken when one may. */
bool smbrdma_tx_check_room(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	if (has_room(conn, QUEUE_LIMIT))
		return true;

	conn->tx.wants_room = true;
	return false;
}

static bool worth_keeping(struct smbrdma_conn *conn, const struct smbrdma_fragment *fragment)
{
	const struct smbrdma_fragment_cache *cache = &conn->tx.caches[fragment->kind];

	if (conn->state == SMBRDMA_STATE_CLOSED)
		return false;
	/* Keep one of each kind: during reclaim, a sender may be waiting for it. */
	if (fragment->kind == SMBRDMA_FRAGMENT_CONTROL || !cache->count)
		return true;
	return cache->count < MIN_CACHED + cache->missed && smbrdma_tx_may_borrow(conn);
}

static bool is_surplus(const struct smbrdma_conn *conn, const struct smbrdma_fragment *cached)
{
	return cached->kind != SMBRDMA_FRAGMENT_CONTROL && conn->tx.caches[cached->kind].count > 1;
}

/* Completes @fragment, and caches or frees it. It is on no list, and the device is done with it. */
static void fragment_put(struct smbrdma_conn *conn, struct smbrdma_fragment *fragment, int error)
{
	struct smbrdma_tx *tx = &conn->tx;
	u32 i;

	lockdep_assert_held(&conn->lock);

	for (i = 1; i <= fragment->nr_mapped; i++)
		smbrdma_dma_unmap(conn->qp.device, fragment->sge[i].addr, fragment->sge[i].length,
				  DMA_TO_DEVICE);
	if (fragment->done)
		fragment->done(fragment->context, error);

	tx->queued_bytes -= fragment->charge;
	memset_startat(fragment, 0, length);
	if (worth_keeping(conn, fragment)) {
		fragment_cache(conn, fragment);
		/* A sender may have held the fragment while the last trim found none. */
		if (unlikely(!conn->deadlines.trimming) && is_surplus(conn, fragment))
			smbrdma_timer_schedule_trim(conn);
	} else {
		tx->caches[fragment->kind].shed++;
		fragment_destroy(conn, fragment);
	}

	/* Wake senders only at half the limit, so that each can queue a batch. */
	if (unlikely(tx->wants_room) && has_room(conn, QUEUE_LIMIT / 2)) {
		tx->wants_room = false;
		wake_up_all(&tx->wait);
		smbrdma_notify_owner(conn, EPOLLOUT | EPOLLWRNORM);
	}
}

/* Fails and frees a list of fragments that will never be sent. */
void smbrdma_fragments_fail(struct smbrdma_conn *conn, struct list_head *list)
{
	struct smbrdma_fragment *fragment, *next;

	lockdep_assert_held(&conn->lock);

	list_for_each_entry_safe(fragment, next, list, chain.node) {
		list_del(&fragment->chain.node);
		fragment_put(conn, fragment, smbrdma_check_open(conn));
	}
}

/*
 * Frees the fragments of @kind that were not needed since the last time, or all if memory is
 * short; but it keeps one. Returns whether more are left.
 */
static bool trim_cache(struct smbrdma_conn *conn, enum smbrdma_fragment_kind kind)
{
	struct smbrdma_fragment_cache *cache = &conn->tx.caches[kind];
	u32 count = min(smbrdma_tx_may_borrow(conn) ? cache->fewest : cache->count, MAX_TRIMMED);

	lockdep_assert_held(&conn->lock);

	cache->missed -= min(cache->missed, count);
	while (count-- && cache->count > 1)
		fragment_destroy(conn, smbrdma_fragment_take(conn, kind));
	if (cache->fewest)
		cache->shed = 0;
	cache->fewest = cache->count;
	return cache->count > 1;
}

/* Shrinks the caches to the work. Returns whether to try again later. */
bool smbrdma_tx_trim(struct smbrdma_conn *conn)
{
	bool more = trim_cache(conn, SMBRDMA_FRAGMENT_SMALL);

	more |= trim_cache(conn, SMBRDMA_FRAGMENT_FULL);
	return more || conn->tx.queued_bytes;
}

/* For teardown: fails the queued fragments, and empties the cache. */
void smbrdma_tx_fail_all(struct smbrdma_conn *conn)
{
	struct smbrdma_fragment *fragment;
	int kind;

	lockdep_assert_held(&conn->lock);

	smbrdma_fragments_fail(conn, &conn->tx.queue);
	for (kind = 0; kind < SMBRDMA_NR_FRAGMENT_KINDS; kind++)
		while ((fragment = smbrdma_fragment_take(conn, kind)))
			fragment_destroy(conn, fragment);
}

static void fragment_done(struct smbrdma_conn *conn, struct smbrdma_wr_chain *chain, int error)
{
	struct smbrdma_fragment *fragment = container_of(chain, typeof(*fragment), chain);

	lockdep_assert_held(&conn->lock);

	conn->qp.send_slots++;
	/* On siw a Send completes before it has arrived; see estimate_delivery(). */
	if (!smbrdma_has_quirk(conn, UNORDERED))
		smbrdma_credits_delivered(&conn->credits, fragment->granted);
	smbrdma_timing_end(conn, &fragment->timing, error);
	if (fragment->replies && !error)
		smbrdma_observe_delivered(conn, fragment->replies);
	fragment_put(conn, fragment, error);
}

static size_t unsent_on(struct list_head *list, bool posted)
{
	struct smbrdma_fragment *fragment;
	struct smbrdma_wr_chain *chain;
	size_t bytes = 0;

	list_for_each_entry(chain, list, node) {
		if (posted && chain->done != fragment_done)
			continue;
		fragment = container_of(chain, typeof(*fragment), chain);
		if (fragment->length)
			bytes += fragment->length + (fragment->remaining ? 0 : SMBRDMA_PREFIX_SIZE);
	}
	return bytes;
}

/* The bytes, frame prefixes included, that are queued or whose Send has not completed */
size_t smbrdma_conn_unsent(struct smbrdma_conn *conn)
{
	size_t bytes;

	spin_lock_bh(&conn->lock);
	bytes = unsent_on(&conn->tx.queue, false) + unsent_on(&conn->qp.chains, true);
	spin_unlock_bh(&conn->lock);
	return bytes;
}

/* Adds @fragment, whose header has been written, to the send queue. */
void smbrdma_tx_add_send(struct smbrdma_conn *conn, struct smbrdma_fragment *fragment,
			 u32 header_size)
{
	enum smbrdma_op op = fragment->length ? SMBRDMA_OP_SEND : SMBRDMA_OP_CONTROL;
	struct ib_sge *own = &fragment->sge[0];
	bool inlined;

	lockdep_assert_held(&conn->lock);

	own->length = header_size + fragment->length - fragment->mapped_length;
	own->lkey = conn->qp.pd->local_dma_lkey;
	/* The driver copies an inline Send with the CPU, which spares the device a DMA read. */
	inlined = own->length <= conn->qp.max_inline && !fragment->nr_mapped;
	own->addr = inlined ? (uintptr_t)fragment->buf.data : fragment->buf.dma;
	if (!inlined)
		smbrdma_dma_sync_for_device(conn->qp.device, own->addr, own->length, DMA_TO_DEVICE);

	fragment->wr = (struct ib_send_wr){
		.sg_list = own,
		.num_sge = 1 + fragment->nr_mapped,
		.opcode = fragment->invalidate ? IB_WR_SEND_WITH_INV : IB_WR_SEND,
		.send_flags = inlined ? IB_SEND_INLINE : 0,
		.ex.invalidate_rkey = fragment->rkey,
	};
	fragment->chain.done = fragment_done;
	conn->qp.send_slots--;
	smbrdma_timing_begin(conn, &fragment->timing, op, fragment->length);
	smbrdma_sq_add(conn, &fragment->chain, &fragment->wr);
}

static void count_send(struct smbrdma_conn *conn, const struct smbrdma_fragment *fragment,
		       const struct smbrdma_header *header)
{
	trace_smbrdma_send(conn->id, header->length, header->remaining, header->credits_granted,
			   conn->credits.send, conn->credits.held);
	smbrdma_count(conn, CREDITS_GRANTED, header->credits_granted);
	if (unlikely(header->response_requested)) {
		trace_smbrdma_keepalive(conn->id, SMBRDMA_KEEPALIVE_PROBE_SENT);
		smbrdma_count(conn, KEEPALIVES_SENT, 1);
	}
	if (!header->length) {
		smbrdma_count(conn, EMPTY_SENT, 1);
		return;
	}
	smbrdma_count(conn, FRAGMENTS_SENT, 1);
	smbrdma_count(conn, BYTES_SENT, header->length);
	smbrdma_count(conn, MESSAGES_SENT, !header->remaining);
	smbrdma_count(conn, INVALIDATIONS_SENT, fragment->invalidate);
}

/*
 * Spends a credit on @fragment and writes its header. Returns the number of credits
 * that it grants, for each of which the caller must post a receive ([MS-SMBD] 3.1.5.9).
 */
static u32 send_fragment(struct smbrdma_conn *conn, struct smbrdma_fragment *fragment)
{
	struct smbrdma_tx *tx = &conn->tx;
	struct smbrdma_header header = {
		.credits_requested = conn->terms.credits_requested,
		.credits_granted = smbrdma_credits_spend(&conn->credits, tx->response_due),
		.response_requested = tx->keepalive_due,
		.remaining = fragment->remaining,
		.length = fragment->length,
	};

	lockdep_assert_held(&conn->lock);

	tx->response_due = false;
	tx->keepalive_due = false;
	tx->probe_due = false;
	tx->mid_message = fragment->remaining;
	fragment->granted = header.credits_granted;

	count_send(conn, fragment, &header);
	smbrdma_tx_add_send(conn, fragment, smbrdma_build_header(fragment->buf.data, &header));
	return header.credits_granted;
}

static bool can_send(const struct smbrdma_conn *conn)
{
	return conn->qp.send_slots && smbrdma_credits_can_send(&conn->credits);
}

/* Returns the next fragment to send; NULL if there is none, or an RDMA Write must go first. */
static struct smbrdma_fragment *next_fragment(struct smbrdma_conn *conn)
{
	struct smbrdma_fragment *fragment = list_first_entry_or_null(&conn->tx.queue,
								     typeof(*fragment), chain.node);

	if (fragment && (s32)(conn->rw.writes_issued - fragment->after_write) < 0)
		return NULL;
	return fragment;
}

static bool sign_of_life_due(const struct smbrdma_conn *conn)
{
	return conn->tx.response_due || conn->tx.keepalive_due || conn->tx.probe_due;
}

/* Whether to send an empty message: a keepalive, its answer, a probe, a grant or a recall. */
static bool control_due(const struct smbrdma_conn *conn)
{
	/* Nothing may come between the fragments of a message ([MS-SMBD] 3.1.5.4). */
	return !conn->tx.mid_message &&
	       (sign_of_life_due(conn) || smbrdma_credits_grant_due(&conn->credits) ||
		smbrdma_credits_recall_due(&conn->credits));
}

/* Unread data has all the buffers. Has the ULP read it, and meanwhile keeps the peer going. */
static void handle_starvation(struct smbrdma_conn *conn, bool sending)
{
	if (conn->ulp)
		conn->ulp->ops->starved(conn->ulp);
	if (!conn->credits.held)
		smbrdma_timer_schedule_relief(conn);
	if (smbrdma_credits_loan_due(&conn->credits, sending))
		smbrdma_queue_io_work(conn);
}

/* A small window runs out however prompt the reader is, so that is blamed only after a while. */
static void blame_starvation(struct smbrdma_conn *conn, bool starving)
{
	const struct smbrdma_credits *credits = &conn->credits;
	bool was_slow = conn->stalled & BIT(SMBRDMA_STALL_SLOW_READER);
	bool began = starving && !smbrdma_is_starving_peer(conn);
	bool cramped = smbrdma_credits_cramped(credits);
	/* Do not excuse the reader because the peer has had one credit as relief. */
	bool slow = was_slow && !credits->spare && credits->held == 1;
	/* On siw, what is in transit is only an estimate. */
	bool far = cramped && !smbrdma_has_quirk(conn, UNORDERED) &&
		   smbrdma_credits_all_in_transit(credits);

	if (starving)
		slow = was_slow || !cramped || smbrdma_timer_out_of_patience(conn);
	conn->deadlines.patient = starving && !slow;

	smbrdma_stall(conn, SMBRDMA_STALL_SMALL_WINDOW, !slow && (starving || far),
		      conn->rx.reader_pid);
	smbrdma_stall(conn, SMBRDMA_STALL_SLOW_READER, slow, conn->rx.reader_pid);
	/* A reader that waits for SO_RCVLOWAT will get no more until it reads. */
	if (unlikely(began) && !conn->ulp)
		smbrdma_notify_owner(conn, EPOLLIN | EPOLLRDNORM);
}

static void update_stalls(struct smbrdma_conn *conn, const struct smbrdma_fragment *waiting)
{
	bool withheld = smbrdma_credits_withheld(&conn->credits);
	bool no_credit = waiting && !smbrdma_credits_can_send(&conn->credits);
	/* It grants nothing with a credit that we lent it, or has spent its last without a grant. */
	bool peer_at_fault = conn->credits.held ? conn->credits.lent : !conn->credits.send;
	/* Do not blame the reader while the window is about to grow. */
	bool starving = withheld && !conn->credits.pressed;
	pid_t pid = waiting ? waiting->pid : 0;

	/* Do not blame the peer while we withhold credits: it needs one to send a grant. */
	smbrdma_stall(conn, SMBRDMA_STALL_PEER_CREDITS, no_credit && (!withheld || peer_at_fault),
		      pid);
	smbrdma_stall(conn, SMBRDMA_STALL_SEND_QUEUE, waiting && !conn->qp.send_slots, pid);
	blame_starvation(conn, starving);
	if (unlikely(starving))
		handle_starvation(conn, waiting);
}

/* Sends the empty messages that are due. Returns the credits that they grant. */
static u32 send_controls(struct smbrdma_conn *conn)
{
	struct smbrdma_fragment *control;
	u32 granted = 0;

	while (control_due(conn) && can_send(conn) &&
	       (control = smbrdma_fragment_take(conn, SMBRDMA_FRAGMENT_CONTROL))) {
		conn->tx.keepalive_due |= smbrdma_credits_recall(&conn->credits);
		granted += send_fragment(conn, control);
	}
	return granted;
}

/* Whether no empty message can be due, and no stall can begin or end */
static bool is_at_ease(const struct smbrdma_conn *conn)
{
	return smbrdma_credits_at_ease(&conn->credits) && !sign_of_life_due(conn) &&
	       !conn->stalled && !conn->deadlines.patient;
}

static void send_queued(struct smbrdma_conn *conn)
{
	struct smbrdma_fragment *fragment;
	u32 granted = 0;

	lockdep_assert_held(&conn->lock);

	while ((fragment = next_fragment(conn)) && can_send(conn)) {
		/* Any progress ends a stall, and so restarts credit-timeout. */
		smbrdma_stall(conn, SMBRDMA_STALL_PEER_CREDITS, false, 0);
		smbrdma_stall(conn, SMBRDMA_STALL_SEND_QUEUE, false, 0);
		list_del(&fragment->chain.node);
		granted += send_fragment(conn, fragment);
	}
	if (fragment || !is_at_ease(conn)) {
		granted += send_controls(conn);
		update_stalls(conn, fragment);
	}
	/* The receives are posted now, and the Sends that grant them only afterwards. */
	if (granted)
		smbrdma_rx_post(conn, granted);
}

static bool all_sent(struct smbrdma_conn *conn)
{
	/* smbrdma_send() finishes a message that it has begun, but a socket's writer no longer can. */
	if (conn->tx.mid_message && mutex_is_locked(&conn->tx.mutex))
		return false;
	return list_empty(&conn->tx.queue) && list_empty(&conn->rw.pending) &&
	       list_empty(&conn->qp.chains);
}

/*
 * The connection's progress function. It sends what it can, posts the receives that
 * this grants and all added work requests, and ends an orderly close that has nothing
 * left to send.
 */
void smbrdma_progress(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	if (unlikely(conn->state == SMBRDMA_STATE_CLOSED))
		return;

	if (likely(conn->negotiated))
		send_queued(conn);
	if (conn->qp.first_wr)
		smbrdma_sq_post(conn);

	if (unlikely(conn->state == SMBRDMA_STATE_CLOSING) && all_sent(conn)) {
		conn->sent_all = true;
		smbrdma_conn_close_locked(conn, SMBRDMA_REASON_LOCAL_CLOSE);
	}
}
