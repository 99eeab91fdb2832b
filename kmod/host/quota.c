// SPDX-License-Identifier: GPL-2.0
/* The host-wide limits on connections, handshakes and buffer memory. */
#include <linux/hashtable.h>
#include <linux/mm.h>
#include <linux/once.h>
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/siphash.h>
#include <linux/slab.h>
#include <linux/wait.h>

#include "address.h"
#include "proto/credits.h"
#include "quota.h"
#include "settings.h"

struct smbrdma_peer_quota {
	struct hlist_node node;
	struct smbrdma_address address;
	unsigned int connections;
};

/* Guards the two counts, the peers, and every struct smbrdma_quota. */
static DEFINE_SPINLOCK(quota_lock);
static DEFINE_HASHTABLE(peers, 10);
static unsigned int connections;
static unsigned int handshakes;
static DECLARE_WAIT_QUEUE_HEAD(unused);

/*
 * max-memory covers what is in use, and what is promised: each connection's share, with
 * which it can make progress whatever the others hold. Memory beyond the shares is
 * borrowed. Borrowing for speed stops at three quarters of the limit, and any
 * other at seven eighths, which leaves room for new connections.
 */
static atomic64_t memory_used, memory_promised;

/* Roughly the size of the structure that holds a buffer, which outweighs a tiny one */
#define CONTAINER_SIZE 256
/* Borrowing for speed leaves the host this much available, or an eighth of a small one's memory. */
#define HOST_MARGIN SZ_128M

/* The one account that may exceed the limit, until it is back within overdraft_share */
static atomic_long_t *overdrawn;
static long overdraft_share;

/* The memory that a message buffer of @size bytes takes */
u32 smbrdma_buffer_footprint(u32 size)
{
	return kmalloc_size_roundup(size) + CONTAINER_SIZE;
}

static u32 full_share(u32 receive_size)
{
	return (SMBRDMA_FIRST_WINDOW + 1) * smbrdma_buffer_footprint(receive_size) +
	       SMBRDMA_ON_DEMAND;
}

/* Adds @bytes, which may be negative, to a connection's @account and to the host's total. */
void smbrdma_memory_charge(atomic_long_t *account, long bytes)
{
	long balance = atomic_long_add_return(bytes, account);

	atomic64_add(bytes, &memory_used);
	if (unlikely(READ_ONCE(overdrawn) == account) && balance <= READ_ONCE(overdraft_share))
		cmpxchg(&overdrawn, account, NULL);
}

u64 smbrdma_memory_used(void)
{
	return atomic64_read(&memory_used);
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

	if (READ_ONCE(read_at) != now) {
		atomic64_set(&ceiling, used + PFN_PHYS(si_mem_available()));
		WRITE_ONCE(read_at, now);
	}
	if (need != SMBRDMA_FOR_SPEED)
		margin /= 4;
	return used + bytes + margin <= atomic64_read(&ceiling);
}

static u64 memory_committed(void)
{
	return smbrdma_memory_used() + atomic64_read(&memory_promised);
}

/* Whether a connection may borrow @bytes. CPUs that ask at once may all get the same room. */
bool smbrdma_memory_has_room(size_t bytes, enum smbrdma_need need)
{
	u64 limit = smbrdma_setting_get(SMBRDMA_SETTING_MAX_MEMORY);

	limit -= need == SMBRDMA_FOR_SPEED ? limit / 4 : limit / 8;
	return memory_committed() + bytes <= limit && host_has_room(bytes, need);
}

/*
 * Charges @bytes for which there is no room, unless another connection is overdrawn. So
 * however low the limit, one connection after another gets what a message needs.
 */
bool smbrdma_memory_overdraw(atomic_long_t *account, size_t bytes, u32 receive_size)
{
	atomic_long_t *holder = READ_ONCE(overdrawn);

	if (holder && holder != account)
		return false;

	/* Charge first, or another charge could find the account within its share and end this. */
	smbrdma_memory_charge(account, bytes);
	holder = cmpxchg(&overdrawn, NULL, account);
	if (holder && holder != account) {
		smbrdma_memory_charge(account, -bytes);
		return false;
	}
	WRITE_ONCE(overdraft_share, full_share(receive_size));
	return true;
}

static bool has_room_for_share(u32 share, bool requested)
{
	u64 limit = smbrdma_setting_get(SMBRDMA_SETTING_MAX_MEMORY);

	lockdep_assert_held(&quota_lock);

	/* A connection of our own is not refused for the host: writeback may be waiting for it. */
	if (requested && !host_has_room(share, SMBRDMA_FOR_PROGRESS))
		return false;
	/* A quarter of the limit is for shares even if more was borrowed before it was lowered. */
	return memory_committed() + share <= limit || (connections + 1ULL) * share <= limit / 4;
}

static void promise(struct smbrdma_quota *quota, u32 bytes)
{
	atomic64_add((s64)bytes - quota->promised, &memory_promised);
	quota->promised = bytes;
}

/* Returns the entry for @address, adding one if need be. */
static struct smbrdma_peer_quota *find_peer(const struct smbrdma_address *address)
{
	static siphash_key_t secret;
	struct smbrdma_peer_quota *peer;
	u32 hash;

	lockdep_assert_held(&quota_lock);

	get_random_once(&secret, sizeof(secret));
	hash = siphash(address->addr, sizeof(address->addr), &secret);

	hash_for_each_possible(peers, peer, node, hash)
		if (smbrdma_address_same_host(&peer->address, address))
			return peer;

	peer = kzalloc(sizeof(*peer), GFP_ATOMIC);
	if (peer) {
		peer->address = *address;
		hash_add(peers, &peer->node, hash);
	}
	return peer;
}

static enum smbrdma_reason take_request(struct smbrdma_quota *quota,
					const struct smbrdma_address *address)
{
	struct smbrdma_peer_quota *peer;

	lockdep_assert_held(&quota_lock);

	if (handshakes >= smbrdma_setting_get(SMBRDMA_SETTING_MAX_HANDSHAKES))
		return SMBRDMA_REASON_HANDSHAKE_LIMIT;

	peer = find_peer(address);
	if (!peer)
		return SMBRDMA_REASON_NO_RESOURCES;
	/* A new entry always passes, since the limit is at least 1, so none is leaked. */
	if (peer->connections >= smbrdma_setting_get(SMBRDMA_SETTING_MAX_CONNECTIONS_PER_PEER))
		return SMBRDMA_REASON_PEER_LIMIT;

	peer->connections++;
	handshakes++;
	quota->peer = peer;
	quota->handshaking = true;
	return SMBRDMA_REASON_NONE;
}

/* Counts a new connection. @requester is the peer that asked for it, or NULL in a connector. */
enum smbrdma_reason smbrdma_quota_take(struct smbrdma_quota *quota,
				       const struct smbrdma_address *requester)
{
	u32 share = full_share(smbrdma_setting_get(SMBRDMA_SETTING_MAX_RECEIVE_SIZE));
	enum smbrdma_reason reason = SMBRDMA_REASON_NONE;

	memset(quota, 0, sizeof(*quota));
	spin_lock(&quota_lock);
	if (connections >= smbrdma_setting_get(SMBRDMA_SETTING_MAX_CONNECTIONS))
		reason = SMBRDMA_REASON_CONNECTION_LIMIT;
	else if (!has_room_for_share(share, requester))
		reason = SMBRDMA_REASON_MEMORY_LIMIT;
	else if (requester)
		reason = take_request(quota, requester);
	if (!reason) {
		WRITE_ONCE(connections, connections + 1);
		promise(quota, share);
	}
	spin_unlock(&quota_lock);
	return reason;
}

/* The connection has its first receive buffers, which now count as used. */
void smbrdma_quota_end_handshake(struct smbrdma_quota *quota)
{
	spin_lock(&quota_lock);
	promise(quota, SMBRDMA_ON_DEMAND);
	handshakes -= quota->handshaking;
	quota->handshaking = false;
	spin_unlock(&quota_lock);
}

void smbrdma_quota_return(struct smbrdma_quota *quota)
{
	spin_lock(&quota_lock);
	promise(quota, 0);
	handshakes -= quota->handshaking;
	if (quota->peer && !--quota->peer->connections) {
		hash_del(&quota->peer->node);
		kfree(quota->peer);
	}
	memset(quota, 0, sizeof(*quota));
	WRITE_ONCE(connections, connections - 1);
	if (!connections)
		wake_up(&unused);
	spin_unlock(&quota_lock);
}

/* Waits until no connection is left. A released one lasts at most until its closing deadline. */
void smbrdma_quota_wait_unused(void)
{
	wait_event_idle(unused, !READ_ONCE(connections));
}

unsigned int smbrdma_quota_handshakes(void)
{
	unsigned int count;

	spin_lock(&quota_lock);
	count = handshakes;
	spin_unlock(&quota_lock);
	return count;
}
