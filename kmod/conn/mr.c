// SPDX-License-Identifier: GPL-2.0
/*
 * Memory registration ([MS-SMBD] 3.1.4.3, 3.1.4.4), with a pool of fast-registration
 * MRs that grows on demand, and shrinks to what the last few seconds needed.
 *
 * An MR is taken from the pool and DMA-mapped. A REG_MR makes it valid under a new
 * rkey; that work request is not posted by itself, but with the next message, which
 * tells the peer of the rkey. The peer's Send With Invalidate or our own LOCAL_INV
 * makes it invalid again. Then it is unmapped and returns to the pool. On a driver
 * without LOCAL_INV, a valid MR is deregistered instead, and allocated anew when needed.
 *
 * Teardown deregisters every MR, whoever holds it, but leaves a struct smbrdma_mr that
 * is in use until the connection is freed, so a registration stays a valid handle.
 */
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "dma.h"
#include "host/trace.h"
#include "mr.h"

#define MIN_PAGES 16U
/* How often a registration that waits for an MR tries again to allocate one */
#define RETRY_INTERVAL HZ
#define TRIM_INTERVAL (3 * HZ)

/* With the page list that the driver keeps */
static long footprint(const struct smbrdma_mr *mr)
{
	return struct_size(mr, sg, mr->capacity) + mr->capacity * sizeof(u64);
}

static int alloc_ib_mr(struct smbrdma_conn *conn, struct smbrdma_mr *mr)
{
	u32 entries = mr->capacity * (PAGE_SIZE / conn->qp.mr_page_size);
	struct ib_mr *ib_mr;

	if (smbrdma_hook_fail())
		return -ENOMEM;
	ib_mr = ib_alloc_mr(conn->qp.pd, IB_MR_TYPE_MEM_REG, entries);
	if (IS_ERR(ib_mr))
		return -ENOMEM;
	mr->ib_mr = ib_mr;
	return 0;
}

static void dereg_ib_mr(struct smbrdma_mr *mr)
{
	if (mr->ib_mr)
		ib_dereg_mr(mr->ib_mr);
	mr->ib_mr = NULL;
}

static struct smbrdma_mr *mr_create(struct smbrdma_conn *conn, u32 pages, gfp_t gfp)
{
	u32 capacity = roundup_pow_of_two(max(pages, MIN_PAGES));
	struct smbrdma_mr *mr;

	capacity = min(capacity, conn->qp.max_mr_pages);
	mr = kvzalloc_node(struct_size(mr, sg, capacity), gfp, conn->qp.node);
	if (!mr)
		return NULL;

	mr->capacity = capacity;
	if (alloc_ib_mr(conn, mr)) {
		kvfree(mr);
		return NULL;
	}
	/* The driver may reuse the index of an MR that was just freed. */
	mr->key = get_random_u8();
	smbrdma_conn_charge(conn, footprint(mr));
	return mr;
}

static void mr_destroy(struct smbrdma_conn *conn, struct smbrdma_mr *mr)
{
	dereg_ib_mr(mr);
	smbrdma_conn_charge(conn, -footprint(mr));
	kvfree(mr);
}

static void mr_unmap(struct smbrdma_conn *conn, struct smbrdma_mr *mr)
{
	if (mr->nr_entries)
		smbrdma_dma_unmap_sg(conn->qp.device, mr->sg, mr->nr_entries, mr->direction);
	mr->nr_entries = 0;
}

/* Begins a memory-regions stall, for a task that waits for an MR or a slot. */
static void mr_wait_begin(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	conn->mrs.waiters++;
	smbrdma_stall(conn, SMBRDMA_STALL_MEMORY_REGIONS, true, task_pid_nr(current));
	/* The work requests that hold the slots may not have been posted yet. */
	smbrdma_sq_post(conn);
}

static void mr_wait_end(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	if (!--conn->mrs.waiters)
		smbrdma_stall(conn, SMBRDMA_STALL_MEMORY_REGIONS, false, 0);
}

static void count_use(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	conn->mrs.used++;
	conn->mrs.peak = max(conn->mrs.peak, conn->mrs.used);
}

/* Takes the least recently used MR that is large enough, so that rkeys recur seldom. */
static struct smbrdma_mr *take_free(struct smbrdma_conn *conn, u32 pages)
{
	struct smbrdma_mr *mr, *found = NULL;

	spin_lock_bh(&conn->lock);
	list_for_each_entry(mr, &conn->mrs.free, node) {
		if (mr->capacity >= pages) {
			list_move_tail(&mr->node, &conn->mrs.in_use);
			count_use(conn);
			found = mr;
			break;
		}
	}
	spin_unlock_bh(&conn->lock);
	return found;
}

/* Counts one more MR. At SMBRDMA_MAX_REGIONS, a free one is deregistered to make room. */
static bool pool_make_room(struct smbrdma_conn *conn)
{
	struct smbrdma_mr_pool *mrs = &conn->mrs;
	struct smbrdma_mr *victim = NULL;
	bool room = true;

	spin_lock_bh(&conn->lock);
	if (mrs->count < SMBRDMA_MAX_REGIONS) {
		mrs->count++;
	} else {
		victim = list_first_entry_or_null(&mrs->free, typeof(*victim), node);
		/* Keep MRs of the largest size: one of them is the reserve for reclaim. */
		room = victim && victim->capacity < conn->qp.max_mr_pages;
		if (room)
			list_del(&victim->node);
	}
	spin_unlock_bh(&conn->lock);

	if (room && victim)
		mr_destroy(conn, victim);
	return room;
}

static struct smbrdma_mr *pool_grow(struct smbrdma_conn *conn, u32 pages, gfp_t gfp)
{
	struct smbrdma_mr *mr;

	smbrdma_assert_active(conn);

	if (!pool_make_room(conn))
		return ERR_PTR(-ENOBUFS);
	mr = mr_create(conn, pages, gfp);

	spin_lock_bh(&conn->lock);
	if (mr) {
		list_add_tail(&mr->node, &conn->mrs.in_use);
		count_use(conn);
	} else {
		conn->mrs.count--;
	}
	spin_unlock_bh(&conn->lock);
	return mr ?: ERR_PTR(-ENOMEM);
}

static struct smbrdma_mr *try_to_grow(struct smbrdma_conn *conn, u32 pages, gfp_t gfp)
{
	struct smbrdma_mr *mr = pool_grow(conn, pages, gfp | __GFP_NORETRY | __GFP_NOWARN);

	return IS_ERR(mr) ? NULL : mr;
}

/* Takes the host's emergency memory if need be, as other I/O does on behalf of reclaim. */
static struct smbrdma_mr *grow_urgently(struct smbrdma_conn *conn, u32 pages, gfp_t gfp)
{
	unsigned int noreclaim = memalloc_noreclaim_save();
	struct smbrdma_mr *mr = try_to_grow(conn, pages, gfp);

	memalloc_noreclaim_restore(noreclaim);
	return mr;
}

/* An owner may never return the reserve, as cifs after an error, so this also tries to allocate. */
static struct smbrdma_mr *wait_for_free(struct smbrdma_conn *conn, u32 pages, gfp_t gfp)
{
	struct smbrdma_mr *mr = NULL;
	long result;

	spin_lock_bh(&conn->lock);
	mr_wait_begin(conn);
	spin_unlock_bh(&conn->lock);

	do {
		result = wait_event_killable_timeout(conn->mrs.wait,
						     (mr = take_free(conn, pages)) ||
							     !smbrdma_is_established(conn),
						     RETRY_INTERVAL);
		if (!result)
			mr = grow_urgently(conn, pages, gfp);
	} while (!result && !mr);

	spin_lock_bh(&conn->lock);
	mr_wait_end(conn);
	spin_unlock_bh(&conn->lock);
	return mr ?: ERR_PTR(result < 0 ? -EINTR : smbrdma_check_open(conn));
}

/*
 * The reserve is an MR of the largest size, for which a registration can wait during reclaim.
 * A connection that never registers needs none, so the first registration makes it.
 */
static struct smbrdma_mr *create_reserve(struct smbrdma_conn *conn, gfp_t gfp)
{
	struct smbrdma_mr *mr = try_to_grow(conn, conn->qp.max_mr_pages, gfp);

	spin_lock_bh(&conn->lock);
	if (!conn->mrs.reserve)
		WRITE_ONCE(conn->mrs.reserve, mr);
	spin_unlock_bh(&conn->lock);
	return mr;
}

/* Returns an MR for @pages pages. With @may_wait, a lack of memory makes it wait for one. */
static struct smbrdma_mr *mr_get(struct smbrdma_conn *conn, u32 pages, gfp_t gfp, bool may_wait)
{
	struct smbrdma_mr *mr = NULL;

	smbrdma_assert_active(conn);

	if (may_wait && unlikely(!READ_ONCE(conn->mrs.reserve)))
		mr = create_reserve(conn, gfp);
	mr = mr ?: take_free(conn, pages);
	if (mr)
		return mr;
	if (!may_wait)
		return pool_grow(conn, pages, gfp);

	mr = try_to_grow(conn, pages, gfp);
	if (!mr && !READ_ONCE(conn->mrs.reserve))
		mr = grow_urgently(conn, pages, gfp);
	return mr ?: wait_for_free(conn, pages, gfp);
}

/* Without LOCAL_INV, MRs are allocated anew and so swap indices; they must share one counter. */
static u8 next_key(struct smbrdma_conn *conn, struct smbrdma_mr *mr)
{
	if (smbrdma_has_quirk(conn, NO_LOCAL_INV))
		return atomic_inc_return(&conn->mrs.last_key);
	return ++mr->key;
}

/* Maps as much of @from as one MR can cover, at least a byte, and advances @from past it. */
static int mr_map(struct smbrdma_conn *conn, struct smbrdma_mr *mr, struct iov_iter *from,
		  u32 pages, enum dma_data_direction direction)
{
	struct ib_device *device = conn->qp.device;
	size_t before = iov_iter_count(from);
	struct ib_mr *ib_mr;
	int entries, mapped;

	smbrdma_assert_active(conn);

	if (!mr->ib_mr && alloc_ib_mr(conn, mr))
		return -ENOMEM;
	ib_mr = mr->ib_mr;

	entries = smbrdma_iter_to_sg(device, from, mr->sg, pages);
	if (entries < 0)
		return entries;

	mapped = smbrdma_dma_map_sg(device, mr->sg, entries, direction);
	if (mapped <= 0)
		return -ENOMEM;
	mr->nr_entries = entries;
	mr->direction = direction;

	if (ib_map_mr_sg(ib_mr, mr->sg, mapped, NULL, conn->qp.mr_page_size) < 0 || !ib_mr->length)
		return -EIO;
	/* DMA mapping may have added a gap, at which the MR ends: give back the rest. */
	iov_iter_revert(from, before - iov_iter_count(from) - ib_mr->length);

	/*
	 * Randomise the IOVA, so that it leaks no DMA address; keep it low, so that the MR
	 * cannot wrap.
	 */
	ib_mr->iova = (u64)(get_random_u32() >> 1) << 32 | offset_in_page(ib_mr->iova);
	ib_update_fast_reg_key(ib_mr, next_key(conn, mr));
	return 0;
}

/*
 * Returns the free MR that can best be spared, if any. The reserve stays, and so does
 * one of the smallest size, with which light use allocates nothing.
 */
static struct smbrdma_mr *find_spare(struct smbrdma_conn *conn)
{
	bool kept_small = false;
	struct smbrdma_mr *mr;

	lockdep_assert_held(&conn->lock);

	list_for_each_entry(mr, &conn->mrs.free, node) {
		if (mr == conn->mrs.reserve)
			continue;
		if (mr->capacity > MIN_PAGES || kept_small)
			return mr;
		kept_small = true;
	}
	return NULL;
}

static void schedule_trim(struct smbrdma_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	smbrdma_assert_active(conn);

	conn->mrs.trimming = find_spare(conn);
	if (conn->mrs.trimming)
		queue_delayed_work(smbrdma_mgmt_wq, &conn->mrs.trim_work, TRIM_INTERVAL);
}

/*
 * Frees as many MRs as were never needed at once since the last run. An MR's own idle
 * time would say nothing, since they are taken in turn.
 */
void smbrdma_mr_trim(struct work_struct *work)
{
	struct smbrdma_conn *conn = container_of(work, typeof(*conn), mrs.trim_work.work);
	struct smbrdma_mr_pool *mrs = &conn->mrs;
	struct smbrdma_mr *mr;
	unsigned int noio;

	if (!smbrdma_conn_get_active(conn))
		return;

	/* Reclaim may wait for teardown, and that for our active reference. */
	noio = memalloc_noio_save();
	spin_lock_bh(&conn->lock);
	while (conn->state != SMBRDMA_STATE_CLOSED && (mr = find_spare(conn)) &&
	       mrs->count > mrs->peak) {
		list_del(&mr->node);
		mrs->count--;
		spin_unlock_bh(&conn->lock);
		mr_destroy(conn, mr);
		cond_resched();
		spin_lock_bh(&conn->lock);
	}
	mrs->peak = mrs->used;
	schedule_trim(conn);
	spin_unlock_bh(&conn->lock);
	memalloc_noio_restore(noio);
	smbrdma_conn_put_active(conn);
}

/* Returns @mr to the pool. It is invalid, and has no work request pending. */
static void mr_put(struct smbrdma_conn *conn, struct smbrdma_mr *mr)
{
	smbrdma_assert_active(conn);

	mr_unmap(conn, mr);

	spin_lock_bh(&conn->lock);
	list_move_tail(&mr->node, &conn->mrs.free);
	conn->mrs.used--;
	if (!conn->mrs.trimming)
		schedule_trim(conn);
	if (conn->mrs.waiters)
		wake_up_all(&conn->mrs.wait);
	spin_unlock_bh(&conn->lock);
}

/* Notes the peer's Send With Invalidate. Replies come roughly in order, so the search is short. */
void smbrdma_mr_remote_invalidated(struct smbrdma_conn *conn, u32 rkey)
{
	struct smbrdma_mr *mr;

	lockdep_assert_held(&conn->lock);

	trace_smbrdma_remote_invalidate(conn->id, rkey);
	smbrdma_count(conn, INVALIDATIONS_RECEIVED, 1);
	if (smbrdma_has_quirk(conn, FALSE_INVALIDATION))
		return;

	list_for_each_entry(mr, &conn->mrs.in_use, node) {
		if (mr->valid && mr->ib_mr->rkey == rkey) {
			mr->valid = false;
			return;
		}
	}
}

/* For teardown. It needs no lock: the QP is gone, and nobody has an active reference. */
void smbrdma_mr_dereg_all(struct smbrdma_conn *conn)
{
	struct smbrdma_mr *mr, *next;

	list_for_each_entry_safe(mr, next, &conn->mrs.free, node) {
		list_del(&mr->node);
		mr_destroy(conn, mr);
	}
	list_for_each_entry(mr, &conn->mrs.in_use, node) {
		dereg_ib_mr(mr);
		mr_unmap(conn, mr);
	}
}

void smbrdma_mr_free_all(struct smbrdma_conn *conn)
{
	struct smbrdma_mr *mr, *next;

	list_for_each_entry_safe(mr, next, &conn->mrs.in_use, node)
		mr_destroy(conn, mr);
}

#define ACCESS_FLAGS (SMBRDMA_REMOTE_READ | SMBRDMA_REMOTE_WRITE)

static void mr_wr_done(struct smbrdma_conn *conn, struct smbrdma_wr_chain *chain, int error)
{
	struct smbrdma_mr *mr = container_of(chain, typeof(*mr), chain);

	lockdep_assert_held(&conn->lock);

	conn->qp.mr_slots++;
	mr->wr_pending = false;
	if (mr->timing.op == SMBRDMA_OP_INVALIDATE && !error) {
		mr->valid = false;
		smbrdma_count(conn, LOCAL_INVALIDATIONS, 1);
	}
	smbrdma_timing_end(conn, &mr->timing, error);
	if (wq_has_sleeper(&conn->mrs.wait))
		wake_up_all(&conn->mrs.wait);
}

static bool has_slot(struct smbrdma_conn *conn)
{
	return READ_ONCE(conn->qp.mr_slots) || smbrdma_is_closed(conn);
}

/* Waits for a send queue slot, and takes conn->lock even if it returns false, for CLOSED. */
static bool lock_with_slot(struct smbrdma_conn *conn) __acquires(&conn->lock)
{
	spin_lock_bh(&conn->lock);
	while (!has_slot(conn)) {
		mr_wait_begin(conn);
		spin_unlock_bh(&conn->lock);
		smbrdma_wait_or_abort(conn, conn->mrs.wait, has_slot(conn));
		spin_lock_bh(&conn->lock);
		mr_wait_end(conn);
	}
	return conn->state != SMBRDMA_STATE_CLOSED;
}

static void add_mr_wr(struct smbrdma_conn *conn, struct smbrdma_mr *mr, enum smbrdma_op op)
{
	lockdep_assert_held(&conn->lock);

	conn->qp.mr_slots--;
	mr->wr_pending = true;
	mr->chain.done = mr_wr_done;
	smbrdma_timing_begin(conn, &mr->timing, op, mr->ib_mr->length);
	smbrdma_sq_add(conn, &mr->chain, &mr->reg_wr.wr);
}

/* Adds the REG_MR, with only the access asked for. Returns false if the connection has closed. */
static bool register_mr(struct smbrdma_conn *conn, struct smbrdma_mr *mr, unsigned int flags)
{
	bool alive;

	mr->reg_wr = (struct ib_reg_wr){
		.wr.opcode = IB_WR_REG_MR,
		.mr = mr->ib_mr,
		.key = mr->ib_mr->rkey,
	};
	if (flags & SMBRDMA_REMOTE_READ)
		mr->reg_wr.access |= IB_ACCESS_REMOTE_READ;
	if (flags & SMBRDMA_REMOTE_WRITE)
		mr->reg_wr.access |= IB_ACCESS_REMOTE_WRITE | IB_ACCESS_LOCAL_WRITE;

	alive = lock_with_slot(conn);
	if (alive) {
		mr->valid = true;
		smbrdma_count(conn, REGISTRATIONS, 1);
		smbrdma_count(conn, REGISTERED_BYTES, mr->ib_mr->length);
		add_mr_wr(conn, mr, SMBRDMA_OP_REGISTER);
	}
	spin_unlock_bh(&conn->lock);
	return alive;
}

static bool wr_completed(struct smbrdma_conn *conn, struct smbrdma_mr *mr)
{
	return !READ_ONCE(mr->wr_pending) || smbrdma_is_closed(conn);
}

/* Waits until the registration's work requests have completed, or the connection has closed. */
static void wait_for_wrs(struct smbrdma_registration *registration)
{
	struct smbrdma_conn *conn = registration->conn;
	struct smbrdma_mr *mr;

	list_for_each_entry_reverse(mr, &registration->mrs, sibling) {
		if (wr_completed(conn, mr))
			continue;

		spin_lock_bh(&conn->lock);
		smbrdma_sq_post(conn);
		spin_unlock_bh(&conn->lock);
		smbrdma_wait_or_abort(conn, conn->mrs.wait, wr_completed(conn, mr));
	}
}

/*
 * Waits until the rkeys are valid, for a caller that may pass them to the peer by other
 * means than a message on this connection.
 */
int smbrdma_registration_wait(struct smbrdma_registration *registration)
{
	struct smbrdma_conn *conn = registration->conn;

	wait_for_wrs(registration);
	return smbrdma_is_closed(conn) ? smbrdma_check_open(conn) : 0;
}

static void add_local_inv(struct smbrdma_conn *conn, struct smbrdma_mr *mr)
{
	if (lock_with_slot(conn) && mr->valid) {
		mr->reg_wr.wr = (struct ib_send_wr){
			.opcode = IB_WR_LOCAL_INV,
			.ex.invalidate_rkey = mr->ib_mr->rkey,
		};
		add_mr_wr(conn, mr, SMBRDMA_OP_INVALIDATE);
	}
	spin_unlock_bh(&conn->lock);
}

/* Ends the peer's access without a work request. If that fails, teardown has to end it. */
static void invalidate_by_dereg(struct smbrdma_conn *conn, struct smbrdma_mr *mr)
{
	unsigned int noio;
	bool ready;
	int err;

	/* smbrdma_mr_remote_invalidated() looks at the ib_mr of every MR that is valid. */
	spin_lock_bh(&conn->lock);
	ready = mr->valid && !mr->wr_pending;
	if (ready) {
		mr->valid = false;
		smbrdma_count(conn, LOCAL_INVALIDATIONS, 1);
	}
	spin_unlock_bh(&conn->lock);
	if (!ready)
		return;

	/* The driver may allocate, and the caller may be completing writeback. */
	noio = memalloc_noio_save();
	err = ib_dereg_mr(mr->ib_mr);
	memalloc_noio_restore(noio);
	if (!err) {
		mr->ib_mr = NULL;
		return;
	}
	spin_lock_bh(&conn->lock);
	mr->valid = true;
	smbrdma_conn_close_locked(conn, SMBRDMA_REASON_QUEUE_ERROR);
	spin_unlock_bh(&conn->lock);
}

/* Invalidates the rkeys that the peer has not. Returns whether all are known to be invalid. */
static bool invalidate_mrs(struct smbrdma_registration *registration)
{
	struct smbrdma_conn *conn = registration->conn;
	struct smbrdma_mr *mr;
	bool invalidated = true;

	smbrdma_assert_active(conn);

	wait_for_wrs(registration);
	list_for_each_entry(mr, &registration->mrs, sibling) {
		if (!READ_ONCE(mr->valid))
			continue;

		if (smbrdma_has_quirk(conn, NO_LOCAL_INV))
			invalidate_by_dereg(conn, mr);
		else
			add_local_inv(conn, mr);
	}
	wait_for_wrs(registration);

	spin_lock_bh(&conn->lock);
	list_for_each_entry(mr, &registration->mrs, sibling)
		invalidated &= !mr->valid && !mr->wr_pending;
	spin_unlock_bh(&conn->lock);
	return invalidated;
}

/**
 * smbrdma_deregister() - end the peer's access to registered memory
 * @registration: from smbrdma_register(); it is freed
 *
 * It returns once the peer can no longer reach the memory, whether or not the peer
 * invalidated the rkeys. It cannot fail, and works after the connection has ended or
 * been released.
 *
 * Context: Process context. May sleep.
 */
void smbrdma_deregister(struct smbrdma_registration *registration)
{
	struct smbrdma_conn *conn = registration->conn;
	struct smbrdma_mr *mr, *next;
	bool invalidated = false;
	LIST_HEAD(mrs);

	if (registration->descriptors != &registration->only)
		kvfree(registration->descriptors);

	if (smbrdma_conn_get_active(conn)) {
		invalidated = invalidate_mrs(registration);
		/*
		 * The registration is part of its first MR, so take the list out before
		 * that returns to the pool.
		 */
		if (invalidated)
			list_splice(&registration->mrs, &mrs);
		list_for_each_entry_safe(mr, next, &mrs, sibling)
			mr_put(conn, mr);
		smbrdma_conn_put_active(conn);
	}
	if (!invalidated)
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

/*
 * Maps @memory to as many MRs as it needs. Even on failure, *@result must be
 * deregistered if set.
 */
static int map_mrs(struct smbrdma_conn *conn, struct iov_iter memory, unsigned int flags, gfp_t gfp,
		   struct smbrdma_registration **result)
{
	struct smbrdma_registration *registration = NULL;
	int err = 0;

	while (!err && iov_iter_count(&memory)) {
		u32 pages = iov_iter_npages(&memory, conn->qp.max_mr_pages);
		/* Wait only for the first MR: waiting while holding one could deadlock. */
		bool may_wait = !registration && conn->flags & SMBRDMA_RECLAIM;
		struct smbrdma_mr *mr;

		if (registration && flags & SMBRDMA_REGISTER_SINGLE)
			return -EMSGSIZE;
		mr = mr_get(conn, pages, gfp, may_wait);
		if (IS_ERR(mr))
			return PTR_ERR(mr);

		if (!registration) {
			registration = &mr->registration;
			*registration = (struct smbrdma_registration){ .conn = conn };
			INIT_LIST_HEAD(&registration->mrs);
			kref_get(&conn->refs);
			*result = registration;
		}
		list_add_tail(&mr->sibling, &registration->mrs);
		registration->count++;
		err = mr_map(conn, mr, &memory, pages, direction_for(flags));
	}
	return err;
}

/* Adds a REG_MR for each MR, and fills in its descriptor ([MS-SMBD] 2.2.3.1). */
static int register_mrs(struct smbrdma_registration *registration, unsigned int flags, gfp_t gfp)
{
	struct smbrdma_descriptor *descriptor = &registration->only;
	struct smbrdma_mr *mr;

	if (registration->count > 1)
		descriptor = kvmalloc_array(registration->count, sizeof(*descriptor), gfp);
	if (!descriptor)
		return -ENOMEM;
	registration->descriptors = descriptor;

	list_for_each_entry(mr, &registration->mrs, sibling) {
		if (!register_mr(registration->conn, mr, flags))
			return smbrdma_check_open(registration->conn);

		descriptor->offset = cpu_to_le64(mr->ib_mr->iova);
		descriptor->token = cpu_to_le32(mr->ib_mr->rkey);
		descriptor->length = cpu_to_le32(mr->ib_mr->length);
		descriptor++;
	}
	return 0;
}

/**
 * smbrdma_register() - let the peer RDMA Read or Write local memory
 * @conn: the connection
 * @memory: kernel pages, not a stack; all are registered, and the iterator is not
 *	advanced
 * @flags: SMBRDMA_REMOTE_READ, SMBRDMA_REMOTE_WRITE or both, and optionally
 *	SMBRDMA_REGISTER_SINGLE
 * @gfp: for its allocations; it must allow sleeping
 *
 * It does not wait for the REG_MRs to complete: the rkeys are valid by the time any
 * later message reaches the peer. It may wait for a send queue slot and, with
 * SMBRDMA_RECLAIM, for a free MR. The memory belongs to the device until
 * smbrdma_deregister().
 *
 * Context: Process context. May sleep.
 * Return: The registration, or an ERR_PTR(): -EINVAL; -EMSGSIZE if
 *	SMBRDMA_REGISTER_SINGLE cannot be met; -ENOBUFS at SMBRDMA_MAX_REGIONS; -EFAULT
 *	or -EIO if the pages cannot be mapped; -ENOMEM; -EINTR; or what smbrdma_send()
 *	gives on a connection that is not established.
 */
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

	err = smbrdma_check_open(conn);
	if (err || !smbrdma_conn_get_active(conn))
		return ERR_PTR(smbrdma_check_open(conn));

	/* ib_alloc_mr() takes no gfp flags, and must not recurse into writeback. */
	noio = memalloc_noio_save();
	err = map_mrs(conn, *memory, flags, gfp, &registration);
	if (!err)
		err = register_mrs(registration, flags, gfp);
	memalloc_noio_restore(noio);
	smbrdma_conn_put_active(conn);

	if (err && registration)
		smbrdma_deregister(registration);
	return err ? ERR_PTR(err) : registration;
}
EXPORT_SYMBOL_GPL(smbrdma_register);

/**
 * smbrdma_descriptors() - get the buffer descriptors of a registration
 * @registration: from smbrdma_register()
 * @count: set to their number, which is at least 1
 *
 * Context: Any context.
 * Return: The descriptors in wire format and in the order of the memory, valid
 *	until smbrdma_deregister().
 */
const struct smbrdma_descriptor *smbrdma_descriptors(
	const struct smbrdma_registration *registration, unsigned int *count)
{
	*count = registration->count;
	return registration->descriptors;
}
EXPORT_SYMBOL_GPL(smbrdma_descriptors);
