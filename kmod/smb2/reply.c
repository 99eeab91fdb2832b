// SPDX-License-Identifier: GPL-2.0
/*
 * One reply in SMB2 mode: its memory, its translation, and the room that it takes until it
 * has been sent. What translation looks at is always copied. The rest is copied to the
 * pool or, if it is spliced, stays in the server's pages.
 */
#include <linux/mm.h>
#include <linux/slab.h>

#include "conn/send.h"
#include "reply.h"

/* No new reply starts while two or more in flight hold this much memory. */
#define HELD_LIMIT (4 * SZ_1M)
/* Ranges for a reply that starts inside a page, or that mixes spliced and copied bytes */
#define SPARE_VECS 6U

static bool has_room(struct smb2_replies *out, u32 limit)
{
	u32 held = atomic_read(&out->held);

	return held < SMB2_QUEUE_SHARE || ((atomic_read(&out->count) < 2 || held < limit) &&
					   smbrdma_memory_has_room(0, SMBRDMA_FOR_SPEED));
}

/* Returns whether a new reply may start. If not, the socket is woken when one may. */
bool smbrdma_replies_check_room(struct smbrdma_smb2 *smb2)
{
	if (unlikely(test_bit(SMB2_REPLY_WAITS, &smb2->flags)))
		return false;
	if (likely(has_room(&smb2->out, HELD_LIMIT)))
		return true;

	/* Pairs with smbrdma_reply_put(). */
	smp_store_mb(smb2->out.wants_room, true);
	return has_room(&smb2->out, HELD_LIMIT);
}

static void reply_hold(struct smb2_reply *reply, u32 bytes)
{
	reply->held += bytes;
	atomic_add(bytes, &reply->smb2->out.held);
}

void smbrdma_reply_destroy(struct smb2_reply *reply)
{
	smbrdma_pages_put(&reply->pages);
	smbrdma_conn_charge(reply->smb2->conn, -(long)reply->charge);
	kvfree(reply);
}

/* The callback of the Send and of each RDMA Write */
void smbrdma_reply_put(void *context, int error)
{
	struct smb2_reply *reply = context;
	struct smbrdma_smb2 *smb2 = reply->smb2;
	struct smb2_replies *out = &smb2->out;

	if (unlikely(error))
		WRITE_ONCE(reply->lost, true);
	if (!refcount_dec_and_test(&reply->refs))
		return;

	/* A lost reply stays unsent, so that Samba sends a lease break again on another channel. */
	if (likely(!reply->lost))
		atomic_sub(reply->written, &out->unsent);
	atomic_sub(reply->held, &out->held);
	smbrdma_reply_destroy(reply);
	/* Its barrier pairs with smbrdma_replies_check_room(). */
	atomic_dec_return(&out->count);

	/* Wake writers only at half the limit, so that each can write a batch. */
	if (unlikely(READ_ONCE(out->wants_room)) && has_room(out, HELD_LIMIT / 2)) {
		WRITE_ONCE(out->wants_room, false);
		smbrdma_smb2_wake(smb2, EPOLLOUT | EPOLLWRNORM);
	}
}

/* Each placed READ was pending, has a header of its own, and adds one range of either kind. */
static u32 ranges_for(u32 head_size)
{
	return 2 * min(head_size / SMB2_READ_REPLY_SIZE, 2 * SMB2_MAX_PENDING) + 1;
}

size_t smbrdma_reply_size(u32 head_size, u32 vecs)
{
	return sizeof(struct smb2_reply) + vecs * sizeof(struct bio_vec) +
	       ranges_for(head_size) * sizeof(struct kvec) + head_size;
}

/* It has room for @head_size bytes of its own, and for the ranges of @paged more. */
struct smb2_reply *smbrdma_reply_create(struct smbrdma_smb2 *smb2, u32 head_size, u32 paged)
{
	u32 vecs = paged ? smbrdma_pool_vecs(paged) + SPARE_VECS : 0;
	size_t size = smbrdma_reply_size(head_size, vecs);
	struct smb2_reply *reply;

	/* Charging a cgroup would cost a small reply as much as allocating it. */
	reply = kvmalloc(size, size > PAGE_SIZE ? GFP_KERNEL_ACCOUNT : GFP_KERNEL);
	if (!reply)
		return NULL;

	*reply = (struct smb2_reply){
		.smb2 = smb2,
		.refs = REFCOUNT_INIT(1),
		.length = head_size + paged,
		.head = (u8 *)reply + size - head_size,
		.head_size = head_size,
		.pages.vecs = reply->vecs,
		.max_vecs = vecs,
		.ranges = (void *)reply + struct_size(reply, vecs, vecs),
		.max_ranges = ranges_for(head_size),
	};
	reply_charge(reply, kmalloc_size_roundup(size));
	return reply;
}

/* Only the message's last range reaches beyond its head, and then to the end. */
int smbrdma_reply_keep(struct smb2_message *message, u8 *data, u32 length)
{
	struct translation *translation = container_of(message, struct translation, message);
	struct smb2_reply *reply = translation->reply;
	u32 in_head = min_t(u32, length, reply->head + reply->head_size - data);
	struct kvec *next = &reply->ranges[translation->nr_sent];

	if (translation->nr_sent && next[-1].iov_base + next[-1].iov_len == data) {
		next[-1].iov_len += in_head;
	} else {
		*next = (struct kvec){ data, in_head };
		translation->nr_sent++;
	}
	translation->sends_pages = in_head < length;
	message->length += length;
	return 0;
}

/* The data lies wholly in the head, or starts with the pages: smbrdma_channel_reply_needs(). */
static int reply_rdma_write(struct smb2_message *message, const void *descriptors, u32 count,
			    u8 *data, u32 length)
{
	struct translation *translation = container_of(message, struct translation, message);
	struct smb2_reply *reply = translation->reply;
	struct iov_iter memory;
	const struct smbrdma_transfer transfer = {
		.op = SMBRDMA_OP_WRITE,
		.memory = &memory,
		.descriptors = descriptors,
		.nr_descriptors = count,
		.gfp = GFP_KERNEL,
		.done = smbrdma_reply_put,
		.context = reply,
	};
	struct kvec *range;

	if (reply->pages.length) {
		iov_iter_bvec(&memory, ITER_SOURCE, reply->vecs, reply->pages.count, length);
	} else {
		range = &reply->ranges[reply->max_ranges - ++translation->nr_placed];
		*range = (struct kvec){ data, length };
		iov_iter_kvec(&memory, ITER_SOURCE, range, 1, length);
	}

	/* The transfer copies the descriptors, which can outweigh the data. */
	if (count > 1) {
		reply_charge(reply, count * sizeof(struct smbrdma_descriptor));
		reply_hold(reply, count * sizeof(struct smbrdma_descriptor));
	}
	refcount_inc(&reply->refs);
	if (!smbrdma_rw_add(reply->smb2->conn, &transfer, false))
		return 0;
	refcount_dec(&reply->refs);
	return -1;
}

/* A reply's elements keep their size or shrink to an aligned one, so none is padded. */
const struct smb2_message_ops smbrdma_reply_ops = {
	.keep = smbrdma_reply_keep,
	.rdma_write = reply_rdma_write,
};

int smbrdma_reply_translate(struct smbrdma_smb2 *smb2, struct translation *translation, u32 length)
{
	u8 *head = translation->reply->head;

	if (smb2_is_opaque(head, length))
		smbrdma_conn_count(smb2->conn, SMBRDMA_COUNTER_SMB2_OPAQUE_MESSAGES, 1);
	return smbrdma_smb2_translate(smb2, false, &translation->message, head, length);
}

int smbrdma_reply_send(struct smbrdma_smb2 *smb2, const struct translation *translation)
{
	struct smb2_reply *reply = translation->reply;
	u32 paged = translation->sends_pages ? reply->pages.length : 0;
	struct iov_iter pieces[2];
	const struct smbrdma_message message = {
		.pieces = pieces,
		.nr_pieces = paged ? 2 : 1,
		.flags = translation->message.invalidate ? SMBRDMA_SEND_INVALIDATE : 0,
		.token = translation->message.rkey,
		.gfp = GFP_KERNEL_ACCOUNT,
		.done = smbrdma_reply_put,
		.context = reply,
	};
	int err;

	iov_iter_kvec(&pieces[0], ITER_SOURCE, reply->ranges, translation->nr_sent,
		      translation->message.length - paged);
	if (paged)
		iov_iter_bvec(&pieces[1], ITER_SOURCE, reply->vecs, reply->pages.count, paged);

	err = smbrdma_send_admitted(smb2->conn, &message);
	if (unlikely(err))
		smbrdma_smb2_fail(smb2, SMBRDMA_REASON_NO_RESOURCES);
	return err;
}

/* Counts a reply or a slice, whose last reference is about to go to the device, as in flight. */
void smbrdma_reply_launch(struct smb2_reply *reply)
{
	atomic_inc(&reply->smb2->out.count);
	/* Placed data counts too, or a client with many READs outstanding could pin all of it. */
	reply_hold(reply, sizeof(*reply) + reply->length);
}

/* Ends the connection, and returns the error for the write. */
int smbrdma_replies_fail(struct smbrdma_smb2 *smb2, enum smbrdma_reason reason)
{
	smbrdma_smb2_fail(smb2, reason);
	return smbrdma_check_open(smb2->conn);
}

/* As sendpage_ok(), for a range: one reference to @folio must be able to keep all of it. */
static bool can_refer_to(struct folio *folio, u32 offset, u32 size)
{
	return (offset + size <= PAGE_SIZE || offset + size <= folio_size(folio)) &&
	       !folio_test_slab(folio) && folio_ref_count(folio);
}

/*
 * Refers to the pages at the start of @from, for as long as enough ranges remain to copy
 * the rest of the reply. Returns whether it took any.
 */
static bool splice_pages(struct smb2_reply *reply, struct iov_iter *from)
{
	u32 wanted = min_t(size_t, reply_missing(reply), iov_iter_count(from)), left = wanted;
	u32 beyond = reply_missing(reply) - wanted, skip = from->iov_offset;
	struct smbrdma_pages pages = reply->pages;
	const struct bio_vec *vec = from->bvec;

	if (pages.count + smbrdma_pool_vecs(beyond + left) > reply->max_vecs)
		return false;

	for (; left; vec++, skip = 0) {
		u32 size = min(left, vec->bv_len - skip), offset = vec->bv_offset + skip;
		struct folio *folio = page_folio(vec->bv_page);

		/* A whole page spares the copy a range, and so always fits. */
		if (unlikely(size < PAGE_SIZE) &&
		    (!size ||
		     pages.count + smbrdma_pool_vecs(beyond + left - size) >= reply->max_vecs))
			break;
		offset += folio_page_idx(folio, vec->bv_page) * PAGE_SIZE;
		if (unlikely(!can_refer_to(folio, offset, size)))
			break;
		smbrdma_pages_add(&pages, folio, offset, size);
		left -= size;
	}

	reply->pages = pages;
	iov_iter_advance(from, wanted - left);
	if (!reply->prepaid)
		reply_charge(reply, wanted - left);
	return left < wanted;
}

int smbrdma_reply_fill(struct smbrdma_smb2 *smb2, struct iov_iter *from, bool splice)
{
	struct smbrdma_pool *pool = &smb2->out.pool;
	struct smb2_reply *reply = smb2->out.reply;
	size_t copied, size;
	void *space;

	if (reply->head_filled < reply->head_size) {
		copied = copy_from_iter(reply->head + reply->head_filled,
					reply->head_size - reply->head_filled, from);
		reply->head_filled += copied;
		return copied ? 0 : -EFAULT;
	}
	if (splice && iov_iter_is_bvec(from) && splice_pages(reply, from))
		return 0;

	size = pool->size;
	space = smbrdma_pool_prepare(pool);
	if (!space)
		return smbrdma_replies_fail(smb2, SMBRDMA_REASON_NO_RESOURCES);
	if (pool->size != size)
		smbrdma_smb2_schedule_trim(smb2);
	copied = copy_from_iter(space, min(pool->room, reply_missing(reply)), from);
	if (!copied)
		return -EFAULT;
	smbrdma_pool_take(pool, &reply->pages, copied);
	/* The pool is charged for its blocks. */
	if (reply->prepaid)
		reply_charge(reply, -copied);
	return 0;
}

/* Whether a new reply, or a new slice of one, may start */
bool smbrdma_replies_may_start(struct smbrdma_smb2 *smb2)
{
	return smbrdma_replies_check_room(smb2) && smbrdma_writable(smb2->conn);
}
