// SPDX-License-Identifier: GPL-2.0
/* The pool of send buffers, and the bound on how many may be queued. */
#include <linux/slab.h>

#include "send.h"

#define CONTROL_SIZE SMBRDMA_RESPONSE_SIZE
/* Holds most SMB2 requests, and replies without data. */
#define SMALL_SIZE 512U
#define QUEUE_LIMIT SZ_1M
#define MAX_CACHED 512U

static u32 size_of(struct smbrdma_conn *conn, enum smbrdma_fragment_kind kind)
{
	if (kind == SMBRDMA_FRAGMENT_FULL)
		return conn->terms.send_size;
	return kind == SMBRDMA_FRAGMENT_SMALL ? SMALL_SIZE : CONTROL_SIZE;
}

static struct smbrdma_fragment *create(struct smbrdma_conn *conn, enum smbrdma_fragment_kind kind,
				       gfp_t gfp)
{
	struct smbrdma_fragment *fragment = kzalloc(sizeof(*fragment), gfp);
	int err;

	if (!fragment)
		return ERR_PTR(-ENOMEM);

	err = smbrdma_buffer_init(conn, &fragment->buffer, size_of(conn, kind), DMA_TO_DEVICE, gfp);
	if (err) {
		kfree(fragment);
		return ERR_PTR(err);
	}
	fragment->kind = kind;
	return fragment;
}

static void destroy(struct smbrdma_conn *conn, struct smbrdma_fragment *fragment)
{
	smbrdma_buffer_destroy(conn, &fragment->buffer);
	kfree(fragment);
}

static void cache(struct smbrdma_conn *conn, struct smbrdma_fragment *fragment)
{
	list_add(&fragment->work.node, &conn->tx.free[fragment->kind]);
	conn->tx.nr_free++;
}

/* Returns a free fragment of this kind, or NULL. */
struct smbrdma_fragment *smbrdma_fragment_take(struct smbrdma_conn *conn,
					       enum smbrdma_fragment_kind kind)
{
	struct smbrdma_fragment *fragment = list_first_entry_or_null(&conn->tx.free[kind],
								     typeof(*fragment), work.node);

	if (fragment) {
		list_del(&fragment->work.node);
		conn->tx.nr_free--;
	}
	return fragment;
}

struct smbrdma_fragment *smbrdma_fragment_get(struct smbrdma_conn *conn, u32 payload, gfp_t gfp)
{
	enum smbrdma_fragment_kind kind = SMBRDMA_FRAGMENT_FULL;
	struct smbrdma_fragment *fragment;

	if (SMBRDMA_DATA_OFFSET + payload <= SMALL_SIZE && conn->terms.send_size > SMALL_SIZE)
		kind = SMBRDMA_FRAGMENT_SMALL;

	spin_lock_bh(&conn->lock);
	conn->tx.busy = true;
	fragment = smbrdma_fragment_take(conn, kind);
	if (!fragment)
		smbrdma_timer_plan_trim(conn);
	spin_unlock_bh(&conn->lock);

	return fragment ?: create(conn, kind, gfp);
}

/* The caller has entered the device. */
int smbrdma_fragments_reserve(struct smbrdma_conn *conn, enum smbrdma_fragment_kind kind, u32 count)
{
	while (count--) {
		struct smbrdma_fragment *fragment = create(conn, kind, GFP_KERNEL);

		if (IS_ERR(fragment))
			return PTR_ERR(fragment);

		spin_lock_bh(&conn->lock);
		cache(conn, fragment);
		spin_unlock_bh(&conn->lock);
	}
	return 0;
}

static bool has_room(const struct smbrdma_conn *conn, u32 limit)
{
	return !conn->tx.queued || (conn->tx.queued < limit && !smbrdma_memory_exhausted());
}

/* Whether a message may start. If not, senders are woken when one may. */
bool smbrdma_ask_for_room(struct smbrdma_conn *conn)
{
	if (has_room(conn, QUEUE_LIMIT))
		return true;

	conn->tx.wants_room = true;
	return false;
}

static bool worth_keeping(struct smbrdma_conn *conn, const struct smbrdma_fragment *fragment)
{
	if (conn->state == SMBRDMA_STATE_CLOSED)
		return false;
	/* The last of a kind may be what a sender waits for during reclaim. */
	if (fragment->kind == SMBRDMA_FRAGMENT_CONTROL ||
	    list_empty(&conn->tx.free[fragment->kind]))
		return true;
	return conn->tx.nr_free < MAX_CACHED && !smbrdma_memory_exhausted();
}

/* @fragment is on no list, and the device has finished with it. */
void smbrdma_fragment_put(struct smbrdma_conn *conn, struct smbrdma_fragment *fragment, int error)
{
	struct smbrdma_tx *tx = &conn->tx;
	u32 i;

	for (i = 1; i <= fragment->nr_lent; i++)
		smbrdma_dma_unmap(conn->queue.device, fragment->sge[i].addr,
				  fragment->sge[i].length, DMA_TO_DEVICE);
	if (fragment->done)
		fragment->done(fragment->context, error);

	tx->queued -= fragment->charge;
	memset_startat(fragment, 0, length);
	if (worth_keeping(conn, fragment))
		cache(conn, fragment);
	else
		destroy(conn, fragment);

	/* Waking at half the limit lets each sender queue a batch. */
	if (unlikely(tx->wants_room) && has_room(conn, QUEUE_LIMIT / 2)) {
		tx->wants_room = false;
		wake_up_all(&tx->wait);
		smbrdma_notify(conn, EPOLLOUT | EPOLLWRNORM);
	}
}

/* Gives back fragments that will never be sent. */
void smbrdma_fragments_put(struct smbrdma_conn *conn, struct list_head *list)
{
	struct smbrdma_fragment *fragment, *next;

	list_for_each_entry_safe(fragment, next, list, work.node) {
		list_del(&fragment->work.node);
		smbrdma_fragment_put(conn, fragment, smbrdma_send_error(conn));
	}
}

/* Cuts an idle cache to one of each; returns whether to look again later. */
bool smbrdma_fragments_trim(struct smbrdma_conn *conn)
{
	int kind;

	if (conn->tx.busy || conn->tx.queued) {
		conn->tx.busy = false;
		return true;
	}

	for (kind = SMBRDMA_FRAGMENT_SMALL; kind < SMBRDMA_NR_FRAGMENT_KINDS; kind++) {
		struct list_head *list = &conn->tx.free[kind];

		while (!list_empty(list) && !list_is_singular(list))
			destroy(conn, smbrdma_fragment_take(conn, kind));
	}
	return false;
}

void smbrdma_fragments_fail_all(struct smbrdma_conn *conn)
{
	struct smbrdma_fragment *fragment;
	int kind;

	smbrdma_fragments_put(conn, &conn->tx.queue);
	for (kind = 0; kind < SMBRDMA_NR_FRAGMENT_KINDS; kind++)
		while ((fragment = smbrdma_fragment_take(conn, kind)))
			destroy(conn, fragment);
}
