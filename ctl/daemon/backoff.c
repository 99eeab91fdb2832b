// SPDX-License-Identifier: GPL-2.0
/*
 * Follows each client address's streak of failures. A failure lengthens the streak only if its
 * connection began after the one before, so many that are lost at once count as one.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/backoff.h"
#include "daemon/log.h"
#include "lib/units.h"

#define MAX_STREAKS 1024
#define FREE_FAILURES 2
#define FIRST_PAUSE_NSEC (250 * NSEC_PER_MSEC)
#define MAX_DOUBLINGS 4
/* A streak is over if the client does not come back this soon after it may. */
#define QUIET_NSEC (15 * NSEC_PER_SEC)
/* A connection that the server or the fabric ends this soon has done no useful work. */
#define BRIEF_NSEC NSEC_PER_SEC
/*
 * cifs sends a WRITE again for as long as TCP connects, and its task cannot be killed meanwhile.
 * It gives up only when connecting has failed for 10 s.
 */
#define HOLD_OFF_NSEC (13 * NSEC_PER_SEC)
/* By then the pauses have added up to more than a server's restart takes. */
#define FAILURES_BEFORE_HOLD_OFF 10

struct streak {
	LIST_ENTRY(streak) link;
	struct smbrdma_address client;
	unsigned int failures;
	uint64_t failed_nsec, resume_nsec;
	bool holds_off; /* until @resume_nsec */
};

/* Whether the connection ended for a request that the client will send again */
static bool will_recur(enum gateway_reason reason)
{
	switch (reason) {
	case GATEWAY_REASON_SIGNED_PLACEMENT:
	case GATEWAY_REASON_REPLY_TOO_LARGE:
	case GATEWAY_REASON_REQUEST_TOO_LARGE:
	case GATEWAY_REASON_COMPRESSED_REQUEST:
	case GATEWAY_REASON_RDMA_TRANSFORM:
	case GATEWAY_REASON_ENCRYPTED_REPLY:
		return true;
	default:
		return false;
	}
}

static bool is_failure(const struct gateway_end *end, uint64_t age_nsec)
{
	enum gateway_reason reason = end->reason;

	/* Clients share an address, so a stranger's bad requests must not count against it. */
	if (!end->logged_on && (reason == GATEWAY_REASON_BAD_REQUEST || will_recur(reason)))
		return false;
	if (reason == GATEWAY_REASON_SERVER_CLOSED || reason == GATEWAY_REASON_TRANSPORT_FAILED)
		return age_nsec < BRIEF_NSEC;
	return gateway_reason_cure(reason);
}

static struct streak *find(const struct route *route)
{
	struct streak *streak;

	LIST_FOREACH(streak, &route->section->streaks, link) {
		if (address_same_host(&streak->client, &route->client))
			break;
	}
	return streak;
}

/* Adds an entry, or takes over the stalest if that is over or there are too many. */
static struct streak *add(const struct route *route, uint64_t now_nsec)
{
	struct streak *streak, *stalest = NULL;
	unsigned int count = 0;

	LIST_FOREACH(streak, &route->section->streaks, link) {
		if (!stalest || streak->resume_nsec < stalest->resume_nsec)
			stalest = streak;
		count++;
	}
	if (stalest && (count == MAX_STREAKS || stalest->resume_nsec + QUIET_NSEC < now_nsec)) {
		LIST_REMOVE(stalest, link);
		streak = stalest;
	} else {
		streak = malloc(sizeof(*streak));
	}
	if (streak) {
		*streak = (struct streak){ .client = route->client };
		streak->client.port = 0;
		LIST_INSERT_HEAD(&route->section->streaks, streak, link);
	}
	return streak;
}

static void log_streak(const struct section *section, const struct streak *streak)
{
	if (streak->holds_off && log_ratelimit())
		log_line(LOG_WARNING,
			 "%s %s: not answering %s for %llu s, so that it gives up its requests",
			 section_kind(section), section->name, address_text(&streak->client),
			 HOLD_OFF_NSEC / NSEC_PER_SEC);
	else if (streak->failures == FREE_FAILURES + 1 && log_ratelimit())
		log_line(LOG_NOTICE, "%s %s: delaying %s, whose connections keep failing",
			 section_kind(section), section->name, address_text(&streak->client));
}

/* A listener cannot ignore one client: the module accepts for it. */
static bool should_hold_off(const struct route *route, enum gateway_reason reason,
			    unsigned int failures)
{
	if (route->section->role != RELAY_CONNECTOR)
		return false;
	if (will_recur(reason))
		return failures > FREE_FAILURES;
	/* Not for a server that closes: any bad request can make it do that. */
	return reason == GATEWAY_REASON_SERVER_UNREACHABLE && failures > FAILURES_BEFORE_HOLD_OFF;
}

bool backoff_note_end(const struct route *route, const struct gateway_end *end, uint64_t now_nsec)
{
	struct streak *streak;

	if (!is_failure(end, now_nsec - route->start_nsec))
		return false;
	streak = find(route) ?: add(route, now_nsec);
	if (!streak || route->start_nsec < streak->failed_nsec)
		return false;

	if (route->start_nsec > streak->resume_nsec + QUIET_NSEC)
		streak->failures = 0;
	streak->failed_nsec = streak->resume_nsec = now_nsec;
	streak->holds_off = should_hold_off(route, end->reason, ++streak->failures);
	if (streak->holds_off)
		streak->resume_nsec += HOLD_OFF_NSEC;
	else if (streak->failures > FREE_FAILURES)
		streak->resume_nsec += FIRST_PAUSE_NSEC
				       << MIN(streak->failures - FREE_FAILURES - 1, MAX_DOUBLINGS);
	log_streak(route->section, streak);
	return streak->holds_off;
}

struct backoff_verdict backoff_judge(const struct route *route, uint64_t now_nsec)
{
	const struct streak *streak = find(route);

	if (!streak || now_nsec >= streak->resume_nsec)
		return (struct backoff_verdict){};
	/* It got in before the listening socket began to ignore it. */
	if (streak->holds_off)
		return (struct backoff_verdict){ FIRST_PAUSE_NSEC, true };
	return (struct backoff_verdict){ streak->resume_nsec - now_nsec, false };
}

size_t backoff_list_held(const struct section *section, uint64_t now_nsec,
			 struct smbrdma_address *clients, size_t limit)
{
	const struct streak *streak;
	size_t count = 0;

	LIST_FOREACH(streak, &section->streaks, link) {
		if (streak->holds_off && now_nsec < streak->resume_nsec && count < limit)
			clients[count++] = streak->client;
	}
	return count;
}

void backoff_clear(struct section *section)
{
	struct streak *streak = LIST_FIRST(&section->streaks), *next;

	for (; streak; streak = next) {
		next = LIST_NEXT(streak, link);
		free(streak);
	}
	LIST_INIT(&section->streaks);
}
