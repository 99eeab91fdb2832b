// SPDX-License-Identifier: GPL-2.0
/* Sends queued pieces in order: by sendmsg(), by splicing, or as RDMA writes. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "gateway/relay/output.h"
#include "gateway/relay/splice.h"

#define MAX_VECTORS 128

enum progress {
	FAILED = -1,
	WAITING,
	ADVANCED
};

void output_init(struct output *output)
{
	*output = (struct output){};
	TAILQ_INIT(&output->queue);
}

void output_destroy(struct output *output)
{
	piece_list_destroy(&output->queue);
	output->count = 0;
}

void output_add(struct output *output, struct piece *piece)
{
	TAILQ_INSERT_TAIL(&output->queue, piece, link);
	output->count++;
}

struct piece *output_fill(struct output *output, struct piece *gap, struct buffer *buffer,
			  uint8_t *data, uint32_t length)
{
	struct piece *slice = piece_slice(gap, buffer, data, length);

	if (!slice)
		return NULL;
	TAILQ_INSERT_BEFORE(gap, slice, link);
	if (gap->length) {
		output->count++;
	} else {
		TAILQ_REMOVE(&output->queue, gap, link);
		piece_destroy(gap);
	}
	return slice;
}

bool output_awaits_input(const struct output *output)
{
	const struct piece *first = TAILQ_FIRST(&output->queue);

	return !first || (!first->buffer && first->kind != PIECE_RDMA_READ);
}

/* Removes @length bytes that were sent from the head of the queue. */
static void consume(struct output *output, size_t length)
{
	struct piece *piece = TAILQ_FIRST(&output->queue), *next;

	for (; length && length >= piece->length; piece = next) {
		next = TAILQ_NEXT(piece, link);
		length -= piece->length;
		TAILQ_REMOVE(&output->queue, piece, link);
		output->count--;
		piece_destroy(piece);
	}
	if (length) {
		piece->data += length;
		piece->length -= length;
		piece->invalidates = false;
	}
}

static enum progress after_error(struct output *output)
{
	output->blocked = errno == EAGAIN;
	return output->blocked ? WAITING : FAILED;
}

static enum progress after_send(struct output *output, ssize_t sent, size_t offered)
{
	if (sent < 0)
		return after_error(output);
	consume(output, sent);
	output->blocked = (size_t)sent < offered;
	return ADVANCED;
}

/* Fills @vectors with the leading pieces that one sendmsg() can take, and returns how many. */
static size_t gather(const struct output *output, struct iovec *vectors, int *flags)
{
	const struct piece *piece = TAILQ_FIRST(&output->queue);
	size_t count = 0, in_whole_frames = 0;

	for (; piece && piece->buffer && count < MAX_VECTORS; piece = TAILQ_NEXT(piece, link)) {
		/*
		 * Stop at a frame boundary: a WRITE's header without its data would wake the
		 * server for nothing, and an invalidation needs its own sendmsg().
		 */
		if (piece->kind != PIECE_BYTES || (count && piece->invalidates))
			return in_whole_frames;
		if (piece->spliced) {
			*flags |= MSG_MORE;
			break;
		}
		vectors[count++] = (struct iovec){ piece->data, piece->length };
		if (piece->ends_frame)
			in_whole_frames = count;
	}
	return count;
}

static enum progress send_bytes(struct output *output, int fd)
{
	const struct piece *first = TAILQ_FIRST(&output->queue);
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(first->rkey))];
	} control = {};
	struct iovec vectors[MAX_VECTORS];
	int flags = MSG_DONTWAIT | MSG_NOSIGNAL;
	struct msghdr message = { .msg_iov = vectors,
				  .msg_iovlen = gather(output, vectors, &flags) };
	size_t total = 0;

	if (!message.msg_iovlen)
		return WAITING;
	if (first->invalidates) {
		control.header.cmsg_level = SOL_SMBRDMA;
		control.header.cmsg_type = SMBRDMA_CM_INVALIDATE;
		control.header.cmsg_len = CMSG_LEN(sizeof(first->rkey));
		memcpy(CMSG_DATA(&control.header), &first->rkey, sizeof(first->rkey));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	for (size_t i = 0; i < message.msg_iovlen; i++)
		total += vectors[i].iov_len;

	return after_send(output, sendmsg(fd, &message, flags), total);
}

static enum progress send_spliced(struct output *output, int fd)
{
	const struct piece *piece = TAILQ_FIRST(&output->queue);
	size_t offered = piece->length;
	ssize_t sent = splice_send(fd, piece->data, &offered);

	return after_send(output, sent, offered);
}

static enum progress post_rdma_write(struct output *output, struct rdma_queue *rdma_queue)
{
	struct piece *piece = TAILQ_FIRST(&output->queue);
	struct piece *frame = TAILQ_NEXT(piece, link);

	if (rdma_queue_is_full(rdma_queue))
		return WAITING;
	/* If the next piece is the whole reply, post both in one call. */
	if (frame && !frame->ends_frame)
		frame = NULL;
	if (rdma_queue_post_write(rdma_queue, &output->queue, piece, frame))
		return after_error(output);
	output->count--;
	if (frame)
		consume(output, frame->length);
	return ADVANCED;
}

/* All before @gap has been sent, so its data is fetched no faster than the server takes it. */
static enum progress fetch_slice(struct output *output, struct piece *gap,
				 struct rdma_queue *rdma_queue)
{
	struct buffer *buffer = NULL;
	struct piece *slice;

	if (gap->length > SHARE_BUFFER_SIZE)
		buffer = pool_get(gap->pool, gap->length, LOAN_WANTED);
	if (!buffer)
		buffer = pool_get_share(gap->pool, SHARE_FETCH);
	if (!buffer)
		return FAILED;
	slice = output_fill(output, gap, buffer, buffer->data, MIN(gap->length, buffer->size));
	buffer_put(buffer);
	if (!slice)
		return FAILED;
	rdma_queue_add_read(rdma_queue, slice);
	return ADVANCED;
}

int output_flush(struct output *output, int fd, struct rdma_queue *rdma_queue)
{
	enum progress progress = ADVANCED;
	bool advanced = false;

	while (progress == ADVANCED && !output->blocked && !output_awaits_input(output)) {
		struct piece *first = TAILQ_FIRST(&output->queue);

		if (!first->buffer)
			progress = fetch_slice(output, first, rdma_queue);
		else if (first->kind == PIECE_RDMA_WRITE)
			progress = post_rdma_write(output, rdma_queue);
		else if (first->kind == PIECE_BYTES && first->spliced)
			progress = send_spliced(output, fd);
		else
			progress = send_bytes(output, fd);
		advanced |= progress == ADVANCED;
	}
	return progress == FAILED ? -1 : advanced;
}
