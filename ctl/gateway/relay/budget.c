// SPDX-License-Identifier: GPL-2.0
/* Borrows a connection's memory, and charges it to the module. */
#include <errno.h>
#include <linux/smbrdma.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "gateway/relay/budget.h"
#include "gateway/relay/pressure.h"

/* Bookkeeping is borrowed in steps, so that single requests cost no system call. */
#define COVER_STEP ((size_t)64 * 1024)

_Static_assert(3 * SHARE_BUFFER_SIZE + SHARE_BOOKKEEPING + SHARE_ONE_REQUEST <= SMBRDMA_OWNER_SHARE,
	       "the module grants no more unconditionally");

static bool tight;

/*
 * The whole share is charged as soon as anything is. Otherwise using the rest of it could
 * raise a total that is above the share, which the module may refuse.
 */
static bool charge(struct budget *budget, size_t borrowed, enum loan loan)
{
	const struct smbrdma_charge request = {
		.bytes = borrowed + (borrowed || budget->share_buffers ? SMBRDMA_OWNER_SHARE : 0),
		.flags = loan == LOAN_NEEDED ? SMBRDMA_CHARGE_NEEDED : 0,
	};

	/* Only ENOBUFS is a refusal: an older module has no such option, and sets no limit. */
	if (request.bytes != budget->charged && *budget->fd >= 0 &&
	    setsockopt(*budget->fd, SOL_SMBRDMA, SMBRDMA_SO_CHARGE, &request, sizeof(request)) &&
	    errno == ENOBUFS)
		return false;
	budget->charged = request.bytes;
	budget->borrowed = borrowed;
	return true;
}

void budget_use_share(struct budget *budget, int change)
{
	budget->share_buffers += change;
	charge(budget, budget->borrowed, LOAN_WANTED);
}

static bool ask(struct budget *budget, size_t size, enum loan loan)
{
	if (memory_has_room(size, loan == LOAN_NEEDED) &&
	    charge(budget, budget->borrowed + size, loan))
		return true;
	tight = true;
	return false;
}

/*
 * The module may have needed memory for only one connection at a time, and a busy one would
 * ask again before any other could. So once a second it stands back while the others retry.
 */
static bool borrow_needed(struct budget *budget, size_t size)
{
	if (budget->must_yield)
		budget->backoff = 3;
	budget->must_yield = false;
	if (!budget->backoff && !ask(budget, size, LOAN_NEEDED))
		budget->backoff = 1;
	budget->had_turn |= !budget->backoff;
	return !budget->backoff;
}

bool budget_borrow(struct budget *budget, size_t size, enum loan loan)
{
	if (*budget->fd < 0)
		return false;
	if (loan == LOAN_NEEDED)
		return borrow_needed(budget, size);
	if (budget->refused && size >= budget->refused)
		return false;
	if (ask(budget, size, loan))
		return true;
	budget->refused = size;
	return false;
}

void budget_repay(struct budget *budget, size_t size)
{
	charge(budget, budget->borrowed - size, LOAN_WANTED);
	budget->refused = 0;
}

static size_t cover_for(size_t size)
{
	return size > SHARE_BOOKKEEPING ? roundup(size - SHARE_BOOKKEEPING, COVER_STEP) : 0;
}

bool budget_cover(struct budget *budget, size_t size, enum loan loan)
{
	size_t cover = cover_for(size);

	if (cover > budget->cover) {
		if (!budget_borrow(budget, cover - budget->cover, loan))
			return false;
		budget->cover = cover;
	}
	budget->peak = MAX(budget->peak, size);
	return true;
}

void budget_tick(struct budget *budget, size_t bookkeeping)
{
	size_t cover = cover_for(MAX(budget->peak, bookkeeping));

	if (cover < budget->cover) {
		budget_repay(budget, budget->cover - cover);
		budget->cover = cover;
	}
	budget->peak = budget->refused = 0;
	budget->must_yield = budget->had_turn;
	budget->had_turn = false;
}

void budget_retry(struct budget *budget)
{
	if (budget->backoff)
		budget->backoff--;
}

bool budgets_are_tight(void)
{
	return tight;
}

void budgets_tick(void)
{
	tight = !memory_has_room(0, false);
}
