// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <net/net_namespace.h>

#include "test.h"

static int pair_connect(struct pair *pair, const struct smbrdma_address *address)
{
	struct smbrdma_params listening = pair->params;
	struct smbrdma_listener *listener;
	struct smbrdma_conn *conn;
	int error;

	listening.local = *address;
	listener = smbrdma_listen(&listening, NULL, 0, 1);
	if (IS_ERR(listener))
		return PTR_ERR(listener);
	pair->listener = listener;
	EXPECT(PTR_ERR(smbrdma_accept(listener, 0)) == -EAGAIN);

	conn = smbrdma_connect(&pair->params, address);
	if (IS_ERR(conn))
		return PTR_ERR(conn);
	pair->client = conn;
	error = smbrdma_wait_established(conn, PATIENCE);
	if (error)
		return error;

	conn = smbrdma_accept(listener, PATIENCE);
	if (IS_ERR(conn))
		return PTR_ERR(conn);
	pair->server = conn;
	smbrdma_listener_shutdown(listener);
	EXPECT(PTR_ERR(smbrdma_accept(listener, PATIENCE)) == -EINVAL);
	return 0;
}

struct pair *pair_open(const struct smbrdma_address *address, u32 credits, unsigned int flags)
{
	struct pair *pair = kzalloc(sizeof(*pair), GFP_KERNEL);
	struct smbrdma_options *options;
	int error = -ENOMEM;
	size_t i;

	if (!pair)
		return ERR_PTR(error);
	for (i = 0; i < ARRAY_SIZE(pair->outcomes); i++)
		init_completion(&pair->outcomes[i].completion);
	pair->params.net = &init_net;
	pair->params.owner = KBUILD_MODNAME;
	pair->params.flags = flags;
	options = &pair->params.options;
	EXPECT(smbrdma_options_set(options, SMBRDMA_SETTING_RECEIVE_CREDITS, 0));
	EXPECT(!smbrdma_options_set(options, SMBRDMA_SETTING_RECEIVE_CREDITS, credits));
	EXPECT(!smbrdma_options_set(options, SMBRDMA_SETTING_ACCEPT_TIMEOUT,
				    jiffies_to_msecs(PATIENCE)));
	EXPECT(!smbrdma_options_set(options, SMBRDMA_SETTING_MAX_FRAGMENTED_SIZE, MEMORY_SIZE / 2));

	pair->source = vmalloc(MEMORY_SIZE);
	pair->sink = vzalloc(MEMORY_SIZE);
	if (pair->source && pair->sink) {
		get_random_bytes(pair->source, MEMORY_SIZE);
		error = pair_connect(pair, address);
	}
	if (!error)
		return pair;
	pair_close(pair);
	return ERR_PTR(error);
}

static void end_close(struct smbrdma_conn *conn)
{
	if (!conn)
		return;
	smbrdma_abort(conn);
	smbrdma_wait_quiesced(conn);
	smbrdma_release(conn);
}

void pair_close(struct pair *pair)
{
	size_t i;

	if (pair->registration)
		smbrdma_deregister(pair->registration);
	end_close(pair->client);
	end_close(pair->server);
	if (pair->listener)
		smbrdma_listener_release(pair->listener);
	for (i = 0; i < ARRAY_SIZE(pair->outcomes); i++)
		EXPECT(atomic_read(&pair->outcomes[i].calls) <= 1);
	vfree(pair->source);
	vfree(pair->sink);
	kfree(pair);
}

void outcome_record(void *context, int error)
{
	struct outcome *outcome = context;

	outcome->error = error;
	atomic_inc(&outcome->calls);
	complete(&outcome->completion);
}

bool outcome_wait(struct outcome *outcome)
{
	return wait_for_completion_timeout(&outcome->completion, PATIENCE);
}

void iter_over(struct iov_iter *iter, unsigned int direction, struct kvec *vector, void *data,
	       size_t length)
{
	*vector = (struct kvec){ data, length };
	iov_iter_kvec(iter, direction, vector, 1, length);
}

int send_bytes(struct smbrdma_conn *conn, void *data, size_t length, unsigned int flags)
{
	struct iov_iter iter;
	struct smbrdma_message message = {
		.pieces = &iter,
		.nr_pieces = 1,
		.flags = flags,
		.gfp = GFP_NOIO,
	};
	struct kvec vector;

	iter_over(&iter, ITER_SOURCE, &vector, data, length);
	return smbrdma_send(conn, &message);
}

ssize_t receive_bytes(struct smbrdma_conn *conn, void *data, size_t length,
		      struct smbrdma_received *received, int flags)
{
	struct iov_iter iter;
	struct kvec vector;

	iter_over(&iter, ITER_DEST, &vector, data, length);
	return smbrdma_recv(conn, &iter, received, flags | MSG_WAITALL, PATIENCE);
}

size_t receive_message(struct smbrdma_conn *conn, void *data, size_t room,
		       struct smbrdma_received *received)
{
	__be32 prefix;
	size_t length;

	if (!EXPECT(receive_bytes(conn, &prefix, sizeof(prefix), NULL, 0) == sizeof(prefix)))
		return 0;
	length = be32_to_cpu(prefix);
	if (!EXPECT(length <= room && receive_bytes(conn, data, length, received, 0) == length))
		return 0;
	return length;
}
