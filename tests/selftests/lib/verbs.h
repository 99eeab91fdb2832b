/* SPDX-License-Identifier: GPL-2.0 */
/* One reliable connection on rdma-core, which knows nothing of SMB Direct. */
#ifndef SELFTESTS_VERBS_H
#define SELFTESTS_VERBS_H

#include <rdma/rdma_cma.h>
#include <stdbool.h>

#include "network.h"

#define LINK_RECEIVES 64
#define LINK_MOST_RECEIVES 288
#define LINK_SENDS 16
#define LINK_BUFFER_SIZE 8256

/* The read depths and private data of a connection request, or of its answer */
struct link_terms {
	uint8_t initiator_depth;
	uint8_t responder_resources;
	uint8_t private_length;
	uint8_t private_data[16];
};

struct link {
	struct rdma_event_channel *events;
	struct rdma_cm_id *listener;
	struct rdma_cm_id *id;
	struct ibv_comp_channel *completions;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	uint8_t (*buffers)[LINK_BUFFER_SIZE]; /* receives, then sends */
	struct link_terms remote;
	bool disconnected;
	enum ibv_wc_status send_status; /* the first failure */
	unsigned int sends_posted, sends_done;
	unsigned int receives; /* how many are kept posted */
	unsigned int received, taken;
	uint32_t lengths[LINK_MOST_RECEIVES];
};

/* Returns NULL if it is rejected. Without @terms, both depths are 8. */
struct link *link_connect(union address address, const struct link_terms *terms);
/* As link_connect(), with LINK_MOST_RECEIVES in place of LINK_RECEIVES */
struct link *link_connect_deep(union address address);
/* RoCE only: the link can send, but the acceptor gets no ESTABLISHED until link_establish(). */
struct link *link_connect_unconfirmed(union address address);
void link_establish(struct link *link);
struct link *link_listen(union address address);
void link_await_request(struct link *link);
void link_accept(struct link *link, const struct link_terms *terms);
void link_close(struct link *link);

/* Sends do not wait for completion, and do nothing on a broken connection. */
void link_send(struct link *link, const void *data, size_t length);
void link_send_invalidate(struct link *link, const void *data, size_t length, uint32_t key);
enum ibv_wc_status link_flush(struct link *link);
/* Returns the length, or -1 after @msec or a disconnection. */
int link_receive(struct link *link, void *data, int msec);
/* Waits up to @msec for anything to happen on @link, or for @fd, if not -1, to be readable. */
void link_wait(struct link *link, int fd, int msec);
void link_await_disconnect(struct link *link);

struct ibv_mr *link_register(struct link *link, void *data, size_t length);
/* Does an RDMA read or write of all of @local, or of no bytes if that is NULL, and waits. */
enum ibv_wc_status link_rdma(struct link *link, enum ibv_wr_opcode opcode, struct ibv_mr *local,
			     uint64_t address, uint32_t key);

#endif
