// SPDX-License-Identifier: GPL-2.0
/*
 * Sending, receiving and RDMA. Messages are copied, so a sender never waits for its Sends to
 * complete.
 */
#include <linux/freezer.h>

#include "internal.h"
#include "transfer.h"

/* As over TCP. cifsd then looks for a dead server, and ksmbd's thread may be frozen. */
#define RECEIVE_TIMEOUT (7 * HZ)

/* A message that cifs hands over in pieces. It lives on cifs's stack. */
struct smbdirect_send_batch {
	unsigned int nr_pieces; /* in the socket's array, whose lock is then taken */
	unsigned int flags;
	u32 token;
};

static_assert(sizeof(struct smbdirect_send_batch) <= sizeof(struct smbdirect_send_batch_storage));
static_assert(sizeof(struct smbdirect_buffer_descriptor_v1) == sizeof(struct smbrdma_descriptor));

struct smbdirect_send_batch *smbdirect_init_send_batch_storage(
	struct smbdirect_send_batch_storage *storage, bool invalidate, unsigned int token)
{
	struct smbdirect_send_batch *batch = (void *)storage;

	*batch = (struct smbdirect_send_batch){
		.flags = SMBRDMA_SEND_PACED | (invalidate ? SMBRDMA_SEND_INVALIDATE : 0),
		.token = invalidate ? token : 0,
	};
	return batch;
}
EXPORT_SYMBOL_NS_GPL(smbdirect_init_send_batch_storage, "SMBDIRECT");

static int send_pieces(struct smbdirect_socket *socket, const struct smbdirect_send_batch *batch,
		       struct iov_iter *pieces, unsigned int count)
{
	struct smbrdma_message message = {
		.pieces = pieces,
		.nr_pieces = count,
		.flags = batch->flags,
		.token = batch->token,
		.gfp = socket->is_client ? GFP_NOFS : GFP_KERNEL,
	};

	return smbrdma_send(socket->conn, &message);
}

static void end_batch(struct smbdirect_socket *socket, struct smbdirect_send_batch *batch)
{
	batch->nr_pieces = 0;
	mutex_unlock(&socket->pieces_lock);
}

/*
 * Takes all of @piece; @remaining is the rest of the message, with this piece. Pieces wait
 * for the last, so that they share fragments, and cifs keeps their vectors until then.
 */
int smbdirect_connection_send_single_iter(struct smbdirect_socket *socket,
					  struct smbdirect_send_batch *batch,
					  struct iov_iter *piece, unsigned int flags, u32 remaining)
{
	size_t length = iov_iter_count(piece);
	int error = 0;

	if (flags || length > remaining || batch->nr_pieces == MAX_PIECES)
		return -EINVAL;

	if (length == remaining && !batch->nr_pieces) {
		error = send_pieces(socket, batch, piece, 1);
	} else {
		if (!batch->nr_pieces)
			mutex_lock(&socket->pieces_lock);
		socket->pieces[batch->nr_pieces++] = *piece;
		iov_iter_advance(piece, length);
		if (length == remaining) {
			error = send_pieces(socket, batch, socket->pieces, batch->nr_pieces);
			end_batch(socket, batch);
		}
	}

	/* cifs forgets the MR of a request that it could not send, and only reconnecting ends it. */
	if (error == -EINTR && mrs_held_by_current(socket))
		return -ERESTARTSYS;
	/* cifsd learns of the end from its receive. Any other error has cifs reconnect too. */
	if (error && error != -EINTR && !smbrdma_is_established(socket->conn))
		return -EAGAIN;
	return error ?: length;
}
EXPORT_SYMBOL_NS_GPL(smbdirect_connection_send_single_iter, "SMBDIRECT");

/* The last piece has sent the message. If that never came, nothing has been sent. */
int smbdirect_connection_send_batch_flush(struct smbdirect_socket *socket,
					  struct smbdirect_send_batch *batch, bool is_last)
{
	if (!is_last || !batch->nr_pieces)
		return 0;

	end_batch(socket, batch);
	return -EINVAL;
}
EXPORT_SYMBOL_NS_GPL(smbdirect_connection_send_batch_flush, "SMBDIRECT");

/* cifs waits here until it may free what it has sent, which is at once. */
int smbdirect_connection_send_wait_zero_pending(struct smbdirect_socket *socket)
{
	return 0;
}
EXPORT_SYMBOL_NS_GPL(smbdirect_connection_send_wait_zero_pending, "SMBDIRECT");

/* Sends one frame, whose prefix is dropped, and returns its size. */
int smbdirect_connection_send_iter(struct smbdirect_socket *socket, struct iov_iter *frame,
				   unsigned int flags, bool invalidate, unsigned int token)
{
	struct smbdirect_send_batch_storage storage;
	size_t size = iov_iter_count(frame);
	int error;

	if (flags || size <= SMBRDMA_PREFIX_SIZE)
		return -EINVAL;

	iov_iter_advance(frame, SMBRDMA_PREFIX_SIZE);
	error = send_pieces(socket, smbdirect_init_send_batch_storage(&storage, invalidate, token),
			    frame, 1);
	if (!error)
		return size;

	if (error == -EMSGSIZE)
		pr_err_ratelimited(
			"a client cannot take a reply of %zu bytes: lower smb2 max read\n",
			size - SMBRDMA_PREFIX_SIZE);
	/* ksmbd drops the reply, and the client would wait for it for ever. */
	smbrdma_shutdown(socket->conn);
	return error;
}
EXPORT_SYMBOL_NS_GPL(smbdirect_connection_send_iter, "SMBDIRECT");

/* cifs takes part of what it asks for, and -EAGAIN. ksmbd needs it all, or an error. */
int smbdirect_connection_recvmsg(struct smbdirect_socket *socket, struct msghdr *msg,
				 unsigned int flags)
{
	struct iov_iter *to = &msg->msg_iter;
	size_t size = iov_iter_count(to);
	ssize_t result;

	if (flags)
		return -EINVAL;

	for (;;) {
		result = smbrdma_recv(socket->conn, to, NULL, MSG_WAITALL, RECEIVE_TIMEOUT);
		if (!iov_iter_count(to))
			return size;
		if (socket->is_client || (result <= 0 && result != -EAGAIN))
			return result ?: -ENOTCONN;
		try_to_freeze();
	}
}
EXPORT_SYMBOL_NS_GPL(smbdirect_connection_recvmsg, "SMBDIRECT");

int smbdirect_connection_rdma_xmit(struct smbdirect_socket *socket, void *buffer, size_t size,
				   struct smbdirect_buffer_descriptor_v1 *descriptors,
				   size_t descriptors_size, bool is_read)
{
	return transfer_buffer(socket->conn, is_read ? SMBRDMA_OP_READ : SMBRDMA_OP_WRITE, buffer,
			       size, descriptors, descriptors_size);
}
EXPORT_SYMBOL_NS_GPL(smbdirect_connection_rdma_xmit, "SMBDIRECT");
