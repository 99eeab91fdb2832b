// SPDX-License-Identifier: GPL-2.0
/* Registration and transfers. The client offers memory, and the server moves data. */
#include <linux/bvec.h>
#include <linux/mm.h>
#include <linux/string.h>
#include <linux/vmalloc.h>

#include "test.h"

#define REMOTE_ACCESS (SMBRDMA_REMOTE_READ | SMBRDMA_REMOTE_WRITE)
#define MOVED 100001
#define SCATTERED 20

/* Registers @memory for the pair to give back, and aims @transfer at it. */
static bool offer(struct pair *pair, const struct iov_iter *memory, unsigned int flags,
		  struct smbrdma_transfer *transfer)
{
	struct smbrdma_registration *registration;

	registration = smbrdma_register(pair->client, memory, flags, GFP_NOFS);
	if (!EXPECT(!IS_ERR(registration)))
		return false;
	if (pair->registration)
		smbrdma_deregister(pair->registration);
	pair->registration = registration;
	transfer->descriptors = smbrdma_descriptors(registration, &transfer->nr_descriptors);
	transfer->gfp = GFP_NOFS;

	/* The keys are valid by the time a later message arrives. */
	return EXPECT(!send_bytes(pair->client, pair->source, 1, 0)) &&
	       EXPECT(receive_message(pair->server, &flags, 1, NULL));
}

static bool offer_bytes(struct pair *pair, u8 *data, size_t length,
			struct smbrdma_transfer *transfer)
{
	struct iov_iter memory;

	iter_over(&memory, ITER_DEST, &pair->vector, data, length);
	return offer(pair, &memory, REMOTE_ACCESS, transfer) &&
	       EXPECT(iov_iter_count(&memory) == length);
}

static int move(struct pair *pair, struct smbrdma_transfer *transfer, enum smbrdma_op op, u8 *data,
		size_t length)
{
	struct smbrdma_transfer request = *transfer;
	struct iov_iter memory;
	struct kvec vector;

	iter_over(&memory, op == SMBRDMA_OP_READ ? ITER_DEST : ITER_SOURCE, &vector, data, length);
	request.op = op;
	request.memory = &memory;
	return smbrdma_transfer_wait(pair->server, &request);
}

void test_blocking_transfers(struct pair *pair)
{
	u8 *remote = pair->sink + 5, *back = pair->sink + MEMORY_SIZE / 2 + 4095;
	struct smbrdma_transfer transfer = {};

	if (!offer_bytes(pair, remote, MOVED + 10, &transfer))
		return;
	transfer.remote_offset = 10;
	EXPECT(move(pair, &transfer, SMBRDMA_OP_WRITE, pair->source, MOVED + 1) == -EINVAL);
	EXPECT(move(pair, &transfer, SMBRDMA_OP_SEND, pair->source, MOVED) == -EINVAL);
	EXPECT(!move(pair, &transfer, SMBRDMA_OP_WRITE, pair->source + 1, MOVED));
	EXPECT(!move(pair, &transfer, SMBRDMA_OP_READ, back, MOVED));
	EXPECT(!memcmp(remote + 10, pair->source + 1, MOVED));
	EXPECT(!memcmp(back, pair->source + 1, MOVED));
	EXPECT(!memchr_inv(pair->sink, 0, 15));
	EXPECT(!memchr_inv(remote + 10 + MOVED, 0, back - (remote + 10 + MOVED)));
	EXPECT(!memchr_inv(back + MOVED, 0, PAGE_SIZE));
}

/* Short Writes are copied and long ones waited for; many more than the send queue holds. */
void test_ahead_transfers(struct pair *pair)
{
	const size_t total = 200 * 1000 + MOVED;
	struct smbrdma_transfer write = { .op = SMBRDMA_OP_READ };
	u8 *buffer = pair->sink + MEMORY_SIZE / 2, seen;
	struct iov_iter memory;
	struct kvec vector;
	size_t done, size;

	if (!offer_bytes(pair, pair->sink, total, &write))
		return;
	write.memory = &memory;
	iter_over(&memory, ITER_SOURCE, &vector, buffer, 1);
	EXPECT(smbrdma_write_ahead(pair->server, &write) == -EINVAL);

	write.op = SMBRDMA_OP_WRITE;
	for (done = 0; done < total; done += size) {
		size = done == 150 * 1000 ? MOVED : 1000;
		memcpy(buffer, pair->source + done, size);
		iter_over(&memory, ITER_SOURCE, &vector, buffer, size);
		write.remote_offset = done;
		EXPECT(!smbrdma_write_ahead(pair->server, &write));
		memset(buffer, 0, size);
	}
	EXPECT(!send_bytes(pair->server, pair->source, 1, 0));
	EXPECT(receive_message(pair->client, &seen, 1, NULL) == 1);
	EXPECT(!memcmp(pair->sink, pair->source, total));

	/* One beyond the descriptors fails at once; one that no message follows is freed at the end. */
	write.remote_offset = total;
	EXPECT(smbrdma_write_ahead(pair->server, &write) == -EINVAL);
	write.remote_offset = 0;
	EXPECT(!smbrdma_write_ahead(pair->server, &write));
	smbrdma_abort(pair->server);
}

void test_asynchronous_transfers(struct pair *pair)
{
	struct smbrdma_transfer transfer = { .op = SMBRDMA_OP_WRITE, .done = outcome_record };
	struct kvec vectors[ARRAY_SIZE(pair->outcomes)], reply_vector;
	const size_t count = ARRAY_SIZE(vectors), size = 30001;
	struct iov_iter memory, reply_iter;
	struct smbrdma_message reply = {
		.pieces = &reply_iter,
		.nr_pieces = 1,
		.flags = SMBRDMA_SEND_INVALIDATE,
		.gfp = GFP_KERNEL,
	};
	struct smbrdma_received received = {};
	u8 seen[80];
	size_t i;

	if (!offer_bytes(pair, pair->sink, count * size, &transfer))
		return;
	reply.token = le32_to_cpu(transfer.descriptors[0].token);
	iter_over(&reply_iter, ITER_SOURCE, &reply_vector, pair->source, sizeof(seen));
	transfer.memory = &memory;
	for (i = 0; i < count; i++) {
		iter_over(&memory, ITER_SOURCE, &vectors[i], pair->source + i * size, size);
		transfer.remote_offset = i * size;
		transfer.context = &pair->outcomes[i];
		EXPECT(!smbrdma_transfer_start(pair->server, &transfer,
					       i == count - 1 ? &reply : NULL));
	}

	EXPECT(receive_message(pair->client, seen, sizeof(seen), &received) == sizeof(seen));
	EXPECT(!memcmp(pair->sink, pair->source, count * size));
	EXPECT(received.invalidated && received.token == reply.token);
	for (i = 0; i < count; i++)
		if (!EXPECT(outcome_wait(&pair->outcomes[i]) && !pair->outcomes[i].error))
			break;

	transfer.remote_offset = 0;
	EXPECT(move(pair, &transfer, SMBRDMA_OP_READ, pair->sink + MEMORY_SIZE / 2, size) < 0);
	/* The vectors are about to go. */
	smbrdma_abort(pair->server);
	smbrdma_wait_quiesced(pair->server);
}

/* Parts of every other page, so that a gap follows each piece */
static void scatter(struct iov_iter *iter, struct bio_vec *pages, u8 *data, size_t size)
{
	int i;

	for (i = 0; i < SCATTERED; i++)
		pages[i] = (struct bio_vec){
			.bv_page = vmalloc_to_page(data + 2 * i * PAGE_SIZE),
			.bv_len = size,
			.bv_offset = i,
		};
	iov_iter_bvec(iter, ITER_DEST, pages, SCATTERED, SCATTERED * size);
}

void test_scattered_memory(struct pair *pair)
{
	struct smbrdma_transfer transfer = { .op = SMBRDMA_OP_READ };
	struct bio_vec remote_pages[SCATTERED], local_pages[SCATTERED];
	struct iov_iter remote, local;
	size_t done;

	scatter(&remote, remote_pages, pair->source, 1000);
	scatter(&local, local_pages, pair->sink, 700);
	EXPECT(PTR_ERR(smbrdma_register(pair->client, &remote,
					REMOTE_ACCESS | SMBRDMA_REGISTER_SINGLE, GFP_KERNEL)) ==
	       -EMSGSIZE);
	iov_iter_advance(&remote, 1500);
	if (!offer(pair, &remote, SMBRDMA_REMOTE_READ, &transfer))
		return;
	EXPECT(transfer.nr_descriptors == SCATTERED - 1);
	transfer.memory = &local;
	EXPECT(!smbrdma_transfer_wait(pair->server, &transfer));

	for (done = 0; done < SCATTERED * 700; done++) {
		size_t from = done + 1500;

		if (!EXPECT(pair->sink[done / 700 * (2 * PAGE_SIZE + 1) + done % 700] ==
			    pair->source[from / 1000 * (2 * PAGE_SIZE + 1) + from % 1000]))
			break;
	}
	smbrdma_deregister(pair->registration);
	pair->registration = NULL;
}

void test_single_descriptor(struct pair *pair)
{
	struct smbrdma_transfer transfer = {};
	struct smbrdma_info info;
	struct iov_iter memory;
	size_t tail;
	u8 *data;

	smbrdma_get_info(pair->client, &info);
	data = vmalloc(info.max_region_size + 2 * PAGE_SIZE);
	if (!EXPECT(data))
		return;
	tail = min_t(size_t, info.max_region_size, MOVED);
	memcpy(data + PAGE_SIZE - 1 + info.max_region_size - tail, pair->source, tail);

	iter_over(&memory, ITER_SOURCE, &pair->vector, data + PAGE_SIZE - 1, info.max_region_size);
	if (offer(pair, &memory, SMBRDMA_REMOTE_READ | SMBRDMA_REGISTER_SINGLE, &transfer)) {
		EXPECT(transfer.nr_descriptors == 1);
		EXPECT(le32_to_cpu(transfer.descriptors[0].length) == info.max_region_size);
		transfer.remote_offset = info.max_region_size - tail;
		EXPECT(!move(pair, &transfer, SMBRDMA_OP_READ, pair->sink, tail));
		EXPECT(!memcmp(pair->sink, pair->source, tail));
	}
	if (pair->registration)
		smbrdma_deregister(pair->registration);
	pair->registration = NULL;
	vfree(data);
}

void test_registration_outlives_release(struct pair *pair)
{
	struct smbrdma_transfer transfer = {};

	if (!offer_bytes(pair, pair->source, MOVED, &transfer))
		return;
	smbrdma_release(pair->client);
	pair->client = NULL;
	EXPECT(receive_bytes(pair->server, pair->sink, 1, NULL, 0) == 0);
	EXPECT(move(pair, &transfer, SMBRDMA_OP_READ, pair->sink, MOVED) < 0);
	EXPECT(!memchr_inv(pair->sink, 0, MOVED));
}
