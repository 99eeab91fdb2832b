// SPDX-License-Identifier: GPL-2.0
/*
 * The pool of memory regions, which are made on demand.
 *
 * A region is free, then mapped, then open to the peer under a fresh key, then
 * closed by the peer's send or by a request of ours, then unmapped and free
 * again. Teardown destroys the MRs of them all, whoever holds them; what is
 * left of each is freed with the connection.
 */
#include <linux/random.h>
#include <linux/slab.h>

#include "dma.h"
#include "pages.h"
#include "region.h"
#include "host/trace.h"

#define MIN_PAGES 16U

static struct smbrdma_region *create(struct smbrdma_conn *conn, u32 pages, gfp_t gfp)
{
	u32 capacity = roundup_pow_of_two(max(pages, MIN_PAGES));
	struct smbrdma_region *region;

	capacity = min(capacity, conn->queue.region_pages);
	region = kvzalloc(struct_size(region, sg, capacity), gfp);
	if (!region)
		return NULL;

	region->capacity = capacity;
	region->mr = smbrdma_hook_fail() ?
			     ERR_PTR(-ENOMEM) :
			     ib_alloc_mr(conn->queue.pd, IB_MR_TYPE_MEM_REG, capacity);
	if (IS_ERR(region->mr)) {
		kvfree(region);
		return NULL;
	}
	return region;
}

static void unmap(struct smbrdma_conn *conn, struct smbrdma_region *region)
{
	if (region->nr_entries)
		smbrdma_dma_unmap_sg(conn->queue.device, region->sg, region->nr_entries,
				     region->direction);
	region->nr_entries = 0;
}

void smbrdma_regions_wait_begin(struct smbrdma_conn *conn)
{
	conn->regions.waiters++;
	smbrdma_stall(conn, SMBRDMA_STALL_MEMORY_REGIONS, true, task_pid_nr(current));
	/* What it waits for may not have been posted yet. */
	smbrdma_queue_post(conn);
}

void smbrdma_regions_wait_end(struct smbrdma_conn *conn)
{
	if (!--conn->regions.waiters)
		smbrdma_stall(conn, SMBRDMA_STALL_MEMORY_REGIONS, false, 0);
}

/* Takes the one that has rested longest, so that its keys recur seldom. */
static struct smbrdma_region *take_free(struct smbrdma_conn *conn, u32 pages)
{
	struct smbrdma_region *region, *found = NULL;

	spin_lock_bh(&conn->lock);
	list_for_each_entry(region, &conn->regions.free, node) {
		if (region->capacity >= pages) {
			list_move_tail(&region->node, &conn->regions.active);
			found = region;
			break;
		}
	}
	spin_unlock_bh(&conn->lock);
	return found;
}

/* Counts one more region; at the limit, a free one makes way for it. */
static bool make_room(struct smbrdma_conn *conn)
{
	struct smbrdma_regions *regions = &conn->regions;
	struct smbrdma_region *victim = NULL;
	bool room = true;

	spin_lock_bh(&conn->lock);
	if (regions->count < SMBRDMA_MAX_REGIONS) {
		regions->count++;
	} else {
		victim = list_first_entry_or_null(&regions->free, typeof(*victim), node);
		/* The largest are the reserve against reclaim. */
		room = victim && victim->capacity < conn->queue.region_pages;
		if (room)
			list_del(&victim->node);
	}
	spin_unlock_bh(&conn->lock);

	if (room && victim) {
		ib_dereg_mr(victim->mr);
		kvfree(victim);
	}
	return room;
}

static struct smbrdma_region *add(struct smbrdma_conn *conn, u32 pages, gfp_t gfp)
{
	struct smbrdma_region *region;

	if (!make_room(conn))
		return ERR_PTR(-ENOBUFS);
	region = create(conn, pages, gfp);

	spin_lock_bh(&conn->lock);
	if (region)
		list_add_tail(&region->node, &conn->regions.active);
	else
		conn->regions.count--;
	spin_unlock_bh(&conn->lock);
	return region ?: ERR_PTR(-ENOMEM);
}

static struct smbrdma_region *wait_for_free(struct smbrdma_conn *conn, u32 pages)
{
	struct smbrdma_region *region = NULL;
	int err;

	spin_lock_bh(&conn->lock);
	smbrdma_regions_wait_begin(conn);
	spin_unlock_bh(&conn->lock);

	err = wait_event_killable(conn->regions.wait, (region = take_free(conn, pages)) ||
							      !smbrdma_is_established(conn));

	spin_lock_bh(&conn->lock);
	smbrdma_regions_wait_end(conn);
	spin_unlock_bh(&conn->lock);
	return region ?: ERR_PTR(err ? -EINTR : smbrdma_send_error(conn));
}

/* Inside the device, as are the next three. Waiting needs a reserve. */
struct smbrdma_region *smbrdma_region_get(struct smbrdma_conn *conn, u32 pages, gfp_t gfp,
					  bool may_wait)
{
	struct smbrdma_region *region = take_free(conn, pages);

	if (region)
		return region;
	if (!may_wait)
		return add(conn, pages, gfp);

	region = add(conn, pages, gfp | __GFP_NORETRY | __GFP_NOWARN);
	return IS_ERR(region) ? wait_for_free(conn, pages) : region;
}

/* Covers as much of @from as one key can, at least a byte, and consumes that. */
int smbrdma_region_map(struct smbrdma_conn *conn, struct smbrdma_region *region,
		       struct iov_iter *from, u32 pages, enum dma_data_direction direction)
{
	struct ib_device *device = conn->queue.device;
	size_t before = iov_iter_count(from);
	struct ib_mr *mr = region->mr;
	int entries, mapped;

	entries = smbrdma_gather(device, from, region->sg, pages);
	if (entries < 0)
		return entries;

	mapped = smbrdma_dma_map_sg(device, region->sg, entries, direction);
	if (mapped <= 0)
		return -ENOMEM;
	region->nr_entries = entries;
	region->direction = direction;

	if (ib_map_mr_sg(mr, region->sg, mapped, NULL, PAGE_SIZE) < 0 || !mr->length)
		return -EIO;
	/* The mapping may have made gaps of its own. */
	iov_iter_revert(from, before - iov_iter_count(from) - mr->length);

	/* An address that says nothing of ours, and is too low to wrap */
	mr->iova = (u64)(get_random_u32() >> 1) << 32 | offset_in_page(mr->iova);
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	return 0;
}

/* @region is neither open nor busy. */
void smbrdma_region_put(struct smbrdma_conn *conn, struct smbrdma_region *region)
{
	unmap(conn, region);

	spin_lock_bh(&conn->lock);
	list_move_tail(&region->node, &conn->regions.free);
	if (conn->regions.waiters)
		wake_up_all(&conn->regions.wait);
	spin_unlock_bh(&conn->lock);
}

int smbrdma_regions_reserve(struct smbrdma_conn *conn)
{
	struct smbrdma_region *region = add(conn, conn->queue.region_pages, GFP_KERNEL);

	if (IS_ERR(region))
		return PTR_ERR(region);

	smbrdma_region_put(conn, region);
	return 0;
}

/* Replies come roughly in order, so the search is short. */
void smbrdma_region_invalidated(struct smbrdma_conn *conn, u32 token)
{
	struct smbrdma_region *region;

	trace_smbrdma_remote_invalidate(conn->id, token);
	smbrdma_count(conn, INVALIDATIONS_RECEIVED, 1);
	if (conn->queue.always_invalidate)
		return;

	list_for_each_entry(region, &conn->regions.active, node) {
		if (region->open && region->mr->rkey == token) {
			region->open = false;
			return;
		}
	}
}

/* The QP is gone and nobody is inside the device, so the lists stand still. */
void smbrdma_regions_revoke(struct smbrdma_conn *conn)
{
	struct smbrdma_region *region;

	list_splice_init(&conn->regions.free, &conn->regions.active);
	list_for_each_entry(region, &conn->regions.active, node) {
		ib_dereg_mr(region->mr);
		region->mr = NULL;
		unmap(conn, region);
	}
}

void smbrdma_regions_free_all(struct smbrdma_conn *conn)
{
	struct smbrdma_region *region, *next;

	list_for_each_entry_safe(region, next, &conn->regions.active, node)
		kvfree(region);
}
