/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The credit rules of [MS-SMBD] 3.1.5.1 and 3.1.5.9: when this end may send, and how
 * many credits each message grants. These functions are pure, and also build in user
 * space for tests and the model check.
 *
 * Each receive buffer is in one of three places: posted, which is the same as granted;
 * with the reader; or spare. A buffer is posted only along with the message that grants
 * it, so one counter describes both, and no credit can lack a receive.
 */
#ifndef _SMBRDMA_PROTO_CREDITS_H
#define _SMBRDMA_PROTO_CREDITS_H

#include "portable.h"

/* With a smaller window, each grant would provoke another and the pair never fall silent. */
#define SMBRDMA_MIN_WINDOW 3U
#define SMBRDMA_FIRST_WINDOW 8U
/* A peer runs out of a window below this in ordinary use, however prompt the reader is. */
#define SMBRDMA_AMPLE_WINDOW 64U
/*
 * The most buffers lent beyond the window while the reader has all the others: to keep
 * the peer's credit timer from expiring, and to get the grants that our own sends need.
 */
#define SMBRDMA_MAX_RELIEF_LOAN 64U
#define SMBRDMA_MAX_LOAN 1024U

struct smbrdma_credits {
	u32 send; /* credits that this end may spend (SendCredits) */
	u32 held; /* credits that the peer may spend (ReceiveCredits) */
	u32 in_transit; /* those of them whose grant may not have reached it */
	u32 settling; /* of those, the ones up to the first grant under this window */
	u32 spare; /* buffers ready to be granted */
	u32 buffers; /* all receive buffers: at least one more than the window */
	u32 window; /* the most credits to leave with the peer, for now */
	u32 limit; /* the most that the window may reach (ReceiveCreditMax) */
	u32 target; /* the credits that the peer asks for (ReceiveCreditTarget) */
	u32 lent; /* buffers that were added beyond the window */
	u32 lent_for_relief; /* of those */
	u32 most_send; /* the most credits that the peer has left with this end */
	u32 peak; /* the most of the window in use since the last decay */

	bool pressed; /* the peer is running short, so the window should grow */
	bool widened; /* the next grant is the first under this window */
	bool relief; /* the peer has long had no credit, so grant whatever there is */
	bool loan_refused; /* there was no memory for a loan; try again with the next relief */

	/* Recalling the credits that the peer holds beyond the window */
	u8 prompts; /* empty messages sent for that since the peer's last message */
	bool heard; /* a message has arrived since the last decay */
	bool insist; /* the peer answers only if a response is requested */
};

/* The largest window that both ends allow, but at least SMBRDMA_MIN_WINDOW */
static inline u32 credits_ceiling(const struct smbrdma_credits *credits)
{
	u32 allowed = min(credits->target, credits->limit);

	return max(allowed, SMBRDMA_MIN_WINDOW);
}

/* The buffers that are with the reader */
static inline u32 credits_unread(const struct smbrdma_credits *credits)
{
	return credits->buffers - credits->held - credits->spare;
}

/*
 * Notes how much of the window the reader and the round trip take up, as a fragment
 * arrives. Over a distance the peer runs short while our grants are still on their way.
 */
static inline void credits_note_demand(struct smbrdma_credits *credits)
{
	/* Until a new window has reached the peer, its running short says nothing. */
	u32 in_transit = credits->settling ? 0 : credits->in_transit;
	u32 window = credits->window;

	credits->peak = max(credits->peak, credits_unread(credits) + in_transit);
	if (credits->held <= in_transit + max(window / 4, 1U) && window < credits_ceiling(credits))
		credits->pressed = true;
}

/*
 * Accounts for a received message ([MS-SMBD] 3.1.5.8). Returns false if the peer had no
 * credit for it. Every fragment comes here, so it is inline.
 */
static inline bool smbrdma_credits_receive(struct smbrdma_credits *credits, u32 requested,
					   u32 granted, bool has_payload)
{
	if (!credits->held)
		return false;

	credits->held--;
	credits->target = requested;
	if (granted) {
		credits->send += min(granted, U32_MAX - credits->send);
		credits->most_send = max(credits->most_send, credits->send);
	}
	credits->prompts = 0;
	credits->heard = true;
	if (has_payload)
		credits_note_demand(credits);
	return true;
}

/* Whether the peer holds so many that no grant can be due, and none is its last */
static inline bool smbrdma_credits_plentiful(const struct smbrdma_credits *credits)
{
	return credits->held > credits->window / 2;
}

/* The usual state, in which no credit is withheld, short or due to be granted or recalled */
static inline bool smbrdma_credits_at_ease(const struct smbrdma_credits *credits)
{
	return smbrdma_credits_plentiful(credits) && credits->held <= credits->window + 1 &&
	       credits->send > 1 && !credits->lent &&
	       min(credits->target, credits->limit) >= SMBRDMA_AMPLE_WINDOW;
}

void smbrdma_credits_init(struct smbrdma_credits *credits, u32 limit, u32 target, u32 send);
u32 smbrdma_credits_first_grant(struct smbrdma_credits *credits);

bool smbrdma_credits_can_send(const struct smbrdma_credits *credits);
bool smbrdma_credits_grant_due(const struct smbrdma_credits *credits);
u32 smbrdma_credits_spend(struct smbrdma_credits *credits, bool answering);
void smbrdma_credits_delivered(struct smbrdma_credits *credits, u32 granted);
bool smbrdma_credits_withheld(const struct smbrdma_credits *credits);
bool smbrdma_credits_cramped(const struct smbrdma_credits *credits);
bool smbrdma_credits_all_in_transit(const struct smbrdma_credits *credits);

void smbrdma_credits_relieve(struct smbrdma_credits *credits);
bool smbrdma_credits_loan_due(const struct smbrdma_credits *credits, bool sending);
void smbrdma_credits_lend(struct smbrdma_credits *credits, bool found);
bool smbrdma_credits_recall_due(const struct smbrdma_credits *credits);
bool smbrdma_credits_recall(struct smbrdma_credits *credits);

void smbrdma_credits_recycle(struct smbrdma_credits *credits, u32 count);
bool smbrdma_credits_shed(struct smbrdma_credits *credits);
u32 smbrdma_credits_shortfall(const struct smbrdma_credits *credits);
void smbrdma_credits_grow(struct smbrdma_credits *credits, u32 added);
bool smbrdma_credits_decay(struct smbrdma_credits *credits, bool short_of_memory);
bool smbrdma_credits_may_decay(const struct smbrdma_credits *credits);

#endif /* _SMBRDMA_PROTO_CREDITS_H */
