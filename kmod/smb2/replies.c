// SPDX-License-Identifier: GPL-2.0
/*
 * SMB2 mode, from the server to the client.
 *
 * A reply is gathered whole, over any number of calls, and then translated and sent from
 * where it lies. A large one for which the host has no room is left to paced.c. Only a
 * large compound has to wait for memory.
 */
#include <linux/slab.h>

#include "reply.h"

/* A reply of up to this size is copied whole to its header's buffer. */
#define SMALL_REPLY 1024U

/* Sends the whole reply, whose Send takes over the writer's reference; or ends the connection. */
static void submit(struct smbrdma_smb2 *smb2)
{
	struct smb2_replies *out = &smb2->out;
	struct smb2_reply *reply = out->reply;
	struct translation translation = { .message.ops = &smbrdma_reply_ops, .reply = reply };

	lockdep_assert_held(&out->lock);

	out->reply = NULL;
	out->head.size = 0;
	reply->written = SMBRDMA_PREFIX_SIZE + reply->length;
	smbrdma_reply_launch(reply);
	WRITE_ONCE(out->takes_rest, false);
	if (reply->overhead)
		reply_charge(reply, -reply->overhead);

	if (smbrdma_reply_translate(smb2, &translation, reply->length) ||
	    smbrdma_reply_send(smb2, &translation))
		smbrdma_reply_put(reply, -EPIPE);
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
	u32 length = smb2_frame_length(&out->head), size = length, paged;
	u32 overhead = 0, borrowed = 0;
	struct smb2_reply *reply;

	if (length > SMALL_REPLY) {
		size = smbrdma_channel_reply_needs(message, length);
		overhead = smbrdma_send_overhead(smb2->conn, length);
	}
	paged = length - size;
	if (length + overhead > SMB2_SLICE) {
		borrowed = overhead +
			   (paged ?: kmalloc_size_roundup(smbrdma_reply_size(length, 0)));
		if (!smbrdma_conn_borrow(smb2->conn, borrowed,
					 paged ? SMBRDMA_FOR_SPEED : SMBRDMA_FOR_PROGRESS)) {
			if (!paged)
				return wait_for_memory(smb2);
			borrowed = 0;
			paged = 0;
		}
	}

	reply = smbrdma_reply_create(smb2, size, paged);
	if (!reply) {
		smbrdma_conn_charge(smb2->conn, -(long)borrowed);
		return smbrdma_replies_fail(smb2, SMBRDMA_REASON_NO_RESOURCES);
	}
	if (borrowed) {
		reply->prepaid = true;
		reply->overhead = overhead;
		reply->charge += borrowed;
		/* A compound's buffer has been charged for itself. */
		if (!paged)
			reply_charge(reply, overhead - borrowed);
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
		return smbrdma_replies_fail(smb2, head->bytes[0] == NETBIOS_REFUSAL ?
							  SMBRDMA_REASON_SERVER_REFUSED :
							  SMBRDMA_REASON_BAD_REPLY);
	if (smb2_head_missing(head, SMB2_READ_REPLY_SIZE))
		return 0;

	if (unlikely(!smb2_frame_length(head)))
		return smbrdma_replies_fail(smb2, SMBRDMA_REASON_BAD_REPLY);
	return begin_reply(smb2);
}

/* Passes on out->reply, which is full: it is a whole frame, or the head of one to be paced. */
static int pass_on(struct smbrdma_smb2 *smb2)
{
	if (unlikely(smb2->out.reply->length < smb2_frame_length(&smb2->out.head)))
		return smbrdma_paced_begin(smb2);

	submit(smb2);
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
			err = smbrdma_paced_write(smb2, from, splice);
		else if (out->reply)
			err = smbrdma_reply_fill(smb2, from, splice);
		else if (out->head.size || smbrdma_replies_may_start(smb2))
			err = write_head(smb2, from);
		else
			err = -EAGAIN;
		atomic_add(before - iov_iter_count(from), &out->unsent);

		if (!err && !out->paced && out->reply && !reply_missing(out->reply))
			err = pass_on(smb2);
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
	if (smb2->out.paced)
		smbrdma_paced_destroy(smb2);
	if (smb2->out.reply)
		smbrdma_reply_destroy(smb2->out.reply);
	smbrdma_pool_destroy(&smb2->out.pool);
}
