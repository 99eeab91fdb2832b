/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Slows down a client whose connections fail one after another. The gateway accepts before it
 * knows whether it can serve, so a client sees no refusal, and would try again at once.
 */
#ifndef CTL_DAEMON_BACKOFF_H
#define CTL_DAEMON_BACKOFF_H

#include "daemon/state.h"

struct backoff_verdict {
	uint64_t wait_nsec;
	bool turn_away; /* after the wait, instead of serving it */
};

void backoff_note_end(const struct route *route, enum gateway_reason reason, uint64_t now_nsec);
/* What to do with a connection that has just been accepted */
struct backoff_verdict backoff_judge(const struct route *route, uint64_t now_nsec);
/* Forgets all of the section's clients. */
void backoff_clear(struct section *section);

#endif
