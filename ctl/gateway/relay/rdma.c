// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/ioctl.h>

#include "gateway/relay/rdma.h"

void transfers_init(struct transfers *transfers, const int *fd)
{
	*transfers = (struct transfers){ .fd = fd };
	STAILQ_INIT(&transfers->unstarted);
	TAILQ_INIT(&transfers->placing);
}

void transfers_destroy(struct transfers *transfers)
{
	piece_list_destroy(&transfers->placing);
}

static int start(struct transfers *transfers, unsigned long operation, struct piece *piece,
		 const struct piece *frame)
{
	struct smbrdma_transfer_req request = {
		.cookie = (uintptr_t)piece,
		.offset = piece->data - piece->chunk->data,
		.length = piece->length,
		.descriptors = (uintptr_t)piece->descriptors,
		.count = piece->descriptor_count,
	};

	if (chunk_pin(piece->chunk))
		return -1;
	request.buffer = piece->chunk->handle;
	if (frame) {
		request.frame = (uintptr_t)frame->data;
		request.frame_length = frame->length;
		request.flags = frame->invalidates ? SMBRDMA_TRANSFER_INVALIDATE : 0;
		request.token = frame->token;
	}
	if (ioctl(*transfers->fd, operation, &request))
		return -1;
	transfers->started++;
	return 0;
}

void transfers_queue_fetch(struct transfers *transfers, struct piece *piece)
{
	STAILQ_INSERT_TAIL(&transfers->unstarted, piece, fetch_link);
}

int transfers_start_fetches(struct transfers *transfers)
{
	while (!STAILQ_EMPTY(&transfers->unstarted) && !transfers_are_full(transfers)) {
		if (start(transfers, SMBRDMA_IOC_READ, STAILQ_FIRST(&transfers->unstarted), NULL))
			return -1;
		STAILQ_REMOVE_HEAD(&transfers->unstarted, fetch_link);
		transfers->fetching++;
	}
	return 0;
}

int transfers_place(struct transfers *transfers, struct piece_list *list, struct piece *piece,
		    const struct piece *frame)
{
	if (start(transfers, SMBRDMA_IOC_WRITE, piece, frame))
		return -1;
	TAILQ_REMOVE(list, piece, link);
	TAILQ_INSERT_TAIL(&transfers->placing, piece, link);
	return 0;
}

int transfers_collect(struct transfers *transfers)
{
	struct smbrdma_completion completions[SMBRDMA_MAX_TRANSFERS];
	struct smbrdma_collect_req request = {
		.completions = (uintptr_t)completions,
		.count = SMBRDMA_MAX_TRANSFERS,
	};
	int count = ioctl(*transfers->fd, SMBRDMA_IOC_COLLECT, &request);
	int err = 0;

	for (int i = 0; i < count; i++) {
		/* NOLINTNEXTLINE(clang-analyzer-core.*): the ioctl filled it */
		struct piece *piece = (struct piece *)(uintptr_t)completions[i].cookie;

		err = err ?: (int)completions[i].error;
		transfers->started--;
		if (piece->kind == PIECE_PLACE) {
			TAILQ_REMOVE(&transfers->placing, piece, link);
			piece_destroy(piece);
			continue;
		}
		transfers->fetching--;
		/* One that failed stays unfilled, so its WRITE never reaches the server. */
		if (!completions[i].error)
			piece->kind = PIECE_BYTES;
	}
	if (err)
		errno = err;
	return count < 0 || err ? -1 : 0;
}
