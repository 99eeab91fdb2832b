// SPDX-License-Identifier: GPL-2.0
/* Sending a whole message from kernel memory. */
#include "send.h"
#include "transfer.h"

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
