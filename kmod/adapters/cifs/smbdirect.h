/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stands in for fs/smb/client/smbdirect.h. The rest of cifs dictates the names
 * of the functions and of the fields that it reads.
 */
#ifndef _SMBRDMA_CIFS_ADAPTER_H
#define _SMBRDMA_CIFS_ADAPTER_H

#include <linux/completion.h>
#include <linux/mempool.h>
#include <linux/rwsem.h>
#include <linux/uio.h>

#include "cifsglob.h"
#include "region.h"

#define cifs_rdma_enabled(server) ((server)->rdma)

struct smbdirect_socket_parameters {
	u32 max_fragmented_send_size;
	u32 max_fragmented_recv_size;
	u32 max_read_write_size;
};

/**
 * struct smbd_connection - a server's transport, across reconnections
 * @socket: the limits from which cifs derives rsize and wsize
 * @max_frmr_depth: the most pieces of memory in one request
 * @rdma_readwrite_threshold: the smallest request that is placed directly
 * @lock: read-held to use @conn outside cifsd, which alone changes it
 * @conn: NULL between connections
 * @mr_pool: of &struct smbd_mr, so that writeback needs no free memory
 * @cifsd_started: complete once cifsd has called in
 * @cifsd_seen: cifsd's own note of that, to spare it the completion's lock
 *
 * cifs reads the limits with no lock, even while it reconnects. So this lives
 * as long as the server does, and keeps those of the latest connection.
 */
struct smbd_connection {
	struct {
		struct smbdirect_socket_parameters parameters;
	} socket;
	u32 max_frmr_depth;
	u32 rdma_readwrite_threshold;

	struct rw_semaphore lock;
	struct smbrdma_conn *conn;
	mempool_t mr_pool;
	struct completion cifsd_started;
	bool cifsd_seen;
};

struct smbd_buffer_descriptor_v1 {
	__le64 offset;
	__le32 token;
	__le32 length;
} __packed;

/**
 * struct smbd_mr - the memory of one READ or WRITE, open to the server
 * @mr: its descriptor, which cifs reads through a pointer
 * @region: the memory
 * @pool: where this came from
 */
struct smbd_mr {
	struct {
		u64 iova;
		u32 rkey;
		u32 length;
	} mr[1];
	struct region region;
	mempool_t *pool;
};

struct smbd_connection *smbd_get_connection(struct TCP_Server_Info *server, struct sockaddr *peer);
int smbd_reconnect(struct TCP_Server_Info *server);
void smbd_destroy(struct TCP_Server_Info *server);
int smbd_recv(struct smbd_connection *transport, struct msghdr *msg);
int smbd_send(struct TCP_Server_Info *server, int nr_requests, struct smb_rqst *requests);
struct smbd_mr *smbd_register_mr(struct smbd_connection *transport, struct iov_iter *memory,
				 bool server_writes, bool need_invalidate);
void smbd_deregister_mr(struct smbd_mr *mr);

/* edits.sh adds the calls to these. */
void smbd_abort(struct TCP_Server_Info *server);
void smbd_free(struct TCP_Server_Info *server);
void smbd_request_submitted(struct cifs_io_subrequest *request, int error);
void smbd_limit_io(const struct cifs_io_subrequest *request, struct netfs_io_stream *stream,
		   bool writing);
void smbd_limit_write_retry(const struct netfs_io_subrequest *subreq,
			    struct netfs_io_stream *stream);

#endif /* _SMBRDMA_CIFS_ADAPTER_H */
