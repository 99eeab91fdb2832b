/* SPDX-License-Identifier: GPL-2.0 */
/* Tells a fault whose cause has gone from one that would happen again. */
#ifndef CTL_COMMANDS_DOCTOR_MENDED_H
#define CTL_COMMANDS_DOCTOR_MENDED_H

#include "doctor.h"
#include "lib/units.h"

/* A fault older than this is only a note, even if nothing shows that it was mended. */
#define RECENT_NSEC (600 * NSEC_PER_SEC)

/* Connections as they are after the other checks, whose probes are among them */
struct evidence {
	struct conn_record *live, *ended;
	int live_count, ended_count;
	uint64_t later_nsec; /* than doctor->asked_nsec */
};

void evidence_gather(const struct doctor *doctor, struct evidence *evidence);
void evidence_free(struct evidence *evidence);

static inline bool conn_has_negotiated(const struct conn_record *conn)
{
	return conn->info.max_send_message;
}

static inline uint64_t gateway_fault_age(struct json_object *fault)
{
	return json_get_number(fault, "age") * NSEC_PER_MSEC;
}

/*
 * Both return words that say what has changed, or NULL if the cause may still be there. @conn is
 * of doctor->history, and @fault of "recent" in the daemon's status.
 */
const char *how_conn_was_mended(const struct doctor *doctor, const struct evidence *evidence,
				const struct conn_record *conn);
const char *how_gateway_fault_was_mended(const struct doctor *doctor,
					 const struct evidence *evidence,
					 struct json_object *fault);

#endif
