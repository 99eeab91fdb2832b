// SPDX-License-Identifier: GPL-2.0
/*
 * Posts RDMA reads and writes ([MS-SMBD] 3.1.4.6, 3.1.4.5) through the socket's ioctls, and
 * collects their completions.
 */
#include <errno.h>
#include <sys/ioctl.h>

#include "gateway/relay/rdma.h"

void rdma_queue_init(struct rdma_queue *queue, const int *fd)
{
	*queue = (struct rdma_queue){ .fd = fd };
	STAILQ_INIT(&queue->unposted_reads);
	TAILQ_INIT(&queue->posted_writes);
}

void rdma_queue_destroy(struct rdma_queue *queue)
{
	piece_list_destroy(&queue->posted_writes);
	rdma_queue_init(queue, queue->fd);
}

static int post(struct rdma_queue *queue, unsigned long operation, struct piece *piece,
		const struct piece *frame)
{
	struct smbrdma_transfer_req request = {
		.cookie = (uintptr_t)piece,
		.offset = piece->data - piece->buffer->data,
		.length = piece->length,
		.descriptors = (uintptr_t)piece->descriptors,
		.count = piece->descriptor_count,
		.remote_offset = piece->remote_offset,
	};

	if (buffer_pin(piece->buffer))
		return -1;
	request.buffer = piece->buffer->handle;
	if (frame) {
		request.frame = (uintptr_t)frame->data;
		request.frame_length = frame->length;
		request.flags = frame->invalidates ? SMBRDMA_TRANSFER_INVALIDATE : 0;
		request.token = frame->rkey;
	}
	if (ioctl(*queue->fd, operation, &request))
		return -1;
	queue->in_flight++;
	return 0;
}

void rdma_queue_add_read(struct rdma_queue *queue, struct piece *piece)
{
	STAILQ_INSERT_TAIL(&queue->unposted_reads, piece, read_link);
}

int rdma_queue_post_reads(struct rdma_queue *queue)
{
	while (!STAILQ_EMPTY(&queue->unposted_reads) && !rdma_queue_is_full(queue)) {
		if (post(queue, SMBRDMA_IOC_READ, STAILQ_FIRST(&queue->unposted_reads), NULL))
			return -1;
		STAILQ_REMOVE_HEAD(&queue->unposted_reads, read_link);
		queue->reads_in_flight++;
	}
	return 0;
}

int rdma_queue_post_write(struct rdma_queue *queue, struct piece_list *list, struct piece *piece,
			  const struct piece *frame)
{
	if (post(queue, SMBRDMA_IOC_WRITE, piece, frame))
		return -1;
	TAILQ_REMOVE(list, piece, link);
	TAILQ_INSERT_TAIL(&queue->posted_writes, piece, link);
	return 0;
}

int rdma_queue_collect(struct rdma_queue *queue)
{
	struct smbrdma_completion completions[SMBRDMA_MAX_TRANSFERS];
	struct smbrdma_collect_req request = {
		.completions = (uintptr_t)completions,
		.count = SMBRDMA_MAX_TRANSFERS,
	};
	int count = ioctl(*queue->fd, SMBRDMA_IOC_COLLECT, &request);
	int err = 0;

	for (int i = 0; i < count; i++) {
		/* NOLINTNEXTLINE(clang-analyzer-core.*): the ioctl filled it */
		struct piece *piece = (struct piece *)(uintptr_t)completions[i].cookie;

		err = err ?: (int)completions[i].error;
		queue->in_flight--;
		if (piece->kind == PIECE_RDMA_WRITE) {
			TAILQ_REMOVE(&queue->posted_writes, piece, link);
			piece_destroy(piece);
			continue;
		}
		queue->reads_in_flight--;
		/* A failed read stays PIECE_RDMA_READ, so its WRITE never reaches the server. */
		if (!completions[i].error)
			piece->kind = PIECE_BYTES;
	}
	if (err)
		errno = err;
	return count < 0 || err ? -1 : 0;
}
