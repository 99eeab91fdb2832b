// SPDX-License-Identifier: GPL-2.0
/* Each network namespace's live connections, its history of ended ones, and its statistics. */
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "host/address.h"
#include "host/events.h"
#include "host/trace.h"
#include "internal.h"
#include "netns.h"
#include "observe.h"

#define HISTORY_SIZE 64

struct smbrdma_net {
	struct mutex lock; /* guards the rest; a listed connection cannot be freed */
	struct xarray conns; /* by ID */
	struct smbrdma_totals totals; /* totals.stats covers only ended connections */
	struct smbrdma_snapshot *history[HISTORY_SIZE];
	unsigned long nr_ended;
	struct smbrdma_histograms __percpu *histograms; /* from its first connection on */
};

static unsigned int pernet_id;
static atomic64_t last_id;

static struct smbrdma_net *smbrdma_pernet(struct net *net)
{
	return net_generic(net, pernet_id);
}

static void add_stats(struct smbrdma_stats *sum, const struct smbrdma_stats *stats)
{
	int i;

	for (i = 0; i < SMBRDMA_NR_COUNTERS; i++)
		sum->counters[i] += stats->counters[i];
	for (i = 0; i < SMBRDMA_NR_STALLS; i++) {
		sum->stalls[i].count += stats->stalls[i].count;
		sum->stalls[i].nsec += stats->stalls[i].nsec;
	}
}

/*
 * Linux 7 can preempt a BPF program on a tracepoint, and until it resumes skips that
 * program on that CPU, which loses events. The other tracepoints that the tools use
 * fire under conn->lock, which prevents that except on PREEMPT_RT.
 */
static void trace_start(const struct smbrdma_info *info)
{
	preempt_disable();
	trace_smbrdma_conn_start(info);
	preempt_enable();
}

static void trace_end(const struct smbrdma_snapshot *snapshot)
{
	preempt_disable();
	trace_smbrdma_conn_end(&snapshot->info, snapshot->stats.counters);
	preempt_enable();
}

/* Gives an ID to the connection, or request for one, that @origin describes. */
void smbrdma_netns_new_id(struct net *net, struct smbrdma_snapshot *origin)
{
	struct smbrdma_net *sn = smbrdma_pernet(net);

	origin->info.id = atomic64_inc_return(&last_id);
	trace_start(&origin->info);

	mutex_lock(&sn->lock);
	sn->totals.requests += origin->info.role == SMBRDMA_ROLE_ACCEPTOR;
	mutex_unlock(&sn->lock);
}

static void log_end(const struct smbrdma_info *info)
{
	struct sockaddr_in6 peer;

	/* A kill is no fault, but the owner sees an error, which the log should explain. */
	if (!smbrdma_reason_is_fault(info->reason) && info->reason != SMBRDMA_REASON_KILLED)
		return;

	smbrdma_address_export(&peer, &info->peer);
	pr_info_ratelimited("connection %llu with %pISpc ended: %s (%s)\n", info->id, &peer,
			    smbrdma_reason_name(info->reason),
			    smbrdma_reason_meaning(info->reason));
}

static void record_end(struct net *net, const struct smbrdma_snapshot *snapshot, bool refused)
{
	struct smbrdma_snapshot *copy = kmemdup(snapshot, sizeof(*snapshot), GFP_KERNEL);
	struct smbrdma_net *sn = smbrdma_pernet(net);
	struct smbrdma_totals *totals = &sn->totals;

	trace_end(snapshot);
	log_end(&snapshot->info);

	mutex_lock(&sn->lock);
	if (refused)
		totals->refused += snapshot->info.role == SMBRDMA_ROLE_ACCEPTOR;
	else
		xa_erase(&sn->conns, snapshot->info.id);
	totals->ends[snapshot->info.reason]++;
	add_stats(&totals->stats, &snapshot->stats);
	if (copy) {
		unsigned int slot = sn->nr_ended++ % HISTORY_SIZE;

		swap(copy, sn->history[slot]);
	}
	mutex_unlock(&sn->lock);

	kfree(copy);
	smbrdma_events_publish(SMBRDMA_EVENT_CONN_ENDED, net, snapshot);
}

/* Records the end of an ID for which no connection was created. */
void smbrdma_netns_refused(struct net *net, struct smbrdma_snapshot *origin,
			   enum smbrdma_reason reason)
{
	origin->info.state = SMBRDMA_STATE_CLOSED;
	origin->info.reason = reason;
	origin->ended = ktime_get_ns();
	record_end(net, origin, true);
}

int smbrdma_netns_add(struct smbrdma_conn *conn)
{
	struct smbrdma_net *sn = smbrdma_pernet(conn->net);
	int err;

	/* GFP_NOIO, since io_work() takes this mutex and reclaim may be waiting for that. */
	mutex_lock(&sn->lock);
	if (!sn->histograms) {
		/* With GFP_NOIO itself, the allocator would take the request as atomic. */
		unsigned int noio = memalloc_noio_save();

		sn->histograms = alloc_percpu(struct smbrdma_histograms);
		memalloc_noio_restore(noio);
	}
	conn->histograms = sn->histograms;
	err = conn->histograms ? xa_insert(&sn->conns, conn->id, conn, GFP_NOIO) : -ENOMEM;
	mutex_unlock(&sn->lock);
	return err;
}

void smbrdma_netns_established(struct smbrdma_conn *conn)
{
	struct smbrdma_net *sn = smbrdma_pernet(conn->net);
	struct smbrdma_snapshot snapshot;

	mutex_lock(&sn->lock);
	sn->totals.established++;
	mutex_unlock(&sn->lock);

	smbrdma_conn_snapshot(conn, &snapshot);
	smbrdma_events_publish(SMBRDMA_EVENT_CONN_ESTABLISHED, conn->net, &snapshot);
}

void smbrdma_netns_remove(struct smbrdma_conn *conn)
{
	struct smbrdma_snapshot snapshot;

	smbrdma_conn_snapshot(conn, &snapshot);
	record_end(conn->net, &snapshot, false);
}

/* Returns the connection with a reference, or NULL. */
struct smbrdma_conn *smbrdma_netns_find(struct net *net, u64 id)
{
	struct smbrdma_net *sn = smbrdma_pernet(net);
	struct smbrdma_conn *conn;

	mutex_lock(&sn->lock);
	conn = xa_load(&sn->conns, id);
	if (conn && conn->id == id)
		kref_get(&conn->refs);
	else
		conn = NULL;
	mutex_unlock(&sn->lock);
	return conn;
}

/* Returns the first connection whose ID is at least @id, with a reference; or NULL. */
struct smbrdma_conn *smbrdma_netns_find_from(struct net *net, unsigned long id)
{
	struct smbrdma_net *sn = smbrdma_pernet(net);
	struct smbrdma_conn *conn;

	mutex_lock(&sn->lock);
	conn = xa_find(&sn->conns, &id, ULONG_MAX, XA_PRESENT);
	if (conn)
		kref_get(&conn->refs);
	mutex_unlock(&sn->lock);
	return conn;
}

/*
 * Ends the connections that were accepted on the host address of @local, whoever has them
 * now. @ifindex, unless it is 0, selects those of one interface.
 */
void smbrdma_netns_close_acceptors(struct net *net, const struct smbrdma_address *local,
				   int ifindex, enum smbrdma_reason reason)
{
	struct smbrdma_net *sn = smbrdma_pernet(net);
	struct smbrdma_conn *conn;
	unsigned long id;

	mutex_lock(&sn->lock);
	xa_for_each(&sn->conns, id, conn) {
		spin_lock_bh(&conn->lock);
		if (conn->role == SMBRDMA_ROLE_ACCEPTOR && (!ifindex || conn->ifindex == ifindex) &&
		    smbrdma_address_same_host(&conn->local, local))
			smbrdma_conn_close_locked(conn, reason);
		spin_unlock_bh(&conn->lock);
	}
	mutex_unlock(&sn->lock);
}

/*
 * Calls @visit for each connection from *@position, which starts at 0, until it fails.
 * The position is an ID, so a dump that resumes neither repeats nor misses a connection
 * that lived throughout.
 */
int smbrdma_netns_visit_conns(struct net *net, unsigned long *position,
			      smbrdma_snapshot_visitor *visit, void *context)
{
	struct smbrdma_net *sn = smbrdma_pernet(net);
	struct smbrdma_snapshot snapshot;
	struct smbrdma_conn *conn;
	unsigned long id;
	int err = 0;

	mutex_lock(&sn->lock);
	xa_for_each_start(&sn->conns, id, conn, *position) {
		smbrdma_conn_snapshot(conn, &snapshot);
		err = visit(&snapshot, context);
		if (err)
			break;
		*position = id + 1;
	}
	mutex_unlock(&sn->lock);
	return err;
}

/* As smbrdma_netns_visit_conns(), for the most recently ended ones, oldest first. */
int smbrdma_netns_visit_history(struct net *net, unsigned long *position,
				smbrdma_snapshot_visitor *visit, void *context)
{
	struct smbrdma_net *sn = smbrdma_pernet(net);
	int err = 0;

	mutex_lock(&sn->lock);
	if (sn->nr_ended - *position > HISTORY_SIZE)
		*position = sn->nr_ended - HISTORY_SIZE;
	for (; *position != sn->nr_ended; ++*position) {
		err = visit(sn->history[*position % HISTORY_SIZE], context);
		if (err)
			break;
	}
	mutex_unlock(&sn->lock);
	return err;
}

void smbrdma_netns_totals(struct net *net, struct smbrdma_totals *totals)
{
	struct smbrdma_net *sn = smbrdma_pernet(net);
	struct smbrdma_request_stats requests;
	struct smbrdma_conn *conn;
	unsigned long id;

	mutex_lock(&sn->lock);
	*totals = sn->totals;
	xa_for_each(&sn->conns, id, conn) {
		totals->connections++;
		spin_lock_bh(&conn->lock);
		add_stats(&totals->stats, &conn->stats);
		smbrdma_observe_summarize(conn, &requests);
		spin_unlock_bh(&conn->lock);
		totals->pending += requests.pending;
		/* A client must not make its server look stuck by withholding data or credits. */
		if (conn->role == SMBRDMA_ROLE_ACCEPTOR)
			requests.oldest.nsec = requests.oldest.server_nsec;
		totals->oldest_nsec = max(totals->oldest_nsec, requests.oldest.nsec);
	}
	mutex_unlock(&sn->lock);
}

/* Returns NULL until the namespace has had a connection; then they last as long as it does. */
struct smbrdma_histograms __percpu *smbrdma_netns_histograms(struct net *net)
{
	struct smbrdma_net *sn = smbrdma_pernet(net);
	struct smbrdma_histograms __percpu *histograms;

	mutex_lock(&sn->lock);
	histograms = sn->histograms;
	mutex_unlock(&sn->lock);
	return histograms;
}

u32 smbrdma_netns_count_on_device(struct net *net, u32 device_index)
{
	struct smbrdma_net *sn = smbrdma_pernet(net);
	struct smbrdma_conn *conn;
	unsigned long id;
	u32 count = 0;

	mutex_lock(&sn->lock);
	xa_for_each(&sn->conns, id, conn)
		count += READ_ONCE(conn->device_index) == device_index;
	mutex_unlock(&sn->lock);
	return count;
}

static int __net_init init_net_state(struct net *net)
{
	struct smbrdma_net *sn = smbrdma_pernet(net);

	mutex_init(&sn->lock);
	xa_init(&sn->conns);
	return 0;
}

/* No connection is left: connections and listeners hold a reference to their namespace. */
static void __net_exit exit_net_state(struct net *net)
{
	struct smbrdma_net *sn = smbrdma_pernet(net);
	int i;

	for (i = 0; i < HISTORY_SIZE; i++)
		kfree(sn->history[i]);
	free_percpu(sn->histograms);
}

static struct pernet_operations pernet_ops = {
	.init = init_net_state,
	.exit = exit_net_state,
	.id = &pernet_id,
	.size = sizeof(struct smbrdma_net),
};

int __init smbrdma_netns_init(void)
{
	return register_pernet_subsys(&pernet_ops);
}

void smbrdma_netns_exit(void)
{
	unregister_pernet_subsys(&pernet_ops);
}
