// SPDX-License-Identifier: GPL-2.0
/*
 * SMB2 mode, from the server to the client.
 *
 * A reply is gathered whole, over any number of calls, and then translated and sent from
 * where it lies. What translation looks at is always copied. The rest is copied to the
 * pool or, if it is spliced, stays in the server's pages.
 *
 * A large reply for which the host has no room is paced: its head is translated at once,
 * and the rest is placed or sent a slice at a time, as the server writes it. Only a large
 * compound has to wait for memory.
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
	bool prepaid; /* the data that it still lacks has been charged */
	u32 length; /* of the message, or of the slice */
	u32 written; /* its part of out.unsent */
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

/* What is still to be done for a paced reply */
struct smb2_paced {
	struct smb2_reply *header; /* the head of the frame, with no pages */
	struct smb2_message message; /* its translation */
	u32 nr_ranges; /* of header, which are sent */
	u32 missing; /* bytes of the frame that the server has yet to write */
	/* Those bytes are sent through ctx, or else placed or dropped. */
	bool is_inline;
	struct smbrdma_send_ctx ctx;
	u32 placed, to_place;
	u32 nr_descriptors;
	struct smbrdma_descriptor *descriptors;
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

static void reply_charge(struct smb2_reply *reply, int bytes)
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
		atomic_sub(reply->written, &out->unsent);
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

/* Each placed READ was pending, has a header of its own, and adds one range of either kind. */
static u32 ranges_for(u32 head_size)
{
	return 2 * min(head_size / SMB2_READ_REPLY_SIZE, 2 * SMB2_MAX_PENDING) + 1;
}

static size_t reply_size(u32 head_size, u32 vecs)
{
	return sizeof(struct smb2_reply) + vecs * sizeof(struct bio_vec) +
	       ranges_for(head_size) * sizeof(struct kvec) + head_size;
}

/* It has room for @head_size bytes of its own, and for the ranges of @paged more. */
static struct smb2_reply *reply_create(struct smbrdma_smb2 *smb2, u32 head_size, u32 paged)
{
	u32 vecs = paged ? smbrdma_pool_vecs(paged) + SPARE_VECS : 0;
	size_t size = reply_size(head_size, vecs);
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

static int translate(struct smbrdma_smb2 *smb2, struct translation *translation, u32 length)
{
	u8 *head = translation->reply->head;

	if (smb2_is_opaque(head, length))
		smbrdma_conn_count(smb2->conn, SMBRDMA_COUNTER_SMB2_OPAQUE_MESSAGES, 1);
	return smbrdma_smb2_translate(smb2, false, &translation->message, head, length);
}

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

/* Counts a reply or a slice, whose last reference is about to go to the device, as in flight. */
static void reply_launch(struct smb2_reply *reply)
{
	atomic_inc(&reply->smb2->out.count);
	/* Placed data counts too, or a client with many READs outstanding could pin all of it. */
	reply_hold(reply, sizeof(*reply) + reply->length);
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
	reply->written = SMBRDMA_PREFIX_SIZE + reply->length;
	reply_launch(reply);
	WRITE_ONCE(out->takes_rest, false);

	if (translate(smb2, &translation, reply->length) || send_translated(smb2, &translation))
		reply_put(reply, -EPIPE);
}

/* Ends the connection, and returns the error for the write. */
static int fail(struct smbrdma_smb2 *smb2, enum smbrdma_reason reason)
{
	smbrdma_smb2_fail(smb2, reason);
	return smbrdma_check_open(smb2->conn);
}

static int wait_for_memory(struct smbrdma_smb2 *smb2)
{
	WRITE_ONCE(smb2->out.takes_rest, false);
	set_bit(SMB2_REPLY_WAITS, &smb2->flags);
	smbrdma_smb2_retry_soon(smb2);
	return -EAGAIN;
}

/*
 * Allocates the reply for the frame whose head is whole. A large one borrows all that it
 * will need, or else has only its head and is paced. -EAGAIN means neither is possible.
 */
static int begin_reply(struct smbrdma_smb2 *smb2)
{
	struct smb2_replies *out = &smb2->out;
	u8 *message = out->head.bytes + SMBRDMA_PREFIX_SIZE;
	u32 length = smb2_frame_length(&out->head), size = length, borrowed = 0, paged;
	struct smb2_reply *reply;

	if (length > SMALL_REPLY)
		size = smbrdma_channel_reply_needs(message, length);
	paged = length - size;
	if (length > SMB2_SLICE) {
		borrowed = paged ?: kmalloc_size_roundup(reply_size(length, 0));
		if (!smbrdma_conn_borrow(smb2->conn, borrowed,
					 paged ? SMBRDMA_FOR_SPEED : SMBRDMA_FOR_PROGRESS)) {
			if (!paged)
				return wait_for_memory(smb2);
			borrowed = 0;
			paged = 0;
		}
	}

	reply = reply_create(smb2, size, paged);
	if (borrowed && (!reply || !paged))
		smbrdma_conn_charge(smb2->conn, -(long)borrowed);
	if (!reply)
		return fail(smb2, SMBRDMA_REASON_NO_RESOURCES);
	if (borrowed && paged) {
		reply->prepaid = true;
		reply->charge += borrowed;
	}

	reply->head_filled = out->head.size - SMBRDMA_PREFIX_SIZE;
	memcpy(reply->head, message, reply->head_filled);
	out->reply = reply;
	smbrdma_pool_align(&out->pool);
	return 0;
}

/* Gathers a frame's first bytes, and then allocates its reply. */
static int write_head(struct smbrdma_smb2 *smb2, struct iov_iter *from)
{
	struct smb2_replies *out = &smb2->out;
	struct smb2_frame_head *head = &out->head;
	u32 size = SMBRDMA_PREFIX_SIZE + SMB2_READ_REPLY_SIZE;
	size_t copied = copy_from_iter(head->bytes + head->size, size - head->size, from);

	/* A head that is whole already has waited for memory. */
	if (!copied && head->size < size)
		return -EFAULT;
	head->size += copied;
	/* One copy is cheaper than two, even if a short frame has to give some back. */
	size = SMBRDMA_PREFIX_SIZE + smb2_frame_length(head);
	if (head->size > size) {
		iov_iter_revert(from, head->size - size);
		head->size = size;
	}
	WRITE_ONCE(out->takes_rest, true);
	if (unlikely(head->bytes[0]))
		return fail(smb2, head->bytes[0] == NETBIOS_REFUSAL ?
					  SMBRDMA_REASON_SERVER_REFUSED :
					  SMBRDMA_REASON_BAD_REPLY);
	if (smb2_head_missing(head, SMB2_READ_REPLY_SIZE))
		return 0;

	if (unlikely(!smb2_frame_length(head)))
		return fail(smb2, SMBRDMA_REASON_BAD_REPLY);
	return begin_reply(smb2);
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
	/* The pool is charged for its blocks. */
	if (reply->prepaid)
		reply_charge(reply, -copied);
	return 0;
}

/* Saves the descriptors of a paced reply, whose data has yet to be written. */
static int paced_rdma_write(struct smb2_message *message, const void *descriptors, u32 count,
			    u8 *data, u32 length)
{
	struct smb2_reply *header = container_of(message, struct translation, message)->reply;
	struct smb2_paced *paced = header->smb2->out.paced;
	size_t size = array_size(count, sizeof(*paced->descriptors));

	paced->descriptors = kvmalloc(size, GFP_KERNEL);
	if (!paced->descriptors)
		return -1;
	memcpy(paced->descriptors, descriptors, size);
	paced->nr_descriptors = count;
	paced->to_place = length;
	reply_charge(header, size);
	return 0;
}

static const struct smb2_message_ops paced_ops = {
	.keep = reply_keep,
	.rdma_write = paced_rdma_write,
};

/* Starts the message of a paced reply that stays inline, with the translated head. */
static int begin_inline(struct smbrdma_smb2 *smb2, struct smb2_paced *paced)
{
	struct iov_iter head;
	int err;

	err = smbrdma_send_ctx_init(smb2->conn, &paced->ctx, paced->message.length,
				    GFP_KERNEL_ACCOUNT);
	paced->ctx.invalidate = paced->message.invalidate;
	paced->ctx.rkey = paced->message.rkey;
	iov_iter_kvec(&head, ITER_SOURCE, paced->header->ranges, paced->nr_ranges,
		      paced->message.length - paced->missing);
	err = err ?: smbrdma_send_ctx_copy(smb2->conn, &paced->ctx, &head);
	paced->ctx.may_pace = true;
	return err ? fail(smb2, SMBRDMA_REASON_NO_RESOURCES) : 0;
}

/* Translates out->reply, which has only the head of its frame. */
static int begin_pacing(struct smbrdma_smb2 *smb2)
{
	struct smb2_replies *out = &smb2->out;
	struct translation translation = { .message.ops = &paced_ops, .reply = out->reply };
	struct smb2_paced *paced = kzalloc(sizeof(*paced), GFP_KERNEL);
	u32 length = smb2_frame_length(&out->head);

	if (!paced)
		return fail(smb2, SMBRDMA_REASON_NO_RESOURCES);
	INIT_LIST_HEAD(&paced->ctx.fragments);
	paced->header = out->reply;
	paced->header->written = SMBRDMA_PREFIX_SIZE + length;
	paced->missing = length - paced->header->length;
	out->paced = paced;
	out->reply = NULL;
	WRITE_ONCE(out->takes_rest, false);
	smbrdma_conn_count(smb2->conn, SMBRDMA_COUNTER_SMB2_PAUSES, 1);

	if (translate(smb2, &translation, length))
		return smbrdma_check_open(smb2->conn);
	paced->message = translation.message;
	paced->nr_ranges = translation.nr_sent;
	paced->is_inline = translation.sends_pages;
	return paced->is_inline ? begin_inline(smb2, paced) : 0;
}

static void paced_free(struct smb2_replies *out)
{
	kvfree(out->paced->descriptors);
	kfree(out->paced);
	out->paced = NULL;
}

/* The server has written all of the frame: sends the last fragment, or the head. */
static void end_pacing(struct smbrdma_smb2 *smb2)
{
	struct smb2_paced *paced = smb2->out.paced;
	const struct translation translation = {
		.message = paced->message,
		.reply = paced->header,
		.nr_sent = paced->nr_ranges,
	};

	reply_launch(paced->header);
	if (paced->is_inline)
		smbrdma_send_ctx_finish(smb2->conn, &paced->ctx, reply_put, paced->header);
	else if (send_translated(smb2, &translation))
		reply_put(paced->header, -EPIPE);
	paced_free(&smb2->out);
	smb2->out.head.size = 0;
}

/* Starts the RDMA Write of the slice in out->reply, which takes over the writer's reference. */
static int place_slice(struct smbrdma_smb2 *smb2, struct smb2_paced *paced)
{
	struct smb2_reply *slice = smb2->out.reply;
	struct iov_iter memory;
	const struct smbrdma_transfer transfer = {
		.op = SMBRDMA_OP_WRITE,
		.memory = &memory,
		.descriptors = paced->descriptors,
		.nr_descriptors = paced->nr_descriptors,
		.remote_offset = paced->placed,
		.gfp = GFP_KERNEL,
		.done = reply_put,
		.context = slice,
	};

	smb2->out.reply = NULL;
	WRITE_ONCE(smb2->out.takes_rest, false);
	paced->placed += slice->length;
	iov_iter_bvec(&memory, ITER_SOURCE, slice->vecs, slice->pages.count, slice->length);
	reply_launch(slice);
	if (!smbrdma_rw_add(smb2->conn, &transfer, true))
		return 0;

	reply_put(slice, -EPIPE);
	return fail(smb2, SMBRDMA_REASON_NO_RESOURCES);
}

/* Whether a new reply, or a new slice of one, may start */
static bool may_start(struct smbrdma_smb2 *smb2)
{
	return smbrdma_replies_check_room(smb2) && smbrdma_writable(smb2->conn);
}

static int write_slice(struct smbrdma_smb2 *smb2, struct iov_iter *from, bool splice)
{
	struct smb2_replies *out = &smb2->out;
	struct smb2_paced *paced = out->paced;
	int err;

	if (!out->reply) {
		if (!may_start(smb2))
			return -EAGAIN;
		out->reply = reply_create(smb2, 0,
					  min(paced->to_place - paced->placed, SMB2_SLICE));
		if (!out->reply)
			return fail(smb2, SMBRDMA_REASON_NO_RESOURCES);
		smbrdma_pool_align(&out->pool);
		WRITE_ONCE(out->takes_rest, true);
	}
	err = write_body(smb2, from, splice);
	return err || reply_missing(out->reply) ? err : place_slice(smb2, paced);
}

static int write_paced(struct smbrdma_smb2 *smb2, struct iov_iter *from, bool splice)
{
	struct smb2_paced *paced = smb2->out.paced;
	size_t before = iov_iter_count(from);
	int err = 0;

	if (paced->is_inline) {
		err = smbrdma_send_ctx_copy(smb2->conn, &paced->ctx, from);
		if (err == -ENOMEM)
			err = fail(smb2, SMBRDMA_REASON_NO_RESOURCES);
	} else if (paced->placed < paced->to_place) {
		err = write_slice(smb2, from, splice);
	} else {
		/* Translation has cut off the rest of the frame. */
		iov_iter_advance(from, min_t(size_t, before, paced->missing));
	}
	paced->missing -= before - iov_iter_count(from);
	return err;
}

/* Passes on what the last write has completed: a reply, the head of a paced one, or its end. */
static int advance(struct smbrdma_smb2 *smb2)
{
	struct smb2_replies *out = &smb2->out;

	if (unlikely(out->paced)) {
		if (!out->paced->missing)
			end_pacing(smb2);
	} else if (out->reply && !reply_missing(out->reply)) {
		if (unlikely(out->reply->length < smb2_frame_length(&out->head)))
			return begin_pacing(smb2);
		submit(smb2);
	}
	return 0;
}

/*
 * Writes until @from is empty or, with -EAGAIN, it must wait for room. With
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

		if (unlikely(out->paced))
			err = write_paced(smb2, from, splice);
		else if (out->reply)
			err = write_body(smb2, from, splice);
		else if (out->head.size || may_start(smb2))
			err = write_head(smb2, from);
		else
			err = -EAGAIN;
		atomic_add(before - iov_iter_count(from), &out->unsent);
		err = err ?: advance(smb2);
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
	if (smb2->out.paced) {
		smbrdma_send_ctx_discard(smb2->conn, &smb2->out.paced->ctx);
		reply_destroy(smb2->out.paced->header);
		paced_free(&smb2->out);
	}
	if (smb2->out.reply)
		reply_destroy(smb2->out.reply);
	smbrdma_pool_destroy(&smb2->out.pool);
}
