// SPDX-License-Identifier: GPL-2.0
/* Sending a whole message from kernel memory. */
#include "rw.h"
#include "tx.h"

/*
 * Cutting a message into fragments. Nothing may come between those, so they
 * join the queue together: a writer that stalls holds up no grant or keepalive.
 */

/* Below this, a copy is cheaper than a mapping. */
#define MIN_LENT 1024U

int smbrdma_draft_begin(struct smbrdma_conn *conn, struct smbrdma_draft *draft, size_t length,
			gfp_t gfp)
{
	*draft = (struct smbrdma_draft){ .gfp = gfp };
	INIT_LIST_HEAD(&draft->fragments);

	if (!length)
		return -EINVAL;
	if (length > conn->terms.max_send_message)
		return -EMSGSIZE;

	draft->missing = length;
	return 0;
}

/* Queues the fragments so far. If the connection has ended they fail. */
void smbrdma_draft_commit(struct smbrdma_conn *conn, struct smbrdma_draft *draft)
{
	struct smbrdma_fragment *fragment;

	spin_lock_bh(&conn->lock);
	list_for_each_entry(fragment, &draft->fragments, work.node) {
		fragment->after_write = conn->transfers.writes_started;
		fragment->charge = max(fragment->buffer.size, fragment->length);
		conn->tx.queued += fragment->charge;
		draft->started = true;
	}

	/* Lent pages go back in order, after those that teardown still has. */
	if (unlikely(conn->state == SMBRDMA_STATE_CLOSED) && !draft->may_start_early) {
		smbrdma_fragments_put(conn, &draft->fragments);
	} else {
		list_splice_tail_init(&draft->fragments, &conn->tx.queue);
		smbrdma_pump(conn);
	}
	spin_unlock_bh(&conn->lock);
}

void smbrdma_draft_discard(struct smbrdma_conn *conn, struct smbrdma_draft *draft)
{
	spin_lock_bh(&conn->lock);
	smbrdma_fragments_put(conn, &draft->fragments);
	spin_unlock_bh(&conn->lock);
	draft->missing = 0;
	draft->room = 0;
}

/* Returns NULL, and asks for a wake-up, while all are in flight. */
static struct smbrdma_fragment *take_reserve(struct smbrdma_conn *conn)
{
	struct smbrdma_fragment *fragment;

	spin_lock_bh(&conn->lock);
	if (conn->state == SMBRDMA_STATE_CLOSED)
		fragment = ERR_PTR(smbrdma_send_error(conn));
	else
		fragment = smbrdma_fragment_take(conn, SMBRDMA_FRAGMENT_FULL);
	if (!fragment)
		conn->tx.wants_room = true;
	spin_unlock_bh(&conn->lock);
	return fragment;
}

/*
 * Without memory, send what there is and reuse its buffers. That needs only the
 * peer, so writeback over this connection can free memory.
 */
static struct smbrdma_fragment *get_in_reclaim(struct smbrdma_conn *conn,
					       struct smbrdma_draft *draft, u32 payload)
{
	gfp_t gfp = draft->gfp | __GFP_NORETRY | __GFP_NOWARN;
	struct smbrdma_fragment *fragment = smbrdma_fragment_get(conn, payload, gfp);

	if (fragment != ERR_PTR(-ENOMEM))
		return fragment;

	smbrdma_draft_commit(conn, draft);
	smbrdma_wait_or_abort(conn, conn->tx.wait, (fragment = take_reserve(conn)));
	return fragment;
}

static u32 next_length(struct smbrdma_conn *conn, const struct smbrdma_draft *draft)
{
	return min(draft->missing, conn->terms.send_size - SMBRDMA_DATA_OFFSET);
}

/* Appends the next fragment, with space for @copied bytes of its payload. */
static struct smbrdma_fragment *append(struct smbrdma_conn *conn, struct smbrdma_draft *draft,
				       u32 copied)
{
	struct smbrdma_fragment *fragment;

	if (draft->may_start_early)
		fragment = get_in_reclaim(conn, draft, copied);
	else
		fragment = smbrdma_fragment_get(conn, copied, draft->gfp);
	if (IS_ERR(fragment))
		return fragment;

	fragment->length = next_length(conn, draft);
	fragment->remaining = draft->missing - fragment->length;
	fragment->pid = task_pid_nr(current);
	if (draft->invalidate) {
		fragment->invalidate = true;
		fragment->token = draft->token;
		draft->invalidate = false;
	}
	list_add_tail(&fragment->work.node, &draft->fragments);
	return fragment;
}

/* Copies from @from until it, or the fragment being filled, runs out. */
static int copy_some(struct smbrdma_conn *conn, struct smbrdma_draft *draft, struct iov_iter *from)
{
	struct smbrdma_fragment *fragment;
	size_t wanted, copied;
	u8 *end;

	if (draft->room) {
		fragment = list_last_entry(&draft->fragments, typeof(*fragment), work.node);
	} else {
		fragment = append(conn, draft, next_length(conn, draft));
		if (IS_ERR(fragment))
			return PTR_ERR(fragment);
		draft->room = fragment->length;
	}

	end = fragment->buffer.data + SMBRDMA_DATA_OFFSET + fragment->length;
	wanted = min_t(size_t, draft->room, iov_iter_count(from));
	copied = copy_from_iter(end - draft->room, wanted, from);
	draft->room -= copied;
	draft->missing -= copied;
	return copied < wanted ? -EFAULT : 0;
}

/* Consumes @from up to the end of the message. It may be called again. */
int smbrdma_draft_copy(struct smbrdma_conn *conn, struct smbrdma_draft *draft,
		       struct iov_iter *from)
{
	int err = 0;

	while (!err && draft->missing && iov_iter_count(from))
		err = copy_some(conn, draft, from);
	return err;
}

/* Finds the pages of the next fragment, or returns 0 if they do not fit. */
static u32 find_pieces(struct smbrdma_conn *conn, struct iov_iter from, u32 length,
		       struct bio_vec *pieces)
{
	u32 limit = min(conn->queue.max_sge, SMBRDMA_FRAGMENT_SGE) - 1;
	u32 count;

	if (length < MIN_LENT || length > iov_iter_count(&from))
		return 0;

	for (count = 0; length && count < limit; count++, pieces++) {
		size_t offset;
		ssize_t size = smbrdma_iter_take_page(&from, length, &pieces->bv_page, &offset);

		if (size <= 0)
			return 0;
		pieces->bv_offset = offset;
		pieces->bv_len = size;
		length -= size;
	}
	return length ? 0 : count;
}

static int lend_pieces(struct smbrdma_conn *conn, struct smbrdma_draft *draft,
		       const struct bio_vec *pieces, u32 count)
{
	struct smbrdma_fragment *fragment = append(conn, draft, 0);
	struct ib_device *device = conn->queue.device;

	if (IS_ERR(fragment))
		return PTR_ERR(fragment);

	for (; fragment->nr_lent < count; fragment->nr_lent++, pieces++) {
		struct ib_sge *sge = &fragment->sge[1 + fragment->nr_lent];

		if (smbrdma_dma_map(device, pieces->bv_page, pieces->bv_offset, pieces->bv_len,
				    DMA_TO_DEVICE, &sge->addr))
			return -ENOMEM;
		sge->length = pieces->bv_len;
		sge->lkey = conn->queue.pd->local_dma_lkey;
	}
	draft->missing -= fragment->length;
	return 0;
}

/*
 * As smbrdma_draft_copy(), but sends from the pages themselves where they fit
 * the QP's scatter entries. The caller stays in the device until it has
 * committed or discarded the draft, and discards it on failure.
 */
int smbrdma_draft_lend(struct smbrdma_conn *conn, struct smbrdma_draft *draft,
		       struct iov_iter *from)
{
	struct bio_vec pieces[SMBRDMA_FRAGMENT_SGE - 1];
	int err = 0;

	while (!err && draft->missing && iov_iter_count(from)) {
		u32 length = next_length(conn, draft);
		u32 count = draft->room ? 0 : find_pieces(conn, *from, length, pieces);

		if (count) {
			err = lend_pieces(conn, draft, pieces, count);
			iov_iter_advance(from, length);
		} else {
			err = copy_some(conn, draft, from);
		}
	}
	return err;
}

/* Whether a send would not wait: there is room, or it would fail. */
bool smbrdma_writable(struct smbrdma_conn *conn)
{
	return smbrdma_poll(conn) & EPOLLOUT;
}

static int become_sender(struct smbrdma_conn *conn, bool wait)
{
	int err = smbrdma_send_error(conn);

	if (err)
		return err;
	if (!smbrdma_writable(conn)) {
		if (!wait)
			return -EAGAIN;
		if (wait_event_killable(conn->tx.wait, smbrdma_writable(conn)))
			return -EINTR;
	}
	if (mutex_lock_killable(&conn->tx.sender))
		return -EINTR;
	if (smbrdma_is_established(conn) && smbrdma_device_enter(conn))
		return 0;

	mutex_unlock(&conn->tx.sender);
	return smbrdma_send_error(conn);
}

static int fill_draft(struct smbrdma_conn *conn, struct smbrdma_draft *draft,
		      const struct smbrdma_message *message, bool alone)
{
	size_t length = 0;
	unsigned int i;
	int err;

	for (i = 0; i < message->nr_pieces; i++)
		length = size_add(length, iov_iter_count(&message->pieces[i]));

	err = smbrdma_draft_begin(conn, draft, length, message->gfp);
	draft->invalidate = message->flags & SMBRDMA_SEND_INVALIDATE;
	draft->token = message->token;
	draft->may_start_early = alone && conn->flags & SMBRDMA_RECLAIM;

	for (i = 0; !err && i < message->nr_pieces; i++) {
		struct iov_iter *piece = &message->pieces[i];

		if (user_backed_iter(piece))
			err = -EINVAL;
		else if (message->done)
			err = smbrdma_draft_lend(conn, draft, piece);
		else
			err = smbrdma_draft_copy(conn, draft, piece);
	}
	return err;
}

/* Either @write, if there is one, and @message are both accepted, or neither. */
int smbrdma_send_after(struct smbrdma_conn *conn, const struct smbrdma_message *message,
		       const struct smbrdma_transfer *write)
{
	struct smbrdma_fragment *last;
	struct smbrdma_draft draft;
	int err;

	err = become_sender(conn, !(message->flags & SMBRDMA_SEND_DONTWAIT));
	if (err)
		return err;

	err = fill_draft(conn, &draft, message, !write);
	if (!err && write)
		err = smbrdma_transfer_add(conn, write, false);
	if (!err) {
		last = list_last_entry(&draft.fragments, typeof(*last), work.node);
		last->done = message->done;
		last->context = message->context;
		smbrdma_draft_commit(conn, &draft);
	} else {
		smbrdma_draft_discard(conn, &draft);
		/* The peer has part of a message that will never be whole. */
		if (draft.started)
			smbrdma_close(conn, SMBRDMA_REASON_NO_RESOURCES);
	}
	smbrdma_device_leave(conn);
	mutex_unlock(&conn->tx.sender);

	/* No callback will come, so lent pages must be free on return. */
	if (err && draft.started && message->done)
		smbrdma_wait_quiesced(conn);
	return err;
}

int smbrdma_send(struct smbrdma_conn *conn, const struct smbrdma_message *message)
{
	return smbrdma_send_after(conn, message, NULL);
}
EXPORT_SYMBOL_GPL(smbrdma_send);
