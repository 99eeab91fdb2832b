// SPDX-License-Identifier: GPL-2.0
/*
 * One timer serves all of a connection's deadlines: negotiation ([MS-SMBD] 3.1.6.1),
 * keepalives (3.1.6.2), and our own for credits, a starved peer, partial messages,
 * closing and idle buffers. Traffic only updates a timestamp; the timer finds out when it
 * fires whether anything is due.
 */
#include "host/trace.h"
#include "internal.h"
#include "observe.h"
#include "rx.h"
#include "tx.h"

#define TRIM_INTERVAL (2 * HZ)
/* Well within the 5 s for which Windows waits for a credit */
#define RELIEF_INTERVAL (2 * HZ)

static unsigned long earlier(unsigned long a, unsigned long b)
{
	return time_before(a, b) ? a : b;
}

static bool passed(unsigned long deadline)
{
	return time_is_before_eq_jiffies(deadline);
}

static unsigned long state_deadline(const struct smbrdma_conn *conn)
{
	if (conn->state != SMBRDMA_STATE_ESTABLISHED)
		return conn->deadlines.state;
	if (conn->deadlines.awaiting_response)
		return conn->deadlines.response;
	return conn->deadlines.idle_since + smbrdma_jiffies(conn, KEEPALIVE_INTERVAL);
}

static bool waits_for_credits(const struct smbrdma_conn *conn)
{
	return conn->stalled & BIT(SMBRDMA_STALL_PEER_CREDITS);
}

/* Brings the timer forward to the earliest deadline. It never postpones it. */
void smbrdma_timer_arm(struct smbrdma_conn *conn)
{
	struct smbrdma_deadlines *deadlines = &conn->deadlines;
	unsigned long next = state_deadline(conn);

	lockdep_assert_held(&conn->lock);

	if (conn->state == SMBRDMA_STATE_CLOSED)
		return;

	if (waits_for_credits(conn))
		next = earlier(next, deadlines->credit);
	if (deadlines->relieving)
		next = earlier(next, deadlines->relief);
	if (deadlines->patient)
		next = earlier(next, deadlines->patience);
	if (deadlines->announcing)
		next = earlier(next, deadlines->announcement);
	if (deadlines->trimming)
		next = earlier(next, deadlines->trim);
	timer_reduce(&deadlines->timer, next);
}

/* A message has arrived while a keepalive awaited its answer. */
void smbrdma_timer_note_answer(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	trace_smbrdma_keepalive(conn->id, SMBRDMA_KEEPALIVE_ANSWER_RECEIVED);
	conn->deadlines.awaiting_response = false;
	conn->tx.keepalive_due = false;
	smbrdma_timer_arm(conn);
}

/* Called when a buffer pool grows, so that it shrinks again once the connection is quiet. */
void smbrdma_timer_schedule_trim(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	if (conn->deadlines.trimming)
		return;

	conn->deadlines.trimming = true;
	conn->deadlines.trim = jiffies + TRIM_INTERVAL;
	smbrdma_timer_arm(conn);
}

/* Called when the reader is left asleep beside part of a message, in case no more follows. */
void smbrdma_timer_schedule_announcement(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	conn->deadlines.announcing = true;
	conn->deadlines.announcement = jiffies + 1;
	smbrdma_timer_arm(conn);
}

/* Called while unread data leaves the peer without credits, so that it gets one in time. */
void smbrdma_timer_schedule_relief(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	if (conn->deadlines.relieving)
		return;

	conn->deadlines.relieving = true;
	conn->deadlines.relief = jiffies + RELIEF_INTERVAL;
	smbrdma_timer_arm(conn);
}

/*
 * Called while unread data fills a small window. Returns whether the reader has been behind
 * too long for that to be the window's fault. The caller ends the wait by clearing
 * deadlines.patient.
 */
bool smbrdma_timer_out_of_patience(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	if (passed(conn->deadlines.patience))
		return true;
	if (!conn->deadlines.patient) {
		conn->deadlines.patient = true;
		smbrdma_timer_arm(conn);
	}
	return false;
}

static void trim(struct smbrdma_conn *conn)
{
	bool more = smbrdma_tx_trim(conn);

	lockdep_assert_held(&conn->lock);

	more |= smbrdma_rx_trim(conn);
	smbrdma_observe_trim(conn);
	if (unlikely(smbrdma_overdraft_held(&conn->memory))) {
		more = true;
		if (smbrdma_overdraft_overdue(smbrdma_jiffies(conn, CREDIT_TIMEOUT)))
			smbrdma_conn_close_locked(conn, SMBRDMA_REASON_MEMORY_LIMIT);
	}
	conn->deadlines.trimming = more;
	conn->deadlines.trim = jiffies + TRIM_INTERVAL;
}

static void request_keepalive(struct smbrdma_conn *conn)
{
	struct smbrdma_deadlines *deadlines = &conn->deadlines;

	lockdep_assert_held(&conn->lock);

	/*
	 * Expect no keepalive answer while we withhold credits: the peer cannot send one.
	 * The keepalive still goes out, to tell the peer that we are alive. Nor expect one
	 * while the keepalive itself waits behind a message that our writer has not finished.
	 */
	deadlines->awaiting_response = !smbrdma_credits_withheld(&conn->credits) &&
				       !(conn->tx.mid_message && list_empty(&conn->tx.queue));
	deadlines->response = jiffies + smbrdma_jiffies(conn, KEEPALIVE_TIMEOUT);
	deadlines->idle_since = jiffies;
	conn->tx.keepalive_due = true;
}

static void state_expired(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	if (conn->state < SMBRDMA_STATE_ESTABLISHED)
		smbrdma_conn_close_locked(conn, SMBRDMA_REASON_NEGOTIATE_TIMEOUT);
	else if (conn->state > SMBRDMA_STATE_ESTABLISHED)
		smbrdma_conn_close_locked(conn, SMBRDMA_REASON_CLOSE_TIMEOUT);
	else if (conn->deadlines.awaiting_response)
		smbrdma_conn_close_locked(conn, SMBRDMA_REASON_KEEPALIVE_TIMEOUT);
	else
		request_keepalive(conn);
}

static void timer_fired(struct timer_list *timer)
{
	struct smbrdma_conn *conn = timer_container_of(conn, timer, deadlines.timer);

	spin_lock(&conn->lock);
	if (waits_for_credits(conn) && passed(conn->deadlines.credit))
		smbrdma_conn_close_locked(conn, SMBRDMA_REASON_CREDIT_TIMEOUT);
	if (passed(state_deadline(conn)))
		state_expired(conn);
	if (conn->state != SMBRDMA_STATE_CLOSED && conn->deadlines.trimming &&
	    passed(conn->deadlines.trim))
		trim(conn);
	if (conn->deadlines.announcing && passed(conn->deadlines.announcement)) {
		conn->deadlines.announcing = false;
		smbrdma_rx_announce(conn);
	}
	if (conn->deadlines.relieving && passed(conn->deadlines.relief)) {
		conn->deadlines.relieving = false;
		smbrdma_credits_relieve(&conn->credits);
	}
	smbrdma_progress(conn);
	smbrdma_timer_arm(conn);
	spin_unlock(&conn->lock);
}

void smbrdma_timer_init(struct smbrdma_conn *conn)
{
	timer_setup(&conn->deadlines.timer, timer_fired, 0);
	if (conn->role == SMBRDMA_ROLE_ACCEPTOR)
		conn->deadlines.state = smbrdma_jiffies(conn, ACCEPT_TIMEOUT);
	else
		conn->deadlines.state = smbrdma_jiffies(conn, CONNECT_TIMEOUT);
	conn->deadlines.state += jiffies;
}
