/* SPDX-License-Identifier: GPL-2.0 */
/* The rules that say what holds a connection back, from a few seconds of its records. No I/O. */
#ifndef CTL_COMMANDS_DOCTOR_VERDICT_H
#define CTL_COMMANDS_DOCTOR_VERDICT_H

#include "lib/records.h"

/* What a connection's port counted during the watch, for all its users */
struct port_growth {
	uint64_t retries, sequence_errors, flow_control;
	uint64_t packets; /* an estimate, and only of the module's connections */
};

/* It starts zeroed. */
struct watched {
	struct conn_record first, last;
	unsigned int polls;
	unsigned int polls_overdue; /* at which the oldest request had long waited for the server */
	unsigned int polls_unread; /* at which messages had long waited for their reader */
	struct request_record overdue; /* the one that waited longest */
	uint64_t unread_nsec, unacknowledged_nsec; /* the longest of each */
	uint64_t round_trip_nsec; /* the least that was sampled wholly within the watch, or 0 */
	struct port_growth port;
};

/* In the order of precedence: each can cause the symptoms of those after it. */
enum symptom {
	SYMPTOM_LOSS,
	SYMPTOM_UNACKNOWLEDGED,
	SYMPTOM_DELAY,
	SYMPTOM_OWN_WINDOW,
	SYMPTOM_PEER_WINDOW,
	SYMPTOM_SLOW_REQUESTS,
	SYMPTOM_OVERDUE,
	SYMPTOM_UNREAD,
	SYMPTOM_FULL_QUEUE,
	SYMPTOM_NONE,
};

struct verdict {
	enum symptom symptom;
	uint64_t nsec; /* how long the delay or the wait was */
	unsigned int percent; /* or how much of the time a stall took */
	enum smbrdma_stall stall;
};

void watched_add(struct watched *watched, const struct conn_record *conn);
bool watched_is_active(const struct watched *watched);
uint64_t watched_nsec(const struct watched *watched);
uint64_t watched_growth(const struct watched *watched, enum smbrdma_counter counter);
uint64_t watched_packets(const struct watched *watched);

struct verdict verdict_of(const struct watched *watched);
/* "fabric", "credits", "server", "queues" or "none" */
const char *symptom_cause(enum symptom symptom);

#endif
