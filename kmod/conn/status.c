// SPDX-License-Identifier: GPL-2.0
/*
 * What a connection reports: poll events to its owner, stalls and snapshots to its
 * observers, and the accessors through which the upper layers reach it.
 */
#include "host/trace.h"
#include "internal.h"
#include "observe.h"
#include "tx.h"

/* Ends the stall of this @cause if one is in progress, and otherwise begins one. */
void smbrdma_stall_change(struct smbrdma_conn *conn, enum smbrdma_stall cause, pid_t pid)
{
	struct smbrdma_stall_stats *stall = &conn->stats.stalls[cause];
	u64 now = ktime_get_ns();

	lockdep_assert_held(&conn->lock);

	if (conn->stalled & BIT(cause)) {
		conn->stalled &= ~BIT(cause);
		stall->nsec += now - stall->since;
		smbrdma_count(conn, STALL_NSEC, now - stall->since);
		trace_smbrdma_stall_end(conn->id, cause, stall->pid, now - stall->since);
		return;
	}
	if (conn->state == SMBRDMA_STATE_CLOSED)
		return;

	conn->stalled |= BIT(cause);
	stall->count++;
	stall->since = now;
	stall->pid = pid;
	smbrdma_count(conn, STALLS, 1);
	trace_smbrdma_stall_begin(conn->id, cause, pid, 0);

	if (cause == SMBRDMA_STALL_PEER_CREDITS) {
		conn->deadlines.credit = jiffies + smbrdma_jiffies(conn, CREDIT_TIMEOUT);
		smbrdma_timer_arm(conn);
	}
}

void smbrdma_get_info_locked(struct smbrdma_conn *conn, struct smbrdma_info *info)
{
	const struct smbrdma_terms *terms = &conn->terms;

	lockdep_assert_held(&conn->lock);

	*info = (struct smbrdma_info){
		.id = conn->id,
		.age_nsec = (conn->ended ?: ktime_get_ns()) - conn->started,
		.memory = atomic_long_read(&conn->memory),
		.local = conn->local,
		.peer = conn->peer,
		.state = conn->state,
		.role = conn->role,
		.transport = conn->transport,
		.reason = conn->reason,
		.stalled = conn->stalled,
	};
	memcpy(info->device, conn->device_name, sizeof(info->device));
	if (!conn->negotiated)
		return;

	info->send_size = terms->send_size;
	info->receive_size = terms->receive_size;
	info->max_send_message = terms->max_send_message;
	info->max_receive_message = terms->max_receive_message;
	info->max_read_write_size = terms->max_read_write_size;
	/* A range that does not start on a page boundary needs one page more. */
	info->max_region_size = (conn->qp.max_mr_pages - 1) * PAGE_SIZE;
	info->placement_threshold = smbrdma_option(conn, PLACEMENT_THRESHOLD);
	info->initiator_depth = conn->depths.ord;
	info->responder_resources = conn->depths.ird;
	info->send_credits = conn->credits.send;
	info->receive_credits = conn->credits.held;
	info->receive_window = conn->credits.window;
	info->peer_credit_target = conn->credits.target;
}

/**
 * smbrdma_get_info() - read a connection's state and negotiated parameters
 * @conn: the connection, which may have ended
 * @info: filled in; sizes and credits are 0 until negotiation has succeeded
 *
 * This is the query of [MS-SMBD] 3.1.4.7, less KeepaliveInterval, which is a setting.
 *
 * Context: Process or softirq context. Does not sleep.
 */
void smbrdma_get_info(struct smbrdma_conn *conn, struct smbrdma_info *info)
{
	spin_lock_bh(&conn->lock);
	smbrdma_get_info_locked(conn, info);
	spin_unlock_bh(&conn->lock);
}
EXPORT_SYMBOL_GPL(smbrdma_get_info);

static struct smbrdma_pace get_pace(struct smbrdma_conn *conn)
{
	unsigned long waited = list_empty(&conn->qp.chains) ? 0 : jiffies - conn->qp.moved;

	return (struct smbrdma_pace){
		.round_trips = conn->sampler.nr_round_trips,
		.round_trip_nsec = smbrdma_round_trip(conn),
		.busy_nsec = jiffies64_to_nsecs(conn->qp.busy + waited),
		.unacknowledged_nsec = jiffies64_to_nsecs(waited),
		.peer_window = conn->credits.most_send,
	};
}

void smbrdma_conn_snapshot(struct smbrdma_conn *conn, struct smbrdma_snapshot *snapshot)
{
	spin_lock_bh(&conn->lock);
	smbrdma_get_info_locked(conn, &snapshot->info);
	snapshot->stats = conn->stats;
	smbrdma_observe_summarize(conn, &snapshot->requests);
	snapshot->path = conn->path;
	snapshot->pace = get_pace(conn);
	snapshot->failure = smbrdma_qp_failure(conn);
	snapshot->owner = conn->owner;
	snapshot->relay = conn->relay;
	memcpy(snapshot->label, conn->label, sizeof(snapshot->label));
	snapshot->smb2_mode = conn->smb2_mode;
	snapshot->listener = conn->listener_id;
	snapshot->ended = conn->ended;
	spin_unlock_bh(&conn->lock);
}

__poll_t smbrdma_poll_locked(struct smbrdma_conn *conn)
{
	__poll_t events = 0;

	lockdep_assert_held(&conn->lock);

	if (conn->rx.unread)
		events |= EPOLLIN | EPOLLRDNORM;
	if (conn->rx.stopped && conn->state == SMBRDMA_STATE_CLOSED)
		events |= EPOLLIN | EPOLLRDNORM | EPOLLRDHUP | EPOLLHUP;
	if (smbrdma_conn_error(conn))
		events |= EPOLLERR;

	/* Report a closing connection as writable, since a send then fails without waiting. */
	if (conn->state > SMBRDMA_STATE_ESTABLISHED ||
	    (conn->state == SMBRDMA_STATE_ESTABLISHED && smbrdma_tx_check_room(conn)))
		events |= EPOLLOUT | EPOLLWRNORM;
	return events;
}

/**
 * smbrdma_poll() - test a connection's readiness
 * @conn: the connection
 *
 * Context: Process or softirq context. Does not sleep.
 * Return: The EPOLL* events that are true now, as for a socket. If EPOLLOUT is
 *	missing, the notify callback is called when it becomes true.
 */
__poll_t smbrdma_poll(struct smbrdma_conn *conn)
{
	__poll_t events;

	spin_lock_bh(&conn->lock);
	events = smbrdma_poll_locked(conn);
	spin_unlock_bh(&conn->lock);
	return events;
}
EXPORT_SYMBOL_GPL(smbrdma_poll);

/**
 * smbrdma_set_notify() - set or clear a connection's event callback
 * @conn: the connection
 * @notify: told which EPOLL* events may have become true; or NULL
 * @context: its first argument
 *
 * @notify is called at once with the events that are true now, so none is missed. When
 * this returns, the previous callback is no longer running.
 *
 * Context: Process or softirq context. Does not sleep.
 */
void smbrdma_set_notify(struct smbrdma_conn *conn, void (*notify)(void *context, __poll_t events),
			void *context)
{
	spin_lock_bh(&conn->lock);
	conn->notify = notify;
	conn->context = context;
	smbrdma_notify_owner(conn, smbrdma_poll_locked(conn));
	spin_unlock_bh(&conn->lock);
}
EXPORT_SYMBOL_GPL(smbrdma_set_notify);

/* Returns whether negotiation has succeeded, even if the connection has ended since. */
bool smbrdma_conn_addresses(struct smbrdma_conn *conn, struct smbrdma_address *local,
			    struct smbrdma_address *peer)
{
	bool negotiated;

	spin_lock_bh(&conn->lock);
	*local = conn->local;
	*peer = conn->peer;
	negotiated = conn->negotiated;
	spin_unlock_bh(&conn->lock);
	return negotiated;
}

/* The settings with which the connection was made; they never change. */
const struct smbrdma_options *smbrdma_conn_options(const struct smbrdma_conn *conn)
{
	return &conn->options;
}

/* The bytes, frame prefixes included, that smbrdma_recv() can return without waiting */
size_t smbrdma_conn_unread(const struct smbrdma_conn *conn)
{
	return READ_ONCE(conn->rx.unread);
}

/* Whether no more can arrive until the owner reads */
bool smbrdma_conn_starves_peer(struct smbrdma_conn *conn)
{
	bool starving;

	spin_lock_bh(&conn->lock);
	starving = smbrdma_is_starving_peer(conn);
	spin_unlock_bh(&conn->lock);
	return starving;
}

/* A peer may connect, send and disconnect before accept(); its data must stay readable. */
bool smbrdma_conn_worth_accepting(struct smbrdma_conn *conn)
{
	bool worth;

	spin_lock_bh(&conn->lock);
	worth = conn->state != SMBRDMA_STATE_CLOSED || (conn->reason == SMBRDMA_REASON_PEER_CLOSE &&
							(conn->rx.unread || !conn->rx.stopped));
	spin_unlock_bh(&conn->lock);
	return worth;
}

/* Names @module, or the current process if that is NULL, as the owner. */
void smbrdma_conn_set_owner(struct smbrdma_conn *conn, const char *module)
{
	spin_lock_bh(&conn->lock);
	smbrdma_owner_init(&conn->owner, module);
	spin_unlock_bh(&conn->lock);
}

/* Names the current process as the owner, and as the reader on whose behalf the ULP reads. */
void smbrdma_conn_set_reader(struct smbrdma_conn *conn)
{
	spin_lock_bh(&conn->lock);
	smbrdma_owner_init(&conn->owner, NULL);
	conn->rx.reader_pid = task_pid_nr(current);
	spin_unlock_bh(&conn->lock);
}

void smbrdma_conn_set_relay(struct smbrdma_conn *conn, const struct smbrdma_address *relay)
{
	spin_lock_bh(&conn->lock);
	conn->relay = *relay;
	spin_unlock_bh(&conn->lock);
}

void smbrdma_conn_set_label(struct smbrdma_conn *conn, const char *label)
{
	spin_lock_bh(&conn->lock);
	strscpy_pad(conn->label, label, sizeof(conn->label));
	spin_unlock_bh(&conn->lock);
}

/* A connection has at most one ULP, for the rest of its life. */
void smbrdma_conn_set_ulp(struct smbrdma_conn *conn, struct smbrdma_ulp *ulp)
{
	spin_lock_bh(&conn->lock);
	conn->ulp = ulp;
	spin_unlock_bh(&conn->lock);
}

void smbrdma_conn_set_smb2_mode(struct smbrdma_conn *conn, bool on)
{
	spin_lock_bh(&conn->lock);
	conn->smb2_mode = on;
	spin_unlock_bh(&conn->lock);
}

void smbrdma_conn_count(struct smbrdma_conn *conn, enum smbrdma_counter counter, u64 amount)
{
	spin_lock_bh(&conn->lock);
	conn->stats.counters[counter] += amount;
	spin_unlock_bh(&conn->lock);
}

u64 smbrdma_conn_id(const struct smbrdma_conn *conn)
{
	return conn->id;
}
