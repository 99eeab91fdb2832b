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

/* Returns whether a hold-off begins, in which a connector must not answer that client at all. */
bool backoff_note_end(const struct route *route, const struct gateway_end *end, uint64_t now_nsec);
/* What to do with a connection that has just been accepted */
struct backoff_verdict backoff_judge(const struct route *route, uint64_t now_nsec);
/* Lists up to @limit clients that are being held off, and returns how many. */
size_t backoff_list_held(const struct section *section, uint64_t now_nsec,
			 struct smbrdma_address *clients, size_t limit);
/* Forgets all of the section's clients. */
void backoff_clear(struct section *section);

#endif
