// SPDX-License-Identifier: GPL-2.0
/*
 * Each time that messages stop, a connector on InfiniBand or RoCE checks once that the
 * peer's QP is still there. A bond's failover replaces the GID from which a server would
 * send its disconnect, and a client that awaits replies would otherwise learn nothing
 * until its next keepalive.
 *
 * The probe is an empty message, which the peer's adapter acknowledges by itself. If that
 * does not, the connection ends with peer-lost.
 */
#include "probe.h"
#include "tx.h"

#define QUIET_TIME (2 * HZ)

static void probe_timer_fired(struct timer_list *timer)
{
	struct smbrdma_conn *conn = timer_container_of(conn, timer, probe.timer);
	struct smbrdma_probe *probe = &conn->probe;
	u64 messages;

	spin_lock(&conn->lock);
	messages = conn->stats.counters[SMBRDMA_COUNTER_MESSAGES_SENT] +
		   conn->stats.counters[SMBRDMA_COUNTER_MESSAGES_RECEIVED];
	if (conn->state == SMBRDMA_STATE_ESTABLISHED) {
		bool quiet = messages == probe->messages;

		conn->tx.probe_due |= quiet && probe->due;
		probe->due = !quiet;
		smbrdma_progress(conn);
	}
	probe->messages = messages;
	probe->asleep = true;
	if (probe->due)
		smbrdma_probe_watch(conn);
	spin_unlock(&conn->lock);
}

/* Called for the first post after a silence. */
void smbrdma_probe_watch(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	conn->probe.asleep = false;
	/* On iWARP, TCP carries the peer's disconnect over any failover. */
	if (conn->state != SMBRDMA_STATE_CLOSED && conn->transport != SMBRDMA_TRANSPORT_IWARP)
		mod_timer(&conn->probe.timer, jiffies + QUIET_TIME);
}

void smbrdma_probe_init(struct smbrdma_conn *conn)
{
	timer_setup(&conn->probe.timer, probe_timer_fired, 0);
	conn->probe.asleep = conn->role == SMBRDMA_ROLE_CONNECTOR;
}
