// SPDX-License-Identifier: GPL-2.0
#include "credits.h"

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

/* The caller supplies the first credits->buffers buffers. */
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

/* The negotiate response costs nothing, and may not exceed the request. */
u32 smbrdma_credits_first_grant(struct smbrdma_credits *credits)
{
	u32 allowed = min(credits->target, credits->limit);

	return grant(credits, min(credits->window, allowed));
}

/* A message has arrived. Returns false if the peer had no credit for it. */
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

/* The last credit must carry a grant, or both ends could be left with none. */
bool smbrdma_credits_can_send(const struct smbrdma_credits *credits)
{
	return credits->send > 1 || (credits->send && credits->spare);
}

/*
 * Whether a grant is worth a message of its own. That takes half the goal,
 * which is two at least, so one such message cannot provoke another.
 */
bool smbrdma_credits_grant_due(const struct smbrdma_credits *credits)
{
	return grantable(credits) >= (goal(credits) + 1) / 2;
}

/*
 * Spends a credit, which smbrdma_credits_can_send() has allowed. Returns the
 * grant for that message: the caller posts as many buffers before sending it.
 */
u32 smbrdma_credits_spend(struct smbrdma_credits *credits, bool answering)
{
	u32 count = grantable(credits);

	credits->send--;
	/* Above the goal, the last spare buffer is kept for the last credit. */
	if (!count && (!credits->send || (answering && credits->spare > 1)))
		count = 1;
	return grant(credits, count);
}

/* Whether this end's reader holds so much that either end cannot send */
bool smbrdma_credits_withheld(const struct smbrdma_credits *credits)
{
	if (credits->held + credits->spare == credits->buffers)
		return false;
	if (credits->send == 1 && !credits->spare)
		return true;
	return !credits->held && !smbrdma_credits_grant_due(credits);
}

/* The reader has finished with a buffer, or its message was empty. */
void smbrdma_credits_recycle(struct smbrdma_credits *credits)
{
	credits->spare++;
}

/* Gives up one spare buffer, if the window no longer needs it. */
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

/* The buffers to add when credits->pressed */
u32 smbrdma_credits_shortfall(const struct smbrdma_credits *credits)
{
	u32 wanted = next_window(credits) + 1;

	return wanted - min(wanted, credits->buffers);
}

/* The window grows only with buffers in hand, so a failure stalls nothing. */
void smbrdma_credits_grow(struct smbrdma_credits *credits, u32 added)
{
	credits->buffers += added;
	credits->spare += added;
	credits->window = min(next_window(credits), credits->buffers - 1);
	credits->peak = credits->window;
	credits->pressed = false;
}

/* Call now and then: halves a window that went mostly unused since. */
bool smbrdma_credits_decay(struct smbrdma_credits *credits)
{
	bool idle = credits->window > SMBRDMA_FIRST_WINDOW && credits->peak <= credits->window / 8;

	credits->peak = 0;
	if (idle)
		credits->window = max(credits->window / 2, SMBRDMA_FIRST_WINDOW);
	return idle;
}
