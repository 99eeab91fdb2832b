// SPDX-License-Identifier: GPL-2.0
/*
 * A large reply for which the host has no room. Its head is translated at once, and the
 * rest is placed or sent a slice at a time, as the server writes it.
 */
#include <linux/slab.h>

#include "conn/send.h"
#include "reply.h"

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
	.keep = smbrdma_reply_keep,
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
	return err ? smbrdma_replies_fail(smb2, SMBRDMA_REASON_NO_RESOURCES) : 0;
}

/* Translates out->reply, which has only the head of its frame. */
int smbrdma_paced_begin(struct smbrdma_smb2 *smb2)
{
	struct smb2_replies *out = &smb2->out;
	struct translation translation = { .message.ops = &paced_ops, .reply = out->reply };
	struct smb2_paced *paced = kzalloc(sizeof(*paced), GFP_KERNEL);
	u32 length = smb2_frame_length(&out->head);

	if (!paced)
		return smbrdma_replies_fail(smb2, SMBRDMA_REASON_NO_RESOURCES);
	INIT_LIST_HEAD(&paced->ctx.fragments);
	paced->header = out->reply;
	paced->header->written = SMBRDMA_PREFIX_SIZE + length;
	paced->missing = length - paced->header->length;
	out->paced = paced;
	out->reply = NULL;
	WRITE_ONCE(out->takes_rest, false);
	smbrdma_conn_count(smb2->conn, SMBRDMA_COUNTER_SMB2_PAUSES, 1);

	if (smbrdma_reply_translate(smb2, &translation, length))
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

	smbrdma_reply_launch(paced->header);
	if (paced->is_inline)
		smbrdma_send_ctx_finish(smb2->conn, &paced->ctx, smbrdma_reply_put, paced->header);
	else if (smbrdma_reply_send(smb2, &translation))
		smbrdma_reply_put(paced->header, -EPIPE);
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
		.done = smbrdma_reply_put,
		.context = slice,
	};

	smb2->out.reply = NULL;
	WRITE_ONCE(smb2->out.takes_rest, false);
	paced->placed += slice->length;
	iov_iter_bvec(&memory, ITER_SOURCE, slice->vecs, slice->pages.count, slice->length);
	smbrdma_reply_launch(slice);
	if (!smbrdma_rw_add(smb2->conn, &transfer, true))
		return 0;

	smbrdma_reply_put(slice, -EPIPE);
	return smbrdma_replies_fail(smb2, SMBRDMA_REASON_NO_RESOURCES);
}

static int write_slice(struct smbrdma_smb2 *smb2, struct iov_iter *from, bool splice)
{
	struct smb2_replies *out = &smb2->out;
	struct smb2_paced *paced = out->paced;
	int err;

	if (!out->reply) {
		if (!smbrdma_replies_may_start(smb2))
			return -EAGAIN;
		out->reply = smbrdma_reply_create(smb2, 0,
						  min(paced->to_place - paced->placed, SMB2_SLICE));
		if (!out->reply)
			return smbrdma_replies_fail(smb2, SMBRDMA_REASON_NO_RESOURCES);
		smbrdma_pool_align(&out->pool);
		WRITE_ONCE(out->takes_rest, true);
	}
	err = smbrdma_reply_fill(smb2, from, splice);
	return err || reply_missing(out->reply) ? err : place_slice(smb2, paced);
}

/* Takes what it can of the frame from @from. -EAGAIN means that it must wait for room. */
int smbrdma_paced_write(struct smbrdma_smb2 *smb2, struct iov_iter *from, bool splice)
{
	struct smb2_paced *paced = smb2->out.paced;
	size_t before = iov_iter_count(from);
	int err = 0;

	if (paced->is_inline) {
		err = smbrdma_send_ctx_copy(smb2->conn, &paced->ctx, from);
		if (err == -ENOMEM)
			err = smbrdma_replies_fail(smb2, SMBRDMA_REASON_NO_RESOURCES);
	} else if (paced->placed < paced->to_place) {
		err = write_slice(smb2, from, splice);
	} else {
		/* Translation has cut off the rest of the frame. */
		iov_iter_advance(from, min_t(size_t, before, paced->missing));
	}
	paced->missing -= before - iov_iter_count(from);
	if (!err && !paced->missing)
		end_pacing(smb2);
	return err;
}

/* Frees a reply that the server never finished. */
void smbrdma_paced_destroy(struct smbrdma_smb2 *smb2)
{
	smbrdma_send_ctx_discard(smb2->conn, &smb2->out.paced->ctx);
	smbrdma_reply_destroy(smb2->out.paced->header);
	paced_free(&smb2->out);
}
