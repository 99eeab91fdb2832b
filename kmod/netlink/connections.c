// SPDX-License-Identifier: GPL-2.0
/* Netlink: listing and killing connections, their history, and the totals. */
#include "conn/conn.h"
#include "conn/netns.h"
#include "family.h"
#include "host/memory.h"
#include "host/quota.h"

static int put_counters(struct sk_buff *skb, int type, const struct smbrdma_stats *stats)
{
	struct nlattr *nest = nla_nest_start(skb, type);
	int i;

	if (!nest)
		return -EMSGSIZE;
	for (i = 1; i < SMBRDMA_NR_COUNTERS; i++)
		if (smbrdma_put_u64(skb, i, stats->counters[i]))
			return -EMSGSIZE;

	nla_nest_end(skb, nest);
	return 0;
}

static int put_stalls(struct sk_buff *skb, int type, const struct smbrdma_stats *stats, u32 stalled)
{
	struct nlattr *nest;
	int cause;

	for (cause = 0; cause < SMBRDMA_NR_STALLS; cause++) {
		const struct smbrdma_stall_stats *stall = &stats->stalls[cause];

		if (!stall->count)
			continue;

		nest = nla_nest_start(skb, type);
		if (!nest || nla_put_u32(skb, SMBRDMA_A_STALL_CAUSE, cause) ||
		    smbrdma_put_u64(skb, SMBRDMA_A_STALL_COUNT, stall->count) ||
		    smbrdma_put_u64(skb, SMBRDMA_A_STALL_NSEC, stall->nsec))
			return -EMSGSIZE;
		if (stalled & BIT(cause) && (smbrdma_put_u64(skb, SMBRDMA_A_STALL_CURRENT_NSEC,
							     ktime_get_ns() - stall->since) ||
					     smbrdma_put_pid(skb, SMBRDMA_A_STALL_PID, stall->pid)))
			return -EMSGSIZE;
		nla_nest_end(skb, nest);
	}
	return 0;
}

static int put_path(struct sk_buff *skb, const struct smbrdma_path *path)
{
	if (!path->port)
		return 0;
	return nla_put_u32(skb, SMBRDMA_A_CONN_PORT, path->port) ||
	       nla_put_u32(skb, SMBRDMA_A_CONN_QP_NUMBER, path->qp_number) ||
	       (path->mtu && nla_put_u32(skb, SMBRDMA_A_CONN_PATH_MTU, path->mtu)) ||
	       (path->traffic_class >= 0 &&
		nla_put_u32(skb, SMBRDMA_A_CONN_TRAFFIC_CLASS, path->traffic_class));
}

static int put_pace(struct sk_buff *skb, const struct smbrdma_pace *pace)
{
	return smbrdma_put_u64(skb, SMBRDMA_A_CONN_ROUND_TRIPS, pace->round_trips) ||
	       smbrdma_put_u64(skb, SMBRDMA_A_CONN_ROUND_TRIP_NSEC, pace->round_trip_nsec) ||
	       smbrdma_put_u64(skb, SMBRDMA_A_CONN_BUSY_NSEC, pace->busy_nsec) ||
	       smbrdma_put_u64(skb, SMBRDMA_A_CONN_UNACKNOWLEDGED_NSEC,
			       pace->unacknowledged_nsec) ||
	       nla_put_u32(skb, SMBRDMA_A_CONN_PEER_WINDOW, pace->peer_window);
}

static int put_failure(struct sk_buff *skb, const struct smbrdma_failure *failure)
{
	return (failure->text && nla_put_string(skb, SMBRDMA_A_CONN_FAILURE, failure->text)) ||
	       (failure->status &&
		(nla_put_u32(skb, SMBRDMA_A_CONN_COMPLETION_STATUS, failure->status) ||
		 nla_put_u32(skb, SMBRDMA_A_CONN_VENDOR_ERROR, failure->vendor_error)));
}

int smbrdma_fill_conn(struct sk_buff *skb, struct net *net, const void *object)
{
	const struct smbrdma_snapshot *snapshot = object;

	return smbrdma_put_u64(skb, SMBRDMA_A_CONN_ID, snapshot->info.id) ||
	       nla_put(skb, SMBRDMA_A_CONN_INFO, sizeof(snapshot->info), &snapshot->info) ||
	       put_counters(skb, SMBRDMA_A_CONN_COUNTERS, &snapshot->stats) ||
	       put_stalls(skb, SMBRDMA_A_CONN_STALL, &snapshot->stats, snapshot->info.stalled) ||
	       smbrdma_put_owner(skb, SMBRDMA_A_CONN_OWNER, SMBRDMA_A_CONN_PID, &snapshot->owner) ||
	       (snapshot->listener &&
		smbrdma_put_u64(skb, SMBRDMA_A_CONN_LISTENER, snapshot->listener)) ||
	       (snapshot->relay.family &&
		smbrdma_put_address(skb, SMBRDMA_A_CONN_RELAY, &snapshot->relay)) ||
	       (snapshot->smb2_mode && nla_put_flag(skb, SMBRDMA_A_CONN_SMB2)) ||
	       (snapshot->label[0] && nla_put_string(skb, SMBRDMA_A_CONN_LABEL, snapshot->label)) ||
	       (snapshot->ended && smbrdma_put_u64(skb, SMBRDMA_A_CONN_ENDED_NSEC,
						   ktime_get_ns() - snapshot->ended)) ||
	       smbrdma_put_requests(skb, &snapshot->requests) || put_path(skb, &snapshot->path) ||
	       put_pace(skb, &snapshot->pace) || put_failure(skb, &snapshot->failure);
}

static struct smbrdma_conn *requested_conn(struct genl_info *info)
{
	struct nlattr *id = info->attrs[SMBRDMA_A_CONN_ID];
	struct smbrdma_conn *conn;

	if (GENL_REQ_ATTR_CHECK(info, SMBRDMA_A_CONN_ID))
		return ERR_PTR(-EINVAL);

	conn = smbrdma_netns_find(genl_info_net(info), nla_get_u64(id));
	if (!conn)
		NL_SET_ERR_MSG_ATTR(info->extack, id, "no connection has this ID");
	return conn ?: ERR_PTR(-ENOENT);
}

int smbrdma_nl_conn_get(struct sk_buff *skb, struct genl_info *info)
{
	struct smbrdma_conn *conn = requested_conn(info);
	struct smbrdma_snapshot snapshot;

	if (IS_ERR(conn))
		return PTR_ERR(conn);

	smbrdma_conn_snapshot(conn, &snapshot);
	smbrdma_conn_put(conn);
	return smbrdma_reply(info, smbrdma_fill_conn, &snapshot);
}

int smbrdma_nl_conn_kill(struct sk_buff *skb, struct genl_info *info)
{
	struct smbrdma_conn *conn = requested_conn(info);

	if (IS_ERR(conn))
		return PTR_ERR(conn);

	smbrdma_conn_close(conn, SMBRDMA_REASON_KILLED);
	smbrdma_conn_put(conn);
	return 0;
}

static int dump_snapshot(const struct smbrdma_snapshot *snapshot, void *dump)
{
	return smbrdma_dump_put(dump, smbrdma_fill_conn, snapshot);
}

int smbrdma_nl_conn_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct smbrdma_dump dump = smbrdma_dump_begin(skb, cb);

	return smbrdma_dump_end(&dump, smbrdma_netns_visit_conns(dump.net, dump.position,
								 dump_snapshot, &dump));
}

int smbrdma_nl_history_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct smbrdma_dump dump = smbrdma_dump_begin(skb, cb);

	return smbrdma_dump_end(&dump, smbrdma_netns_visit_history(dump.net, dump.position,
								   dump_snapshot, &dump));
}

static int put_ends(struct sk_buff *skb, const struct smbrdma_totals *totals)
{
	struct nlattr *nest;
	int reason;

	for (reason = 0; reason < SMBRDMA_NR_REASONS; reason++) {
		if (!totals->ends[reason])
			continue;

		nest = nla_nest_start(skb, SMBRDMA_A_STATS_END);
		if (!nest || nla_put_u32(skb, SMBRDMA_A_END_REASON, reason) ||
		    smbrdma_put_u64(skb, SMBRDMA_A_END_COUNT, totals->ends[reason]))
			return -EMSGSIZE;
		nla_nest_end(skb, nest);
	}
	return 0;
}

static int fill_totals(struct sk_buff *skb, struct net *net, const void *object)
{
	const struct smbrdma_totals *totals = object;

	return nla_put_u32(skb, SMBRDMA_A_STATS_CONNECTIONS, totals->connections) ||
	       nla_put_u32(skb, SMBRDMA_A_STATS_HANDSHAKES, smbrdma_quota_handshakes()) ||
	       smbrdma_put_u64(skb, SMBRDMA_A_STATS_MEMORY, smbrdma_memory_used()) ||
	       smbrdma_put_u64(skb, SMBRDMA_A_STATS_REQUESTS, totals->requests) ||
	       smbrdma_put_u64(skb, SMBRDMA_A_STATS_REFUSED, totals->refused) ||
	       smbrdma_put_u64(skb, SMBRDMA_A_STATS_ESTABLISHED, totals->established) ||
	       put_counters(skb, SMBRDMA_A_STATS_COUNTERS, &totals->stats) ||
	       put_stalls(skb, SMBRDMA_A_STATS_STALL, &totals->stats, 0) || put_ends(skb, totals) ||
	       nla_put_string(skb, SMBRDMA_A_STATS_VERSION, SMBRDMA_RELEASE) ||
	       nla_put_u32(skb, SMBRDMA_A_STATS_PENDING, totals->pending) ||
	       smbrdma_put_u64(skb, SMBRDMA_A_STATS_OLDEST_NSEC, totals->oldest_nsec);
}

int smbrdma_nl_stats_get(struct sk_buff *skb, struct genl_info *info)
{
	struct smbrdma_totals totals;

	smbrdma_netns_totals(genl_info_net(info), &totals);
	return smbrdma_reply(info, fill_totals, &totals);
}
