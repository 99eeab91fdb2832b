// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for fs/smb/client/smbdirect.c: cifs on smbrdma.
 *
 * The server's thread, cifsd, is the only one that receives, reconnects and
 * disconnects. Any task sends and registers, possibly to write back pages, so
 * no allocation here may enter a file system.
 */
#include <linux/log2.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <net/smbrdma.h>

#include "smbdirect.h"
#include "cifs_debug.h"
#include "cifsproto.h"
#include "dial.h"
#include "smb2proto.h"
#include "trace.h"

/* cifsd looks for a dead server each time that a receive gives up. */
#define RECEIVE_TIMEOUT (7 * HZ)
#define RESERVED_MRS 16
/* More than the headers around the data of a READ or WRITE, even encrypted. */
#define HEADER_ROOM 512
/* Exactly those, as cifs counts them for rsize and wsize */
#define INLINE_HEADERS (SMB2_READWRITE_PDU_HEADER_SIZE + sizeof(struct smb2_transform_hdr))

/*
 * An inline message costs by the fragment, so place data sooner with a peer that sends
 * small ones, as Windows and Linux's ksmbd do.
 */
static u32 threshold_of(const struct smbrdma_info *info)
{
	u32 smaller_by = roundup_pow_of_two(max_t(u32, SZ_8K / info->receive_size, 1));

	return DIV_ROUND_UP(info->placement_threshold, smaller_by);
}

/* Publishes @conn, and its limits, to the rest of cifs. */
static void adopt(struct smbd_connection *transport, struct smbrdma_conn *conn)
{
	struct smbdirect_socket_parameters *limits = &transport->socket.parameters;
	u32 max_placed, max_inline;
	struct smbrdma_info info;

	smbrdma_get_info(conn, &info);
	max_placed = min(info.max_read_write_size, info.max_region_size);
	max_inline = min(info.max_send_message, info.max_receive_message) - HEADER_ROOM;

	WRITE_ONCE(limits->max_fragmented_send_size, info.max_send_message);
	WRITE_ONCE(limits->max_fragmented_recv_size, info.max_receive_message);
	WRITE_ONCE(limits->max_read_write_size, max_placed);
	WRITE_ONCE(transport->max_frmr_depth, max_placed / PAGE_SIZE + 1);
	WRITE_ONCE(transport->rdma_readwrite_threshold, min(threshold_of(&info), max_inline));

	down_write(&transport->lock);
	transport->conn = conn;
	up_write(&transport->lock);
}

static int connect_to(struct smbd_connection *transport, struct TCP_Server_Info *server,
		      const struct sockaddr *address)
{
	struct smbrdma_params params = {
		.net = cifs_net_ns(server),
		.owner = KBUILD_MODNAME,
		.flags = SMBRDMA_STANDARD_PORT | SMBRDMA_RECLAIM,
	};
	struct smbrdma_address peer;
	struct smbrdma_info info;
	struct smbrdma_conn *conn;
	int error;

	error = smbrdma_address_from_sockaddr(&peer, address, sizeof(struct sockaddr_storage));
	if (!error && server->srcaddr.ss_family != AF_UNSPEC)
		error = smbrdma_address_from_sockaddr(&params.local, (void *)&server->srcaddr,
						      sizeof(server->srcaddr));
	if (error)
		return error;

	conn = dial(&params, &peer, &info);
	/* Linux's ksmbd serves every device on iWARP's port if one is iWARP. */
	if (info.reason == SMBRDMA_REASON_REJECTED && info.transport != SMBRDMA_TRANSPORT_IWARP) {
		params.flags &= ~SMBRDMA_STANDARD_PORT;
		peer.port = smbrdma_setting_get(SMBRDMA_SETTING_IWARP_PORT);
		conn = dial(&params, &peer, &info);
	}
	if (IS_ERR(conn)) {
		if (!signal_pending(current))
			cifs_dbg(VFS, "no SMB Direct connection to %pISc: %s (%pe)\n", address,
				 info.reason ? smbrdma_reason_name(info.reason) : "not started",
				 conn);
		return PTR_ERR(conn);
	}

	adopt(transport, conn);
	return 0;
}

static void free_transport(struct smbd_connection *transport)
{
	mempool_exit(&transport->mr_pool);
	kfree(transport);
}

struct smbd_connection *smbd_get_connection(struct TCP_Server_Info *server, struct sockaddr *peer)
{
	struct smbd_connection *transport = kzalloc(sizeof(*transport), GFP_KERNEL);

	if (!transport)
		return NULL;

	init_rwsem(&transport->lock);
	init_completion(&transport->cifsd_started);
	if (mempool_init_kmalloc_pool(&transport->mr_pool, RESERVED_MRS, sizeof(struct smbd_mr)) ||
	    connect_to(transport, server, peer)) {
		free_transport(transport);
		return NULL;
	}
	return transport;
}

int smbd_reconnect(struct TCP_Server_Info *server)
{
	int error;

	smbd_destroy(server);
	error = connect_to(server->smbd_conn, server, (struct sockaddr *)&server->dstaddr);
	if (error)
		trace_smb3_smbd_connect_err(server->hostname, server->conn_id, &server->dstaddr);
	else
		trace_smb3_smbd_connect_done(server->hostname, server->conn_id, &server->dstaddr);
	return error;
}

static void note_cifsd(struct smbd_connection *transport)
{
	if (unlikely(!transport->cifsd_seen)) {
		transport->cifsd_seen = true;
		complete_all(&transport->cifsd_started);
	}
}

/*
 * The first step of reconnecting. cifs goes on to take the senders' lock and to
 * deregister memory, and neither should wait for a server that it has given up on.
 */
void smbd_abort(struct TCP_Server_Info *server)
{
	struct smbd_connection *transport = server->smbd_conn;

	if (!transport)
		return;

	note_cifsd(transport);
	if (transport->conn)
		smbrdma_abort(transport->conn);
}

void smbd_destroy(struct TCP_Server_Info *server)
{
	struct smbd_connection *transport = server->smbd_conn;
	struct smbrdma_conn *conn = transport ? transport->conn : NULL;

	if (!conn)
		return;

	/* Shut down first, to wake the senders that hold transport->lock. */
	smbrdma_shutdown(conn);
	down_write(&transport->lock);
	transport->conn = NULL;
	up_write(&transport->lock);
	smbrdma_release(conn);
}

/* The server is being freed, so none of its requests is left. */
void smbd_free(struct TCP_Server_Info *server)
{
	if (!server->smbd_conn)
		return;

	smbd_destroy(server);
	free_transport(server->smbd_conn);
}

int smbd_recv(struct smbd_connection *transport, struct msghdr *msg)
{
	note_cifsd(transport);
	if (!transport->conn)
		return -ENOTCONN;

	return smbrdma_recv(transport->conn, &msg->msg_iter, NULL, MSG_WAITALL, RECEIVE_TIMEOUT);
}

/* Fills in at most two pieces, and returns how many. */
static unsigned int request_pieces(const struct smb_rqst *request, struct iov_iter *pieces)
{
	size_t length = 0;

	for (unsigned int i = 0; i < request->rq_nvec; i++)
		length += request->rq_iov[i].iov_len;
	iov_iter_kvec(&pieces[0], ITER_SOURCE, request->rq_iov, request->rq_nvec, length);
	if (!iov_iter_count(&request->rq_iter))
		return 1;

	pieces[1] = request->rq_iter;
	return 2;
}

/* The bytes are copied: cifs frees them on return, and blocks other senders until then. */
int smbd_send(struct TCP_Server_Info *server, int nr_requests, struct smb_rqst *requests)
{
	struct smbd_connection *transport = server->smbd_conn;
	struct iov_iter pieces[2 * MAX_COMPOUND];
	struct smbrdma_message message = {
		.pieces = pieces,
		.flags = SMBRDMA_SEND_PACED,
		.gfp = GFP_NOFS,
	};
	int error = -ENOTCONN;

	if (nr_requests > MAX_COMPOUND)
		return -EINVAL;
	for (int i = 0; i < nr_requests; i++)
		message.nr_pieces += request_pieces(&requests[i], &pieces[message.nr_pieces]);

	down_read(&transport->lock);
	if (transport->conn)
		error = smbrdma_send(transport->conn, &message);
	up_read(&transport->lock);

	switch (error) {
	case 0:
		return 0;
	case -EINTR:
	case -ERESTARTSYS:
		return -EINTR;
	case -EMSGSIZE:
		cifs_server_dbg(VFS, "a request exceeds the server's %u bytes: lower wsize\n",
				transport->socket.parameters.max_fragmented_send_size);
		return error;
	default:
		/*
		 * cifsd learns from its receive that the connection has ended. If the
		 * mount gave up before cifsd had started, the signal that stops it
		 * would be lost, and it would hold on to the module for ever.
		 */
		return wait_for_completion_killable(&transport->cifsd_started) ? -EINTR : -EAGAIN;
	}
}

/* @need_invalidate is ignored: smbrdma_deregister() invalidates whatever the server did not. */
struct smbd_mr *smbd_register_mr(struct smbd_connection *transport, struct iov_iter *memory,
				 bool server_writes, bool need_invalidate)
{
	struct smbd_mr *mr = mempool_alloc(&transport->mr_pool, GFP_NOFS);
	int error = -ENOTCONN;

	down_read(&transport->lock);
	if (transport->conn)
		error = region_open(&mr->region, transport->conn, memory, server_writes);
	up_read(&transport->lock);
	if (error) {
		mempool_free(mr, &transport->mr_pool);
		return NULL;
	}

	mr->pool = &transport->mr_pool;
	mr->mr->iova = le64_to_cpu(mr->region.descriptor.offset);
	mr->mr->rkey = le32_to_cpu(mr->region.descriptor.token);
	mr->mr->length = le32_to_cpu(mr->region.descriptor.length);
	return mr;
}

void smbd_deregister_mr(struct smbd_mr *mr)
{
	region_close(&mr->region, true);
	mempool_free(mr, mr->pool);
}

/*
 * After an @error, cifs would retry with a new MR and leave the old one valid. Otherwise
 * the request may already have been freed.
 */
void smbd_request_submitted(struct cifs_io_subrequest *request, int error)
{
	struct smbd_mr *mr = error ? request->mr : NULL;

	if (!mr)
		return;

	request->mr = NULL;
	region_close(&mr->region, false);
	mempool_free(mr, mr->pool);
}

/*
 * Keeps a retried WRITE from growing. If a retry covers the data with exactly one
 * subrequest fewer, Linux 6.12's netfs forgets to discard the last. It sends that again
 * after it has released the folios, and registering those would oops. A new subrequest
 * has no length yet, and is not limited.
 */
void smbd_limit_write_retry(const struct netfs_io_subrequest *subreq,
			    struct netfs_io_stream *stream)
{
	stream->sreq_max_len = min_not_zero(stream->sreq_max_len,
					    subreq->len - subreq->transferred);
}

/*
 * Keeps a READ or WRITE within the present connection's limits. rsize and wsize date from
 * the mount, and cifs would retry for ever what a later connection cannot carry.
 */
void smbd_limit_io(const struct cifs_io_subrequest *request, struct netfs_io_stream *stream,
		   bool writing)
{
	const struct TCP_Server_Info *server = request->server;
	const struct smbdirect_socket_parameters *limits;
	u32 limit;

	if (!server->smbd_conn)
		return;

	limits = &server->smbd_conn->socket.parameters;
	if (!server->sign && !smb3_encryption_required(tlink_tcon(request->req->cfile->tlink)))
		limit = READ_ONCE(limits->max_read_write_size);
	else if (writing)
		limit = READ_ONCE(limits->max_fragmented_send_size) - INLINE_HEADERS;
	else
		limit = READ_ONCE(limits->max_fragmented_recv_size) - INLINE_HEADERS;
	if (stream->sreq_max_len > limit && limit >= PAGE_SIZE)
		stream->sreq_max_len = round_down(limit, PAGE_SIZE);
}
