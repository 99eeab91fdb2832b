// SPDX-License-Identifier: GPL-2.0
/* Decides when to send, and how many credits to grant; see credits.h. */
#include "credits.h"

#define MAX_LAST_CREDITS 16U

/* The number of credits that the peer should hold */
static u32 goal(const struct smbrdma_credits *credits)
{
	return min(credits->window, credits_ceiling(credits));
}

static u32 grantable(const struct smbrdma_credits *credits)
{
	if (credits->held >= goal(credits))
		return 0;
	return min(credits->spare, goal(credits) - credits->held);
}

static u32 grant(struct smbrdma_credits *credits, u32 count)
{
	credits->spare -= count;
	credits->held += count;
	return count;
}

/* The caller then allocates credits->buffers receive buffers. */
void smbrdma_credits_init(struct smbrdma_credits *credits, u32 limit, u32 target, u32 send)
{
	*credits = (struct smbrdma_credits){
		.send = send,
		.most_send = send,
		.limit = limit,
		.target = target,
		.widened = true,
	};
	credits->window = min(credits_ceiling(credits), SMBRDMA_FIRST_WINDOW);
	credits->buffers = credits->window + 1;
	credits->spare = credits->buffers;
}

/* Returns the negotiate response's grant, which never exceeds what the peer requested. */
u32 smbrdma_credits_first_grant(struct smbrdma_credits *credits)
{
	u32 allowed = min(credits->target, credits->limit);

	return grant(credits, min(credits->window, allowed));
}

/*
 * The last credit may be spent only on a message that grants one, or both ends could be
 * left with none ([MS-SMBD] 3.1.5.1). Linux 6.12's cifs breaks that rule, often several
 * times in a row once it is starved, so then a few more credits count as the last.
 */
static u32 last_credits(const struct smbrdma_credits *credits)
{
	if (credits->held && !credits->lent)
		return 1;
	return max(min(credits->most_send / 8, MAX_LAST_CREDITS), 1U);
}

bool smbrdma_credits_can_send(const struct smbrdma_credits *credits)
{
	if (credits->send > MAX_LAST_CREDITS)
		return true;
	return credits->send > last_credits(credits) || (credits->send && credits->spare);
}

/*
 * Whether to send an empty message just to grant credits. [MS-SMBD] 3.1.5.8 does so for
 * every credit, which has two idle peers trade grants for ever. We wait for half the
 * goal, which is at least two, so that one such message cannot provoke another.
 */
bool smbrdma_credits_grant_due(const struct smbrdma_credits *credits)
{
	return grantable(credits) >= (credits->relief ? 1 : (goal(credits) + 1) / 2);
}

/*
 * Spends a credit, which smbrdma_credits_can_send() has allowed. Returns the credits
 * that the message grants; the caller posts as many receives before sending it
 * ([MS-SMBD] 3.1.5.9). @answering is set if the message answers a keepalive.
 */
u32 smbrdma_credits_spend(struct smbrdma_credits *credits, bool answering)
{
	u32 count = grantable(credits);

	credits->send--;
	/*
	 * Grant one even above the goal if this is our last credit, or to return the one
	 * that a keepalive cost the peer; but keep the last spare buffer for the first
	 * case, and return none that is being recalled.
	 */
	if (!count && (!credits->send ||
		       (answering && credits->spare > 1 && credits->held <= credits->window)))
		count = 1;

	if (count) {
		credits->in_transit += count;
		if (credits->widened)
			credits->settling = credits->in_transit;
		credits->widened = false;
		credits->relief = false;
	}
	return grant(credits, count);
}

/* A message that @granted credits has reached the peer; U32_MAX stands for all so far. */
void smbrdma_credits_delivered(struct smbrdma_credits *credits, u32 granted)
{
	credits->in_transit -= min(granted, credits->in_transit);
	credits->settling -= min(granted, credits->settling);
}

/*
 * Whether unread data occupies so many buffers that the peer has no credit and too few
 * are spare to make a grant, or that our last credit has no grant to carry.
 */
bool smbrdma_credits_withheld(const struct smbrdma_credits *credits)
{
	if (!credits_unread(credits))
		return false;
	if (credits->send && !smbrdma_credits_can_send(credits))
		return true;
	return !credits->held && !smbrdma_credits_grant_due(credits);
}

/* Whether the window is small, and one end's settings keep it from growing */
bool smbrdma_credits_cramped(const struct smbrdma_credits *credits)
{
	return credits_ceiling(credits) < SMBRDMA_AMPLE_WINDOW &&
	       credits->window >= credits_ceiling(credits);
}

/* Whether the peer has spent every credit that has reached it, though more are on their way */
bool smbrdma_credits_all_in_transit(const struct smbrdma_credits *credits)
{
	return credits->in_transit && credits->held <= credits->in_transit && !credits->settling;
}

/*
 * Call every few seconds while credits are withheld. Windows disconnects after 5 s
 * without a credit, where over TCP it would wait for a stalled server.
 */
void smbrdma_credits_relieve(struct smbrdma_credits *credits)
{
	credits->relief = !credits->held;
	credits->loan_refused = false;
}

/*
 * Whether to add a buffer though the window is full of unread data. That is for relief,
 * or because we are @sending and have only our last credits: the peer cannot grant more
 * until it has one itself, and a reader may be waiting for its own writes.
 */
bool smbrdma_credits_loan_due(const struct smbrdma_credits *credits, bool sending)
{
	if (credits->held || credits->spare || credits->pressed || credits->loan_refused)
		return false;
	if (!credits->send)
		return false;
	if (sending && !smbrdma_credits_can_send(credits) && credits->lent < SMBRDMA_MAX_LOAN)
		return true;
	return credits->relief && credits->lent_for_relief < SMBRDMA_MAX_RELIEF_LOAN &&
	       credits->lent < SMBRDMA_MAX_LOAN + SMBRDMA_MAX_RELIEF_LOAN;
}

/* Accounts for the buffer of a loan, if one was @found. It is freed when the reader catches up. */
void smbrdma_credits_lend(struct smbrdma_credits *credits, bool found)
{
	credits->buffers += found;
	credits->spare += found;
	credits->lent += found;
	credits->lent_for_relief += found && credits->relief;
	credits->loan_refused = !found;
}

static bool has_surplus(const struct smbrdma_credits *credits)
{
	return credits->held > credits->window + 1;
}

/*
 * Whether to send an empty message because the peer holds more than the window. A grant
 * cannot be revoked, but the peer spends a credit on each answer. Such prompts go in
 * pairs, since Linux 6.12's cifs answers only when it owes two credits. Our last credit
 * is not used for one, since it would have to grant.
 */
bool smbrdma_credits_recall_due(const struct smbrdma_credits *credits)
{
	return has_surplus(credits) && credits->prompts < 2 && credits->send > 1;
}

/*
 * Call before spending a credit on an empty message. Returns whether that must request a
 * response, which the peer cannot decline ([MS-SMBD] 3.1.5.8). That is kept for peers
 * that ignore plain prompts: Linux 6.12's cifs disconnects if its idle timer expires
 * while such a request is the last message that it has had.
 */
bool smbrdma_credits_recall(struct smbrdma_credits *credits)
{
	return smbrdma_credits_recall_due(credits) && !credits->prompts++ && credits->insist;
}

/* Buffers are spare again: the reader has finished with them, or their messages were empty. */
void smbrdma_credits_recycle(struct smbrdma_credits *credits, u32 count)
{
	credits->spare += count;
}

/* Returns true if the window no longer needs a spare buffer, which the caller then frees. */
bool smbrdma_credits_shed(struct smbrdma_credits *credits)
{
	if (credits->buffers <= credits->window + 1 || credits->spare <= 1)
		return false;

	credits->buffers--;
	credits->spare--;
	credits->lent -= !!credits->lent;
	credits->lent_for_relief -= !!credits->lent_for_relief;
	return true;
}

static u32 next_window(const struct smbrdma_credits *credits)
{
	u32 doubled = min(2 * credits->window, credits_ceiling(credits));

	return max(credits->window, doubled);
}

/* The buffers to allocate so that the window can double */
u32 smbrdma_credits_shortfall(const struct smbrdma_credits *credits)
{
	u32 wanted = next_window(credits) + 1;

	return wanted - min(wanted, credits->buffers);
}

/*
 * The window grows only as far as the @added buffers allow, so a failed allocation
 * stalls nothing.
 */
void smbrdma_credits_grow(struct smbrdma_credits *credits, u32 added)
{
	credits->buffers += added;
	credits->spare += added;
	credits->window = min(next_window(credits), credits->buffers - 1);
	credits->lent = min(credits->lent, credits->buffers - 1 - credits->window);
	credits->lent_for_relief = min(credits->lent_for_relief, credits->lent);
	credits->peak = credits->window;
	credits->widened = true;
	credits->pressed = false;
}

/*
 * Call periodically. Narrows a window that was mostly unused, or any if the host is
 * @short_of_memory; returns whether it did. Unread data counts as use, so a peer that
 * is starved does not pass for idle.
 */
bool smbrdma_credits_decay(struct smbrdma_credits *credits, bool short_of_memory)
{
	u32 used = short_of_memory ? 0 : max(credits->peak, credits_unread(credits));
	bool narrow = credits->window > SMBRDMA_FIRST_WINDOW && used <= credits->window / 8;

	if (credits->prompts && !credits->heard && !credits->insist) {
		credits->insist = true;
		credits->prompts = 0;
	}
	credits->heard = false;
	credits->peak = 0;
	if (narrow)
		credits->window = max(4 * used, SMBRDMA_FIRST_WINDOW);
	return narrow;
}

/* Whether smbrdma_credits_decay() has more to do */
bool smbrdma_credits_may_decay(const struct smbrdma_credits *credits)
{
	return credits->window > SMBRDMA_FIRST_WINDOW || (has_surplus(credits) && !credits->insist);
}
