// SPDX-License-Identifier: GPL-2.0
/* Sending and receiving. The client sends parts of the pair's source. */
#include <linux/bvec.h>
#include <linux/delay.h>
#include <linux/eventpoll.h>
#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "test.h"

#define PIECES 20
#define SENDERS 4
#define SENDER_MESSAGES 40
#define PACED_SIZE (MEMORY_SIZE / 2)

static const size_t piece_sizes[PIECES] = {
	1, 7, 64, 0, 4096, 1, 1, 1, 1, 3000, 8112, 5, 40000, 2, 4095, 4097, 9, 100, 1, 12345,
};

/* A message of kvec and bvec pieces, with a gap after each */
struct pieces {
	struct iov_iter iters[PIECES];
	struct kvec vectors[PIECES];
	struct bio_vec pages[PIECES];
	u8 *data[PIECES];
	u8 in_slab[64];
};

static void describe_piece(struct pieces *pieces, int i, u8 *data)
{
	size_t size = piece_sizes[i];

	pieces->data[i] = data;
	if (i % 2 && is_vmalloc_addr(data) && offset_in_page(data) + size <= PAGE_SIZE) {
		pieces->pages[i] = (struct bio_vec){
			.bv_page = vmalloc_to_page(data),
			.bv_len = size,
			.bv_offset = offset_in_page(data),
		};
		iov_iter_bvec(&pieces->iters[i], ITER_SOURCE, &pieces->pages[i], 1, size);
	} else {
		iter_over(&pieces->iters[i], ITER_SOURCE, &pieces->vectors[i], data, size);
	}
}

static void expect_pieces_arrive(struct pair *pair, struct outcome *lent)
{
	struct pieces *pieces = kzalloc(sizeof(*pieces), GFP_KERNEL);
	struct smbrdma_message message = { .nr_pieces = PIECES, .gfp = GFP_NOFS };
	u8 *wanted = pair->sink + MEMORY_SIZE / 2;
	u8 on_stack[7] = "stack";
	size_t length = 0;
	int i;

	if (!EXPECT(pieces))
		return;
	memcpy(pieces->in_slab, pair->source, sizeof(pieces->in_slab));
	for (i = 0; i < PIECES; i++) {
		if (i == 1 && !lent)
			describe_piece(pieces, i, on_stack);
		else
			describe_piece(pieces, i,
				       i == 2 ? pieces->in_slab : pair->source + length + 3 * i);
		memcpy(wanted + length, pieces->data[i], piece_sizes[i]);
		length += piece_sizes[i];
	}
	message.pieces = pieces->iters;
	message.done = lent ? outcome_record : NULL;
	message.context = lent;

	EXPECT(!smbrdma_send(pair->client, &message));
	for (i = 0; i < PIECES; i++) {
		EXPECT(!iov_iter_count(&pieces->iters[i]));
		if (!lent)
			memset(pieces->data[i], 0, piece_sizes[i]);
	}
	/* Only the pages are lent, not what describes them. */
	memset(pieces, 0xff, offsetof(struct pieces, in_slab));

	EXPECT(receive_message(pair->server, pair->sink, MEMORY_SIZE / 2, NULL) == length);
	EXPECT(!memcmp(pair->sink, wanted, length));
	if (lent && !EXPECT(outcome_wait(lent) && !lent->error)) {
		smbrdma_abort(pair->client);
		smbrdma_wait_quiesced(pair->client);
	}
	kfree(pieces);
}

void test_copied_pieces(struct pair *pair)
{
	expect_pieces_arrive(pair, NULL);
}

void test_lent_pieces(struct pair *pair)
{
	expect_pieces_arrive(pair, &pair->outcomes[0]);
	expect_pieces_arrive(pair, &pair->outcomes[1]);
}

static int lend(struct pair *pair, size_t length, struct outcome *outcome)
{
	struct iov_iter iter;
	struct smbrdma_message message = {
		.pieces = &iter,
		.nr_pieces = 1,
		.gfp = GFP_KERNEL,
		.done = outcome_record,
		.context = outcome,
	};
	struct kvec vector;

	iter_over(&iter, ITER_SOURCE, &vector, pair->source + 1, length);
	return smbrdma_send(pair->client, &message);
}

/* With few credits and no reader, the message cannot finish. */
void test_lent_until_abort(struct pair *pair)
{
	struct outcome *stuck = &pair->outcomes[0], *late = &pair->outcomes[1];

	EXPECT(!lend(pair, MEMORY_SIZE / 2, stuck));
	EXPECT(!wait_for_completion_timeout(&stuck->completion, HZ / 5));
	smbrdma_abort(pair->client);
	smbrdma_wait_quiesced(pair->client);
	EXPECT(atomic_read(&stuck->calls) == 1 && stuck->error < 0);
	EXPECT(!smbrdma_is_established(pair->client));
	EXPECT(lend(pair, 100, late) < 0 && !atomic_read(&late->calls));
}

struct sender {
	struct work_struct work;
	struct pair *pair;
	unsigned int index;
};

/* A message's length tells who sent it. */
static size_t message_length(unsigned int sender, unsigned int sequence)
{
	return (1 + sequence * 2741 % 7000) * SENDERS + sender;
}

static void send_messages(struct work_struct *work)
{
	struct sender *sender = container_of(work, struct sender, work);
	unsigned int i;

	for (i = 0; i < SENDER_MESSAGES; i++) {
		size_t length = message_length(sender->index, i);

		if (!EXPECT(!send_bytes(sender->pair->client, sender->pair->source + length, length,
					0)))
			return;
	}
}

void test_concurrent_senders(struct pair *pair)
{
	unsigned int arrived[SENDERS] = {}, i;
	struct sender senders[SENDERS];
	struct workqueue_struct *wq;

	/* The system's unbound queue has no name that every kernel accepts. */
	wq = alloc_workqueue("test_smbrdma", WQ_UNBOUND, SENDERS);
	if (!EXPECT(wq))
		return;

	for (i = 0; i < SENDERS; i++) {
		senders[i].pair = pair;
		senders[i].index = i;
		INIT_WORK_ONSTACK(&senders[i].work, send_messages);
		queue_work(wq, &senders[i].work);
	}
	for (i = 0; i < SENDERS * SENDER_MESSAGES; i++) {
		size_t length = receive_message(pair->server, pair->sink, MEMORY_SIZE, NULL);
		unsigned int sender = length % SENDERS;

		if (!EXPECT(length == message_length(sender, arrived[sender]++) &&
			    !memcmp(pair->sink, pair->source + length, length)))
			break;
	}
	smbrdma_abort(pair->client);
	for (i = 0; i < SENDERS; i++) {
		flush_work(&senders[i].work);
		destroy_work_on_stack(&senders[i].work);
	}
	destroy_workqueue(wq);
}

static int send_paced(void *context)
{
	struct pair *pair = context;

	pair->outcomes[0].error = send_bytes(pair->client, pair->source, PACED_SIZE,
					     SMBRDMA_SEND_PACED);
	kthread_complete_and_exit(&pair->outcomes[0].completion, 0);
}

/* max-memory is too low for the message, whose reader is late. */
void test_paced_send(struct pair *pair)
{
	struct smbrdma_info info;

	if (!EXPECT(!IS_ERR(kthread_run(send_paced, pair, "test_smbrdma"))))
		return;
	msleep(500);
	smbrdma_get_info(pair->client, &info);
	EXPECT(info.memory < PACED_SIZE);
	EXPECT(!completion_done(&pair->outcomes[0].completion));

	if (!EXPECT(receive_message(pair->server, pair->sink, MEMORY_SIZE, NULL) == PACED_SIZE))
		smbrdma_abort(pair->client);
	wait_for_completion(&pair->outcomes[0].completion);
	EXPECT(!pair->outcomes[0].error && !memcmp(pair->sink, pair->source, PACED_SIZE));
}

/* Unlike a socket's stream, the API is none the worse for a refused message. */
void test_refused_sends(struct pair *pair)
{
	int queued = 0, error, i;

	EXPECT(send_bytes(pair->client, pair->source, 0, 0) == -EINVAL);
	EXPECT(lend(pair, MEMORY_SIZE / 2 + 1, &pair->outcomes[0]) == -EMSGSIZE);
	do
		error = send_bytes(pair->client, pair->source + queued, SZ_256K,
				   SMBRDMA_SEND_DONTWAIT);
	while (!error && ++queued < 100);
	EXPECT(error == -EAGAIN);

	for (i = 0; i < queued; i++)
		EXPECT(receive_message(pair->server, pair->sink, MEMORY_SIZE, NULL) == SZ_256K &&
		       !memcmp(pair->sink, pair->source + i, SZ_256K));
	EXPECT(!atomic_read(&pair->outcomes[0].calls));
}

void test_receive_modes(struct pair *pair)
{
	struct iov_iter iter;
	struct kvec vector;

	iter_over(&iter, ITER_DEST, &vector, pair->sink, 1);
	EXPECT(smbrdma_recv(pair->server, &iter, NULL, 0, 0) == -EAGAIN);
	EXPECT(smbrdma_recv(pair->server, &iter, NULL, 0, 2) == -EAGAIN);

	EXPECT(!send_bytes(pair->client, pair->source, 30000, 0));
	smbrdma_shutdown(pair->client);
	EXPECT(send_bytes(pair->client, pair->source, 1, 0) == -EPIPE);

	EXPECT(receive_bytes(pair->server, pair->sink, 8, NULL, MSG_PEEK) == 8);
	EXPECT(be32_to_cpup((__be32 *)pair->sink) == 30000 &&
	       !memcmp(pair->sink + 4, pair->source, 4));
	iov_iter_discard(&iter, ITER_DEST, SMBRDMA_PREFIX_SIZE + 20000);
	EXPECT(smbrdma_recv(pair->server, &iter, NULL, MSG_WAITALL, PATIENCE) == 20004);
	EXPECT(receive_bytes(pair->server, pair->sink, 10001, NULL, 0) == 10000);
	EXPECT(!memcmp(pair->sink, pair->source + 20000, 10000));
	EXPECT(receive_bytes(pair->server, pair->sink, 1, NULL, 0) == 0);
}

static void note_events(void *context, __poll_t events)
{
	struct pair *pair = context;

	if (events & EPOLLIN)
		complete(&pair->outcomes[0].completion);
	if (events & EPOLLHUP)
		complete(&pair->outcomes[1].completion);
}

void test_notify(struct pair *pair)
{
	smbrdma_set_notify(pair->server, note_events, pair);
	EXPECT(!(smbrdma_poll(pair->server) & (EPOLLIN | EPOLLHUP)));
	EXPECT(!send_bytes(pair->client, pair->source, 10, 0));
	EXPECT(outcome_wait(&pair->outcomes[0]));
	EXPECT(receive_message(pair->server, pair->sink, 10, NULL) == 10);
	smbrdma_shutdown(pair->client);
	EXPECT(outcome_wait(&pair->outcomes[1]));
	EXPECT(smbrdma_poll(pair->server) & EPOLLHUP);
}
