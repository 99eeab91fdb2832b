// SPDX-License-Identifier: GPL-2.0
/* The host-wide limits on connections and handshakes, and admission against max-memory. */
#include <linux/hashtable.h>
#include <linux/once.h>
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/siphash.h>
#include <linux/slab.h>
#include <linux/wait.h>

#include "address.h"
#include "memory.h"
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

static void promise(struct smbrdma_quota *quota, u32 bytes)
{
	lockdep_assert_held(&quota_lock);

	smbrdma_memory_promise((long)bytes - quota->promised);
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
	u32 share = smbrdma_memory_share(smbrdma_setting_get(SMBRDMA_SETTING_MAX_RECEIVE_SIZE));
	enum smbrdma_reason reason = SMBRDMA_REASON_NONE;

	memset(quota, 0, sizeof(*quota));
	spin_lock(&quota_lock);
	if (connections >= smbrdma_setting_get(SMBRDMA_SETTING_MAX_CONNECTIONS))
		reason = SMBRDMA_REASON_CONNECTION_LIMIT;
	else if (!smbrdma_memory_admits(share, connections, requester))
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
