// SPDX-License-Identifier: GPL-2.0
/*
 * Opening memory to the peer, and closing it again. A registration is not
 * posted by itself: it goes with the message that tells the peer of it.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "region.h"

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
