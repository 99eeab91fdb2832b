// SPDX-License-Identifier: GPL-2.0
/* Decides when to send, and how many credits to grant; see credits.h. */
#include "credits.h"

/* The largest window that both ends allow, but at least SMBRDMA_MIN_WINDOW */
static u32 ceiling(const struct smbrdma_credits *credits)
{
	u32 allowed = min(credits->target, credits->limit);

	return max(allowed, SMBRDMA_MIN_WINDOW);
}

/* The number of credits that the peer should hold */
static u32 goal(const struct smbrdma_credits *credits)
{
	return min(credits->window, ceiling(credits));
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
		.limit = limit,
		.target = target,
	};
	credits->window = min(ceiling(credits), SMBRDMA_FIRST_WINDOW);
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
 * Accounts for a received message ([MS-SMBD] 3.1.5.8). Returns false if the peer had no
 * credit for it.
 */
bool smbrdma_credits_receive(struct smbrdma_credits *credits, u32 requested, u32 granted)
{
	u32 window = credits->window;

	if (!credits->held)
		return false;

	credits->held--;
	credits->target = requested;
	credits->send += min(granted, U32_MAX - credits->send);

	if (credits->held < window)
		credits->peak = max(credits->peak, window - credits->held);
	if (window < ceiling(credits) && credits->held <= max(window / 4, 1U))
		credits->pressed = true;
	return true;
}

/*
 * The last credit may be spent only on a message that grants one, or both ends could be
 * left with none ([MS-SMBD] 3.1.5.1).
 */
bool smbrdma_credits_can_send(const struct smbrdma_credits *credits)
{
	return credits->send > 1 || (credits->send && credits->spare);
}

/*
 * Whether to send an empty message just to grant credits. [MS-SMBD] 3.1.5.8 does so for
 * every credit, which has two idle peers trade grants for ever. We wait for half the
 * goal, which is at least two, so that one such message cannot provoke another.
 */
bool smbrdma_credits_grant_due(const struct smbrdma_credits *credits)
{
	return grantable(credits) >= (goal(credits) + 1) / 2;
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
	 * case.
	 */
	if (!count && (!credits->send || (answering && credits->spare > 1)))
		count = 1;
	return grant(credits, count);
}

/*
 * Whether unread data occupies so many buffers that the peer has no credit and too few
 * are spare to make a grant, or that our last credit has no grant to carry.
 */
bool smbrdma_credits_withheld(const struct smbrdma_credits *credits)
{
	if (credits->held + credits->spare == credits->buffers)
		return false;
	if (credits->send == 1 && !credits->spare)
		return true;
	return !credits->held && !smbrdma_credits_grant_due(credits);
}

/* A buffer is spare again: the reader has finished with it, or its message was empty. */
void smbrdma_credits_recycle(struct smbrdma_credits *credits)
{
	credits->spare++;
}

/* Returns true if the window no longer needs a spare buffer, which the caller then frees. */
bool smbrdma_credits_shed(struct smbrdma_credits *credits)
{
	if (credits->buffers <= credits->window + 1 || credits->spare <= 1)
		return false;

	credits->buffers--;
	credits->spare--;
	return true;
}

static u32 next_window(const struct smbrdma_credits *credits)
{
	u32 doubled = min(2 * credits->window, ceiling(credits));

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
	credits->peak = credits->window;
	credits->pressed = false;
}

/* Call periodically. Halves a window that was mostly unused; returns whether it did. */
bool smbrdma_credits_decay(struct smbrdma_credits *credits)
{
	bool idle = credits->window > SMBRDMA_FIRST_WINDOW && credits->peak <= credits->window / 8;

	credits->peak = 0;
	if (idle)
		credits->window = max(credits->window / 2, SMBRDMA_FIRST_WINDOW);
	return idle;
}
