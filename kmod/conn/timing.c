// SPDX-License-Identifier: GPL-2.0
/*
 * Times RDMA operations: all of them while their completions are traced, and otherwise a
 * sample, for the histograms and the round trip. The sample is a connection's first Send,
 * Read and Write of each jiffy, so its cost does not grow with the rate.
 */
#include "host/trace.h"
#include "testing/hooks.h"
#include "timing.h"

/* With no more than this in flight, an operation's time is the fabric's and not the queue's. */
#define LIGHT_LOAD SZ_64K

static void consider_sampling(struct smbrdma_conn *conn, struct smbrdma_timing *timing)
{
	struct smbrdma_sampler *sampler = &conn->sampler;
	unsigned long now = jiffies;

	sampler->in_flight += timing->bytes;
	if (sampler->last[timing->op] == now || smbrdma_hook_unobserved())
		return;

	sampler->last[timing->op] = now;
	timing->sampled = true;
	timing->unhindered = sampler->in_flight <= LIGHT_LOAD;
}

void smbrdma_timing_begin(struct smbrdma_conn *conn, struct smbrdma_timing *timing,
			  enum smbrdma_op op, u32 bytes)
{
	lockdep_assert_held(&conn->lock);

	timing->op = op;
	timing->bytes = bytes;
	timing->serial = ++conn->qp.serial;
	timing->traced = trace_smbrdma_complete_enabled();
	timing->sampled = false;
	if (op < SMBRDMA_NR_FABRIC_OPS)
		consider_sampling(conn, timing);
	if (timing->traced || timing->sampled)
		timing->posted = ktime_get_ns();
	trace_smbrdma_post(conn->id, op, timing->serial, bytes);
}

/* Returns the least of the latest samples, since a busy CPU makes some late; or 0 if none. */
u64 smbrdma_round_trip(const struct smbrdma_conn *conn)
{
	u64 least = 0;
	int i;

	lockdep_assert_held(&conn->lock);

	for (i = 0; i < SMBRDMA_ROUND_TRIP_SAMPLES; i++)
		least = min_not_zero(least, conn->sampler.round_trips[i]);
	return least;
}

static void take_sample(struct smbrdma_conn *conn, const struct smbrdma_timing *timing, u64 nsec)
{
	struct smbrdma_sampler *sampler = &conn->sampler;

	smbrdma_histogram_add(&conn->histograms->ops[timing->op], nsec);
	/* On iWARP only a Read is sure to wait for the peer. */
	if (conn->transport == SMBRDMA_TRANSPORT_IWARP && timing->op != SMBRDMA_OP_READ)
		return;
	/* An operation that had to queue can still show that the round trip has shortened. */
	if (timing->unhindered || nsec < smbrdma_round_trip(conn))
		sampler->round_trips[sampler->nr_round_trips++ % SMBRDMA_ROUND_TRIP_SAMPLES] = nsec;
}

void smbrdma_timing_end(struct smbrdma_conn *conn, const struct smbrdma_timing *timing, int error)
{
	u64 now = timing->traced || timing->sampled ? ktime_get_ns() : 0;

	lockdep_assert_held(&conn->lock);

	if (timing->op < SMBRDMA_NR_FABRIC_OPS)
		conn->sampler.in_flight -= timing->bytes;
	if (timing->sampled && !error)
		take_sample(conn, timing, now - timing->posted);
	trace_smbrdma_complete(conn->id, timing->op, timing->serial, timing->bytes, -error,
			       timing->traced ? now - timing->posted : 0);
}
