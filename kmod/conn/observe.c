// SPDX-License-Identifier: GPL-2.0
/*
 * Follows each SMB2 request to its reply, whoever owns the connection. It only watches:
 * a request that cannot be followed is counted, and passes like any other.
 *
 * A connector is the client. There a request lasts from being queued until the last
 * fragment of its reply has arrived. An acceptor is the server, and there it lasts from
 * the arrival of its header until the Send of its reply has completed. Of that time, the
 * server program has what server_clock() says, and the transport has the rest.
 */
#include <linux/hashtable.h>
#include <linux/highmem.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "host/trace.h"
#include "observe.h"
#include "tx.h"

/* A connection keeps so many entries for life, and borrows more until the next trim. */
#define KEPT_REQUESTS 32U
/* As many as the SMB2 credits that Samba, ksmbd and Windows grant by default */
#define MAX_REQUESTS 8192U

enum phase {
	PHASE_ARRIVING, /* on a server, until its message is whole */
	PHASE_OPEN,
	PHASE_ANSWERED, /* its final reply has begun to pass */
};

struct smbrdma_request {
	struct list_head node; /* on pending or waiting */
	union {
		struct hlist_node hashed; /* until it is answered */
		struct smbrdma_request *next; /* on answered or free */
	};
	u64 id;
	u64 serial;
	u64 began;
	u64 mark; /* server_clock() when the phase began */
	u64 server_nsec; /* in earlier phases */
	u32 bytes;
	u32 status;
	u16 command;
	u8 flags; /* SMBRDMA_REQUEST_* */
	u8 phase;
};

static bool is_server(const struct smbrdma_conn *conn)
{
	return conn->role == SMBRDMA_ROLE_ACCEPTOR;
}

static u64 stopwatch_read(const struct smbrdma_stopwatch *watch, u64 now)
{
	return watch->nsec + (watch->users ? now - watch->since : 0);
}

/*
 * A clock that runs while @request waits for the server program. While it arrives, that
 * is when the reader is behind. Afterwards it is always, except that a WRITE waits for
 * the transport while the connection fetches data, and a READ while it places some ahead
 * of a reply. Nothing tells which request a transfer is for.
 */
static __always_inline u64 server_clock(const struct smbrdma_conn *conn,
					const struct smbrdma_request *request, u64 now)
{
	const struct smbrdma_stall_stats *stall = &conn->stats.stalls[SMBRDMA_STALL_SLOW_READER];

	if (request->phase == PHASE_ARRIVING)
		return stall->nsec +
		       (conn->stalled & BIT(SMBRDMA_STALL_SLOW_READER) ? now - stall->since : 0);
	if (request->command == SMBRDMA_COMMAND_WRITE)
		return now - stopwatch_read(&conn->observer.fetching, now);
	if (request->command == SMBRDMA_COMMAND_READ)
		return now - stopwatch_read(&conn->observer.placing, now);
	return now;
}

static u64 server_time(const struct smbrdma_conn *conn, const struct smbrdma_request *request,
		       u64 now)
{
	if (!is_server(conn) || request->phase == PHASE_ANSWERED)
		return request->server_nsec;
	return request->server_nsec + server_clock(conn, request, now) - request->mark;
}

static struct smbrdma_request *request_get(struct smbrdma_conn *conn)
{
	struct smbrdma_observer *observer = &conn->observer;
	bool borrowed = observer->nr_entries >= KEPT_REQUESTS;
	struct smbrdma_request *request = observer->free;

	if (likely(request)) {
		observer->free = request->next;
		return request;
	}

	if (observer->nr_entries == MAX_REQUESTS ||
	    (borrowed && !smbrdma_conn_borrow(conn, sizeof(*request), SMBRDMA_FOR_SPEED)))
		return NULL;
	request = kmalloc(sizeof(*request), GFP_NOWAIT | __GFP_NOWARN);
	if (request)
		observer->nr_entries++;
	else if (borrowed)
		smbrdma_conn_charge(conn, -(long)sizeof(*request));
	return request;
}

/* @request is in the hash table no more, nor among the answered. */
static __always_inline void request_put(struct smbrdma_conn *conn, struct smbrdma_request *request)
{
	if (request->flags & SMBRDMA_REQUEST_UNTIMED)
		conn->observer.stats.waiting--;
	else
		conn->observer.stats.pending--;
	list_del(&request->node);
	request->next = conn->observer.free;
	conn->observer.free = request;
	if (conn->observer.nr_entries > KEPT_REQUESTS)
		smbrdma_timer_schedule_trim(conn);
}

static void free_entries(struct smbrdma_conn *conn, u32 kept)
{
	struct smbrdma_observer *observer = &conn->observer;

	while (observer->free && observer->nr_entries > kept) {
		struct smbrdma_request *request = observer->free;

		observer->free = request->next;
		if (observer->nr_entries-- > KEPT_REQUESTS)
			smbrdma_conn_charge(conn, -(long)sizeof(*request));
		kfree(request);
	}
}

/* Gives back the borrowed entries that are not in use. */
void smbrdma_observe_trim(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	free_entries(conn, KEPT_REQUESTS);
}

static struct hlist_head *bucket_of(struct smbrdma_observer *observer, u64 id)
{
	return &observer->open[(id * observer->multiplier) >> (64 - HASH_BITS(observer->open))];
}

static u32 role_flag(const struct smbrdma_conn *conn)
{
	return is_server(conn) ? SMBRDMA_REQUEST_SERVED : 0;
}

static void see_request(struct smbrdma_conn *conn, const struct smbrdma_sight *sight, bool whole)
{
	struct smbrdma_observer *observer = &conn->observer;
	struct smbrdma_request *request = NULL;

	smbrdma_count(conn, SMB_REQUESTS, 1);
	/* A CANCEL has no reply, and bears the ID of the request that it cancels. */
	if (likely(sight->command != SMBRDMA_COMMAND_CANCEL)) {
		request = sight->command < SMBRDMA_NR_COMMANDS ? request_get(conn) : NULL;
		smbrdma_count(conn, UNTRACKED_REQUESTS, !request);
	}
	if (unlikely(!request)) {
		trace_smbrdma_request(conn->id, sight->command,
				      role_flag(conn) | SMBRDMA_REQUEST_UNTIMED, sight->id, 0,
				      sight->bytes, 0, 0);
		return;
	}

	request->id = sight->id;
	request->serial = ++observer->serial;
	request->began = ktime_get_ns();
	request->server_nsec = 0;
	request->bytes = sight->bytes;
	request->status = 0;
	request->command = sight->command;
	request->flags = role_flag(conn);
	request->phase = whole ? PHASE_OPEN : PHASE_ARRIVING;
	if (is_server(conn))
		request->mark = server_clock(conn, request, request->began);
	hlist_add_head(&request->hashed, bucket_of(observer, request->id));

	if (unlikely(sight->waits)) {
		request->flags |= SMBRDMA_REQUEST_UNTIMED;
		list_add_tail(&request->node, &observer->waiting);
		observer->stats.waiting++;
		return;
	}
	list_add_tail(&request->node, &observer->pending);
	observer->stats.pending++;
	if (!whole && !observer->first_arriving)
		observer->first_arriving = request->serial;
}

/* The message is whole, so its requests, which are the newest, now wait for the server. */
static void end_arrival(struct smbrdma_conn *conn)
{
	struct smbrdma_observer *observer = &conn->observer;
	struct smbrdma_request *request;
	u64 now = ktime_get_ns();

	list_for_each_entry_reverse(request, &observer->pending, node) {
		if (request->serial < observer->first_arriving)
			break;
		if (request->phase != PHASE_ARRIVING)
			continue;
		request->server_nsec = server_time(conn, request, now);
		request->phase = PHASE_OPEN;
		request->mark = server_clock(conn, request, now);
	}
	observer->first_arriving = 0;
}

static __always_inline void trace_request(const struct smbrdma_conn *conn,
					  const struct smbrdma_request *request, u32 flags, u64 now)
{
	if (trace_smbrdma_request_enabled())
		trace_smbrdma_request(conn->id, request->command, flags, request->id,
				      request->status, request->bytes, now - request->began,
				      server_time(conn, request, now));
}

static void finish(struct smbrdma_conn *conn, struct smbrdma_request *request, u64 now)
{
	struct smbrdma_histogram __percpu *histogram =
		&conn->histograms->requests[conn->role][request->command];
	struct smbrdma_request_stats *stats = &conn->observer.stats;

	if (unlikely(request->status) && smbrdma_status_is_error(request->status)) {
		request->flags |= SMBRDMA_REQUEST_FAILED;
		smbrdma_count(conn, SMB_ERRORS, 1);
		this_cpu_inc(histogram->errors);
	}
	if (likely(!(request->flags & SMBRDMA_REQUEST_UNTIMED))) {
		smbrdma_histogram_add(histogram, now - request->began);
		stats->timed++;
		stats->nsec += now - request->began;
		stats->server_nsec += request->server_nsec;
	}
	trace_request(conn, request, request->flags, now);
	request_put(conn, request);
}

/* Gives up on @request; @flag says why. If it is among the answered, the caller empties those. */
static void drop(struct smbrdma_conn *conn, struct smbrdma_request *request, u8 flag, u64 now)
{
	if (request->phase != PHASE_ANSWERED)
		hash_del(&request->hashed);
	trace_request(conn, request, request->flags | flag, now);
	request_put(conn, request);
}

/* The oldest @replies that had begun to pass have now done so. */
void smbrdma_observe_delivered(struct smbrdma_conn *conn, u32 replies)
{
	struct smbrdma_observer *observer = &conn->observer;
	u64 now = ktime_get_ns();

	lockdep_assert_held(&conn->lock);

	while (replies-- && !WARN_ON_ONCE(!observer->answered)) {
		struct smbrdma_request *request = observer->answered;

		observer->answered = request->next;
		finish(conn, request, now);
	}
	if (!observer->answered)
		observer->answered_end = &observer->answered;
}

static void see_reply(struct smbrdma_conn *conn, const struct smbrdma_sight *sight)
{
	struct smbrdma_observer *observer = &conn->observer;
	struct smbrdma_request *request;

	hlist_for_each_entry(request, bucket_of(observer, sight->id), hashed) {
		if (request->id != sight->id)
			continue;
		if (sight->kind == SMBRDMA_SIGHT_INTERIM) {
			request->flags |= SMBRDMA_REQUEST_INTERIM;
			return;
		}
		if (is_server(conn))
			request->server_nsec = server_time(conn, request, ktime_get_ns());
		request->phase = PHASE_ANSWERED;
		request->status = sight->status;
		hash_del(&request->hashed);
		request->next = NULL;
		*observer->answered_end = request;
		observer->answered_end = &request->next;
		observer->replies++;
		return;
	}
}

/* An opaque reply may have answered any open request, which would then seem to hang for ever. */
static void lose_track(struct smbrdma_conn *conn)
{
	struct smbrdma_observer *observer = &conn->observer;
	struct smbrdma_request *request;
	struct hlist_node *next;
	int bucket;

	if (!observer->stats.pending && !observer->stats.waiting)
		return;

	hash_for_each_safe(observer->open, bucket, next, request, hashed) {
		smbrdma_count(conn, UNTRACKED_REQUESTS, 1);
		drop(conn, request, SMBRDMA_REQUEST_UNTIMED, ktime_get_ns());
	}
}

/*
 * One connection may carry an encrypted share beside a plain one. So an encrypted reply
 * is put down to an encrypted request, as long as there is one left for it.
 */
static void see_opaque(struct smbrdma_conn *conn, enum smbrdma_sight_kind kind, bool is_request)
{
	struct smbrdma_observer *observer = &conn->observer;
	bool encrypted = kind == SMBRDMA_SIGHT_ENCRYPTED;

	smbrdma_count(conn, OPAQUE_MESSAGES, 1);
	trace_smbrdma_opaque(conn->id, role_flag(conn), is_request);
	if (is_request)
		observer->encrypted += encrypted;
	else if (encrypted && observer->encrypted)
		observer->encrypted--;
	else
		lose_track(conn);
}

static void scan_requests(struct smbrdma_conn *conn, struct smbrdma_piece piece)
{
	struct smbrdma_sight sight;

	while (smbrdma_scan_next(&conn->observer.requests, &piece, &sight)) {
		if (likely(sight.kind == SMBRDMA_SIGHT_REQUEST))
			see_request(conn, &sight, !piece.rest || !is_server(conn));
		else if (smbrdma_sight_is_opaque(&sight))
			see_opaque(conn, sight.kind, true);
	}
	if (conn->observer.first_arriving && !piece.rest)
		end_arrival(conn);
}

static void scan_replies(struct smbrdma_conn *conn, struct smbrdma_piece piece)
{
	struct smbrdma_sight sight;

	while (smbrdma_scan_next(&conn->observer.replying, &piece, &sight)) {
		if (likely(sight.kind == SMBRDMA_SIGHT_REPLY) ||
		    sight.kind == SMBRDMA_SIGHT_INTERIM)
			see_reply(conn, &sight);
		else if (smbrdma_sight_is_opaque(&sight))
			see_opaque(conn, sight.kind, false);
	}
}

/* Returns how many final replies the message that has just ended held. */
static u32 take_replies(struct smbrdma_observer *observer)
{
	u32 replies = observer->replies;

	observer->replies = 0;
	return replies;
}

/* The part of smbrdma_observe_received() that is not inline */
void smbrdma_observe_payload(struct smbrdma_conn *conn, const u8 *data, u32 size, u32 rest)
{
	struct smbrdma_piece piece = { data, size, rest };

	lockdep_assert_held(&conn->lock);

	if (smbrdma_hook_unobserved())
		return;
	if (is_server(conn)) {
		scan_requests(conn, piece);
		return;
	}
	scan_replies(conn, piece);
	if (!rest && conn->observer.replies)
		smbrdma_observe_delivered(conn, take_replies(&conn->observer));
}

static void scan_outgoing(struct smbrdma_conn *conn, struct smbrdma_piece piece)
{
	if (is_server(conn))
		scan_replies(conn, piece);
	else
		scan_requests(conn, piece);
}

/* @fragment is about to join the queue, and so its turn among the messages is fixed. */
void smbrdma_observe_queued(struct smbrdma_conn *conn, struct smbrdma_fragment *fragment)
{
	struct smbrdma_piece piece = {
		.data = fragment->buf.data + SMBRDMA_DATA_OFFSET,
		.size = fragment->length - fragment->mapped_length,
		.rest = fragment->mapped_length + fragment->remaining,
	};
	u32 i;

	lockdep_assert_held(&conn->lock);

	/* A sender may come after smbrdma_observe_stop(). */
	if (unlikely(conn->state == SMBRDMA_STATE_CLOSED) || smbrdma_hook_unobserved())
		return;

	scan_outgoing(conn, piece);
	for (i = 0; i < fragment->nr_mapped; i++) {
		piece.data = bvec_kmap_local(&fragment->pages[i]);
		piece.size = fragment->pages[i].bv_len;
		piece.rest -= piece.size;
		scan_outgoing(conn, piece);
		kunmap_local(piece.data);
	}
	if (is_server(conn) && !fragment->remaining)
		fragment->replies = take_replies(&conn->observer);
}

/* A transfer that the server waits for before it can reply @begins, or ends. */
void smbrdma_observe_transfer(struct smbrdma_conn *conn, enum smbrdma_op op, bool begins)
{
	struct smbrdma_stopwatch *watch = op == SMBRDMA_OP_READ ? &conn->observer.fetching :
								  &conn->observer.placing;

	lockdep_assert_held(&conn->lock);

	if (begins && !watch->users++)
		watch->since = ktime_get_ns();
	else if (!begins && !--watch->users)
		watch->nsec += ktime_get_ns() - watch->since;
}

static struct smbrdma_pending describe(const struct smbrdma_conn *conn,
				       const struct smbrdma_request *request, u64 now)
{
	return (struct smbrdma_pending){
		.conn = conn->id,
		.id = request->id,
		.nsec = now - request->began,
		.server_nsec = server_time(conn, request, now),
		.command = request->command,
		.flags = request->flags,
		.bytes = request->bytes,
	};
}

void smbrdma_observe_summarize(struct smbrdma_conn *conn, struct smbrdma_request_stats *stats)
{
	struct smbrdma_request *oldest = list_first_entry_or_null(&conn->observer.pending,
								  typeof(*oldest), node);

	lockdep_assert_held(&conn->lock);

	*stats = conn->observer.stats;
	if (oldest)
		stats->oldest = describe(conn, oldest, ktime_get_ns());
}

/*
 * Calls @visit, which must not sleep, for each pending request that is at least @min_nsec
 * old, oldest first, until it fails. *@position starts at 0.
 */
int smbrdma_conn_visit_pending(struct smbrdma_conn *conn, u64 min_nsec, u64 *position,
			       smbrdma_pending_visitor *visit, void *context)
{
	struct smbrdma_request *request;
	struct smbrdma_pending pending;
	int err = 0;
	u64 now;

	spin_lock_bh(&conn->lock);
	now = ktime_get_ns();
	list_for_each_entry(request, &conn->observer.pending, node) {
		if (now - request->began < min_nsec)
			break;
		if (request->serial <= *position)
			continue;
		pending = describe(conn, request, now);
		err = visit(&pending, context);
		if (err)
			break;
		*position = request->serial;
	}
	spin_unlock_bh(&conn->lock);
	return err;
}

void smbrdma_observe_init(struct smbrdma_conn *conn)
{
	struct smbrdma_observer *observer = &conn->observer;

	hash_init(observer->open);
	observer->multiplier = get_random_u64() | 1;
	INIT_LIST_HEAD(&observer->pending);
	INIT_LIST_HEAD(&observer->waiting);
	observer->answered_end = &observer->answered;
}

/* For teardown, once nothing more can arrive or complete. */
void smbrdma_observe_stop(struct smbrdma_conn *conn)
{
	struct smbrdma_observer *observer = &conn->observer;
	struct smbrdma_request *request, *next;
	u64 now = ktime_get_ns();

	lockdep_assert_held(&conn->lock);

	list_splice_tail_init(&observer->waiting, &observer->pending);
	list_for_each_entry_safe(request, next, &observer->pending, node)
		drop(conn, request, SMBRDMA_REQUEST_UNANSWERED, now);
	observer->answered = NULL;
	observer->answered_end = &observer->answered;
	free_entries(conn, 0);
}
