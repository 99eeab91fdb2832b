// SPDX-License-Identifier: GPL-2.0
/* Netlink: the SMB2 requests that are pending, and the histograms of those that are done. */
#include "conn/conn.h"
#include "conn/netns.h"
#include "family.h"
#include "host/histogram.h"

static int fill_request(struct sk_buff *skb, struct net *net, const void *object)
{
	const struct smbrdma_pending *pending = object;

	return smbrdma_put_u64(skb, SMBRDMA_A_REQUEST_CONN, pending->conn) ||
	       smbrdma_put_u64(skb, SMBRDMA_A_REQUEST_MESSAGE_ID, pending->id) ||
	       nla_put_u32(skb, SMBRDMA_A_REQUEST_COMMAND, pending->command) ||
	       nla_put_u32(skb, SMBRDMA_A_REQUEST_FLAGS, pending->flags) ||
	       nla_put_u32(skb, SMBRDMA_A_REQUEST_BYTES, pending->bytes) ||
	       smbrdma_put_u64(skb, SMBRDMA_A_REQUEST_NSEC, pending->nsec) ||
	       smbrdma_put_u64(skb, SMBRDMA_A_REQUEST_SERVER_NSEC, pending->server_nsec);
}

int smbrdma_put_requests(struct sk_buff *skb, const struct smbrdma_request_stats *stats)
{
	struct nlattr *nest;

	if (nla_put_u32(skb, SMBRDMA_A_CONN_PENDING, stats->pending) ||
	    nla_put_u32(skb, SMBRDMA_A_CONN_WAITING, stats->waiting) ||
	    smbrdma_put_u64(skb, SMBRDMA_A_CONN_TIMED, stats->timed) ||
	    smbrdma_put_u64(skb, SMBRDMA_A_CONN_TIMED_NSEC, stats->nsec) ||
	    smbrdma_put_u64(skb, SMBRDMA_A_CONN_SERVER_NSEC, stats->server_nsec))
		return -EMSGSIZE;
	if (!stats->pending)
		return 0;

	nest = nla_nest_start(skb, SMBRDMA_A_CONN_OLDEST);
	if (!nest || fill_request(skb, NULL, &stats->oldest))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int dump_request(const struct smbrdma_pending *pending, void *dump)
{
	return smbrdma_dump_put(dump, fill_request, pending);
}

/* What a dump of requests keeps from one call to the next */
struct request_cursor {
	unsigned long conn;
	u64 request;
};

int smbrdma_nl_request_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct nlattr *least = nlmsg_find_attr(cb->nlh, GENL_HDRLEN, SMBRDMA_A_REQUEST_NSEC);
	struct smbrdma_dump dump = smbrdma_dump_begin(skb, cb);
	struct request_cursor *cursor = (void *)cb->ctx;
	u64 min_nsec = least ? nla_get_u64(least) : 0;
	struct smbrdma_conn *conn;
	int err = 0;

	BUILD_BUG_ON(sizeof(*cursor) > sizeof(cb->ctx));

	while (!err && (conn = smbrdma_netns_find_from(dump.net, cursor->conn))) {
		u64 position = smbrdma_conn_id(conn) == cursor->conn ? cursor->request : 0;

		err = smbrdma_conn_visit_pending(conn, min_nsec, &position, dump_request, &dump);
		cursor->conn = smbrdma_conn_id(conn) + !err;
		cursor->request = err ? position : 0;
		smbrdma_conn_put(conn);
		cond_resched();
	}
	return smbrdma_dump_end(&dump, err);
}

/* The histograms of requests are numbered first, by role and then by command. */
#define NR_REQUEST_HISTOGRAMS (SMBRDMA_NR_ROLES * SMBRDMA_NR_COMMANDS)

struct numbered_histogram {
	u32 number;
	struct smbrdma_histogram sum;
};

static int put_subject(struct sk_buff *skb, u32 number)
{
	if (number >= NR_REQUEST_HISTOGRAMS)
		return nla_put_u32(skb, SMBRDMA_A_HISTOGRAM_OP, number - NR_REQUEST_HISTOGRAMS);
	return nla_put_u32(skb, SMBRDMA_A_HISTOGRAM_ROLE, number / SMBRDMA_NR_COMMANDS) ?:
		       nla_put_u32(skb, SMBRDMA_A_HISTOGRAM_COMMAND, number % SMBRDMA_NR_COMMANDS);
}

static int fill_histogram(struct sk_buff *skb, struct net *net, const void *object)
{
	const struct numbered_histogram *histogram = object;
	const struct smbrdma_histogram *sum = &histogram->sum;

	return put_subject(skb, histogram->number) ||
	       nla_put(skb, SMBRDMA_A_HISTOGRAM_BUCKETS, sizeof(sum->buckets), sum->buckets) ||
	       smbrdma_put_u64(skb, SMBRDMA_A_HISTOGRAM_NSEC, sum->nsec) ||
	       smbrdma_put_u64(skb, SMBRDMA_A_HISTOGRAM_ERRORS, sum->errors);
}

static struct smbrdma_histogram __percpu *histogram_at(struct smbrdma_histograms __percpu *all,
						       u32 number)
{
	if (number >= NR_REQUEST_HISTOGRAMS)
		return &all->ops[number - NR_REQUEST_HISTOGRAMS];
	return &all->requests[number / SMBRDMA_NR_COMMANDS][number % SMBRDMA_NR_COMMANDS];
}

int smbrdma_nl_histogram_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct smbrdma_dump dump = smbrdma_dump_begin(skb, cb);
	struct smbrdma_histograms __percpu *all = smbrdma_netns_histograms(dump.net);
	struct numbered_histogram histogram;
	int err = 0;

	while (all && !err && *dump.position < NR_REQUEST_HISTOGRAMS + SMBRDMA_NR_FABRIC_OPS) {
		histogram.number = *dump.position;
		if (smbrdma_histogram_sum(histogram_at(all, histogram.number), &histogram.sum))
			err = smbrdma_dump_put(&dump, fill_histogram, &histogram);
		*dump.position += !err;
	}
	return smbrdma_dump_end(&dump, err);
}
