// SPDX-License-Identifier: GPL-2.0
/*
 * A deep queue makes a healthy connection's requests slow, and keeps its queues full. So the
 * rules ask not only how long work waits, but whether anything is done meanwhile.
 */
#include "verdict.h"

#include <sys/param.h>

#include "lib/units.h"

#define MSEC(count) ((count)*NSEC_PER_MSEC)

/* Loss counts from so many events, and one in so many packets. */
#define LEAST_LOSSES 3
#define PACKETS_PER_LOSS 100000
#define UNACKNOWLEDGED_NSEC MSEC(2000)
/*
 * A few samples of the round trip may all have met a busy CPU, and any may have queued behind
 * the connection's own bulk data. Then they must be further out.
 */
#define LONG_ROUND_TRIP_NSEC MSEC(10)
#define MANY_ROUND_TRIPS 16
#define BULK_MESSAGE 16384
#define UNMISTAKABLE_ROUND_TRIP_NSEC MSEC(40)

#define AMPLE_WINDOW 64
#define WINDOW_PERCENT 10

/* A connection that does this much in a second is busy, and its requests queue. */
#define BUSY_BYTES (8 << 20)
#define BUSY_REQUESTS 50
#define SLOW_NSEC MSEC(100)
#define OVERDUE_NSEC MSEC(500)
/* A request stands out from the queue by waiting this many times the mean. */
#define OUTLIER 4

#define QUEUE_PERCENT 50
/* A queue that is full of larger operations than this holds enough to fill the link. */
#define SMALL_TRANSFER 65536
#define SMALL_FRAGMENT 4096

#define GROWTH(watched, member) ((watched)->last.member - (watched)->first.member)
#define COUNTED(watched, name) watched_growth(watched, SMBRDMA_COUNTER_##name)

static bool serves(const struct conn_record *conn)
{
	return conn->info.role == SMBRDMA_ROLE_ACCEPTOR;
}

/* A client cannot tell the server's part, so there the earlier rules rule out the rest. */
static uint64_t server_wait(const struct conn_record *conn, const struct request_record *request)
{
	return serves(conn) ? request->server_nsec : request->nsec;
}

void watched_add(struct watched *watched, const struct conn_record *conn)
{
	/* A client sees its server's unread messages as a lack of credits. */
	enum smbrdma_stall unread = serves(conn) ? SMBRDMA_STALL_SLOW_READER :
						   SMBRDMA_STALL_PEER_CREDITS;
	uint64_t wait = server_wait(conn, &conn->oldest);

	if (!watched->polls++)
		watched->first = *conn;
	watched->last = *conn;

	watched->polls_overdue += wait >= OVERDUE_NSEC;
	if (wait > server_wait(conn, &watched->overdue))
		watched->overdue = conn->oldest;
	watched->polls_unread += conn->stalls[unread].current_nsec >= OVERDUE_NSEC;
	watched->unread_nsec = MAX(watched->unread_nsec, conn->stalls[unread].current_nsec);
	watched->unacknowledged_nsec = MAX(watched->unacknowledged_nsec, conn->unacknowledged_nsec);
	if (GROWTH(watched, round_trips) >= SMBRDMA_ROUND_TRIP_SAMPLES &&
	    (!watched->round_trip_nsec || conn->round_trip_nsec < watched->round_trip_nsec))
		watched->round_trip_nsec = conn->round_trip_nsec;
}

uint64_t watched_nsec(const struct watched *watched)
{
	return GROWTH(watched, info.age_nsec) ?: 1;
}

uint64_t watched_growth(const struct watched *watched, enum smbrdma_counter counter)
{
	return GROWTH(watched, counters[counter]);
}

static uint64_t bytes_moved(const struct watched *watched)
{
	return COUNTED(watched, BYTES_SENT) + COUNTED(watched, BYTES_RECEIVED) +
	       COUNTED(watched, RDMA_READ_BYTES) + COUNTED(watched, RDMA_WRITE_BYTES) +
	       COUNTED(watched, REGISTERED_BYTES);
}

uint64_t watched_packets(const struct watched *watched)
{
	return bytes_moved(watched) / (watched->last.path_mtu ?: 1024) +
	       COUNTED(watched, FRAGMENTS_SENT) + COUNTED(watched, FRAGMENTS_RECEIVED);
}

bool watched_is_active(const struct watched *watched)
{
	const struct conn_record *last = &watched->last;

	return bytes_moved(watched) || last->pending || last->info.stalled ||
	       last->unacknowledged_nsec;
}

static uint64_t per_second(const struct watched *watched, uint64_t amount)
{
	return (double)amount * NSEC_PER_SEC / watched_nsec(watched);
}

static bool is_busy(const struct watched *watched)
{
	return per_second(watched, bytes_moved(watched)) >= BUSY_BYTES ||
	       per_second(watched, GROWTH(watched, timed)) >= BUSY_REQUESTS;
}

/* Whether the server's replies queue for the transport, and so hold up its other requests. */
static bool transport_is_full(const struct watched *watched)
{
	return GROWTH(watched, busy_nsec) >= watched_nsec(watched) / 2;
}

static unsigned int stalled_percent(const struct watched *watched, enum smbrdma_stall cause)
{
	const struct stall_record *first = &watched->first.stalls[cause];
	const struct stall_record *last = &watched->last.stalls[cause];
	uint64_t before = first->nsec + first->current_nsec,
		 after = last->nsec + last->current_nsec;

	return MIN(100 * (after - MIN(before, after)) / watched_nsec(watched), 100);
}

static bool often(const struct watched *watched, unsigned int polls)
{
	return polls && 4 * polls >= watched->polls;
}

static uint64_t mean_server_wait(const struct watched *watched)
{
	return (serves(&watched->last) ? GROWTH(watched, server_nsec) :
					 GROWTH(watched, timed_nsec)) /
	       (GROWTH(watched, timed) ?: 1);
}

static bool has_slow_requests(const struct watched *watched)
{
	uint64_t mean = mean_server_wait(watched);

	/* One slow request in a quiet spell is no verdict. */
	if (mean * GROWTH(watched, timed) < watched_nsec(watched) / 4 || transport_is_full(watched))
		return false;
	if (!is_busy(watched))
		return mean >= SLOW_NSEC;
	return serves(&watched->last) && mean >= OVERDUE_NSEC;
}

static bool has_overdue_request(const struct watched *watched)
{
	if (!often(watched, watched->polls_overdue))
		return false;
	return (!is_busy(watched) && !transport_is_full(watched)) ||
	       server_wait(&watched->last, &watched->overdue) >=
		       OUTLIER * mean_server_wait(watched);
}

static bool loses_packets(const struct watched *watched)
{
	uint64_t losses = watched->port.retries + watched->port.sequence_errors;

	if (losses >= LEAST_LOSSES && losses * PACKETS_PER_LOSS >= watched->port.packets)
		return true;
	/* Each loss may take a time-out to mend, which a client would take for a slow server. */
	return losses && !serves(&watched->last) && GROWTH(watched, timed) &&
	       (has_slow_requests(watched) || has_overdue_request(watched));
}

/* Returns the round trip if it is long, and otherwise 0. */
static uint64_t long_round_trip(const struct watched *watched)
{
	/* Large transfers give no samples, so the last ones from before them must do. */
	uint64_t nsec = watched->round_trip_nsec ?: watched->last.round_trip_nsec;
	uint64_t messages = COUNTED(watched, MESSAGES_SENT) + COUNTED(watched, MESSAGES_RECEIVED);
	bool sure = GROWTH(watched, round_trips) >= MANY_ROUND_TRIPS &&
		    bytes_moved(watched) <= BULK_MESSAGE * messages;

	if (!watched->round_trip_nsec && !transport_is_full(watched))
		return 0;
	return nsec >= (sure ? LONG_ROUND_TRIP_NSEC : UNMISTAKABLE_ROUND_TRIP_NSEC) ? nsec : 0;
}

static bool holds_small_work(const struct watched *watched, enum smbrdma_stall queue)
{
	if (queue == SMBRDMA_STALL_SEND_QUEUE)
		return COUNTED(watched, BYTES_SENT) <
		       SMALL_FRAGMENT * COUNTED(watched, FRAGMENTS_SENT);
	if (queue == SMBRDMA_STALL_MEMORY_REGIONS)
		return COUNTED(watched, REGISTERED_BYTES) <
		       SMALL_TRANSFER * COUNTED(watched, REGISTRATIONS);
	return COUNTED(watched, RDMA_READ_BYTES) + COUNTED(watched, RDMA_WRITE_BYTES) <
	       SMALL_TRANSFER * (COUNTED(watched, RDMA_READS) + COUNTED(watched, RDMA_WRITES));
}

static struct verdict waited(enum symptom symptom, uint64_t nsec)
{
	return (struct verdict){ .symptom = symptom, .nsec = nsec };
}

static struct verdict stalled(const struct watched *watched, enum symptom symptom,
			      enum smbrdma_stall stall)
{
	return (struct verdict){ symptom, 0, stalled_percent(watched, stall), stall };
}

static struct verdict judge_queues(const struct watched *watched)
{
	static const enum smbrdma_stall queues[] = { SMBRDMA_STALL_SEND_QUEUE,
						     SMBRDMA_STALL_MEMORY_REGIONS,
						     SMBRDMA_STALL_RDMA_CONTEXTS };

	for (size_t i = 0; i < sizeof(queues) / sizeof(*queues); i++)
		if (stalled_percent(watched, queues[i]) >= QUEUE_PERCENT &&
		    holds_small_work(watched, queues[i]))
			return stalled(watched, SYMPTOM_FULL_QUEUE, queues[i]);
	return waited(SYMPTOM_NONE, 0);
}

struct verdict verdict_of(const struct watched *watched)
{
	const struct conn_record *last = &watched->last;
	bool unread = often(watched, watched->polls_unread);

	if (!watched_is_active(watched))
		return waited(SYMPTOM_NONE, 0);
	if (loses_packets(watched))
		return waited(SYMPTOM_LOSS, 0);
	if (watched->unacknowledged_nsec >= UNACKNOWLEDGED_NSEC)
		return waited(SYMPTOM_UNACKNOWLEDGED, watched->unacknowledged_nsec);
	if (long_round_trip(watched))
		return waited(SYMPTOM_DELAY, long_round_trip(watched));

	/* No window is large enough for a reader that has stopped. */
	if (!unread && stalled_percent(watched, SMBRDMA_STALL_SMALL_WINDOW) >= WINDOW_PERCENT)
		return stalled(watched, SYMPTOM_OWN_WINDOW, SMBRDMA_STALL_SMALL_WINDOW);
	if (!unread && last->peer_window < AMPLE_WINDOW &&
	    stalled_percent(watched, SMBRDMA_STALL_PEER_CREDITS) >= WINDOW_PERCENT)
		return stalled(watched, SYMPTOM_PEER_WINDOW, SMBRDMA_STALL_PEER_CREDITS);

	if (has_slow_requests(watched))
		return waited(SYMPTOM_SLOW_REQUESTS, mean_server_wait(watched));
	if (has_overdue_request(watched))
		return waited(SYMPTOM_OVERDUE, server_wait(last, &watched->overdue));
	if (unread)
		return waited(SYMPTOM_UNREAD, watched->unread_nsec);
	return judge_queues(watched);
}

const char *symptom_cause(enum symptom symptom)
{
	if (symptom <= SYMPTOM_DELAY)
		return "fabric";
	if (symptom <= SYMPTOM_PEER_WINDOW)
		return "credits";
	if (symptom <= SYMPTOM_UNREAD)
		return "server";
	return symptom == SYMPTOM_FULL_QUEUE ? "queues" : "none";
}
