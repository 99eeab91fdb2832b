// SPDX-License-Identifier: GPL-2.0
/*
 * The host's budget of memory. max-memory covers what is in use, and what is promised:
 * each connection's share, with which it can make progress whatever the others hold.
 * Memory beyond the shares is borrowed. Borrowing for speed stops at three quarters of
 * the limit, and any other at seven eighths, which leaves room for new connections.
 */
#include <linux/jiffies.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "memory.h"
#include "proto/credits.h"
#include "settings.h"

/* Roughly the size of the structure that holds a buffer, which outweighs a tiny one */
#define CONTAINER_SIZE 256
/* Borrowing for speed leaves the host this much available, or an eighth of a small one's memory. */
#define HOST_MARGIN SZ_128M
/* A connection that waits for the overdraft asks for it again within this time. */
#define STILL_WAITING (5 * HZ)

static atomic64_t memory_used, memory_promised;

/* One account may exceed the limit, until it has repaid what it took. */
static struct {
	spinlock_t lock; /* guards the rest; nests inside any other */
	const atomic_long_t *holder; /* may be read without the lock */
	long repaid_at; /* the holder's balance */
	unsigned long taken_at, refused_at;
	bool refused;
} overdraft = { .lock = __SPIN_LOCK_UNLOCKED(overdraft.lock) };

/* The memory that a message buffer of @size bytes takes */
u32 smbrdma_buffer_footprint(u32 size)
{
	return kmalloc_size_roundup(size) + CONTAINER_SIZE;
}

/* The share of a connection whose receive buffers have this size */
u32 smbrdma_memory_share(u32 receive_size)
{
	return (SMBRDMA_FIRST_WINDOW + 1) * smbrdma_buffer_footprint(receive_size) +
	       SMBRDMA_ON_DEMAND;
}

u64 smbrdma_memory_used(void)
{
	return atomic64_read(&memory_used);
}

static u64 memory_committed(void)
{
	return smbrdma_memory_used() + atomic64_read(&memory_promised);
}

/*
 * max-memory may exceed what the host has free, so that is a limit too. Reading it takes
 * a walk over the zones, so it is done once a jiffy and corrected by our own use since.
 */
static bool host_has_room(size_t bytes, enum smbrdma_need need)
{
	static atomic64_t ceiling;
	static unsigned long read_at;
	u64 margin = min_t(u64, HOST_MARGIN, PFN_PHYS(totalram_pages()) / 8);
	u64 used = smbrdma_memory_used();
	unsigned long now = jiffies;

	/* Pairs with the release below, so that a new time never comes with an old ceiling. */
	if (smp_load_acquire(&read_at) != now) {
		atomic64_set(&ceiling, used + PFN_PHYS(si_mem_available()));
		/* Pairs with the acquire above. */
		smp_store_release(&read_at, now);
	}
	if (need != SMBRDMA_FOR_SPEED)
		margin /= 4;
	return used + bytes + margin <= atomic64_read(&ceiling);
}

/* Whether a connection may borrow @bytes. CPUs that ask at once may all get the same room. */
bool smbrdma_memory_has_room(size_t bytes, enum smbrdma_need need)
{
	u64 limit = smbrdma_setting_get(SMBRDMA_SETTING_MAX_MEMORY);

	limit -= need == SMBRDMA_FOR_SPEED ? limit / 4 : limit / 8;
	return memory_committed() + bytes <= limit && host_has_room(bytes, need);
}

/* Whether one more @share fits beside so many @connections. A peer has @requested it, or we. */
bool smbrdma_memory_admits(u32 share, unsigned int connections, bool requested)
{
	u64 limit = smbrdma_setting_get(SMBRDMA_SETTING_MAX_MEMORY);

	/* A connection of our own is not refused for the host: writeback may be waiting for it. */
	if (requested && !host_has_room(share, SMBRDMA_FOR_PROGRESS))
		return false;
	/* A quarter of the limit is for shares even if more was borrowed before it was lowered. */
	return memory_committed() + share <= limit || (connections + 1ULL) * share <= limit / 4;
}

/* Keeps @bytes more free for the shares; or fewer, if that is negative. */
void smbrdma_memory_promise(long bytes)
{
	atomic64_add(bytes, &memory_promised);
}

/* Adds @bytes, which may be negative, to @account and to the host's total. */
void smbrdma_memory_charge(atomic_long_t *account, long bytes)
{
	atomic_long_add(bytes, account);
	atomic64_add(bytes, &memory_used);
}

bool smbrdma_overdraft_held(const atomic_long_t *account)
{
	return READ_ONCE(overdraft.holder) == account;
}

/* Ends the overdraft of @account if that has been repaid. */
void smbrdma_overdraft_settle(const atomic_long_t *account)
{
	spin_lock_bh(&overdraft.lock);
	if (overdraft.holder == account && atomic_long_read(account) <= overdraft.repaid_at)
		WRITE_ONCE(overdraft.holder, NULL);
	spin_unlock_bh(&overdraft.lock);
}

/*
 * Charges @bytes for which there is no room, unless another account is overdrawn. So
 * however low the limit, one connection after another gets what a message needs.
 */
bool smbrdma_overdraft_take(atomic_long_t *account, size_t bytes, long repaid_at)
{
	bool granted;

	spin_lock_bh(&overdraft.lock);
	if (!overdraft.holder) {
		WRITE_ONCE(overdraft.holder, account);
		overdraft.repaid_at = LONG_MAX;
		overdraft.taken_at = jiffies;
		overdraft.refused = false;
	}
	granted = overdraft.holder == account;
	if (granted) {
		overdraft.repaid_at = min(overdraft.repaid_at, repaid_at);
		smbrdma_memory_charge(account, bytes);
	} else {
		overdraft.refused = true;
		overdraft.refused_at = jiffies;
	}
	spin_unlock_bh(&overdraft.lock);
	return granted;
}

/* Whether the holder has had the overdraft for @patience jiffies, and another is waiting for it */
bool smbrdma_overdraft_overdue(unsigned long patience)
{
	bool overdue;

	spin_lock_bh(&overdraft.lock);
	overdraft.refused &= time_is_after_jiffies(overdraft.refused_at + STILL_WAITING);
	overdue = overdraft.refused && time_is_before_eq_jiffies(overdraft.taken_at + patience);
	spin_unlock_bh(&overdraft.lock);
	return overdue;
}

/* For a connection that has ended. Its owner may be stalled, and free the memory much later. */
void smbrdma_overdraft_end(const atomic_long_t *account)
{
	spin_lock_bh(&overdraft.lock);
	if (overdraft.holder == account)
		WRITE_ONCE(overdraft.holder, NULL);
	spin_unlock_bh(&overdraft.lock);
}
