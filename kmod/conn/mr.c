// SPDX-License-Identifier: GPL-2.0
/*
 * Opening memory to the peer, and closing it again. A registration is not
 * posted by itself: it goes with the message that tells the peer of it.
 */
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "dma.h"
#include "host/trace.h"
#include "mr.h"

/*
 * The pool of memory regions, which are made on demand.
 *
 * A region is free, then mapped, then open to the peer under a fresh key, then
 * closed by the peer's send or by a request of ours, then unmapped and free
 * again. Teardown destroys the MRs of them all, whoever holds them; what is
 * left of each is freed with the connection.
 */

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

#define ACCESS_FLAGS (SMBRDMA_REMOTE_READ | SMBRDMA_REMOTE_WRITE)

static void request_done(struct smbrdma_conn *conn, struct smbrdma_work *work, int error)
{
	struct smbrdma_region *region = container_of(work, typeof(*region), work);

	conn->queue.region_slots++;
	region->busy = false;
	if (region->timing.op == SMBRDMA_OP_INVALIDATE && !error) {
		region->open = false;
		smbrdma_count(conn, LOCAL_INVALIDATIONS, 1);
	}
	smbrdma_timing_end(conn, &region->timing, error);
	if (wq_has_sleeper(&conn->regions.wait))
		wake_up_all(&conn->regions.wait);
}

static bool has_slot(struct smbrdma_conn *conn)
{
	return READ_ONCE(conn->queue.region_slots) || smbrdma_is_closed(conn);
}

/* Returns with the lock held, and whether a request may be added. */
static bool lock_with_slot(struct smbrdma_conn *conn) __acquires(&conn->lock)
{
	spin_lock_bh(&conn->lock);
	while (!has_slot(conn)) {
		smbrdma_regions_wait_begin(conn);
		spin_unlock_bh(&conn->lock);
		smbrdma_wait_or_abort(conn, conn->regions.wait, has_slot(conn));
		spin_lock_bh(&conn->lock);
		smbrdma_regions_wait_end(conn);
	}
	return conn->state != SMBRDMA_STATE_CLOSED;
}

static void add_request(struct smbrdma_conn *conn, struct smbrdma_region *region,
			enum smbrdma_op op)
{
	conn->queue.region_slots--;
	region->busy = true;
	region->work.done = request_done;
	smbrdma_timing_begin(conn, &region->timing, op, region->mr->length);
	smbrdma_queue_add(conn, &region->work, &region->request.wr);
}

static bool open_region(struct smbrdma_conn *conn, struct smbrdma_region *region,
			unsigned int flags)
{
	bool alive;

	region->request = (struct ib_reg_wr){
		.wr.opcode = IB_WR_REG_MR,
		.mr = region->mr,
		.key = region->mr->rkey,
	};
	if (flags & SMBRDMA_REMOTE_READ)
		region->request.access |= IB_ACCESS_REMOTE_READ;
	if (flags & SMBRDMA_REMOTE_WRITE)
		region->request.access |= IB_ACCESS_REMOTE_WRITE | IB_ACCESS_LOCAL_WRITE;

	alive = lock_with_slot(conn);
	if (alive) {
		region->open = true;
		smbrdma_count(conn, REGISTRATIONS, 1);
		smbrdma_count(conn, REGISTERED_BYTES, region->mr->length);
		add_request(conn, region, SMBRDMA_OP_REGISTER);
	}
	spin_unlock_bh(&conn->lock);
	return alive;
}

static bool settled(struct smbrdma_conn *conn, struct smbrdma_region *region)
{
	return !READ_ONCE(region->busy) || smbrdma_is_closed(conn);
}

/* Waits for its requests, or for the connection to end. */
static void settle(struct smbrdma_registration *registration)
{
	struct smbrdma_conn *conn = registration->conn;
	struct smbrdma_region *region;

	list_for_each_entry_reverse(region, &registration->regions, sibling) {
		if (settled(conn, region))
			continue;

		spin_lock_bh(&conn->lock);
		smbrdma_queue_post(conn);
		spin_unlock_bh(&conn->lock);
		smbrdma_wait_or_abort(conn, conn->regions.wait, settled(conn, region));
	}
}

/* For a caller that may pass the keys on by other means than this connection */
int smbrdma_registration_wait(struct smbrdma_registration *registration)
{
	struct smbrdma_conn *conn = registration->conn;

	settle(registration);
	return smbrdma_is_closed(conn) ? smbrdma_send_error(conn) : 0;
}

/* Inside the device. Returns whether every key is known to be dead. */
static bool close_regions(struct smbrdma_registration *registration)
{
	struct smbrdma_conn *conn = registration->conn;
	struct smbrdma_region *region;
	bool closed = true;

	settle(registration);
	list_for_each_entry(region, &registration->regions, sibling) {
		if (!READ_ONCE(region->open))
			continue;

		if (lock_with_slot(conn) && region->open) {
			region->request.wr = (struct ib_send_wr){
				.opcode = IB_WR_LOCAL_INV,
				.ex.invalidate_rkey = region->mr->rkey,
			};
			add_request(conn, region, SMBRDMA_OP_INVALIDATE);
		}
		spin_unlock_bh(&conn->lock);
	}
	settle(registration);

	spin_lock_bh(&conn->lock);
	list_for_each_entry(region, &registration->regions, sibling)
		closed &= !region->open && !region->busy;
	spin_unlock_bh(&conn->lock);
	return closed;
}

void smbrdma_deregister(struct smbrdma_registration *registration)
{
	struct smbrdma_conn *conn = registration->conn;
	struct smbrdma_region *region, *next;
	bool closed = false;
	LIST_HEAD(regions);

	if (registration->descriptors != &registration->only)
		kvfree(registration->descriptors);

	if (smbrdma_device_enter(conn)) {
		closed = close_regions(registration);
		/* The registration lives in its first region. */
		if (closed)
			list_splice(&registration->regions, &regions);
		list_for_each_entry_safe(region, next, &regions, sibling)
			smbrdma_region_put(conn, region);
		smbrdma_device_leave(conn);
	}
	if (!closed)
		smbrdma_wait_quiesced(conn);
	smbrdma_conn_put(conn);
}
EXPORT_SYMBOL_GPL(smbrdma_deregister);

static enum dma_data_direction direction_for(unsigned int flags)
{
	if ((flags & ACCESS_FLAGS) == ACCESS_FLAGS)
		return DMA_BIDIRECTIONAL;
	return flags & SMBRDMA_REMOTE_WRITE ? DMA_FROM_DEVICE : DMA_TO_DEVICE;
}

/* On failure, *@result is whatever must be deregistered. */
static int map_regions(struct smbrdma_conn *conn, struct iov_iter memory, unsigned int flags,
		       gfp_t gfp, struct smbrdma_registration **result)
{
	struct smbrdma_registration *registration = NULL;
	int err = 0;

	while (!err && iov_iter_count(&memory)) {
		u32 pages = iov_iter_npages(&memory, conn->queue.region_pages);
		/* Whoever holds a region and waited for more could deadlock. */
		bool may_wait = !registration && conn->flags & SMBRDMA_RECLAIM;
		struct smbrdma_region *region;

		if (registration && flags & SMBRDMA_REGISTER_SINGLE)
			return -EMSGSIZE;
		region = smbrdma_region_get(conn, pages, gfp, may_wait);
		if (IS_ERR(region))
			return PTR_ERR(region);

		if (!registration) {
			registration = &region->registration;
			*registration = (struct smbrdma_registration){ .conn = conn };
			INIT_LIST_HEAD(&registration->regions);
			kref_get(&conn->refs);
			*result = registration;
		}
		list_add_tail(&region->sibling, &registration->regions);
		registration->count++;
		err = smbrdma_region_map(conn, region, &memory, pages, direction_for(flags));
	}
	return err;
}

static int open_regions(struct smbrdma_registration *registration, unsigned int flags, gfp_t gfp)
{
	struct smbrdma_descriptor *descriptor = &registration->only;
	struct smbrdma_region *region;

	if (registration->count > 1)
		descriptor = kvmalloc_array(registration->count, sizeof(*descriptor), gfp);
	if (!descriptor)
		return -ENOMEM;
	registration->descriptors = descriptor;

	list_for_each_entry(region, &registration->regions, sibling) {
		if (!open_region(registration->conn, region, flags))
			return smbrdma_send_error(registration->conn);

		descriptor->offset = cpu_to_le64(region->mr->iova);
		descriptor->token = cpu_to_le32(region->mr->rkey);
		descriptor->length = cpu_to_le32(region->mr->length);
		descriptor++;
	}
	return 0;
}

struct smbrdma_registration *smbrdma_register(struct smbrdma_conn *conn,
					      const struct iov_iter *memory, unsigned int flags,
					      gfp_t gfp)
{
	struct smbrdma_registration *registration = NULL;
	unsigned int noio;
	int err;

	if (!(flags & ACCESS_FLAGS) || flags & ~(ACCESS_FLAGS | SMBRDMA_REGISTER_SINGLE) ||
	    !iov_iter_count(memory) || user_backed_iter(memory))
		return ERR_PTR(-EINVAL);

	err = smbrdma_send_error(conn);
	if (err || !smbrdma_device_enter(conn))
		return ERR_PTR(smbrdma_send_error(conn));

	/* The driver allocates as it likes, and must not come back here. */
	noio = memalloc_noio_save();
	err = map_regions(conn, *memory, flags, gfp, &registration);
	if (!err)
		err = open_regions(registration, flags, gfp);
	memalloc_noio_restore(noio);
	smbrdma_device_leave(conn);

	if (err && registration)
		smbrdma_deregister(registration);
	return err ? ERR_PTR(err) : registration;
}
EXPORT_SYMBOL_GPL(smbrdma_register);

const struct smbrdma_descriptor *smbrdma_descriptors(
	const struct smbrdma_registration *registration, unsigned int *count)
{
	*count = registration->count;
	return registration->descriptors;
}
EXPORT_SYMBOL_GPL(smbrdma_descriptors);
