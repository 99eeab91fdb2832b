// SPDX-License-Identifier: GPL-2.0
/*
 * SMB2 mode, from the client to the server.
 *
 * The intake moves frames from the receive buffers to a queue of pieces, and translates
 * them on the way. The data of WRITEs is fetched a little ahead of the reader, who gets
 * the pieces in order. Whoever reads or polls runs the intake, so a server that keeps up
 * needs no other thread; otherwise the work item does.
 *
 * A large frame that needs no translation stays in the receive buffers if it can, and
 * the reader copies it from there. While memory is short, the data of a WRITE is fetched
 * a slice at a time. Only a large compound then has to wait for memory.
 */
#include <linux/slab.h>

#include "internal.h"

/* Holds a channel request for each of the 8192 SMB2 credits that servers grant. */
#define QUEUE_LIMIT (4 * SZ_1M)
/* No further fetch starts while this much fetched data, of two WRITEs or more, is unread. */
#define FETCH_LIMIT (4 * SZ_1M)
/* Up to this size a copy costs less than going back to the receive buffers. */
#define SMALL_FRAME (SZ_4K + 512)

enum {
	FETCH_DONE,
	FETCH_RUNNING,
	FETCH_WAITING
};

/* The data of one WRITE */
struct smb2_fetch {
	struct list_head node;
	struct smbrdma_smb2 *smb2;
	int state; /* FETCH_*, or a negative errno */
	u32 length;
	u32 offset, slice; /* the part of it that pages are for: usually all */
	struct smbrdma_pages pages;
	struct bio_vec few[3];
	u32 nr_descriptors;
	struct smbrdma_descriptor descriptors[];
};

/* How far a piece has been read */
struct position {
	u32 byte; /* of its bytes */
	u32 vec; /* of its fetched data, and the offset in that range */
	u32 offset;
};

/*
 * Bytes of the translated stream, and the fetched data that follows them. A frame that
 * translation has cut into several pieces is stored in the last of them.
 */
struct smb2_piece {
	struct list_head node;
	const u8 *data;
	u32 length;
	u32 size; /* of storage */
	struct smb2_fetch *fetch;
	struct position read;
	u8 storage[];
};

/* A frame that is being translated */
struct request {
	struct smb2_message message;
	struct smbrdma_smb2 *smb2;
	struct smb2_piece *last;
	struct list_head earlier;
};

/* One run of the intake */
struct intake {
	struct smbrdma_smb2 *smb2;
	bool reader; /* the server is asking, and must get something whatever the limits */
	bool everything; /* take large frames too */
};

static void *queue_alloc(struct smbrdma_smb2 *smb2, size_t size)
{
	void *memory = kvmalloc(size, GFP_KERNEL);

	if (memory) {
		size = kmalloc_size_roundup(size);
		smb2->in.queued += size;
		smbrdma_conn_charge(smb2->conn, size);
	}
	return memory;
}

static void queue_free(struct smbrdma_smb2 *smb2, void *memory, size_t size)
{
	size = kmalloc_size_roundup(size);
	smb2->in.queued -= size;
	smbrdma_conn_charge(smb2->conn, -size);
	kvfree(memory);
}

static struct smb2_piece *piece_create(struct smbrdma_smb2 *smb2, u32 size)
{
	struct smb2_piece *piece = queue_alloc(smb2, struct_size(piece, storage, size));

	if (piece) {
		*piece = (struct smb2_piece){ .data = piece->storage, .size = size };
		INIT_LIST_HEAD(&piece->node);
	}
	return piece;
}

static void fetch_put_pages(struct smb2_requests *in, struct smb2_fetch *fetch)
{
	WRITE_ONCE(in->fetches, in->fetches - 1);
	in->fetched_bytes -= fetch->slice;
	smbrdma_pages_put(&fetch->pages);
	if (fetch->pages.vecs != fetch->few)
		kvfree(fetch->pages.vecs);
}

static void fetch_destroy(struct smbrdma_smb2 *smb2, struct smb2_fetch *fetch)
{
	if (fetch->state == FETCH_WAITING)
		list_del(&fetch->node);
	else
		fetch_put_pages(&smb2->in, fetch);
	queue_free(smb2, fetch, struct_size(fetch, descriptors, fetch->nr_descriptors));
}

/* Its fetch, if it has one, is not running. */
static void piece_destroy(struct smbrdma_smb2 *smb2, struct smb2_piece *piece)
{
	list_del(&piece->node);
	if (piece->fetch)
		fetch_destroy(smb2, piece->fetch);
	queue_free(smb2, piece, struct_size(piece, storage, piece->size));
}

static void pieces_destroy(struct smbrdma_smb2 *smb2, struct list_head *list)
{
	struct smb2_piece *piece, *next;

	list_for_each_entry_safe(piece, next, list, node)
		piece_destroy(smb2, piece);
}

static int piece_state(const struct smb2_piece *piece)
{
	/* Pairs with fetch_done(). */
	return piece->fetch ? smp_load_acquire(&piece->fetch->state) : FETCH_DONE;
}

/* Whether more of the piece's data is to be fetched after the slice that it has */
static bool piece_is_partial(const struct smb2_piece *piece)
{
	return piece->fetch && piece->fetch->offset + piece->fetch->slice < piece->fetch->length;
}

/* The reader has finished a slice, so the next one goes ahead of all other fetches. */
static void piece_next_slice(struct smb2_requests *in, struct smb2_piece *piece)
{
	struct smb2_fetch *fetch = piece->fetch;

	fetch_put_pages(in, fetch);
	fetch->pages = (struct smbrdma_pages){};
	fetch->offset += fetch->slice;
	fetch->state = FETCH_WAITING;
	list_add(&fetch->node, &in->unfetched);
	piece->read.vec = 0;
}

static int append(struct request *request, const u8 *data, u32 length)
{
	struct smb2_piece *last = request->last, *earlier;

	if (last->fetch || last->data + last->length != data) {
		earlier = piece_create(request->smb2, 0);
		if (!earlier)
			return -1;
		earlier->data = last->data;
		earlier->length = last->length;
		earlier->fetch = last->fetch;
		list_add_tail(&earlier->node, &request->earlier);

		last->data = data;
		last->length = 0;
		last->fetch = NULL;
	}
	last->length += length;
	request->message.length += length;
	return 0;
}

static int request_keep(struct smb2_message *message, u8 *data, u32 length)
{
	return append(container_of(message, struct request, message), data, length);
}

static int request_pad(struct smb2_message *message, u32 length)
{
	static const u8 zeros[SMB2_ALIGNMENT];

	return append(container_of(message, struct request, message), zeros, length);
}

/* It follows the request_keep() of the WRITE's header, so the last piece has no fetch yet. */
static int request_rdma_read(struct smb2_message *message, const void *descriptors, u32 count,
			     u32 length, struct smb2_payload **held)
{
	struct request *request = container_of(message, struct request, message);
	struct smbrdma_smb2 *smb2 = request->smb2;
	struct smb2_fetch *fetch = queue_alloc(smb2, struct_size(fetch, descriptors, count));

	if (!fetch)
		return -1;
	*fetch = (struct smb2_fetch){
		.smb2 = smb2,
		.state = FETCH_WAITING,
		.length = length,
		.nr_descriptors = count,
	};
	memcpy(fetch->descriptors, descriptors, flex_array_size(fetch, descriptors, count));
	list_add_tail(&fetch->node, &smb2->in.unfetched);
	request->last->fetch = fetch;
	message->length += length;
	return 0;
}

static const struct smb2_message_ops request_ops = {
	.keep = request_keep,
	.pad = request_pad,
	.rdma_read = request_rdma_read,
};

/* Queues the translation of @frame, or frees it. */
static void translate_frame(struct smbrdma_smb2 *smb2, struct smb2_piece *frame)
{
	struct request request = { .message.ops = &request_ops, .smb2 = smb2, .last = frame };
	__be32 prefix;

	INIT_LIST_HEAD(&request.earlier);
	frame->length = SMBRDMA_PREFIX_SIZE;
	if (smbrdma_smb2_translate(smb2, true, &request.message,
				   frame->storage + SMBRDMA_PREFIX_SIZE,
				   frame->size - SMBRDMA_PREFIX_SIZE)) {
		pieces_destroy(smb2, &request.earlier);
		piece_destroy(smb2, frame);
		return;
	}
	if (unlikely(request.message.invalid_requests))
		smbrdma_conn_count(smb2->conn, SMBRDMA_COUNTER_SMB2_INVALID_REQUESTS,
				   request.message.invalid_requests);

	prefix = cpu_to_be32(request.message.length);
	memcpy(frame->storage, &prefix, sizeof(prefix));
	list_splice_tail(&request.earlier, &smb2->in.queue);
	list_add_tail(&frame->node, &smb2->in.queue);
}

/* Copies to in->frame what it lacks, and queues it when it is whole. Returns the bytes taken. */
static size_t fill_frame(struct smbrdma_smb2 *smb2, const u8 *data, size_t size)
{
	struct smb2_requests *in = &smb2->in;
	struct smb2_piece *frame = in->frame;

	size = min_t(size_t, size, frame->size - frame->length);
	memcpy(frame->storage + frame->length, data, size);
	frame->length += size;
	if (frame->length < frame->size)
		return size;

	in->frame = NULL;
	if (in->translate)
		translate_frame(smb2, frame);
	else
		list_add_tail(&frame->node, &in->queue);
	return size;
}

static size_t begin_piece(struct smbrdma_smb2 *smb2, u32 storage, bool translate, const u8 *data,
			  size_t size)
{
	struct smb2_requests *in = &smb2->in;

	in->translate = translate;
	in->frame = piece_create(smb2, storage);
	if (in->frame)
		return fill_frame(smb2, data, size);

	/* The server must not get the rest of a frame that now has a hole. */
	in->passing = 0;
	smbrdma_smb2_fail(smb2, SMBRDMA_REASON_NO_RESOURCES);
	return size;
}

/* Whether the server waits for a request, and none is queued */
static bool reader_waits(const struct intake *intake)
{
	return intake->reader && list_empty(&intake->smb2->in.queue);
}

/* Records whether the intake may go on, and returns that. */
static bool note_limit(struct smbrdma_smb2 *smb2, bool within)
{
	if (unlikely(!within && !smb2->in.paused))
		smbrdma_conn_count(smb2->conn, SMBRDMA_COUNTER_SMB2_PAUSES, 1);
	WRITE_ONCE(smb2->in.paused, !within);
	return within;
}

/* Borrows the memory for a large frame that must be whole to be translated. */
static bool borrow_frame(const struct intake *intake, size_t size)
{
	enum smbrdma_need need = reader_waits(intake) ? SMBRDMA_FOR_PROGRESS : SMBRDMA_FOR_SPEED;
	bool lent = smbrdma_conn_borrow(intake->smb2->conn, size, need);

	if (!lent && reader_waits(intake))
		smbrdma_smb2_retry_soon(intake->smb2);
	return note_limit(intake->smb2, lent);
}

/* Decides by its head what becomes of a frame. Returns false if it must wait for memory. */
static bool begin_frame(const struct intake *intake)
{
	struct smbrdma_smb2 *smb2 = intake->smb2;
	struct smb2_frame_head *head = &smb2->in.head;
	u8 *message = head->bytes + SMBRDMA_PREFIX_SIZE;
	u32 length = smb2_frame_length(head), storage;
	long borrowed = 0;
	bool translate;

	if (smb2_protocol(message, length) == SMB2_PROTOCOL_ENCRYPTED)
		smbrdma_smb2_note_encrypted(smb2);
	/* Nothing of a client's is parsed until the server has accepted a logon. */
	translate = READ_ONCE(smb2->authenticated) &&
		    smbrdma_channel_wants_request(message, length);
	storage = translate || length <= SMALL_FRAME ? SMBRDMA_PREFIX_SIZE + length : head->size;
	if (unlikely(storage > SMB2_QUEUE_SHARE)) {
		borrowed = kmalloc_size_roundup(sizeof(struct smb2_piece) + storage);
		if (!borrow_frame(intake, borrowed))
			return false;
	}

	if (smb2_is_opaque(message, length))
		smbrdma_conn_count(smb2->conn, SMBRDMA_COUNTER_SMB2_OPAQUE_MESSAGES, 1);
	smb2->in.passing = SMBRDMA_PREFIX_SIZE + length - storage;
	begin_piece(smb2, storage, translate, head->bytes, head->size);
	head->size = 0;
	/* The piece has been charged for itself. */
	if (borrowed)
		smbrdma_conn_charge(smb2->conn, -borrowed);
	return true;
}

static bool head_is_whole(const struct smb2_frame_head *head)
{
	return !smb2_head_missing(head, SMB2_IO_SIZE);
}

/* Gathers a frame's first bytes, and then begins the frame. */
static size_t fill_head(const struct intake *intake, const u8 *data, size_t size)
{
	struct smb2_frame_head *head = &intake->smb2->in.head;

	size = min_t(size_t, size, smb2_head_missing(head, SMB2_IO_SIZE));
	memcpy(head->bytes + head->size, data, size);
	head->size += size;
	if (head_is_whole(head))
		begin_frame(intake);
	return size;
}

static bool may_add_pending(const struct intake *intake)
{
	struct smbrdma_smb2 *smb2 = intake->smb2;

	if (READ_ONCE(smb2->pending_full))
		return false;
	if (READ_ONCE(smb2->pending_size) < SMB2_QUEUE_SHARE ||
	    smbrdma_memory_has_room(0, SMBRDMA_FOR_SPEED))
		return true;
	if (reader_waits(intake))
		smbrdma_smb2_retry_soon(smb2);
	return false;
}

static bool within_limits(const struct intake *intake)
{
	const struct smb2_requests *in = &intake->smb2->in;

	if (!in->passing && !may_add_pending(intake))
		return false;
	return in->queued < SMB2_QUEUE_SHARE ||
	       (in->queued < QUEUE_LIMIT && smbrdma_memory_has_room(0, SMBRDMA_FOR_SPEED));
}

static bool check_limits(const struct intake *intake)
{
	return note_limit(intake->smb2, within_limits(intake));
}

/* Takes the first of @size bytes, which are all of one frame. Returns how many. */
static size_t take_some(const struct intake *intake, const u8 *data, size_t size)
{
	struct smbrdma_smb2 *smb2 = intake->smb2;
	struct smb2_requests *in = &smb2->in;

	/* Keep the client in credits, so that it can take the last replies. */
	if (unlikely(test_bit(SMB2_FAILED, &smb2->flags))) {
		in->passing = 0;
		return size;
	}
	if (unlikely(head_is_whole(&in->head)) && !begin_frame(intake))
		return 0;
	if (in->frame)
		return fill_frame(smb2, data, size);
	if (!in->passing)
		return in->head.size || check_limits(intake) ? fill_head(intake, data, size) : 0;
	if (!intake->everything || !check_limits(intake))
		return 0;

	size = min_t(size_t, size, in->passing);
	in->passing -= size;
	return begin_piece(smb2, size, false, data, size);
}

static size_t take(void *context, const void *data, size_t size)
{
	struct intake *intake = context;
	size_t taken = 0, step;

	while (taken < size && (step = take_some(intake, data + taken, size - taken)))
		taken += step;
	return taken;
}

static void fetch_done(void *context, int error)
{
	struct smb2_fetch *fetch = context;
	struct smbrdma_smb2 *smb2 = fetch->smb2;

	/* Pairs with piece_state(). The reader may free the fetch from here on. */
	smp_store_release(&fetch->state, error);
	smbrdma_smb2_wake(smb2, EPOLLIN | EPOLLRDNORM);
}

static int fetch_allocate(struct smbrdma_smb2 *smb2, struct smb2_fetch *fetch)
{
	struct smbrdma_pages *pages = &fetch->pages;
	struct smbrdma_pool *pool = &smb2->in.pool;
	u32 vecs = smbrdma_pool_vecs(fetch->slice);

	pages->vecs = fetch->few;
	if (vecs > ARRAY_SIZE(fetch->few))
		pages->vecs = kvmalloc_array(vecs, sizeof(*pages->vecs), GFP_KERNEL);
	if (!pages->vecs)
		return -ENOMEM;

	smbrdma_pool_align(pool);
	while (pages->length < fetch->slice) {
		if (!smbrdma_pool_prepare(pool))
			return -ENOMEM;
		smbrdma_pool_take(pool, pages, min(pool->room, fetch->slice - pages->length));
	}
	return 0;
}

static void fetch_start(struct smbrdma_smb2 *smb2, struct smb2_fetch *fetch)
{
	struct smb2_requests *in = &smb2->in;
	struct iov_iter memory;
	const struct smbrdma_transfer transfer = {
		.op = SMBRDMA_OP_READ,
		.memory = &memory,
		.descriptors = fetch->descriptors,
		.nr_descriptors = fetch->nr_descriptors,
		.remote_offset = fetch->offset,
		.gfp = GFP_KERNEL,
		.done = fetch_done,
		.context = fetch,
	};
	int err;

	list_del(&fetch->node);
	fetch->state = FETCH_RUNNING;
	WRITE_ONCE(in->fetches, in->fetches + 1);
	in->fetched_bytes += fetch->slice;

	err = smbrdma_check_open(smb2->conn) ?: fetch_allocate(smb2, fetch);
	if (!err) {
		iov_iter_bvec(&memory, ITER_DEST, fetch->pages.vecs, fetch->pages.count,
			      fetch->slice);
		err = smbrdma_transfer_start(smb2->conn, &transfer, NULL);
	}
	smbrdma_smb2_schedule_trim(smb2);
	if (unlikely(err)) {
		fetch->state = err;
		if (smbrdma_is_established(smb2->conn))
			smbrdma_smb2_fail(smb2, SMBRDMA_REASON_NO_RESOURCES);
	}
}

/* Returns how much of @fetch, the first that waits, to fetch now. */
static u32 next_slice(const struct intake *intake, const struct smb2_fetch *fetch)
{
	const struct smb2_requests *in = &intake->smb2->in;
	bool read_next = fetch->offset || !in->fetches;
	u32 left = fetch->length - fetch->offset;

	if (!read_next && in->fetches >= 2 && in->fetched_bytes >= FETCH_LIMIT)
		return 0;
	if (smbrdma_memory_has_room(left, SMBRDMA_FOR_SPEED))
		return left;
	return read_next && intake->reader ? min(left, SMB2_SLICE) : 0;
}

static void run_intake(struct intake *intake)
{
	struct smbrdma_smb2 *smb2 = intake->smb2;
	struct smb2_requests *in = &smb2->in;
	struct smb2_fetch *fetch;

	lockdep_assert_held(&in->lock);

	if (smbrdma_conn_unread(smb2->conn) && (intake->everything || !in->passing))
		smbrdma_recv_each(smb2->conn, take, intake);
	while ((fetch = list_first_entry_or_null(&in->unfetched, typeof(*fetch), node)) &&
	       (fetch->slice = next_slice(intake, fetch)))
		fetch_start(smb2, fetch);
}

static struct smb2_piece *first_piece(struct smb2_requests *in)
{
	return list_first_entry_or_null(&in->queue, struct smb2_piece, node);
}

/* On failure, the holder has the work item run the intake and wake the socket afterwards. */
static bool requests_trylock(struct smbrdma_smb2 *smb2)
{
	if (likely(mutex_trylock(&smb2->in.lock)))
		return true;

	set_bit(SMB2_RETRY, &smb2->flags);
	/* Pairs with requests_unlock(). */
	smp_mb__after_atomic();
	return mutex_trylock(&smb2->in.lock);
}

/* Returns whether a read would get data. */
static bool requests_unlock(struct smbrdma_smb2 *smb2)
{
	struct smb2_requests *in = &smb2->in;
	struct smb2_piece *piece = first_piece(in);
	bool readable;

	if (piece)
		readable = piece_state(piece) == FETCH_DONE;
	else
		readable = in->passing && smbrdma_conn_unread(smb2->conn);
	WRITE_ONCE(in->readable, readable);
	mutex_unlock(&in->lock);

	/* Pairs with requests_trylock(). */
	smp_mb();
	if (unlikely(test_bit(SMB2_RETRY, &smb2->flags)) &&
	    test_and_clear_bit(SMB2_RETRY, &smb2->flags))
		smbrdma_smb2_kick(smb2);
	return readable;
}

/* Returns whether a read would get data. */
bool smbrdma_requests_poll(struct smbrdma_smb2 *smb2)
{
	struct intake intake = { .smb2 = smb2, .reader = true };

	if (!requests_trylock(smb2))
		return READ_ONCE(smb2->in.readable);
	run_intake(&intake);
	return requests_unlock(smb2);
}

void smbrdma_requests_work(struct smbrdma_smb2 *smb2, bool trim)
{
	struct intake intake = { .smb2 = smb2, .everything = true };
	struct smb2_piece *piece;
	bool wake;

	if (!requests_trylock(smb2))
		return;
	run_intake(&intake);
	if (trim)
		smbrdma_pool_trim(&smb2->in.pool);

	/* Wake a poller for what the limits have left too: it may take more than we may. */
	piece = first_piece(&smb2->in);
	wake = piece ? piece_state(piece) != FETCH_RUNNING : smbrdma_conn_unread(smb2->conn);
	requests_unlock(smb2);
	if (wake)
		smbrdma_smb2_wake(smb2, EPOLLIN | EPOLLRDNORM);
}

/* Copies from @piece at @at, which it advances. Returns whether it has reached the end. */
static bool copy_piece(const struct smb2_piece *piece, struct position *at, struct iov_iter *to)
{
	const struct smbrdma_pages *pages = piece->fetch ? &piece->fetch->pages : NULL;

	at->byte += copy_to_iter(piece->data + at->byte,
				 min_t(size_t, piece->length - at->byte, iov_iter_count(to)), to);
	if (at->byte < piece->length)
		return false;

	for (; pages && at->vec < pages->count; at->vec++, at->offset = 0) {
		const struct bio_vec *vec = &pages->vecs[at->vec];

		at->offset += copy_to_iter(page_address(vec->bv_page) + vec->bv_offset + at->offset,
					   vec->bv_len - at->offset, to);
		if (at->offset < vec->bv_len)
			return false;
	}
	return true;
}

/* Copies the pieces that are ready. Returns -EFAULT, or 0 if those or @to ran out. */
static int copy_queue(struct smbrdma_smb2 *smb2, struct iov_iter *to, bool peek)
{
	struct smb2_piece *piece, *next;

	list_for_each_entry_safe(piece, next, &smb2->in.queue, node) {
		struct position peeked = piece->read;

		if (!iov_iter_count(to) || piece_state(piece) != FETCH_DONE)
			break;
		if (!copy_piece(piece, peek ? &peeked : &piece->read, to))
			return iov_iter_count(to) ? -EFAULT : 0;
		if (unlikely(piece_is_partial(piece))) {
			if (!peek)
				piece_next_slice(&smb2->in, piece);
			break;
		}
		if (!peek)
			piece_destroy(smb2, piece);
	}
	return 0;
}

/* Copies what has arrived of a large frame straight from the receive buffers. */
static int copy_passing(struct smbrdma_smb2 *smb2, struct iov_iter *to)
{
	struct smb2_requests *in = &smb2->in;
	size_t room = iov_iter_count(to);
	ssize_t copied;

	iov_iter_truncate(to, in->passing);
	room -= iov_iter_count(to);
	copied = smbrdma_recv(smb2->conn, to, NULL, MSG_DONTWAIT, 0);
	iov_iter_reexpand(to, iov_iter_count(to) + room);
	if (copied > 0) {
		in->passing -= copied;
		WRITE_ONCE(in->paused, false);
	}
	return copied == -EFAULT || copied == -EINTR ? copied : 0;
}

/* What a read returns at the end of the connection: nothing is lost without an error. */
static int end_of_stream(struct smbrdma_smb2 *smb2)
{
	struct smb2_requests *in = &smb2->in;
	bool cut = in->head.size || in->frame || in->passing || !list_empty(&in->queue) ||
		   smbrdma_conn_unread(smb2->conn);

	return smbrdma_conn_error(smb2->conn) ?: (cut ? -ECONNRESET : 0);
}

/*
 * Reads from the translated stream into @to, which is not empty. Returns the number of
 * bytes, 0 at the end, -EAGAIN if there are none yet, or another error.
 */
ssize_t smbrdma_smb2_read(struct smbrdma_smb2 *smb2, struct iov_iter *to, bool peek)
{
	struct intake intake = { .smb2 = smb2, .reader = true, .everything = peek };
	/* Test this first, so that the intake sees all that arrived before the end. */
	bool ended = smbrdma_recv_ended(smb2->conn);
	size_t wanted = iov_iter_count(to), left;
	struct smb2_requests *in = &smb2->in;
	int err;

	if (mutex_lock_killable(&in->lock))
		return -EINTR;
	/* A server may pass the socket from process to process. */
	if (unlikely(in->reader != task_tgid_nr(current))) {
		in->reader = task_tgid_nr(current);
		smbrdma_conn_set_reader(smb2->conn);
	}

	run_intake(&intake);
	do {
		left = iov_iter_count(to);
		err = copy_queue(smb2, to, peek);
		if (peek)
			break;
		if (!err && in->passing && list_empty(&in->queue) && iov_iter_count(to))
			err = copy_passing(smb2, to);
		run_intake(&intake);
	} while (!err && iov_iter_count(to) && iov_iter_count(to) < left);

	if (!err && iov_iter_count(to) == wanted)
		err = ended ? end_of_stream(smb2) : -EAGAIN;
	requests_unlock(smb2);
	return iov_iter_count(to) < wanted ? wanted - iov_iter_count(to) : err;
}

static u32 piece_unread(const struct smb2_piece *piece)
{
	u32 unread = piece->length - piece->read.byte, i;

	if (!piece->fetch)
		return unread;
	for (i = piece->read.vec; i < piece->fetch->pages.count; i++)
		unread += piece->fetch->pages.vecs[i].bv_len;
	return unread - piece->read.offset;
}

/* For SIOCINQ: the bytes of the translated stream that can be read now, or an error. */
int smbrdma_smb2_unread(struct smbrdma_smb2 *smb2)
{
	struct intake intake = { .smb2 = smb2, .reader = true, .everything = true };
	struct smb2_piece *piece;
	int unread = 0;

	if (mutex_lock_killable(&smb2->in.lock))
		return -EINTR;
	run_intake(&intake);
	list_for_each_entry(piece, &smb2->in.queue, node) {
		if (piece_state(piece) != FETCH_DONE)
			break;
		unread += piece_unread(piece);
		if (piece_is_partial(piece))
			break;
	}
	requests_unlock(smb2);
	return unread;
}

void smbrdma_requests_init(struct smbrdma_smb2 *smb2)
{
	struct smb2_requests *in = &smb2->in;

	mutex_init(&in->lock);
	INIT_LIST_HEAD(&in->queue);
	INIT_LIST_HEAD(&in->unfetched);
	/* Soft-RoCE lets a peer complete an RDMA Read without sending its data. */
	smbrdma_pool_init(&in->pool, smb2->conn, GFP_KERNEL | __GFP_ZERO);
}

void smbrdma_requests_destroy(struct smbrdma_smb2 *smb2)
{
	struct smb2_requests *in = &smb2->in;

	if (in->frame)
		piece_destroy(smb2, in->frame);
	pieces_destroy(smb2, &in->queue);
	smbrdma_pool_destroy(&in->pool);
}
