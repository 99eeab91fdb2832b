// SPDX-License-Identifier: GPL-2.0
/*
 * SMB2 mode, from the server to the client.
 *
 * A reply is gathered whole, over any number of calls, and then translated and sent from
 * where it lies. What translation looks at is always copied. The rest is copied to the
 * pool or, if it is spliced, stays in the server's pages.
 */
#include <linux/mm.h>
#include <linux/slab.h>

#include "conn/send.h"
#include "internal.h"

/* No new reply starts while two or more in flight hold this much memory. */
#define HELD_LIMIT (4 * SZ_1M)
/* A reply of up to this size is copied whole to its header's buffer. */
#define SMALL_REPLY 1024U
/* Ranges for a reply that starts inside a page, or that mixes spliced and copied bytes */
#define SPARE_VECS 6U

struct smb2_reply {
	struct smbrdma_smb2 *smb2;
	refcount_t refs; /* its writer's, its Send's, and one for each RDMA Write */
	bool lost; /* one of those failed */
	u32 length; /* of the message */
	u32 charge; /* memory charged for this structure, spliced pages and descriptors */
	u32 held; /* its part of out.held */

	/* The message is head, and then pages. */
	u8 *head;
	u32 head_size, head_filled;
	struct smbrdma_pages pages;
	u32 max_vecs;
	/* Ranges of head: those that are sent grow from the start, those placed from the end. */
	struct kvec *ranges;
	u32 max_ranges;
	struct bio_vec vecs[];
};

/* A reply that is being translated */
struct translation {
	struct smb2_message message;
	struct smb2_reply *reply;
	u32 nr_sent, nr_placed; /* ranges */
	bool sends_pages;
};

static bool has_room(struct smb2_replies *out, u32 limit)
{
	int count = atomic_read(&out->count);

	return !count ||
	       ((count < 2 || atomic_read(&out->held) < limit) && !smbrdma_memory_exhausted());
}

/* Returns whether a new reply may start. If not, the socket is woken when one may. */
bool smbrdma_replies_check_room(struct smbrdma_smb2 *smb2)
{
	if (likely(has_room(&smb2->out, HELD_LIMIT)))
		return true;

	/* Pairs with reply_put(). */
	smp_store_mb(smb2->out.wants_room, true);
	return has_room(&smb2->out, HELD_LIMIT);
}

static u32 reply_missing(const struct smb2_reply *reply)
{
	return reply->length - reply->head_filled - reply->pages.length;
}

static void reply_hold(struct smb2_reply *reply, u32 bytes)
{
	reply->held += bytes;
	atomic_add(bytes, &reply->smb2->out.held);
}

static void reply_charge(struct smb2_reply *reply, u32 bytes)
{
	reply->charge += bytes;
	smbrdma_conn_charge(reply->smb2->conn, bytes);
}

static void reply_destroy(struct smb2_reply *reply)
{
	smbrdma_pages_put(&reply->pages);
	smbrdma_conn_charge(reply->smb2->conn, -(long)reply->charge);
	kvfree(reply);
}

/* The callback of the Send and of each RDMA Write */
static void reply_put(void *context, int error)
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
		atomic_sub(SMBRDMA_PREFIX_SIZE + reply->length, &out->unsent);
	atomic_sub(reply->held, &out->held);
	reply_destroy(reply);
	/* Its barrier pairs with smbrdma_replies_check_room(). */
	atomic_dec_return(&out->count);

	/* Wake writers only at half the limit, so that each can write a batch. */
	if (unlikely(READ_ONCE(out->wants_room)) && has_room(out, HELD_LIMIT / 2)) {
		WRITE_ONCE(out->wants_room, false);
		smbrdma_smb2_wake(smb2, EPOLLOUT | EPOLLWRNORM);
	}
}

static struct smb2_reply *reply_create(struct smbrdma_smb2 *smb2, u32 length, u32 head_size)
{
	u32 vecs = length > head_size ? smbrdma_pool_vecs(length - head_size) + SPARE_VECS : 0;
	/* Each placed READ was pending, has a header of its own, and adds one range of either kind. */
	u32 ranges = 2 * min(head_size / SMB2_READ_REPLY_SIZE, 2 * SMB2_MAX_PENDING) + 1;
	struct smb2_reply *reply;
	size_t size = struct_size(reply, vecs, vecs) + ranges * sizeof(struct kvec) + head_size;

	/* Charging a cgroup would cost a small reply as much as allocating it. */
	reply = kvmalloc(size, size > PAGE_SIZE ? GFP_KERNEL_ACCOUNT : GFP_KERNEL);
	if (!reply)
		return NULL;

	*reply = (struct smb2_reply){
		.smb2 = smb2,
		.refs = REFCOUNT_INIT(1),
		.length = length,
		.head = (u8 *)reply + size - head_size,
		.head_size = head_size,
		.pages.vecs = reply->vecs,
		.max_vecs = vecs,
		.ranges = (void *)reply + struct_size(reply, vecs, vecs),
		.max_ranges = ranges,
	};
	reply_charge(reply, kmalloc_size_roundup(size));
	return reply;
}

/* Only the message's last range reaches beyond its head, and then to the end. */
static int reply_keep(struct smb2_message *message, u8 *data, u32 length)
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
		.done = reply_put,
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
static const struct smb2_message_ops reply_ops = {
	.keep = reply_keep,
	.rdma_write = reply_rdma_write,
};

static int send_translated(struct smbrdma_smb2 *smb2, const struct translation *translation)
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
		.done = reply_put,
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

/* Sends the whole reply, whose Send takes over the writer's reference; or ends the connection. */
static void submit(struct smbrdma_smb2 *smb2)
{
	struct smb2_replies *out = &smb2->out;
	struct smb2_reply *reply = out->reply;
	struct translation translation = { .message.ops = &reply_ops, .reply = reply };

	lockdep_assert_held(&out->lock);

	out->reply = NULL;
	out->head.size = 0;
	atomic_inc(&out->count);
	/* Placed data counts too, or a client with many READs outstanding could pin all of it. */
	reply_hold(reply, sizeof(*reply) + reply->length);
	WRITE_ONCE(out->mid_frame, false);

	if (smb2_is_opaque(reply->head, reply->length))
		smbrdma_conn_count(smb2->conn, SMBRDMA_COUNTER_SMB2_OPAQUE_MESSAGES, 1);
	if (smbrdma_smb2_translate(smb2, false, &translation.message, reply->head, reply->length) ||
	    send_translated(smb2, &translation))
		reply_put(reply, -EPIPE);
}

/* Ends the connection, and returns the error for the write. */
static int fail(struct smbrdma_smb2 *smb2, enum smbrdma_reason reason)
{
	smbrdma_smb2_fail(smb2, reason);
	return smbrdma_check_open(smb2->conn);
}

/* Gathers a frame's first bytes, and then allocates its reply. */
static int write_head(struct smbrdma_smb2 *smb2, struct iov_iter *from)
{
	struct smb2_replies *out = &smb2->out;
	struct smb2_frame_head *head = &out->head;
	u8 *message = head->bytes + SMBRDMA_PREFIX_SIZE;
	u32 length, size = SMBRDMA_PREFIX_SIZE + SMB2_READ_REPLY_SIZE;
	size_t copied = copy_from_iter(head->bytes + head->size, size - head->size, from);

	if (!copied)
		return -EFAULT;
	head->size += copied;
	/* One copy is cheaper than two, even if a short frame has to give some back. */
	size = SMBRDMA_PREFIX_SIZE + smb2_frame_length(head);
	if (head->size > size) {
		iov_iter_revert(from, head->size - size);
		head->size = size;
	}
	WRITE_ONCE(out->mid_frame, true);
	if (unlikely(head->bytes[0]))
		return fail(smb2, head->bytes[0] == NETBIOS_REFUSAL ?
					  SMBRDMA_REASON_SERVER_REFUSED :
					  SMBRDMA_REASON_BAD_REPLY);
	if (smb2_head_missing(head, SMB2_READ_REPLY_SIZE))
		return 0;

	length = smb2_frame_length(head);
	if (unlikely(!length))
		return fail(smb2, SMBRDMA_REASON_BAD_REPLY);
	size = length <= SMALL_REPLY ? length : smbrdma_channel_reply_needs(message, length);
	out->reply = reply_create(smb2, length, size);
	if (!out->reply)
		return fail(smb2, SMBRDMA_REASON_NO_RESOURCES);

	out->reply->head_filled = head->size - SMBRDMA_PREFIX_SIZE;
	memcpy(out->reply->head, message, out->reply->head_filled);
	smbrdma_pool_align(&out->pool);
	return 0;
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
	reply_charge(reply, wanted - left);
	return left < wanted;
}

static int write_body(struct smbrdma_smb2 *smb2, struct iov_iter *from, bool splice)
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
		return fail(smb2, SMBRDMA_REASON_NO_RESOURCES);
	if (pool->size != size)
		smbrdma_smb2_schedule_trim(smb2);
	copied = copy_from_iter(space, min(pool->room, reply_missing(reply)), from);
	if (!copied)
		return -EFAULT;
	smbrdma_pool_take(pool, &reply->pages, copied);
	return 0;
}

/*
 * Writes until @from is empty or, with -EAGAIN, a new frame must wait for room. With
 * @splice it may keep the pages of @from instead of copying them.
 */
int smbrdma_smb2_write(struct smbrdma_smb2 *smb2, struct iov_iter *from, bool splice)
{
	struct smb2_replies *out = &smb2->out;
	int err;

	if (mutex_lock_killable(&out->lock))
		return -EINTR;
	do {
		size_t before = iov_iter_count(from);

		err = smbrdma_check_open(smb2->conn);
		if (err || !before)
			break;

		if (out->reply)
			err = write_body(smb2, from, splice);
		else if (out->head.size ||
			 (smbrdma_replies_check_room(smb2) && smbrdma_writable(smb2->conn)))
			err = write_head(smb2, from);
		else
			err = -EAGAIN;
		atomic_add(before - iov_iter_count(from), &out->unsent);

		if (!err && out->reply && !reply_missing(out->reply))
			submit(smb2);
	} while (!err && iov_iter_count(from));
	mutex_unlock(&out->lock);
	return err;
}

/* For SIOCOUTQ: the bytes, as the server wrote them, of replies whose Send has not completed */
int smbrdma_smb2_unsent(struct smbrdma_smb2 *smb2)
{
	return atomic_read(&smb2->out.unsent);
}

void smbrdma_replies_trim(struct smbrdma_smb2 *smb2)
{
	if (mutex_trylock(&smb2->out.lock)) {
		smbrdma_pool_trim(&smb2->out.pool);
		mutex_unlock(&smb2->out.lock);
	}
}

void smbrdma_replies_init(struct smbrdma_smb2 *smb2)
{
	mutex_init(&smb2->out.lock);
	smbrdma_pool_init(&smb2->out.pool, smb2->conn, GFP_KERNEL_ACCOUNT);
}

void smbrdma_replies_destroy(struct smbrdma_smb2 *smb2)
{
	if (smb2->out.reply)
		reply_destroy(smb2->out.reply);
	smbrdma_pool_destroy(&smb2->out.pool);
}
