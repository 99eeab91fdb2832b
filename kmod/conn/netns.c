// SPDX-License-Identifier: GPL-2.0
/* Each network namespace's connections: the live, the recent, and the sums. */
#include <linux/slab.h>
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "host/address.h"
#include "host/trace.h"
#include "netlink/netlink.h"
#include "netns.h"

#define HISTORY_SIZE 64

struct registry {
	struct mutex lock; /* guards the rest, and keeps listed connections alive */
	struct xarray conns; /* by ID */
	struct smbrdma_totals totals; /* their stats are of ended ones alone */
	struct smbrdma_report *history[HISTORY_SIZE];
	unsigned long nr_ended;
};

static unsigned int registry_key;
static atomic64_t last_id;

static struct registry *registry_of(struct net *net)
{
	return net_generic(net, registry_key);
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
 * Linux 7 can preempt a BPF program on a tracepoint, and skips it on that CPU
 * until it resumes. The tools' other events are traced under a spinlock, which
 * is enough except on PREEMPT_RT.
 */
static void trace_start(const struct smbrdma_info *info)
{
	preempt_disable();
	trace_smbrdma_conn_start(info);
	preempt_enable();
}

static void trace_end(const struct smbrdma_report *report)
{
	preempt_disable();
	trace_smbrdma_conn_end(&report->info, report->stats.counters);
	preempt_enable();
}

/* Gives @origin its ID. */
void smbrdma_registry_begin(struct net *net, struct smbrdma_report *origin)
{
	struct registry *registry = registry_of(net);

	origin->info.id = atomic64_inc_return(&last_id);
	trace_start(&origin->info);

	mutex_lock(&registry->lock);
	registry->totals.requests += origin->info.role == SMBRDMA_ROLE_ACCEPTOR;
	mutex_unlock(&registry->lock);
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

static void record_end(struct net *net, const struct smbrdma_report *report, bool refused)
{
	struct smbrdma_report *copy = kmemdup(report, sizeof(*report), GFP_KERNEL);
	struct registry *registry = registry_of(net);
	struct smbrdma_totals *totals = &registry->totals;

	trace_end(report);
	log_end(&report->info);

	mutex_lock(&registry->lock);
	if (refused)
		totals->refused += report->info.role == SMBRDMA_ROLE_ACCEPTOR;
	else
		xa_erase(&registry->conns, report->info.id);
	totals->ends[report->info.reason]++;
	add_stats(&totals->stats, &report->stats);
	if (copy) {
		unsigned int slot = registry->nr_ended++ % HISTORY_SIZE;

		swap(copy, registry->history[slot]);
	}
	mutex_unlock(&registry->lock);

	kfree(copy);
	smbrdma_notify_conn(net, report, SMBRDMA_CMD_CONN_DEL_NTF);
}

void smbrdma_registry_refuse(struct net *net, struct smbrdma_report *origin,
			     enum smbrdma_reason reason)
{
	origin->info.state = SMBRDMA_STATE_CLOSED;
	origin->info.reason = reason;
	origin->ended = ktime_get_ns();
	record_end(net, origin, true);
}

int smbrdma_registry_add(struct smbrdma_conn *conn)
{
	struct registry *registry = registry_of(conn->net);
	int err;

	/* Negotiation takes the lock on the queue that reclaim waits for. */
	mutex_lock(&registry->lock);
	err = xa_insert(&registry->conns, conn->id, conn, GFP_NOIO);
	mutex_unlock(&registry->lock);
	return err;
}

void smbrdma_registry_established(struct smbrdma_conn *conn)
{
	struct registry *registry = registry_of(conn->net);
	struct smbrdma_report report;

	mutex_lock(&registry->lock);
	registry->totals.established++;
	mutex_unlock(&registry->lock);

	smbrdma_get_report(conn, &report);
	smbrdma_notify_conn(conn->net, &report, SMBRDMA_CMD_CONN_ADD_NTF);
}

void smbrdma_registry_remove(struct smbrdma_conn *conn)
{
	struct smbrdma_report report;

	smbrdma_get_report(conn, &report);
	record_end(conn->net, &report, false);
}

/* Returns the connection with a reference, or NULL. */
struct smbrdma_conn *smbrdma_registry_get(struct net *net, u64 id)
{
	struct registry *registry = registry_of(net);
	struct smbrdma_conn *conn;

	mutex_lock(&registry->lock);
	conn = xa_load(&registry->conns, id);
	if (conn && conn->id == id)
		kref_get(&conn->refs);
	else
		conn = NULL;
	mutex_unlock(&registry->lock);
	return conn;
}

/*
 * Visits from *@position, at first 0, until @visit fails. Going by ID, a dump
 * that resumes there neither repeats nor misses one that lived throughout.
 */
int smbrdma_registry_visit(struct net *net, unsigned long *position, smbrdma_report_visitor *visit,
			   void *context)
{
	struct registry *registry = registry_of(net);
	struct smbrdma_report report;
	struct smbrdma_conn *conn;
	unsigned long id;
	int err = 0;

	mutex_lock(&registry->lock);
	xa_for_each_start(&registry->conns, id, conn, *position) {
		smbrdma_get_report(conn, &report);
		err = visit(&report, context);
		if (err)
			break;
		*position = id + 1;
	}
	mutex_unlock(&registry->lock);
	return err;
}

int smbrdma_history_visit(struct net *net, unsigned long *position, smbrdma_report_visitor *visit,
			  void *context)
{
	struct registry *registry = registry_of(net);
	int err = 0;

	mutex_lock(&registry->lock);
	if (registry->nr_ended - *position > HISTORY_SIZE)
		*position = registry->nr_ended - HISTORY_SIZE;
	for (; *position != registry->nr_ended; ++*position) {
		err = visit(registry->history[*position % HISTORY_SIZE], context);
		if (err)
			break;
	}
	mutex_unlock(&registry->lock);
	return err;
}

void smbrdma_registry_totals(struct net *net, struct smbrdma_totals *totals)
{
	struct registry *registry = registry_of(net);
	struct smbrdma_conn *conn;
	unsigned long id;

	mutex_lock(&registry->lock);
	*totals = registry->totals;
	xa_for_each(&registry->conns, id, conn) {
		totals->connections++;
		spin_lock_bh(&conn->lock);
		add_stats(&totals->stats, &conn->stats);
		spin_unlock_bh(&conn->lock);
	}
	mutex_unlock(&registry->lock);
}

u32 smbrdma_registry_count_on(struct net *net, u32 device_index)
{
	struct registry *registry = registry_of(net);
	struct smbrdma_conn *conn;
	unsigned long id;
	u32 count = 0;

	mutex_lock(&registry->lock);
	xa_for_each(&registry->conns, id, conn)
		count += READ_ONCE(conn->device_index) == device_index;
	mutex_unlock(&registry->lock);
	return count;
}

static int __net_init init_registry(struct net *net)
{
	struct registry *registry = registry_of(net);

	mutex_init(&registry->lock);
	xa_init(&registry->conns);
	return 0;
}

/* Connections and listeners hold their namespace, so none is left. */
static void __net_exit exit_registry(struct net *net)
{
	struct registry *registry = registry_of(net);
	int i;

	for (i = 0; i < HISTORY_SIZE; i++)
		kfree(registry->history[i]);
}

static struct pernet_operations registry_ops = {
	.init = init_registry,
	.exit = exit_registry,
	.id = &registry_key,
	.size = sizeof(struct registry),
};

int __init smbrdma_registry_init(void)
{
	return register_pernet_subsys(&registry_ops);
}

void smbrdma_registry_exit(void)
{
	unregister_pernet_subsys(&registry_ops);
}
